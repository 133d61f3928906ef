"""A stored output shows the columns of a file without a header by their numbers."""

import pytest

READ = """
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
d = pd.read_csv("d.csv", header=None)
print(d.head())
"""
SHOWN = "     0    1    2\n0  1.5  2.5  3.5\n1  4.5  5.5  6.5\n2  7.5  8.5  9.5\n"


@pytest.mark.parametrize(("dropped", "rules"), [(2, []), (1, ["label-in-features"])])
def test_a_shown_column_is_dropped_by_its_number(check, dropped, rules):
    fit = f"print(cross_val_score(Ridge(), d.drop([{dropped}], axis=1), d[2]))"
    result = check({"n.ipynb": [(READ, SHOWN), fit]})
    assert [finding.rule for finding in result.findings] == rules
    assert [model.followed for model in result.models] == [True]
