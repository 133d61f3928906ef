"""A table that was read does not pass for what could not be judged in it."""

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.columns import judge
from leakcheck.data.read import fragments
from leakcheck.data.scan import scanning

LEFT = 'pd.read_csv("left.csv")'


def only_reason(result):
    [skip] = result.skipped
    assert skip.kind == "data"
    return skip.reason


def verified(result):
    return {each["rule"] for each in result.to_dict()["verified"]}


@pytest.mark.parametrize(
    ("read", "cause"),
    [
        (f"{LEFT}.merge(pd.read_csv(sys.argv[1]))", "columns from outside `left.csv`"),
        (
            f'{LEFT}.merge(pd.read_csv("right.csv").nlargest(int(sys.argv[1]), "basket"))',
            "`refund`",
        ),
        (f'{LEFT}.merge(pd.read_csv("right.csv").truncate(5))', "`truncate` is not carried out"),
    ],
)
def test_a_join_that_cannot_be_rebuilt_is_listed(read, cause, check, training, orders):
    tables = {
        "left.csv": orders().drop(columns="refund"),
        "right.csv": orders()[["basket", "refund"]],
    }
    result = check({"train.py": training(read), **tables})
    assert cause in only_reason(result)
    assert "leaky-column" not in verified(result)


@pytest.mark.parametrize(
    "features",
    [
        'orders[["basket"]].assign(rate=orders["basket"] / orders["distance_km"])',
        'pd.get_dummies(orders[["basket", "town"]])[["basket", "town_Bath"]]',
    ],
)
def test_columns_that_the_code_makes_are_not_listed(features, check, training, orders):
    table = orders().assign(town=["Bath", "York"] * 300)
    result = check({"train.py": training(LEFT, features), "left.csv": table})
    assert not result.skipped and "leaky-column" in verified(result)


@pytest.mark.parametrize("dropped", [[], ["refund"]])
def test_a_leak_behind_an_unknown_choice_of_columns_is_listed(dropped, check, training, orders):
    script = training(LEFT, 'orders.drop(columns="late").drop(columns=sys.argv[1:])')
    result = check({"train.py": script, "left.csv": orders().drop(columns=dropped)})
    told = ["whether the model gets `refund`" in skip.reason for skip in result.skipped]
    assert told == [True] * (not dropped)
    assert "leaky-column" not in verified(result)


def test_near_copies_past_the_limit_are_listed(check, orders, monkeypatch):
    monkeypatch.setattr(scanning, "NEAR_ROWS", 1000)
    for name in ("FRAGMENT_SIZE", "_SIZE_A_COLUMN"):
        monkeypatch.setattr(fragments, name, 2000)
    result = check({"train.csv": orders(3000), "test.csv": orders(200, 1)}, target="late")
    assert "of 3,000 training rows only; equal rows were sought in all" in only_reason(result)


@pytest.mark.parametrize(
    ("classes", "limits"),
    [(20, []), (21, ["20 classes"]), (51, ["20 classes", "50 classes"])],
)
def test_a_label_with_many_classes_names_each_limit(classes, limits, check, orders, monkeypatch):
    monkeypatch.setattr(judge, "sample_rows", lambda width: 1000)
    table = orders(3000).assign(late=[f"kind {row % classes}" for row in range(3000)])
    result = check({"t.csv": table}, "t.csv", target="late")
    assert [skip.reason.split("has over ")[1][:10] for skip in result.skipped] == limits
    assert ("leaky-column" in verified(result)) == (not limits)


@pytest.mark.parametrize("with_code", [False, True])
def test_a_class_spelt_none_is_a_class(with_code, project, training, orders):
    project.write({"left.csv": orders().replace({"late": {0: "None", 1: "Late"}})})
    if with_code:
        result = project.write(training(LEFT)).check()
    else:
        result = project.check("left.csv", target="late")
    assert ([finding.columns for finding in result.findings], result.skipped) == ([("refund",)], [])


@pytest.mark.parametrize(("cleaning", "listings"), [("", 1), (".dropna()", 0)])
def test_a_label_spelt_na_is_listed_unless_it_is_dropped(cleaning, listings, check, training):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"a": random.normal(size=300), "late": ["EU", "NA", "SA"] * 100})
    result = check({"train.py": training(LEFT + cleaning), "left.csv": table})
    assert ["`NA` in 100 of 300 rows" in s.reason for s in result.skipped] == [True] * listings


def visits(patients, year):
    random = np.random.default_rng(year)
    days = pd.Timestamp(year, 1, 1) + pd.to_timedelta(random.integers(300, size=500), "D")
    columns = {"patient": random.choice(patients, 500), "day": days, "a": random.normal(size=500)}
    return pd.DataFrame(columns).assign(late=random.integers(2, size=500))


@pytest.mark.parametrize(("first", "rules"), [(1, ["group-overlap"]), (50, [])])
def test_a_declared_group_is_not_on_both_sides_of_dated_tables(first, rules, check):
    files = {"train.csv": visits(50, 2020), "test.csv": visits(range(first, first + 50), 2021)}
    result = check(files, target="late", group="patient")
    assert ([finding.rule for finding in result.findings], result.skipped) == (rules, [])


@pytest.mark.parametrize(
    ("cut", "answer"),
    [
        ('rows[rows.day < "2020-08-01"], rows[rows.day >= "2020-08-01"]', "faulty"),
        ("rows[:400], rows[400:]", "faulty"),
        ('train_test_split(rows.sort_values("day"), shuffle=False)', "not known"),
        ("rows[rows.a < middle], rows[rows.a >= middle]", "faulty"),
        ("rows[rows.patient < 40], rows[rows.patient >= 40]", "clean"),
    ],
)
def test_a_declared_group_is_compared_or_listed_for_any_cut(cut, answer, check):
    script = f"""
        import pandas as pd
        from sklearn.model_selection import train_test_split
        from sklearn.svm import SVC

        rows = pd.read_csv("visits.csv")
        middle = rows.a.median()
        train, test = {cut}
        print(SVC().fit(train[["a"]], train.late).score(test[["a"]], test.late))
    """
    result = check({"train.py": script, "visits.csv": visits(50, 2020)}, group="patient")
    is_listed = any("`patient` is on both sides" in skip.reason for skip in result.skipped)
    is_raised = "group-overlap" in [finding.rule for finding in result.findings]
    assert (is_raised, is_listed) == (answer == "faulty", answer == "not known")


def test_a_feature_that_the_held_out_table_spells_otherwise_is_listed(check, orders):
    script = """
        import pandas as pd
        from sklearn.svm import SVC

        train = pd.read_csv("train.csv")
        test = pd.read_csv("test.csv").rename(columns={"total": "basket"})
        print(SVC().fit(train[["basket"]], train.late).score(test[["basket"]], test.late))
    """
    test = orders(200, 1).rename(columns={"basket": "total"})
    result = check({"train.py": script, "train.csv": orders(), "test.csv": test})
    assert "it lacks `basket` of `train.csv`" in only_reason(result)
