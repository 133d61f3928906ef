import numpy as np
import pandas as pd
import pytest

from leakcheck.data.scan.derive import Underivable, derive
from leakcheck.facts.terms import Formula

TABLE = pd.DataFrame({"n": [1.0, 4.0, None], "word": ["a", "b", None]})
N, WORD = Formula("column", ("n",)), Formula("column", ("word",))


def constant(value):
    return Formula("constant", (value,))


@pytest.mark.parametrize(
    ("op", "args", "expected"),
    [
        ("/", (constant(8), N), [8, 2, np.nan]),
        ("==", (WORD, constant(" a")), [1, 0, 0]),
        ("!=", (WORD, constant("a")), [0, 1, 1]),
        ("~", (Formula(">", (N, constant(2))),), [1, 0, 1]),
        ("&", (Formula("notna", (N,)), Formula("isin", (WORD, ("b",)))), [0, 1, 0]),
        ("map", (WORD, (("a", 0), ("b", 1))), [0, 1, np.nan]),
        ("replace", (N, ((4, 0),)), [1, 0, np.nan]),
        ("fillna", (N, constant(0)), [1, 4, 0]),
        ("where", (Formula("isna", (N,)), constant(9), N), [1, 4, 9]),
        ("shift", (N, -1), [4, np.nan, np.nan]),
        ("rolling", (N, 2, "mean", False), [np.nan, 2.5, np.nan]),
        ("statistic", (N, "median"), [2.5] * 3),
        ("cut", (N, (0, 1, 9)), [0, 1, np.nan]),
        ("part", (constant("2024-05-17"), "month"), [5] * 3),
        ("**", (constant(9), constant(9**9)), [np.inf] * 3),
    ],
)
def test_operations(op, args, expected):
    np.testing.assert_array_equal(derive(Formula(op, args), TABLE).astype(float), expected)


@pytest.mark.parametrize(
    "formula",
    [
        Formula("column", ("absent",)),
        Formula("*", (WORD, constant(10**12))),
        Formula("rolling", (N, 2, "to_pickle", False)),
    ],
)
def test_what_cannot_be_computed_says_so(formula):
    with pytest.raises(Underivable):
        derive(formula, TABLE)
