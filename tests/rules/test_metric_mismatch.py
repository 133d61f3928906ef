import subprocess
import sys

import pytest

SETUP = """
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, classification_report, confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

table = pd.read_csv("absent.csv")
X_train, X_test, y_train, y_test = train_test_split(table[["a"]], table["y"], random_state=0)
model = SVC().fit(X_train, y_train)
guess = model.predict(X_test)
other = SVC(C=9).fit(X_train, y_train).predict(X_test)
"""
MATRIX = "print(confusion_matrix(y_test, guess))", "[[138  12]\n [ 16  34]]\n"
REPORT = """\
              precision    recall  f1-score   support

           0       0.90      0.92      0.91       150
           1       0.74      0.68      0.71        50

    accuracy                           {}       200
   macro avg       0.82      0.80      0.81       200
weighted avg       0.86      0.86      0.86       200
"""


def beside_the_matrix(code, printed):
    return f"{MATRIX[0]}\n{code}", f"{MATRIX[1]}{printed}\n"


@pytest.fixture
def messages(check):
    def run(*cells, setup=SETUP):
        found = check({"model.ipynb": [setup, *cells]}).findings
        return [finding.message for finding in found if finding.rule == "metric-mismatch"]

    return run


@pytest.mark.parametrize("setup", [SETUP, "from sklearn.metrics import *\ny_test, guess = run()"])
def test_a_printed_score_that_the_matrix_does_not_give(messages, setup):
    cell = beside_the_matrix('print("Accuracy:", accuracy_score(y_test, guess))', "Accuracy: 0.93")
    expected = "accuracy is claimed as 0.93, but is 0.860 in the stored confusion matrix"
    assert messages(cell, setup=setup) == [expected]


def test_a_score_of_the_same_predictions_in_the_next_cell(messages):
    assert messages(MATRIX, ("accuracy_score(y_test, guess)", "0.93"))
    assert not messages(MATRIX, ("accuracy_score(y_test, guess)", "0.86"))
    assert not messages(MATRIX, ("accuracy_score(y_test, other)", "0.93"))


@pytest.mark.parametrize(
    ("code", "printed"),
    [
        ('print("Accuracy:", accuracy_score(y_test, guess))', "Accuracy: 86%"),
        ('print("Accuracy:", accuracy_score(y_test, other))', "Accuracy: 0.93"),
        ('print("Accuracy:", model.score(X_train, y_train))', "Accuracy: 0.93"),
        ('print("Training accuracy:", earlier)', "Training accuracy: 0.93"),
        ('print("Forest accuracy:", earlier)', "Forest accuracy: 0.93"),
    ],
)
def test_scores_that_are_right_or_about_something_else(messages, code, printed):
    assert not messages(beside_the_matrix(code, printed))


def test_a_report_is_checked_against_its_own_rows(messages):
    code = "print(classification_report(y_test, guess))"
    assert not messages((code, REPORT.format("0.86")))
    assert messages((code, REPORT.format("0.96")))


def test_a_matrix_and_its_report_are_one_evaluation(check):
    cell = beside_the_matrix("print(classification_report(y_test, guess))", REPORT.format("0.86"))
    (evaluation,) = check({"model.ipynb": [SETUP, cell]}).evaluations
    assert (evaluation.origin, evaluation.claimed) == ("confusion matrix", {"accuracy": 0.86})


def test_files_that_the_code_writes_are_compared(check):
    script = SETUP.rpartition("other")[0] + (
        'pd.DataFrame({"was": y_test, "said": guess}).to_csv("out.csv")\n'
        "import json\n"
        'json.dump({"accuracy": accuracy_score(y_test, guess)}, open("scores.json", "w"))\n'
    )
    files = {
        "out.csv": "was,said\n" + "1,1\n0,0\n0,0\n1,0\n" * 9,
        "scores.json": '{"accuracy": 0.93}',
    }
    (finding,) = check({"train.py": script, **files}).findings
    assert finding.message == "accuracy is claimed as 0.93, but is 0.750 in `out.csv`"


def test_a_configured_file_that_is_absent_fails_the_run(check):
    result = check({"leakcheck.toml": '[[evaluations]]\npredictions = "out.csv"', "train.py": ""})
    assert result.exit_status == 2


def test_stored_outputs_need_no_heavy_import(project):
    project.write({"model.ipynb": [SETUP, MATRIX]})
    code = (
        "import sys, leakcheck; assert leakcheck.check('.').evaluations;"
        " print({'numpy', 'pandas', 'pyarrow', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ("Accuracy: nan", "NaN"),
        ("Accuracy: 140", "range"),
        ("Accuracy: 0.99 ± 0.01", "other figures on its line"),
        ("Test loss: 0.3, accuracy: 0.93", "other figures on its line"),
        ("Forest accuracy: 0.93", "may be about other predictions"),
        ("AUC: 0.93", "no probabilities"),
        ("Jaccard: 0.5", "does not compute"),
    ],
)
def test_a_printed_score_that_cannot_be_compared_is_listed(check, printed, cause):
    result = check({"model.ipynb": [SETUP, beside_the_matrix("print(line)", printed)]})
    (skip,) = [skip for skip in result.skipped if skip.kind == "claim"]
    assert cause in skip.reason
    assert (skip.place.cell, result.evaluations[0].mismatches) == (2, ())


@pytest.mark.parametrize("printed", ["Top-1 accuracy: 0.93", "Kappa: 0.93", "Specificity: 0.99"])
def test_other_printed_metrics_are_compared(messages, printed):
    assert messages(beside_the_matrix("print(line)", printed))


def test_a_written_file_of_scores_that_may_be_about_either_model_is_listed(check):
    script = SETUP + (
        'pd.DataFrame({"was": y_test, "said": guess}).to_csv("out.csv")\n'
        "import json\n"
        "scores = {'a': accuracy_score(y_test, guess), 'b': accuracy_score(y_test, other)}\n"
        'json.dump(scores, open("scores.json", "w"))\n'
    )
    files = {"out.csv": "was,said\n" + "1,1\n0,0\n" * 9, "scores.json": '{"accuracy": 0.93}'}
    skipped = check({"train.py": script, **files}).skipped
    assert [skip.place.path.name for skip in skipped if skip.kind == "claim"] == ["scores.json"]
