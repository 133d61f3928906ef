"""A label that is a sum, product or ratio of a few columns, or a threshold of one."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from leakcheck.data.columns.class_leaks import EXACT, NEARLY_EXACT, ROWS_FOR_NOISE, describe_cuts
from leakcheck.data.columns.column_verdicts import Leak, Mechanism
from leakcheck.data.columns.cuts import MOST_CLASSES, Cuts, best_cuts
from leakcheck.data.columns.fitting import MOST_TERMS, Fit, least_squares, select, sparse_fit
from leakcheck.data.columns.label import Label, of_rows
from leakcheck.data.columns.levels import Array, Values

MOST_PAIRED = 6
MOST_COMPOUNDED = 10
MOST_MIXED = 50
MOST_MIXED_TERMS = 4
MOST_CUT_TERMS = 5
ROWS_SEARCHED = 3_000
EXACT_RESIDUAL = 0.002  # of the label's spread
NEAR_SUM = 0.98  # of the label's variance
NEAR_MEAN = 0.998
MOSTLY = 0.8


class Term(NamedTuple):
    text: str
    names: tuple[str, ...]
    numbers: Array

    @classmethod
    def of(cls, column: Values) -> Term:
        return cls(f"`{column.name}`", (column.name,), column.numbers)


def formula(columns: list[Values], label: Label, searched: Array) -> Leak | None:
    """`columns` come strongest first. What fits the `searched` rows is checked on all."""
    columns = [c for c in columns if c.numeric and c.distinct > 1]
    if len(columns) < 2 or len(searched) < 20:
        return None
    plain = [Term.of(column) for column in columns]
    amounts = [term for term, c in zip(plain, columns, strict=True) if c.distinct > 2]
    mixed = plain[:MOST_MIXED] + list(_compounds(amounts[:MOST_COMPOUNDED]))
    attempts = (
        (plain, np.asarray, _sum, MOST_TERMS),
        (plain, _logarithm, _product, MOST_TERMS),
        (mixed, np.asarray, _exact_sum, MOST_MIXED_TERMS),
    )
    for terms, scale, verify, most in attempts:
        table = np.column_stack([term.numbers[searched] for term in terms])
        fit = sparse_fit(scale(table), scale(label.values.numbers[searched]))
        chosen = [terms[index] for index in fit.terms] if fit and len(fit.terms) <= most else []
        if fit and len(_names(chosen)) > 1 and (leak := verify(chosen, fit, label)):
            return leak
    return None


def _compounds(terms: list[Term]) -> Iterator[Term]:
    """Products, rates and shares of two columns."""
    for pair in combinations(terms, 2):
        a, b = sorted(pair, key=lambda term: term.text)
        names = _names([a, b])
        yield Term(f"{a.text} * {b.text}", names, a.numbers * b.numbers)
        yield Term(f"{a.text} / {b.text}", names, _divide(a.numbers, b.numbers))
        yield Term(f"{b.text} / {a.text}", names, _divide(b.numbers, a.numbers))
        share = _divide(a.numbers, a.numbers + b.numbers)
        yield Term(f"{a.text} / ({a.text} + {b.text})", names, share)


def _divide(above: Array, below: Array) -> Array:
    return np.asarray(above / np.where(below == 0, np.nan, below))


def _names(terms: list[Term]) -> tuple[str, ...]:
    return tuple(sorted({name for term in terms for name in term.names}))


def _logarithm(numbers: Array) -> Array:
    return np.asarray(np.log(np.abs(np.where(numbers == 0, np.nan, numbers))))


def _tolerance(label: Label) -> float:
    """What rounding the label explains, as long as that is little beside its spread."""
    numbers = label.values.numbers
    spread = float(np.nanstd(numbers))
    spread = min(spread, float(np.diff(np.nanquantile(numbers, [0.1, 0.9]))[0]) or spread)
    step = float(np.diff(label.values.levels.astype(float)).min())
    return max(EXACT_RESIDUAL * spread, min(0.75 * step, 0.03 * spread))


def _exact_sum(terms: list[Term], fit: Fit, label: Label) -> Leak | None:
    table, target = np.column_stack([term.numbers for term in terms]), label.values.numbers
    signs = np.sign(fit.weights)
    plain = bool((np.abs(fit.weights - signs) <= 0.02).all())
    total = table @ fit.weights + fit.constant
    tolerance = _tolerance(label)
    constant = abs(fit.constant) > tolerance
    text = _sum_text(terms, np.where(np.abs(fit.weights - signs) <= 0.02, signs, fit.weights))
    needed = _main_parts(terms, table, target) if plain and signs.min() > 0 else terms
    # Many freely weighted columns can come close to a smooth label without defining it.
    credible = plain or len(terms) <= 4 or np.nanmedian(np.abs(total - target)) < 0.02 * tolerance
    if not credible or (not plain and len(label.sizes) < 3 * len(terms)):
        return None
    return _exact(terms, needed, total, text + " + a constant" * constant, label)


def _sum(terms: list[Term], fit: Fit, label: Label) -> Leak | None:
    """Exact, or else a plain sum or mean that lacks only a small part, such as a surcharge."""
    if leak := _exact_sum(terms, fit, label):
        return leak
    table, target = np.column_stack([term.numbers for term in terms]), label.values.numbers
    is_mean = (np.abs(fit.weights * len(terms) - 1) <= 0.05).all()
    signs = np.sign(fit.weights) / (len(terms) if is_mean else 1)
    if (np.abs(fit.weights - signs) > 0.25).any() or label.rows < 100 or len(terms) > MOST_TERMS:
        return None
    rows = np.isfinite(table @ signs + target)
    unexplained = np.var((target - table @ signs)[rows]) / np.var(target[rows])
    alone = min(1 - np.corrcoef(part[rows], target[rows])[0, 1] ** 2 for part in table.T)
    # An average of similar measurements is the honest best guess at another one.
    if unexplained > 1 - (NEAR_MEAN if is_mean else NEAR_SUM) or alone < max(
        3 * unexplained, 1 - NEAR_SUM
    ):
        return None
    text = _sum_text(terms, signs)
    evidence = (
        f"`{label.name}` is nearly {text}: that sum explains {1 - unexplained:.1%} of its "
        f"variance over {int(rows.sum()):,} rows"
    )
    needed = _main_parts(terms, table, target) if signs.min() > 0 else terms
    return _leak(terms, needed, evidence, table @ signs, text, label, certain=False)


def _sum_text(terms: list[Term], weights: Array) -> str:
    pairs = sorted(zip(terms, weights, strict=True), key=lambda pair: (pair[1] < 0, pair[0].text))
    text = " ".join(
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):.3g} * '}"
        f"{term.text}"
        for term, weight in pairs
    )
    return text.removeprefix("+ ")


def _main_parts(terms: list[Term], table: Array, target: Array) -> list[Term]:
    """The parts of a total that give most of it away, even without the others."""
    rows = np.isfinite(table.sum(axis=1) + target)
    for count in range(1, len(terms)):
        if np.corrcoef(table[rows, :count].sum(axis=1), target[rows])[0, 1] ** 2 >= MOSTLY:
            return terms[:count]
    return terms


def _product(terms: list[Term], fit: Fit, label: Label) -> Leak | None:
    powers = np.round(fit.weights * 2) / 2
    terms = [term for term, power in zip(terms, powers, strict=True) if power]
    powers = powers[powers != 0]
    if len(terms) < 2:
        return None
    factors = (term.numbers**power for term, power in zip(terms, powers, strict=True))
    product = np.prod(list(factors), axis=0)
    product[~np.isfinite(product)] = np.nan
    ratios = label.values.numbers / product
    factor = float(np.median(ratios[np.isfinite(ratios)]))
    text = "1" if abs(factor - 1) < 0.001 else f"{factor:.4g}"
    for term, power in sorted(zip(terms, powers, strict=True), key=lambda p: (p[1] < 0, p[0].text)):
        raised = "" if abs(power) == 1 else f" ** {abs(power):g}"
        text += f" {'*' if power > 0 else '/'} {term.text}{raised}"
    return _exact(terms, terms, factor * product, text.removeprefix("1 * "), label)


def _exact(
    terms: list[Term], needed: list[Term], result: Array, text: str, label: Label
) -> Leak | None:
    target, tolerance = label.values.numbers, _tolerance(label)
    rows = np.isfinite(result + target)
    close = np.abs(result - target) <= tolerance + 0.001 * np.abs(target - np.nanmedian(target))
    hits, total = int(close.sum()), int(rows.sum())
    unusual = rows & (label.codes != label.sizes.argmax())  # a shared zero tells nothing
    if len(terms) > MOST_TERMS or total < 0.3 * label.rows or unusual.sum() < 15:
        return None
    if hits < 0.9 * total or close[unusual].mean() < 0.9:
        return None
    evidence = f"`{label.name}` equals {text} in {of_rows(hits, total)}"
    return _leak(terms, needed, evidence, result, text, label)


def _leak(
    terms: list[Term],
    needed: list[Term],
    evidence: str,
    result: Array,
    text: str,
    label: Label,
    certain: bool = True,
) -> Leak:
    chart = label.chart_by_rank(Values.of_numbers(text, result), by=text)
    return Leak(_names(terms), Mechanism.ARITHMETIC, evidence, chart, certain, _names(needed))


def cut_formula(columns: list[Values], label: Label, searched: Array) -> Leak | None:
    """Classes that are ranges of a formula. `columns` come strongest first."""
    columns = [c for c in columns if c.numeric and c.distinct > 2 and c.filled > 0.5 * label.rows]
    if len(label.sizes) > MOST_CLASSES or not label.beyond_chance(label.information, 40):
        return None
    for terms, text, result in _candidates(columns, label, searched):
        tried = best_cuts(Values.of_numbers(text, result[searched]), label.codes[searched])
        if not tried or tried.skill < 0.94:
            continue
        combined = Values.of_numbers(text, result)
        cuts = best_cuts(combined, label.codes)
        least = NEARLY_EXACT if label.rows >= ROWS_FOR_NOISE else EXACT
        if not cuts or not cuts.sharp or cuts.skill < least or _is_blurred(combined, label, cuts):
            continue
        singles = (best_cuts(term, label.codes) for term in terms)
        if all(not one or 1 - one.skill > max(4 * (1 - cuts.skill), 0.08) for one in singles):
            evidence = describe_cuts(combined, label, cuts, text)
            parts = [Term.of(term) for term in terms]
            return _leak(parts, parts, evidence, result, text, label)
    return None


def _is_blurred(combined: Values, label: Label, cuts: Cuts) -> bool:
    """Wrong labels fall anywhere, but the misses of a merely good formula lie beside its cuts."""
    guesses = np.array(cuts.classes)[np.searchsorted(cuts.levels, combined.codes)]
    ranks = combined.ranks[combined.present & (guesses != label.codes)]
    distances = np.abs(ranks[:, None] - combined.level_ranks[list(cuts.levels)]).min(axis=1)
    return bool((distances < 0.05).sum() > 0.003 * cuts.rows + 0.5 * len(ranks))


def _candidates(
    columns: list[Values], label: Label, searched: Array
) -> Iterator[tuple[list[Values], str, Array]]:
    for first, second in combinations(columns[:MOST_PAIRED], 2):
        first, second = sorted((first, second), key=lambda column: column.name)
        a, b = first.numbers, second.numbers
        for sign, result in (("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)):
            yield [first, second], f"`{first.name}` {sign} `{second.name}`", result.round(10)
    if len(columns) > 2:
        table = np.column_stack([column.numbers[searched] for column in columns[:MOST_MIXED]])
        order = np.bincount(label.codes[searched], np.nan_to_num(table[:, 0]), len(label.sizes))
        means = order / np.maximum(np.bincount(label.codes[searched], minlength=len(order)), 1)
        outcome = means.argsort().argsort()[label.codes[searched]].astype(float)
        chosen = select(table, outcome, least_loss=max(0.005, 15 / len(searched)))
        if 2 < len(chosen) <= MOST_CUT_TERMS:
            filled = np.where(np.isfinite(table), table, np.nanmean(table, axis=0))[:, chosen]
            signs = np.sign(least_squares(filled, outcome)[0])
            terms = [columns[index] for index in chosen]
            total = np.column_stack([term.numbers for term in terms]) @ signs
            yield terms, _sum_text([Term.of(term) for term in terms], signs), total.round(10)
