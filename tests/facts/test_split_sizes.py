import random

import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from leakcheck.facts.split_sizes import fold_count, side_sizes
from leakcheck.facts.terms import Call


def test_sides_are_those_of_scikit_learn():
    draw = random.Random(0)
    for _ in range(300):
        rows = draw.randint(2, 200)
        names = draw.sample(["train_size", "test_size"], draw.randint(0, 2))
        sizes = {n: draw.choice([draw.randint(1, 150), draw.randint(1, 49) / 100]) for n in names}
        try:
            expected = tuple(map(len, train_test_split(range(rows), **sizes)))
        except ValueError:
            expected = None
        assert side_sizes(Call("train_test_split", (), sizes), rows) == expected, (rows, sizes)


@pytest.mark.parametrize("size", [{"frac": 0.75}, {"frac": 0.33}, {"n": 7}])
def test_a_sample_is_that_of_pandas(size):
    for rows in range(10, 30):
        drawn = len(pd.Series(range(rows)).sample(**size))
        assert side_sizes(Call("sample", (), size), rows) == (drawn, rows - drawn)


def test_what_the_code_does_not_reveal_is_not_the_default():
    assert side_sizes(Call("train_test_split", (), {"test_size": None}), 100) is None
    assert fold_count(Call("KFold", (), {"n_splits": None})) is None
    assert (fold_count(Call("KFold")), fold_count(Call("LeaveOneOut"))) == (5, None)


def test_a_replay_assumes_no_size(shop):
    shop.edit("train.py", "random_state=0", "random_state=0, test_size=float(input())")
    (model,) = shop.audit().models
    assert model.scores.as_written is None and "`leakcheck run`" in model.scores.unmeasured
