import pytest

GAP = "accuracy is 1.00 on the training rows and 0.50 on held-out rows: a gap of 0.50"


@pytest.fixture
def notes(check):
    return lambda files: [f.message for f in check(files, select=["generalization-gap"]).findings]


def test_no_training_errors_against_two_in_four(notes):
    rows = "train,1,1\ntrain,0,0\ntest,1,1\ntest,0,0\ntest,1,0\ntest,0,1\n"
    settings = '[[evaluations]]\npredictions = "p.csv"'
    assert notes({"leakcheck.toml": settings, "p.csv": f"split,y_true,y_pred\n{rows}"}) == [GAP]


@pytest.mark.parametrize(
    "printed",
    ["Train accuracy: 100%\nTest accuracy: 50%", "Train\n[[8 0] [0 8]]\nTest\n[[1 1] [1 1]]"],
)
def test_stored_outputs(notes, printed):
    assert notes({"a.ipynb": [("import sklearn\nshow(confusion_matrix(y, p))", printed)]}) == [GAP]


def test_a_small_gap_is_no_note(notes):
    assert (
        notes({"a.ipynb": [("import sklearn", "Train accuracy: 0.95\nTest accuracy: 0.9")]}) == []
    )
