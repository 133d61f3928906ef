import json

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.columns.column_verdicts import Verdicts
from leakcheck.data.columns.judge import judge

CLASSES = ("binary", "rare", "classes")
NUMBERS = ("regression",)
WORDS = np.array(list("pqrstuvwxyzmnokl"))


def ranges_of(p, score):
    """Cut a score so that the classes keep their sizes."""
    return np.sort(p.y)[score.argsort().argsort()]


def cut(p):
    score = p.amounts()
    return {"x": score, "y": ranges_of(p, score)}


def flags(p):
    which = p.rng.integers(3, size=p.rows)
    return {name: (p.y == 1) & (which == i) for i, name in enumerate(("x", "x2", "x3"))}


def formula(compute, count=2):
    def plant(p):
        parts = [p.amounts() for _ in range(count)]
        result = compute(*parts)
        label = result.round(3) if p.y.dtype.kind == "f" else ranges_of(p, result)
        return {**dict(zip(("x", "x2", "x3"), parts, strict=False)), "y": label}

    return plant


def top(p):
    return p.y == p.y.max()


def slice_of_top(p):
    return top(p) & p.some(0.05 / top(p).mean())


PLANTS = {
    "copy": (CLASSES + NUMBERS, "copy", lambda p: {"x": p.y}),
    "words": (CLASSES, "recoding", lambda p: {"x": WORDS[::-1][p.y]}),
    "many words": (
        CLASSES,
        "recoding",
        lambda p: {"x": WORDS[p.y + 4 * p.rng.integers(4, size=p.rows)]},
    ),
    "threshold": (CLASSES, "threshold", cut),
    "far apart": (CLASSES, "threshold", lambda p: {"x": 20 * p.y + p.noise()}),
    "monotone": (NUMBERS, "monotone", lambda p: {"x": -np.exp(p.y / 20)}),
    "rounded": (NUMBERS, "monotone", lambda p: {"x": (p.y * 1.1).round()}),
    "bands": (NUMBERS, "threshold", lambda p: {"x": WORDS[np.digitize(p.y, [40, 50, 65])]}),
    "filled": (CLASSES, "missingness", lambda p: {"x": np.where(top(p), p.amounts(), np.nan)}),
    "missing": (CLASSES, "missingness", lambda p: {"x": np.where(top(p), np.nan, p.amounts())}),
    "filled if high": (
        NUMBERS,
        "missingness",
        lambda p: {"x": np.where(p.y > 60, p.noise(), np.nan)},
    ),
    "non-zero": (CLASSES, "zero", lambda p: {"x": top(p) * p.amounts()}),
    "non-zero if high": (NUMBERS, "zero", lambda p: {"x": (p.y > 60) * p.amounts()}),
    "flags": (CLASSES, "flags", flags),
    "parts": (("classes",), "parts", lambda p: {"x": WORDS[p.y // 2], "x2": WORDS[p.y % 2]}),
    "sum": (CLASSES + NUMBERS, "arithmetic", formula(lambda a, b: a + b)),
    "difference": (CLASSES + NUMBERS, "arithmetic", formula(lambda a, b: a - b)),
    "product": (CLASSES + NUMBERS, "arithmetic", formula(lambda a, b: a * b)),
    "ratio": (CLASSES + NUMBERS, "arithmetic", formula(lambda a, b: a / b)),
    "three terms": (CLASSES + NUMBERS, "arithmetic", formula(lambda a, b, c: a + b - c, 3)),
    "share": (NUMBERS, "arithmetic", formula(lambda a, b: 100 * a / (a + b))),
    "change": (NUMBERS, "arithmetic", formula(lambda a, b: 100 * (a - b) / b)),
    "weights": (NUMBERS, "arithmetic", formula(lambda a, b: 0.4 * a + 0.6 * b + 3)),
    "product and sum": (NUMBERS, "arithmetic", formula(lambda a, b, c: a * b - 9 * c, 3)),
    "1% flipped": (CLASSES, "copy", lambda p: {"x": p.flipped(0.01)}),
    "4% flipped": (CLASSES, "copy", lambda p: {"x": p.flipped(0.04)}),
    "blurred class": (CLASSES, None, lambda p: {"x": p.y + 0.15 * p.noise()}),
    "blurred number": (NUMBERS, "standout", lambda p: {"x": p.y + 0.5 * p.noise()}),
    "slice at the end": (
        ("binary", "classes"),
        "slice",
        lambda p: {"x": p.noise() + 9 * slice_of_top(p)},
    ),
    "slice in the middle": (
        ("binary", "classes"),
        "slice",
        lambda p: {"x": np.where(slice_of_top(p), 1e-5 * p.noise(), p.noise())},
    ),
    "slice of both classes": (
        ("binary",),
        "slice",
        lambda p: {"x": np.where(p.some(0.05), 10 + p.y, p.noise())},
    ),
    "slice of categories": (
        ("binary", "classes"),
        "slice",
        lambda p: {"x": np.where(slice_of_top(p), "a", p.rng.choice(WORDS, p.rows))},
    ),
    "slice filled": (
        CLASSES,
        "missingness",
        lambda p: {"x": np.where(slice_of_top(p), p.noise(), np.nan)},
    ),
    "slice copied where filled": (
        CLASSES + NUMBERS,
        None,
        lambda p: {"x": np.where(p.some(0.05 if p.y.mean() > 0.1 else 0.4), p.y, np.nan)},
    ),
    "slice non-zero": (("binary", "classes"), None, lambda p: {"x": slice_of_top(p) * p.amounts()}),
    "slice flagged": (("binary", "classes"), "flags", lambda p: {"x": slice_of_top(p)}),
    "slice copied": (
        NUMBERS,
        "slice",
        lambda p: {"x": np.where(p.some(0.05), p.y, 50 + 10 * p.noise())},
    ),
    "slice shifted": (
        NUMBERS,
        "slice",
        lambda p: {"x": np.where(p.some(0.05), p.y + 100, p.noise())},
    ),
}
CASES = [(name, label) for name, (labels, _, _) in PLANTS.items() for label in labels]


def leaking(verdicts):
    return {name for leak in verdicts.leaks for name in leak.columns}


@pytest.mark.parametrize(("name", "label"), CASES)
def test_a_planted_leak_is_found_and_no_decoy_is(planter, name, label):
    _, mechanism, plant = PLANTS[name]
    p = planter(seed=1, label=label)
    planted = plant(p)
    verdicts = judge(p.table(**planted), "y")
    assert leaking(verdicts) == set(planted) - {"y"}
    assert mechanism in (None, verdicts.leaks[0].mechanism)
    assert verdicts.leaks[0].chart.bars
    assert not verdicts.identifiers and not verdicts.entities
    assert (
        Verdicts.from_json(json.loads(json.dumps(verdicts.to_json(), allow_nan=False))) == verdicts
    )


@pytest.mark.parametrize(
    "name", ["words", "many words", "threshold", "filled", "non-zero", "flags", "sum"]
)
@pytest.mark.parametrize("label", ["binary", "classes"])
def test_a_leak_survives_one_wrong_label_in_a_hundred(planter, name, label):
    p = planter(seed=2, label=label)
    planted = PLANTS[name][2](p)
    p.y = planted.pop("y", p.y)
    assert leaking(judge(p.table(**planted, y=p.flipped(0.01)), "y")) == set(planted)


@pytest.mark.parametrize("name", ["copy", "monotone", "sum", "ratio"])
def test_a_numeric_leak_survives_one_wrong_label_in_a_hundred(planter, name):
    p = planter(seed=2, label="regression")
    planted = PLANTS[name][2](p)
    y = planted.pop("y", p.y)
    y = np.where(p.some(0.01), p.rng.permutation(y), y)
    assert leaking(judge(p.table(**planted, y=y), "y")) == set(planted)


@pytest.mark.parametrize("name", ["threshold", "flags", "sum", "slice of categories", "1% flipped"])
def test_shuffling_rows_and_columns_changes_nothing(planter, name):
    p = planter(seed=3, rows=4000)
    table = p.table(**PLANTS[name][2](p), key=p.rng.permutation(p.rows))
    shuffled = table.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    first, second = judge(table, "y"), judge(shuffled.set_axis(table.index), "y")
    assert first.leaks and first.identifiers
    assert (first.leaks, first.identifiers) == (second.leaks, second.identifiers)


def test_messages_state_the_mechanism_with_counts():
    refund = [np.nan] * 70 + list(np.arange(30) + 0.5)
    table = pd.DataFrame({"refund": refund, "churned": ["no"] * 70 + ["yes"] * 30})
    (leak,) = judge(table, "churned").leaks
    assert (
        leak.evidence
        == '`churned` is "yes" in all 30 rows where it is filled, and in none of 70 others'
    )
    assert leak.chart.bars == (("filled", 1.0, 30), ("missing", 0.0, 70))


def test_redundant_leaks_do_not_hide_each_other(planter):
    p = planter()
    table = p.table(
        a=p.y, b=WORDS[p.y], c=p.y * p.amounts(), d=20 * p.y + p.noise(), e=p.flipped(0.03)
    )
    assert leaking(judge(table, "y")) == set("abcde")


def test_a_task_that_several_measurements_solve_is_easy_and_not_leaky(planter):
    p = planter()
    table = p.table(**{name: gap * p.y + p.noise() for name, gap in (("a", 9), ("b", 8), ("c", 6))})
    assert not judge(table, "y").leaks


def test_many_symptoms_that_each_imply_a_disease_are_honest(planter):
    p = planter()
    assert not judge(p.table(**{n: (p.y == 1) & p.some(0.2) for n in "abcde"}), "y").leaks


def test_an_honest_linear_relation_is_no_formula(planter):
    p = planter(label="regression")
    a, b = p.noise(), p.noise()
    assert not judge(p.table(a=a, b=b, y=3 * a + 2 * b + 0.2 * p.noise()), "y").leaks


def test_a_duration_between_two_wide_ranging_columns(planter):
    p = planter(label="regression")
    start = 1e5 * p.rng.random(p.rows)
    assert leaking(judge(p.table(start=start, end=start + p.y), "y")) == {"start", "end"}


def test_a_sum_that_only_predicts_the_class_well_is_no_formula(planter):
    p = planter()
    a, b = p.noise(), p.noise()
    assert not judge(p.table(a=a, b=b, y=a + b + 0.07 * p.noise() > 0), "y").leaks


def test_prices_that_move_together_are_not_copies(planter):
    p = planter(label="regression")
    close = 100 + p.noise().cumsum()
    prices = {name: close + 0.5 * p.noise() for name in ("open", "high", "low")}
    assert not judge(p.table(**prices, y=close), "y").leaks


def test_a_tiny_table_proves_nothing():
    table = pd.DataFrame({"x": [1.5, 2, 3, 4, 7, 8, 9, 11], "y": [0, 0, 0, 0, 1, 1, 1, 1]})
    assert not judge(table, "y").leaks


def test_a_total_needs_only_its_main_part_and_a_product_needs_every_factor(planter):
    p = planter(label="regression")
    big, small = 5 * p.amounts(), p.amounts()
    assert judge(p.table(big=big, small=small, y=big + small), "y").leaks[0].needed == ("big",)
    assert judge(p.table(a=big, b=small, y=big * small), "y").leaks[0].needed == ("a", "b")


def test_a_recoding_of_a_thousand_classes(planter):
    p = planter(rows=10_000)
    y = p.rng.integers(1000, size=p.rows)
    table = p.table(x=[f"k{code * 7 % 1000}" for code in y], y=[f"class {code}" for code in y])
    verdicts = judge(table, "y")
    assert leaking(verdicts) == {"x"} and verdicts.task == "classification"
