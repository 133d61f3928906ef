"""A label that is a sum, product or ratio of a few columns."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from leakcheck.data.columns.column_verdicts import Leak, Mechanism
from leakcheck.data.columns.fitting import MOST_TERMS, Fit, sparse_fit
from leakcheck.data.columns.label import Label, of_rows
from leakcheck.data.columns.levels import Array, Values

MOST_COMPOUNDED = 10
MOST_MIXED = 50
MOST_MIXED_TERMS = 4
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


def _table(terms: list[Term]) -> Array:
    return np.column_stack([term.numbers for term in terms])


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
    table, target = _table(terms), label.values.numbers
    signs = np.sign(fit.weights)
    plain = bool((np.abs(fit.weights - signs) <= 0.02).all())
    total = table @ fit.weights + fit.constant
    tolerance = _tolerance(label)
    constant = abs(fit.constant) > tolerance
    text = sum_text(terms, np.where(np.abs(fit.weights - signs) <= 0.02, signs, fit.weights))
    # Many freely weighted columns can come close to a smooth label without defining it.
    credible = plain or len(terms) <= 4 or np.nanmedian(np.abs(total - target)) < 0.02 * tolerance
    if not credible or (not plain and len(label.sizes) < 3 * len(terms)):
        return None
    leak = _exact(terms, total, text + " + a constant" * constant, label)
    is_mean = np.allclose(fit.weights * len(terms), 1, atol=0.02)
    return (
        _as_total(leak, terms, label) if leak and (is_mean or (plain and signs.min() > 0)) else leak
    )


def _sum(terms: list[Term], fit: Fit, label: Label) -> Leak | None:
    """Exact, or else a plain sum or mean that lacks only a small part, such as a surcharge."""
    if leak := _exact_sum(terms, fit, label):
        return leak
    table, target = _table(terms), label.values.numbers
    is_mean = (np.abs(fit.weights * len(terms) - 1) <= 0.05).all()
    signs = np.sign(fit.weights) / (len(terms) if is_mean else 1)
    if (np.abs(fit.weights - signs) > 0.25).any() or label.rows < 100 or len(terms) > MOST_TERMS:
        return None
    # An average of similar measurements is the honest best guess at another one.
    if not (explains := _explains(table * signs, target, NEAR_MEAN if is_mean else NEAR_SUM)):
        return None
    text = sum_text(terms, signs)
    evidence = f"`{label.name}` is nearly {text}: that sum {explains}"
    leak = formula_leak(terms, evidence, table @ signs, text, label, certain=False)
    return _as_total(leak, terms, label) if signs.min() > 0 else leak


def _explains(parts: Array, target: Array, least: float) -> str | None:
    """How much their sum explains, if that is enough and far more than any of them does."""
    total = parts.sum(axis=1)
    rows = np.isfinite(total + target)
    unexplained = np.var((target - total)[rows]) / np.var(target[rows])
    alone = min(1 - np.corrcoef(part[rows], target[rows])[0, 1] ** 2 for part in parts.T)
    if not (unexplained <= 1 - least and alone >= max(3 * unexplained, 1 - NEAR_SUM)):
        return None
    return f"explains {1 - unexplained:.1%} of its variance over {int(rows.sum()):,} rows"


def sum_text(terms: list[Term], weights: Array) -> str:
    pairs = sorted(zip(terms, weights, strict=True), key=lambda pair: (pair[1] < 0, pair[0].text))
    text = " ".join(
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):.3g} * '}"
        f"{term.text}"
        for term, weight in pairs
    )
    return text.removeprefix("+ ")


def _as_total(leak: Leak, terms: list[Term], label: Label) -> Leak:
    main = _main_parts(terms, _table(terms), label.values.numbers)
    return replace(leak, needed=_names(main), total=len(leak.columns) == len(terms))


def _main_parts(terms: list[Term], table: Array, target: Array) -> list[Term]:
    """The parts of a total that give most of it away, even without the others."""
    rows = np.isfinite(table.sum(axis=1) + target)
    for count in range(1, len(terms)):
        if np.corrcoef(table[rows, :count].sum(axis=1), target[rows])[0, 1] ** 2 >= MOSTLY:
            return terms[:count]
    return terms


def _product(terms: list[Term], fit: Fit, label: Label) -> Leak | None:
    """Exact, or else a plain product that lacks only a small factor, such as a discount."""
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
    text = text.removeprefix("1 * ")
    if leak := _exact(terms, factor * product, text, label):
        return leak
    logs, target = _logarithm(_table(terms)) * powers, _logarithm(label.values.numbers)
    plain = np.allclose(np.abs(fit.weights), 1, atol=0.05) and 0.5 < factor < 2
    enough = np.isfinite(logs.sum(axis=1) + target).sum() >= max(100, label.rows / 2)
    if not (plain and enough and (explains := _explains(logs, target, NEAR_SUM))):
        return None
    evidence = f"`{label.name}` is nearly {text}: in logarithms, that {explains}"
    return formula_leak(terms, evidence, product, text, label, certain=False)


def _exact(terms: list[Term], result: Array, text: str, label: Label) -> Leak | None:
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
    return formula_leak(terms, evidence, result, text, label)


def formula_leak(
    terms: list[Term], evidence: str, result: Array, text: str, label: Label, certain: bool = True
) -> Leak:
    chart = label.chart_by_rank(Values.of_numbers(text, result), by=text)
    return Leak(_names(terms), Mechanism.ARITHMETIC, evidence, chart, certain, _names(terms))
