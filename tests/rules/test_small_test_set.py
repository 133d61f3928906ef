import pytest

SCRIPT = """
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

orders = pd.read_csv("orders.csv")
parts = train_test_split(orders[["basket"]], orders["late"], test_size={}, random_state=0)
print(GaussianNB().fit(parts[0], parts[2]).score(parts[1], parts[3]))
"""


@pytest.fixture
def notes(check):
    return lambda files: [f.message for f in check(files, select=["small-test-set"]).findings]


def test_two_right_out_of_four(notes):
    settings = '[[evaluations]]\npredictions = "p.csv"'
    assert notes({"leakcheck.toml": settings, "p.csv": "y_true,y_pred\n1,1\n0,0\n1,0\n0,1\n"}) == [
        "only 4 rows are held out: accuracy of 0.50 has a 95% interval of 0.15 to 0.85"
    ]


def test_few_rows_of_one_class(notes):
    (note,) = notes(
        {"a.ipynb": [("import sklearn\nconfusion_matrix(y, guess)", "[[990 3] [2 5]]")]}
    )
    assert note.startswith("only 7 of the 1,000 held-out rows are of the rarer class")


def test_the_size_comes_from_the_table_and_the_split(notes, orders):
    (note,) = notes({"train.py": SCRIPT.format(0.02), "orders.csv": orders(600)})
    assert note.startswith("only 12 rows are held out: an accuracy of 0.80 would have")
    assert notes({"train.py": SCRIPT.format(0.4)}) == []
