"""leaky-column, id-feature, post-outcome-feature and group-overlap, from code to finding."""

import numpy as np
import pandas as pd
import pytest

RULES = ["leaky-column", "id-feature", "post-outcome-feature", "group-overlap"]
ROWS = 400


def script(features, label="df['y']", split="", before=""):
    return f"""
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import *

df = pd.read_csv("data.csv")
{before}
X, y = {features}, {label}
{split or "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)"}
model = RandomForestRegressor().fit(X_train, y_train)
print(model.score(X_test, y_test))
"""


@pytest.fixture
def found(check):
    def run(table, code=None, settings="", **options):
        files = {"data.csv": table, "train.py": code, "leakcheck.toml": settings}
        files = {name: content for name, content in files.items() if content is not None}
        findings = check(files, select=RULES, **options).findings
        return [(f.rule, str(f.severity), *f.columns) for f in findings]

    return run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def churn(rng):
    y = rng.integers(2, size=ROWS)
    return pd.DataFrame({"a": rng.random(ROWS), "refund": y * rng.gamma(2, 9, ROWS), "y": y})


@pytest.mark.parametrize(
    ("features", "expected"),
    [
        ("df.drop(columns='y')", [("leaky-column", "error", "refund")]),
        ("df[['a', 'refund']].fillna(0)", [("leaky-column", "error", "refund")]),
        ("df[['a']].assign(big=df.refund > 5)", [("leaky-column", "warning", "refund")]),
        ("df[['a']]", []),
        ("df[['a']].assign(before=df.refund.shift(1))", []),
    ],
)
def test_only_a_column_that_reaches_the_model_leaks(found, churn, features, expected):
    assert found(churn, script(features)) == expected


def test_with_no_code_every_other_column_is_a_feature(found, churn):
    assert found(churn, target="y") == [("leaky-column", "error", "refund")]


def test_an_allowed_column_is_excused(found, churn):
    settings = '[[datasets]]\npath = "data.csv"\nallow = ["refund"]\n'
    assert found(churn, script("df.drop(columns='y')"), settings) == []


def test_one_column_in_two_models_is_one_finding(check, churn):
    second = "RandomForestClassifier().fit(X_train, y_train).score(X_test, y_test)\n"
    files = {"data.csv": churn, "train.py": script("df.drop(columns='y')") + second}
    (finding,) = check(files, select=RULES).findings
    assert len(finding.models) == 2 and finding.place == finding.models[0].place


@pytest.mark.parametrize(("features", "credited"), [("df[['a']]", 1), ("df[['a', 'refund']]", 0)])
def test_a_dropped_leak_is_credited(check, churn, features, credited):
    credits = check({"data.csv": churn, "train.py": script(features)}).credits
    assert [credit.column for credit in credits] == ["refund"] * credited


@pytest.mark.parametrize(
    ("operator", "features", "expected"),
    [
        ("+", ["big", "small"], [("leaky-column", "error", "big", "small")]),
        ("+", ["big"], [("leaky-column", "warning", "big")]),
        ("+", ["small"], []),
        ("*", ["big"], []),
    ],
)
def test_what_is_left_of_a_formula(found, rng, operator, features, expected):
    table = pd.DataFrame({"big": rng.gamma(3, 30, ROWS), "small": rng.gamma(3, 10, ROWS)})
    table["y"] = table.eval(f"big {operator} small")
    assert found(table, script(f"df[{features}]")) == expected


def test_an_identifier_is_an_error_only_if_it_predicts(found, churn):
    code = script("df[['a', 'n']]")
    assert found(churn.assign(n=range(ROWS)), code) == [("id-feature", "warning", "n")]
    by_label = churn.sort_values("y").assign(n=range(ROWS))
    assert found(by_label, code) == [("id-feature", "error", "n")]


