"""The halves of train-test-overlap and shuffled-time-split that read the tables."""

import numpy as np
import pandas as pd
import pytest

START = """\
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import train_test_split
"""
FIT = """
model = RandomForestRegressor().fit(train[["a", "b"]], train["y"])
print(model.score(test[["a", "b"]], test["y"]))
"""
ROWS = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)).round(4), columns=[*"abcy"])
TWICE = pd.concat([ROWS, ROWS[:100]])


@pytest.fixture
def found(check):
    def run(code, rule="train-test-overlap", **files):
        tables = {name.replace("_", "."): content for name, content in files.items()}
        return check({"train.py": START + code + FIT, **tables}, select=[rule]).findings

    return run


def test_duplicates_that_a_random_split_deals_to_both_sides(found):
    [finding] = found('train, test = train_test_split(pd.read_csv("t.csv"))', t_csv=TWICE)
    assert finding.message.startswith("100 of the 400 rows of `t.csv` repeat another row")


@pytest.mark.parametrize(
    "code",
    [
        'train, test = train_test_split(pd.read_csv("t.csv").drop_duplicates())',
        't = pd.read_csv("t.csv")\ntrain, test = train_test_split(t[~t.duplicated()])',
        'train, test = train_test_split(pd.read_csv("t.csv", nrows=300))',
    ],
)
def test_duplicates_that_the_code_leaves_out(code, found):
    assert not found(code, t_csv=TWICE)


def test_rows_are_compared_whole_and_not_by_the_features(found):
    table = TWICE.assign(c=np.random.default_rng(1).normal(size=400))
    assert not found('train, test = train_test_split(pd.read_csv("t.csv"))', t_csv=table)


def test_two_files_under_the_codes_filter(found):
    code = 'train = pd.read_csv("old.csv")\ntest = pd.read_csv("new.csv")\n'
    files = {"old_csv": ROWS[:200].assign(fresh=0), "new_csv": ROWS[180:].assign(fresh=0)}
    [finding] = found(code, **files)
    assert (finding.place.line, finding.message[:13]) == (5, "20 of the 120")
    files["new_csv"].iloc[20:, -1] = 1
    assert not found(code + 'test = test[test["fresh"] == 1]', **files)


def test_sides_that_a_column_names(found):
    code = 't = pd.read_csv("t.csv")\ntrain, test = t[t["fold"] != 3], t[t["fold"] == 3]'
    [finding] = found(code, t_csv=TWICE.assign(fold=np.arange(400) // 100))
    assert finding.message.startswith("100 of the 100 held-out rows")


@pytest.mark.parametrize(("newest_first", "count"), [(False, 0), (True, 1)])
def test_a_cut_of_a_table_with_a_declared_time(newest_first, count, found):
    table = ROWS.assign(day=pd.date_range("2024-01-01", periods=300))
    findings = found(
        't = pd.read_csv("t.csv")\ntrain, test = t[:240], t[240:]',
        "shuffled-time-split",
        t_csv=table[::-1] if newest_first else table,
        leakcheck_toml='[[datasets]]\npath = "t.csv"\ntime = "day"\n',
    )
    assert len(findings) == count
