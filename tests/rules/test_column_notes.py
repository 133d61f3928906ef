"""The notes about a table's columns and labels."""

import numpy as np
import pandas as pd
import pytest

ROWS = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def flats(rng):
    return pd.DataFrame(
        {
            "city": rng.integers(1, 4, ROWS),
            "heating": rng.choice(["gas", "oil", "wood"], ROWS),
            "rooms": rng.integers(1, 6, ROWS),
            "square_feet": rng.gamma(6, 200, ROWS),
            "rent": rng.gamma(9, 100, ROWS),
        }
    )


@pytest.fixture
def notes(check):
    def run(rule, table, model="LinearRegression()", features="df", label="rent", before=""):
        code = f"""
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OneHotEncoder, StandardScaler

df = pd.read_csv("data.csv")
{before}
y = df.pop("{label}")
print(cross_val_score({model}, {features}, y))
"""
        return check({"data.csv": table, "train.py": code}, select=[rule]).findings

    return run


ONE_HOT = "make_column_transformer((OneHotEncoder(), ['city']), remainder='passthrough')"
NUMBERED = "df['heating'] = LabelEncoder().fit_transform(df['heating'])"


@pytest.mark.parametrize(
    ("model", "features", "expected"),
    [
        ("LinearRegression()", "df[['city', 'rooms']]", [("city",)]),
        ("KNeighborsRegressor()", "df[['city', 'rooms']]", [("city",)]),
        ("LinearRegression()", "df[['heating', 'rooms']]", [("heating",)]),
        ("RandomForestRegressor()", "df[['city', 'heating']]", []),
        ("LinearRegression()", "pd.get_dummies(df[['city']], columns=['city'])", []),
        ("LinearRegression()", "pd.get_dummies(df[['city', 'rooms']])", [("city",)]),
        (f"make_pipeline({ONE_HOT}, LinearRegression())", "df[['city', 'rooms']]", []),
    ],
)
def test_category_as_number(notes, flats, model, features, expected):
    found = notes("category-as-number", flats, model, features, before=NUMBERED)
    assert [note.columns for note in found] == expected


@pytest.mark.parametrize(
    ("coding", "expected"),
    [
        ("df['town'] = df['town'].map({'Leeds': 1, 'York': 2, 'Hull': 3}).fillna(0)", ["town"]),
        ("df = df.replace({'town': {'Leeds': 0, 'York': 1, 'Hull': 2}})", ["town"]),
        ("df['fuel'] = df['fuel'].map({'coal': 0, 'gas': 1, 'oil': 2, 'wood': 3})", ["fuel"]),
        ("df['fuel'] = df['fuel'].map({'low': 0, 'some': 1, 'much': 2, 'all': 3})", []),
        ("df['fuel'] = df['fuel'].map({'A': 0, 'B': 1, 'C': 2, 'D': 3})", []),
        ("df['town'] = df['town'].map({'Leeds': 540, 'York': 200, 'Hull': 270})", []),
        ("df['town'] = df['town'].map({'Leeds': 0, 'York': 1})", []),
    ],
)
def test_codes_that_are_written_out(check, coding, expected):
    code = f"""
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
df = pd.read_csv("absent.csv")
{coding}
print(cross_val_score(KNeighborsRegressor(), df[["town", "fuel"]], df["rent"]))
"""
    found = check({"train.py": code}, select=["category-as-number"]).findings
    assert [name for note in found for name in note.columns] == expected


def test_a_regressor_of_class_codes(notes, flats):
    (note,) = notes(
        "category-as-number", flats, features="df[['rooms']]", label="heating", before=NUMBERED
    )
    assert note.message == "a regressor predicts the codes of `heating`, which has 3 classes"


SIZES = "df[['square_feet', 'rooms']]"


@pytest.mark.parametrize(
    ("model", "features", "count"),
    [
        ("KNeighborsRegressor()", SIZES, 1),
        ("SGDRegressor()", SIZES + ".fillna(0)", 1),
        ("RandomForestRegressor()", SIZES, 0),
        ("LinearRegression()", SIZES, 0),
        ("KNeighborsRegressor()", "df[['city', 'rooms']]", 0),
        ("KNeighborsRegressor()", f"StandardScaler().fit_transform({SIZES})", 0),
        ("KNeighborsRegressor()", f"{SIZES} / {SIZES}.max()", 0),
        ("KNeighborsRegressor()", f"{SIZES}.assign(square_feet=df.square_feet / 1000)", 0),
        ("make_pipeline(StandardScaler(), KNeighborsRegressor())", SIZES, 0),
    ],
)
def test_unscaled_features(notes, flats, model, features, count):
    found = notes("unscaled-features", flats, model, features)
    assert [note.columns for note in found] == [("square_feet", "rooms")] * count


def test_sensitive_features_by_name_and_by_value(notes, flats, rng):
    contact = [f"tenant{n}@example.org" for n in rng.integers(50, size=ROWS)]
    table = flats.assign(
        Gender=rng.integers(2, size=ROWS), contact=contact, race_time=1, phone=flats.rooms > 2
    )
    (note,) = notes("sensitive-feature", table)
    assert note.columns == ("Gender", "contact")
    assert not notes("sensitive-feature", table, features="df[['rooms']]")


def test_sex_is_expected_beside_bodily_measurements(notes, flats):
    (note,) = notes("sensitive-feature", flats.assign(sex=1, religion=2, blood_pressure=3))
    assert note.columns == ("religion",)


def test_missing_labels_unless_the_code_drops_them(notes, flats):
    flats.loc[[4, 9], "rent"] = None
    (note,) = notes("bad-labels", flats)
    assert (note.message, note.evidence) == (
        "`rent` is missing in 2 of 2,000 rows",
        ("rows 5, 10",),
    )
    assert not notes("bad-labels", flats, before="df = df.dropna()")


def test_equal_rows_with_different_labels(check, flats):
    table = pd.concat([flats, flats.head(5).assign(heating="coal")])
    (note,) = check({"data.csv": table}, target="heating", select=["bad-labels"]).findings
    assert note.message == "10 of 2,005 rows equal another row in all but `heating`"
    few_values = {"data.csv": table[["city", "rooms", "heating"]]}
    assert not check(few_values, target="heating", select=["bad-labels"]).findings


@pytest.fixture
def date_notes(check, rng):
    def run(days, ordered=None):
        ordered = rng.integers(365, size=ROWS) if ordered is None else ordered
        dates = {"ordered": ordered, "delivered": ordered + days}
        table = pd.DataFrame(
            {n: pd.to_datetime(d, unit="D", origin="2024") for n, d in dates.items()}
        )
        files = {"data.csv": table.assign(late=rng.integers(2, size=ROWS))}
        return check(files, target="late", select=["impossible-dates"]).findings

    return run


@pytest.mark.parametrize("early", [1, 5, 300])
@pytest.mark.parametrize("longest", [4, 60])
def test_deliveries_before_their_order(date_notes, rng, early, longest):
    days = rng.integers(1, longest, ROWS)
    days[49::50] = -early
    (note,) = date_notes(days)
    assert note.message.startswith("`delivered` is before `ordered` in 40 of 2,000 rows")
    assert note.evidence == ("rows " + ", ".join(map(str, range(50, 2001, 50))),)


def test_unrelated_dates_that_seldom_cross_keep_no_order(date_notes, rng):
    first, second = rng.integers(365, size=ROWS), 290 + rng.integers(365, size=ROWS)
    assert 0 < (second < first).mean() < 0.05
    assert not date_notes(second - first, first)
