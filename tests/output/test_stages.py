import pytest

START = """\
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
rows = pd.read_csv("data/rows.csv")
X, y = rows[["a", "b"]], rows["y"]
"""
SPLIT = "X, X_test, y, y_test = train_test_split(X, y, random_state=0)\n"
SCORE = "f1_score(y_test, SVC().fit(X, y).predict(X_test))\n"
SCALE = "X = StandardScaler().fit_transform(X)\n"


def diagram(result):
    report = result.to_dict()
    rules = {finding["fingerprint"]: finding["rule"] for finding in report["findings"]}
    (model,) = report["models"]
    return " ".join(
        "!".join([stage["kind"], *(rules[each] for each in stage["findings"])])
        for stage in model["stages"]
    )


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (SPLIT + SCORE, "read split features fit score"),
        (SCALE + SPLIT + SCORE, "read prepare!fit-before-split split features fit score"),
        (
            SPLIT + SCALE + "X_test = StandardScaler().fit_transform(X_test)\n" + SCORE,
            "read split prepare prepare!fit-on-test features fit score",
        ),
        (
            "X, y = SMOTE().fit_resample(X, y)\n" + SPLIT + SCORE,
            "read resample!resample-before-split split features fit score",
        ),
        (
            SPLIT + "X, y = SMOTE().fit_resample(X, y)\n" + SCORE,
            "read split resample features fit score",
        ),
        ("f1_score(y, SVC().fit(X, y).predict(X))", "read features fit score!no-holdout"),
        (
            "_, X_test, _, y_test = train_test_split(X, y)\n" + SCORE,
            "read split features fit!train-test-overlap score",
        ),
        (
            f"def run(X, y):\n    {SPLIT}    {SCORE}"
            "run(X, y)\nrun(StandardScaler().fit_transform(X), y)\n"
            "run(*SMOTE().fit_resample(X, y))",
            "read prepare!fit-before-split resample!resample-before-split split features fit score",
        ),
        ("SVC().fit(X, y)", "read features fit!missing-split"),
        (
            'cross_val_score(SVC(), rows[["a", "y"]], y, scoring="f1")',
            "read split features!label-in-features fit score",
        ),
    ],
)
def test_a_fault_is_marked_at_the_stage_where_it_enters(check, code, expected):
    assert diagram(check(START + code)) == expected


def test_the_end_of_an_address_shows_no_password(check):
    code = START.replace("data/rows.csv", "ftp://me:hunter2@files.invalid") + SPLIT + SCORE
    assert "hunter2" not in str(check(code).to_dict())


def test_stages_carry_the_names_that_the_code_uses(check):
    (model,) = check(START + SCALE + SPLIT + SCORE).to_dict()["models"]
    assert [(stage["names"], stage["line"]) for stage in model["stages"]] == [
        (["rows.csv"], 7),
        (["StandardScaler"], 9),
        (["train_test_split"], 10),
        ([], None),
        (["SVC"], 11),
        (["f1"], 11),
    ]
    assert (model["label"], model["features"]) == ("y", 2)
