import numpy as np
import pandas as pd
import pytest

START = """\
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.naive_bayes import GaussianNB
flowers = pd.read_csv("flowers.csv")
"""
FIT = """
model = GaussianNB().fit(train[["petal", "sepal"]], train["species"])
print(model.score(test[["petal", "sepal"]], test["species"]))
"""
FOLDS = 'print(cross_val_score(GaussianNB(), flowers[["petal"]], flowers["species"], cv={}))'
CUT = "train, test = flowers[:100], flowers[100:]" + FIT
FLOWERS = pd.DataFrame(
    np.random.default_rng(0).normal(size=(150, 2)).round(4), columns=["petal", "sepal"]
).assign(species=np.repeat(["aster", "daisy", "poppy"], 50))


@pytest.fixture
def found(check):
    return lambda code, table=FLOWERS: (
        check(
            {"train.py": START + code, "flowers.csv": table}, select=["unshuffled-split"]
        ).findings
    )


def test_it_names_the_class_that_one_side_lacks(found):
    [finding] = found(CUT)
    assert finding.place.line == 5
    assert finding.evidence == (
        "`poppy` has 0 of the 100 training rows and 50 of the 50 held-out rows",
    )


@pytest.mark.parametrize(
    "code",
    [
        "cut = int(len(flowers) * 0.8)\ntrain, test = flowers.iloc[:cut], flowers.iloc[cut:]" + FIT,
        "train, test = flowers[:-30], flowers[-30:]" + FIT,
        "train, test = train_test_split(flowers, shuffle=False)" + FIT,
        FOLDS.format("KFold(3)"),
    ],
)
def test_cuts_by_position(code, found):
    assert len(found(code)) == 1


@pytest.mark.parametrize(
    "code",
    [
        "flowers = flowers.sample(frac=1)\n" + CUT,
        'flowers = flowers.sort_values("petal")\n' + CUT,
        "train, test = train_test_split(flowers)" + FIT,
        FOLDS.format("KFold(3, shuffle=True)"),
        FOLDS.format(3),
    ],
)
def test_shuffled_or_stratified_rows_are_quiet(code, found):
    assert not found(code)


def test_a_mixed_table_and_a_time_series_are_quiet(found):
    assert not found(CUT, FLOWERS.sample(frac=1, random_state=0))
    assert not found(CUT, FLOWERS.assign(day=pd.date_range("2024-01-01", periods=150)))
