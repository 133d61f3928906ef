"""A stored output shows the columns of a file without a header by their numbers."""

import pandas as pd
import pytest

READ = """
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
d = pd.read_csv("d.csv", header=None)
"""
INFO = """<class 'pandas.core.frame.DataFrame'>
RangeIndex: 50 entries, 0 to 49
Data columns (total 3 columns):
 #   Column  Non-Null Count  Dtype
---  ------  --------------  -----
 0   0       50 non-null     float64
 1   1       50 non-null     float64
 2   2       50 non-null     float64
dtypes: float64(3)
"""


@pytest.mark.parametrize(("dropped", "rules"), [(2, []), (1, ["label-in-features"])])
def test_a_shown_column_is_dropped_by_its_number(check, dropped, rules):
    fit = f"print(cross_val_score(Ridge(), d.drop([{dropped}], axis=1), d[2]))"
    result = check({"n.ipynb": [READ, ("d.info()", INFO), fit]})
    assert [finding.rule for finding in result.findings] == rules
    assert [model.followed for model in result.models] == [True]


def test_so_is_one_of_an_abridged_output(check):
    rows = pd.DataFrame([[(row + 3 * n) % 7 / 100 + 0.01 for n in range(60)] for row in range(5)])
    rows[60] = list("RMRMM")
    layout = {"max_cols": 20, "show_dimensions": True}
    data = {"text/html": rows.to_html(**layout), "text/plain": rows.to_string(**layout)}
    output = {"output_type": "execute_result", "data": data}
    shown = {"cell_type": "code", "source": "d.sample(5)", "outputs": [output]}
    fit = "print(cross_val_score(Ridge(), d.drop(60, axis=1), pd.get_dummies(d[60])))"
    result = check({"n.ipynb": [READ, shown, fit]})
    assert result.models
    assert not result.findings