def test_short_text_that_is_vectorised_is_no_identifier(found, churn):
    table = churn.assign(title=[f"red shoe {n}" for n in range(ROWS)])
    before = "from sklearn.feature_extraction.text import TfidfVectorizer"
    assert found(table, script("TfidfVectorizer().fit_transform(df.title)", before=before)) == []


def test_a_selector_may_drop_an_identifier_unless_it_predicts(found, churn):
    before = "from sklearn.feature_selection import SelectKBest"
    code = script("SelectKBest(k=1).fit_transform(df[['a', 'n']], df.y)", before=before)
    assert found(churn.assign(n=range(ROWS)), code) == []
    by_label = churn.sort_values("y").assign(n=range(ROWS))
    assert found(by_label, code) == [("id-feature", "error", "n")]


UNAVAILABLE = '[[datasets]]\npath = "data.csv"\nunavailable = ["a"]\n'


@pytest.mark.parametrize("present", [True, False])
@pytest.mark.parametrize(
    ("features", "reported"),
    [
        ("df.drop(columns=['y', 'refund'])", True),
        ("df.assign(z=df.a / df.b)[['z']]", True),
        ("df.drop(columns=['y', 'a', 'refund'])", False),
    ],
)
def test_a_column_declared_unavailable(found, churn, present, features, reported):
    table = churn.assign(b=churn.a**2 + 1) if present else None
    expected = [("post-outcome-feature", "error", "a")] * reported
    assert found(table, script(features), UNAVAILABLE) == expected


def test_dates_after_the_prediction_time(found, churn, rng):
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9000, size=ROWS), "h")
    days = pd.to_timedelta(rng.integers(1, 9, ROWS), "D")
    table = churn[["a", "y"]].assign(
        ordered=ordered, joined=ordered - days, delivered=ordered + days
    )
    assert found(table, target="y", time="ordered") == [
        ("post-outcome-feature", "error", "delivered")
    ]


@pytest.fixture
def takes(rng):
    patient = np.repeat(np.arange(80), 5)
    y = rng.integers(2, size=80)[patient]
    return pd.DataFrame({"patient": patient, "a": rng.random(ROWS), "y": y})


SIDES = "\nX_train, X_test, y_train, y_test = X.iloc[a], X.iloc[b], y.iloc[a], y.iloc[b]"


@pytest.mark.parametrize(
    ("split", "reported"),
    [
        ("", True),
        ("a, b = next(ShuffleSplit().split(X))" + SIDES, True),
        ("a, b = next(GroupShuffleSplit().split(X, y, df.patient))" + SIDES, False),
        ("X_train, X_test, y_train, y_test = train_test_split(X, y, shuffle=False)", False),
        ("m = df.patient < 60\nX_train, X_test, y_train, y_test = X[m], X[~m], y[m], y[~m]", False),
    ],
)
def test_an_entity_on_both_sides(found, takes, split, reported):
    expected = [("group-overlap", "warning", "patient")] * reported
    assert found(takes, script("df[['a']]", split=split)) == expected


@pytest.mark.parametrize(("scattered", "reported"), [(True, 1), (False, 0)])
def test_folds_in_file_order_part_only_scattered_entities(found, takes, scattered, reported):
    table = takes.sample(frac=1, random_state=0) if scattered else takes
    code = script("df[['a']]", split="a, b = next(KFold().split(X))" + SIDES)
    assert found(table, code) == [("group-overlap", "warning", "patient")] * reported


