"""Every route to the label is named, so that dropping the named columns leaves none."""

import itertools

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.columns.judge import judge

START = pd.Timestamp("2024-01-01")


def named(table):
    return {name for leak in judge(table, "y").leaks for name in leak.columns}


def sound(planter, seed, label="binary", rows=3000):
    """Its best honest column has a ROC AUC of 0.83."""
    p = planter(seed, rows, label)
    if label != "regression":
        p.columns["c0"] = 1.35 * p.y + p.noise()
    return p


def days(numbers):
    return START + pd.to_timedelta(numbers, "D")


def blurred(p):
    """ROC AUC 0.99."""
    return 3.4 * p.y + p.noise()


def probabilities(p):
    chance = 1 / (1 + np.exp(3 - 1.2 * (5 * p.y + p.noise())))
    return [chance.round(4), (1 - chance + 1e-3 * p.noise()).round(4)]


def most(p, share=0.7):
    return (p.y == 1) & p.some(share)


def late(p):
    return np.where(p.y == 1, 1, -1) * p.rng.integers(1, 9, p.rows) + (p.y == 0)


def compared_dates(p):
    promised = p.rng.integers(700, size=p.rows)
    return [days(promised), days(promised + late(p))]


def compared_amounts(p):
    limit = 50 * p.amounts()
    return [limit, limit + (2 * p.y - 1) * np.abs(p.noise())]


def equal_words(p):
    asked = p.rng.integers(6, size=p.rows)
    given = (asked + p.y * p.rng.integers(1, 6, p.rows)) % 6
    return [np.array(list("uvwxyz"))[codes] for codes in (asked, given)]


def total_with_parts(p):
    total = 10 * (12 * p.y + p.noise()) + 100
    part = 30 * p.amounts()
    return [total, part, total - part]


def product_with_factors(p):
    product = np.exp(0.1 * (12 * p.y + p.noise()))
    factor = np.exp(2 * p.noise())
    return [product, factor, product / factor]


def status(p):
    usual = np.where(p.some(0.3 + 0.3 * p.y), "paused", p.rng.choice(["new", "old"], p.rows))
    return [np.where(most(p, 0.5), "closed", usual)]


def nested_parts(p):
    first, second, third = (p.rng.uniform(0, 20, p.rows).round(2) for _ in range(3))
    return [p.y - first - second - third, first + second + third, first, second, third]


def factors(p):
    price = p.amounts()
    return [price, p.y / price]


FOR_CLASSES = {
    "copy": lambda p: [p.y],
    "flipped copy": lambda p: [p.flipped(0.03)],
    "noisy copy": lambda p: [blurred(p)],
    "probabilities": probabilities,
    "filled later": lambda p: [np.where(most(p, 0.8), p.noise(), np.nan)],
    "later amounts": lambda p: [most(p, share) * p.amounts() for share in (0.4, 0.6, 0.8)],
    "later date": lambda p: [days(np.where(most(p), p.rng.integers(700, size=p.rows), 9000))],
    "later reason": lambda p: [np.where(most(p, 0.9), p.rng.choice(list("pqrstuvw"), p.rows), "-")],
    "flag": lambda p: [most(p)],
    "category": status,
    "compared dates": compared_dates,
    "compared amounts": compared_amounts,
    "equal words": equal_words,
    "total": total_with_parts,
    "product": product_with_factors,
}
FOR_NUMBERS = {
    "copy": lambda p: [p.y],
    "logarithm": lambda p: [np.log(p.y)],
    "noisy copy": lambda p: [p.y + 0.5 * p.noise()],
    "bands": lambda p: [np.array(list("pqr"))[np.digitize(p.y, [45, 58])]],
    "filled if high": lambda p: [np.where(p.y > 55, p.noise(), np.nan)],
    "parts of a part": nested_parts,
    "factors": factors,
}
ROUTES = {"binary": FOR_CLASSES, "regression": FOR_NUMBERS}


def plant(p, routes, kinds):
    columns = [column for kind in kinds for column in routes[kind](p)]
    return {f"x{at}": columns[index] for at, index in enumerate(p.rng.permutation(len(columns)))}


@pytest.mark.parametrize(("label", "kind"), [(y, kind) for y in ROUTES for kind in ROUTES[y]])
def test_each_route_is_named_whole(planter, label, kind):
    p = sound(planter, 0, label)
    planted = plant(p, ROUTES[label], [kind])
    assert named(p.table(**planted)) == set(planted)


@pytest.mark.parametrize("seed", range(40))
def test_dropping_what_is_named_leaves_no_leak_and_every_honest_column(planter, seed):
    label = "binary" if seed % 4 else "regression"
    p = sound(planter, seed, label)
    kinds = p.rng.choice(list(ROUTES[label]), p.rng.integers(2, 4), replace=False)
    planted = plant(p, ROUTES[label], kinds)
    table = p.table(**planted)
    found = named(table)
    assert found == set(planted), kinds
    assert not named(table.drop(columns=list(found)))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("label", ["binary", "rare", "classes"])
