import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakcheck.metrics.evaluation import shown
from leakcheck.output.wording import figure


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.996, "0.996"), (0.99996, "0.99996"), (0.994, "0.99"), (1, "1.00"), (1 - 1e-15, "1.00")],
)
def test_only_a_perfect_score_looks_perfect(value, text):
    assert figure(value, 2) == text


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.floats(0.99, 1 - 1e-9))
def test_no_score_is_rounded_up_to_one(value):
    assert max(map(float, (figure(value, 2), figure(value), shown(value)))) < 1


@pytest.mark.parametrize(
    ("options", "macro"),
    [
        ((), ["precision", "recall", "F1", "specificity", "ROC", "average"]),
        (("--positive", "a"), ["ROC", "average"]),
    ],
)
def test_averages_are_labelled_as_macro(project, options, macro):
    predicted = pd.Series(list("abcabcaaa") * 10)
    scores = pd.get_dummies(predicted, prefix="proba") * 0.7 + 0.1
    project.write({"out.csv": scores.assign(y_true=list("abc") * 30, y_pred=predicted)})
    rows = map(str.split, project.cli("metrics", "out.csv", *options).out.splitlines())
    assert [row[1] for row in rows if row[:1] == ["macro"]] == macro
