import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

SHOW = "from sklearn.metrics import confusion_matrix\nconfusion_matrix(y_test, guess)"


@pytest.fixture
def messages(check):
    return lambda *cells: [found.message for found in check({"a.ipynb": list(cells)}).findings]


@pytest.mark.parametrize(
    ("matrix", "fault"),
    [
        ("[[190 0] [10 0]]", "do no better than a constant guess and never find class `1`"),
        ("[[51 49] [50 50]]", "do no better than a constant guess"),
        ("[[50 0 0] [0 50 0] [0 20 0]]", "never find class `2`"),
    ],
)
def test_stored_matrices(messages, matrix, fault):
    assert messages((SHOW, matrix)) == [f"the predictions in the stored confusion matrix {fault}"]


@pytest.mark.parametrize(
    "cells",
    [
        [(SHOW, "[[138 12] [16 34]]")],
        [(SHOW, "[[90 0 0] [0 90 0] [0 2 0]]")],
        ["guess = DummyClassifier().fit(X, y).predict(X_test)", (SHOW, "[[190 0] [10 0]]")],
        ["guess = KMeans(2).fit_predict(X)", (SHOW, "[[3 90] [80 4]]")],
        [("import sklearn\nweights", "[[190 0] [10 0]]")],
    ],
    ids=["good", "tiny class", "dummy", "clusters", "no matrix"],
)
def test_what_is_no_fault(messages, cells):
    assert messages(*cells) == []


def test_forecasts_worse_than_the_mean(project):
    project.write({"p.csv": "actual,forecast\n1.5,9\n2.5,1\n9.5,2\n"})
    status, out, _ = project.cli("metrics", "p.csv")
    assert status == 1
    assert "do no better than the mean" in out


@pytest.mark.parametrize(("lift", "fires"), [(1.1, False), (0, True), (-1.1, True)])
def test_scores_of_a_rare_event_are_judged_by_their_ranking(project, lift, fires):
    truth = np.arange(4000) % 40 == 0
    scores = expit(np.random.default_rng(1).normal(lift * truth - 4.5, 1))
    project.write({"p.csv": pd.DataFrame({"y_true": truth * 1, "y_score": scores})})
    report = project.cli("metrics", "p.csv", "--format", "json").json
    expected = ["the scores in `p.csv` rank the rows no better than chance"] * fires
    assert [finding["message"] for finding in report["findings"]] == expected
    assert "accuracy" not in report["evaluations"][0]["metrics"]
    assert "never find class `1`" in project.cli("metrics", "p.csv", "--threshold", "0.5").out


def test_an_audit_of_a_few_scores_alone(audit):
    scores = "y_true,y_score\n" + "1,0.3\n0,0.1\n" * 9
    result = audit({"leakcheck.toml": '[[evaluations]]\npredictions = "p.csv"', "p.csv": scores})
    (note,) = result.findings
    assert note.message.startswith("only 18 rows are held out: ROC AUC")
    assert "ROC AUC" in result.to_html()
