import pytest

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