def test_groups_that_are_finer_than_the_entity(found, takes):
    split = "a, b = next(GroupShuffleSplit().split(X, y, df.visit))" + SIDES
    table = takes.assign(visit=np.arange(ROWS) // 2 + 0.5)
    assert found(table, script("df[['a']]", split=split)) == [
        ("group-overlap", "warning", "patient")
    ]


def test_group_overlap_is_reported_at_the_split_with_its_column_as_the_cause(check, takes):
    code = script("df[['a']]")
    (finding,) = check({"data.csv": takes, "train.py": code}, select=RULES).findings
    assert "train_test_split(" in code.splitlines()[finding.place.line]
    assert finding.cause == "patient" and finding.chart.bars


def test_one_row_for_each_entity_cannot_overlap(found, takes):
    assert found(takes, script("df[['a']]", before="df = df.drop_duplicates('patient')")) == []


@pytest.mark.parametrize(("held_out", "reported"), [("index % 5 == 0", 1), ("patient >= 60", 0)])
def test_entities_shared_by_two_files(check, takes, held_out, reported):
    files = {"train.csv": takes.query(f"not ({held_out})"), "test.csv": takes.query(held_out)}
    assert len(check(files, target="y", select=["group-overlap"]).findings) == reported


def displayed(**columns):
    frame = pd.DataFrame({**columns, "a": [0.5, 0.1, 0.7, 0.2, 0.9]})
    read, _, rest = script("df.drop(columns='y')").partition("\n\nX, y")
    return {"train.ipynb": [read, ("df.head()", f"{frame}\n"), "X, y" + rest]}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Loan_ID": ["LP02", "LP03", "LP05", "LP06", "LP08"]}, ["id-feature"]),
        ({"Unnamed: 0": range(5)}, ["id-feature"]),
        ({"y": [1.5, 2.25, 0.7, 9.1, 3.3], "b": [1.5, 2.25, 0.7, 9.1, 3.3]}, ["leaky-column"]),
        ({"y": [1, 0, 0, 1, 1], "b": [1, 0, 0, 1, 1]}, []),
        ({"store_id": range(5)}, []),
        ({"weather_id": [4, 1, 9, 2, 7]}, []),
        ({"id": [0, 0, 0, 1, 1]}, ["group-overlap", "id-feature"]),
        ({"user_id": [7] * 5, "y": [4, 1, 5, 3, 3]}, []),
        ({"take": [f"S01_{n}" for n in range(5)]}, ["group-overlap", "id-feature"]),
        ({"day": [f"2024-01-0{n + 1}" for n in range(5)]}, []),
    ],
)
def test_what_a_notebook_shows_of_an_absent_table(check, columns, expected):
    result = check(displayed(**{"y": [1] * 5, **columns}), select=RULES)
    assert sorted(finding.rule for finding in result.findings) == expected


def test_values_are_learned_after_the_columns_are(check):
    cells = displayed(Loan_ID=["LP02", "LP03", "LP05", "LP06", "LP08"], y=[1] * 5)
    names = ("df.columns", "Index(['Loan_ID', 'y', 'a'], dtype='object')")
    cells["train.ipynb"].insert(1, names)
    assert [finding.rule for finding in check(cells, select=RULES).findings] == ["id-feature"]


def test_a_coarse_reading_that_repeats_is_no_entity(found, rng):
    reading = rng.integers(200, size=600)
    y = np.where(rng.random(200) < 0.7, np.arange(200) // 34, rng.integers(6, size=200))[reading]
    y = np.where(rng.random(600) < 0.8, y, rng.integers(6, size=600))
    table = pd.DataFrame({"a": reading, "b": reading + rng.normal(0, 12, 600), "y": y})
    assert found(table, script("df[['a']]")) == []


def test_a_size_under_an_entitys_name_is_no_entity(found, rng):
    sizes = np.arange(800, 4000, 80)
    engine = rng.choice([*sizes, *np.repeat(sizes[::8], 15)], ROWS)
    table = pd.DataFrame({"engine": engine, "y": engine + rng.normal(0, 1400, ROWS) > 2400})
    assert found(table, script("df[['engine']]")) == []


def test_a_name_that_is_only_partly_known_is_shown_with_an_ellipsis(check):
    code = script("df.drop(columns='y')", before="df[f'ahead_{input()}'] = df['y'] * 2")
    (finding,) = check({"train.py": code}, select=["label-in-features"]).findings
    assert finding.message.startswith("`ahead_…` is computed")
