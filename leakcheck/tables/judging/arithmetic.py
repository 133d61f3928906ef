"""A label that is a sum, product or ratio of a few columns, or a threshold of one."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from leakcheck.tables.judging.class_leaks import describe_cuts
from leakcheck.tables.judging.cuts import MOST_CLASSES, best_cuts
from leakcheck.tables.judging.label import Label, of_rows
from leakcheck.tables.judging.values import Array, Values
from leakcheck.tables.verdicts import Leak, Mechanism

MOST_TERMS = 12
MOST_PAIRED = 6
ROWS_SEARCHED = 3_000
EXACT_RESIDUAL = 0.002  # of the label's spread
NEAR_SUM = 0.98  # of the label's variance
MOSTLY = 0.8


class Fit(NamedTuple):
    terms: list[int]  # the weightiest first
    weights: Array
    constant: float


def formula(columns: list[Values], label: Label, searched: Array) -> Leak | None:
    """`searched` picks the rows on which to look for a formula, which all rows then check."""
    columns = [c for c in columns if c.numeric and c.distinct > 1]
    if len(columns) < 2 or len(searched) < 20:
        return None
    target = label.values.numbers
    table = np.column_stack([column.numbers[searched] for column in columns])
    for product in (False, True):
        scale = _logarithm if product else np.asarray
        fit = _sparse_fit(scale(table), scale(target[searched]))
        if fit and len(fit.terms) > 1:
            terms = [columns[index] for index in fit.terms]
            if leak := (_product if product else _sum)(terms, fit, label):
                return leak
    return None


def _logarithm(numbers: Array) -> Array:
    return np.asarray(np.log(np.abs(np.where(numbers == 0, np.nan, numbers))))


def _sparse_fit(table: Array, target: Array) -> Fit | None:
    """Least squares on a few columns, found again without the rows that fit worst."""
    rows = np.isfinite(target)
    fit = None
    for _ in range(3):
        if rows.sum() < 20:
            return None
        x, y = table[rows], target[rows]
        terms = _select(x, y)
        complete = np.isfinite(x[:, terms]).all(axis=1)
        if not terms or complete.sum() < max(20, 4 * len(terms)):
            return None
        weights, constant = _least_squares(x[complete][:, terms], y[complete])
        fit = Fit(terms, weights, constant)
        misfit = np.abs(table[:, terms] @ weights + constant - target)
        if np.nanmedian(misfit) > 0.25 * y.std():
            return None
        rows = misfit <= max(4 * np.nanquantile(misfit, 0.8), 1e-3 * y.std())
    return fit


def _least_squares(x: Array, y: Array) -> tuple[Array, float]:
    centre, spread = x.mean(axis=0), x.std(axis=0) + 1e-300
    weights = np.linalg.lstsq((x - centre) / spread, y - y.mean(), rcond=None)[0] / spread
    return weights, float(y.mean() - centre @ weights)


def _select(x: Array, y: Array, least_loss: float = 0.1) -> list[int]:
    """Add the column that helps most, then drop those that the later ones made needless."""
    known = np.isfinite(x)
    means = np.where(known, x, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    centred, residual = np.where(known, x - means, 0), y - y.mean()
    lengths = np.einsum("ij,ij->j", centred, centred)
    left, floor = lengths.copy(), 1e-12 * (residual @ residual)
    terms: list[int] = []
    basis = np.zeros((0, len(y)))
    while len(terms) < min(MOST_TERMS + 3, len(y) // 5) and residual @ residual > floor:
        gains = np.where(left > 1e-9 * lengths, (residual @ centred) ** 2 / left, 0)
        best = int(gains.argmax())
        if gains[best] < 0.01 * (residual @ residual):
            break
        direction = centred[:, best] - basis.T @ (basis @ centred[:, best])
        direction /= np.linalg.norm(direction)
        basis = np.vstack([basis, direction])
        residual = residual - direction * (direction @ residual)
        left -= (direction @ centred) ** 2
        terms.append(best)
    rows = known[:, terms].all(axis=1)
    if rows.sum() < 20 or not terms:
        return terms
    return _prune(centred[rows][:, terms], y[rows], terms, least_loss)


def _prune(x: Array, y: Array, terms: list[int], least_loss: float) -> list[int]:
    x, y = (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-300), y - y.mean()
    kept = list(range(len(terms)))
    while kept:
        inverse = np.linalg.pinv(x[:, kept].T @ x[:, kept], hermitian=True)
        weights = inverse @ (y @ x[:, kept])
        error = max(((x[:, kept] @ weights - y) ** 2).sum(), 1e-9 * (y @ y))
        losses = np.nan_to_num(weights**2 / inverse.diagonal())
        if losses.min() >= least_loss * error:
            break
        del kept[int(losses.argmin())]
    return [terms[index] for index in kept]


def _tolerance(label: Label) -> float:
    """What rounding the label explains, as long as that is little beside its spread."""
    numbers = label.values.numbers
    spread = float(np.nanstd(numbers))
    spread = min(spread, float(np.diff(np.nanquantile(numbers, [0.1, 0.9]))[0]) or spread)
    step = float(np.diff(label.values.levels.astype(float)).min())
    return max(EXACT_RESIDUAL * spread, min(0.75 * step, 0.03 * spread))


def _sum(terms: list[Values], fit: Fit, label: Label) -> Leak | None:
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
    if credible and (
        leak := _exact(terms, needed, total, text + " + a constant" * constant, label)
    ):
        return leak
    if (np.abs(fit.weights - signs) > 0.25).any() or label.rows < 100 or len(terms) > MOST_TERMS:
        return None
    rows = np.isfinite(total + target)
    unexplained = np.var((target - table @ signs)[rows]) / np.var(target[rows])
    alone = min(np.var((target - part)[rows]) for part in (table * signs).T) / np.var(target[rows])
    if unexplained > 1 - NEAR_SUM or alone < max(3 * unexplained, 1 - NEAR_SUM):
        return None
    text = _sum_text(terms, signs)
    evidence = (
        f"`{label.name}` is nearly {text}: that sum explains {1 - unexplained:.1%} of its "
        f"variance over {int(rows.sum()):,} rows"
    )
    needed = _main_parts(terms, table, target) if signs.min() > 0 else terms
    return _leak(terms, needed, evidence, table @ signs, text, label, certain=False)


def _sum_text(terms: list[Values], weights: Array) -> str:
    pairs = sorted(zip(terms, weights, strict=True), key=lambda pair: (pair[1] < 0, pair[0].name))
    text = " ".join(
        f"{'-' if weight < 0 else '+'} {'' if abs(weight) == 1 else f'{abs(weight):.3g} * '}"
        f"`{term.name}`"
        for term, weight in pairs
    )
    return text.removeprefix("+ ")


def _main_parts(terms: list[Values], table: Array, target: Array) -> list[Values]:
    """The parts of a total that give most of it away, even without the others."""
    rows = np.isfinite(table.sum(axis=1) + target)
    for count in range(1, len(terms)):
        if np.corrcoef(table[rows, :count].sum(axis=1), target[rows])[0, 1] ** 2 >= MOSTLY:
            return terms[:count]
    return terms


def _product(terms: list[Values], fit: Fit, label: Label) -> Leak | None:
    powers = np.round(fit.weights * 2) / 2
    if (np.abs(fit.weights - powers) > 0.05).any() or not powers.all():
        return None
    factors = (term.numbers**power for term, power in zip(terms, powers, strict=True))
    product = np.prod(list(factors), axis=0)
    product[~np.isfinite(product)] = np.nan
    ratios = label.values.numbers / product
    factor = float(np.median(ratios[np.isfinite(ratios)]))
    text = "1" if abs(factor - 1) < 0.001 else f"{factor:.4g}"
    for term, power in sorted(zip(terms, powers, strict=True), key=lambda p: (p[1] < 0, p[0].name)):
        raised = "" if abs(power) == 1 else f" ** {abs(power):g}"
        text += f" {'*' if power > 0 else '/'} `{term.name}`{raised}"
    return _exact(terms, terms, factor * product, text.removeprefix("1 * "), label)


def _exact(
    terms: list[Values], needed: list[Values], result: Array, text: str, label: Label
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
    terms: list[Values],
    needed: list[Values],
    evidence: str,
    result: Array,
    text: str,
    label: Label,
    certain: bool = True,
) -> Leak:
    chart = label.chart_by_rank(Values.of_numbers(text, result), by=text)
    names, required = (tuple(sorted(term.name for term in some)) for some in (terms, needed))
    return Leak(names, Mechanism.ARITHMETIC, evidence, chart, certain, required)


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
        if not cuts or not cuts.sharp or cuts.skill < 0.95:
            continue
        singles = (best_cuts(term, label.codes) for term in terms)
        if all(not one or 1 - one.skill > max(4 * (1 - cuts.skill), 0.08) for one in singles):
            evidence = describe_cuts(combined, label, cuts, text)
            return _leak(terms, terms, evidence, result, text, label)
    return None


def _candidates(
    columns: list[Values], label: Label, searched: Array
) -> Iterator[tuple[list[Values], str, Array]]:
    for first, second in combinations(columns[:MOST_PAIRED], 2):
        first, second = sorted((first, second), key=lambda column: column.name)
        a, b = first.numbers, second.numbers
        for sign, result in (("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)):
            yield [first, second], f"`{first.name}` {sign} `{second.name}`", result.round(10)
    if len(columns) > 2:
        table = np.column_stack([column.numbers[searched] for column in columns[:50]])
        order = np.bincount(label.codes[searched], np.nan_to_num(table[:, 0]), len(label.sizes))
        means = order / np.maximum(np.bincount(label.codes[searched], minlength=len(order)), 1)
        outcome = means.argsort().argsort()[label.codes[searched]].astype(float)
        chosen = _select(table, outcome, least_loss=0.02)
        if len(chosen) > 2:
            filled = np.where(np.isfinite(table), table, np.nanmean(table, axis=0))[:, chosen]
            signs = np.sign(_least_squares(filled, outcome)[0])
            terms = [columns[index] for index in chosen]
            total = np.column_stack([term.numbers for term in terms]) @ signs
            yield terms, _sum_text(terms, signs), total.round(10)