def test_a_noisy_copy_stands_out_and_a_strong_column_does_not(planter, label, seed):
    p = sound(planter, seed, label)
    assert named(p.table(x=blurred(p))) == {"x"}
    assert not named(p.table(x=2.1 * p.y + p.noise()))


def test_two_noisy_copies_do_not_excuse_each_other(planter):
    p = sound(planter, 0)
    assert named(p.table(a=blurred(p), b=blurred(p))) == {"a", "b"}
    p = sound(planter, 0, "regression")
    assert named(p.table(a=p.y + 0.5 * p.noise(), b=p.y + 0.5 * p.noise())) == {"a", "b"}


def test_an_error_stays_one_beside_a_second_leak(planter):
    p = sound(planter, 0)
    table = p.table(survey=np.where(most(p, 0.8), p.noise(), np.nan), score=blurred(p))
    certain = {leak.columns: leak.certain for leak in judge(table, "y").leaks}
    assert certain == {("survey",): True, ("score",): False}


def test_the_last_values_of_a_series_are_honest(planter):
    p = sound(planter, 0, "regression")
    series = pd.Series(p.noise().cumsum())
    table = pd.DataFrame({"y": series, "a": series.shift(1), "b": series.shift(2)})
    assert not named(table)


def test_the_probabilities_of_several_classes(planter):
    p = sound(planter, 0, "classes")
    odds = np.exp(4 * np.eye(4)[p.y] + p.rng.normal(size=(p.rows, 4)))
    shares = dict(zip("abcd", (odds / odds.sum(axis=1, keepdims=True)).T, strict=True))
    assert named(p.table(**shares)) == set("abcd")


def test_the_winner_of_a_game_without_draws(planter):
    p = sound(planter, 0)
    table = p.table(a=p.rng.poisson(70, p.rows), b=p.rng.poisson(70, p.rows)).query("a != b")
    assert named(table.assign(y=table.a > table.b)) == {"a", "b"}


def test_a_product_that_lacks_a_small_discount_is_a_warning(planter):
    p = sound(planter, 0, "regression")
    price, count = p.amounts(), p.rng.integers(1, 20, p.rows)
    table = p.table(price=price, count=count, y=price * count * p.rng.uniform(0.85, 1, p.rows))
    (leak,) = judge(table, "y").leaks
    assert (leak.columns, leak.certain) == (("count", "price"), False)


def test_a_detour_needs_all_of_its_columns_and_says_where_it_leads(planter):
    p = sound(planter, 0)
    table = p.table(**dict(zip(("risk", "a", "b"), product_with_factors(p), strict=True)))
    detour, _ = judge(table, "y").leaks
    assert detour.needed == ("a", "b")
    assert detour.evidence.startswith("`risk` equals `a` * `b` in all 3,000 rows, and `risk` leaks")


def test_what_sets_the_size_of_a_later_amount_is_honest(planter):
    p = sound(planter, 0)
    fee, tax = p.amounts(), p.amounts()
    for otherwise in (0, np.nan):
        table = p.table(fee=fee, tax=tax, refund=np.where(p.y, fee + tax, otherwise))
        assert named(table) == {"refund"}


def test_the_worst_grade_of_a_risk_is_honest(planter):
    p = sound(planter, 0)
    grade = p.rng.integers(6, size=p.rows)
    y = p.some(np.array([0.02, 0.1, 0.3, 0.5, 0.85, 1])[grade])
    assert not named(p.table(grade=np.array(list("ABCDEF"))[grade], y=y))


RESULTS = {
    "product": lambda runs: runs.volts * runs.amps,
    "one main effect": lambda runs: np.exp(runs.volts / 3) + 0.01 * runs.amps * runs.coil,
    "comparison": lambda runs: runs.volts > 2 * runs.amps,
}


@pytest.mark.parametrize("share", [1, 0.8])
@pytest.mark.parametrize("result", RESULTS)
def test_a_designed_experiment_is_honest_but_for_a_copy_of_its_result(result, share):
    grid = itertools.product(range(1, 15), range(1, 9), range(1, 6))
    runs = pd.DataFrame(grid, columns=["volts", "amps", "coil"])
    runs = runs.assign(y=RESULTS[result]).sample(frac=share, random_state=0)
    assert not named(runs)
    assert named(runs.assign(x=runs.y)) == {"x"}


def test_the_same_formula_over_observed_values_is_a_leak():
    runs = pd.DataFrame(np.random.default_rng(0).integers(1, 12, (560, 3)))
    runs = runs.set_axis(["volts", "amps", "coil"], axis=1)
    assert named(runs.assign(y=RESULTS["product"])) == {"volts", "amps"}
