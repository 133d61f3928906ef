import numpy as np
import pandas as pd
import pytest

import leakcheck


def days(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": np.arange(rows) + seed * rows,
            "heat": rng.normal(10, 4, rows),
            "rain": np.where(rng.random(rows) < 0.7, 0, rng.gamma(2, size=rows)),
            "sky": rng.choice(["clear", "cloud", "fog"], rows),
            "busy": rng.choice(["no", "yes"], rows),
        }
    )


def notes(train, test):
    return leakcheck.check_frames(train, test, target="busy", select=["split-shift"]).findings


@pytest.mark.parametrize("rows", [20, 200, 50_000])
def test_a_random_split_has_no_shift(rows):
    assert not notes(days(rows), days(rows // 4, seed=1))


def test_a_sure_but_small_difference_does_not_matter():
    test = days(20_000, seed=1)
    assert not notes(days(20_000), test.assign(heat=test["heat"] + 1))


def test_numbers_and_categories_that_differ_are_named():
    test = days(300, seed=1)
    [note] = notes(days(600), test.assign(heat=test["heat"] + 12, sky="fog"))
    assert note.columns == ("heat", "sky")


def test_unseen_classes():
    test = days(300, seed=1)
    test.loc[:14, "busy"] = "closed"
    [note] = notes(days(600), test)
    assert note.message == (
        "15 of the 300 held-out rows have a class of `busy` that training lacks: `closed`"
    )
