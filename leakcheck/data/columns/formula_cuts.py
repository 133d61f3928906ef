"""Classes that are ranges of a sum, difference, product or ratio."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from leakcheck.data.columns.class_leaks import describe_cuts
from leakcheck.data.columns.column_verdicts import Leak
from leakcheck.data.columns.comparisons import is_definition, telling_pairs
from leakcheck.data.columns.cuts import MOST_CLASSES, Cuts, best_cuts
from leakcheck.data.columns.fitting import least_squares, select
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.label_arithmetic import MOST_MIXED, Term, formula_leak, sum_text
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.quality import DAY

MOST_PAIRED = 6
MOST_CUT_TERMS = 5


def cut_formula(columns: list[Values], label: Label, searched: Array, related: bool) -> Leak | None:
    """Classes that are ranges of a formula. `columns` come strongest first.

    Unless some column is `related` to the label, only a comparison can give it.
    """
    columns = [c for c in columns if c.ordered and c.distinct > 2 and c.filled > 0.5 * label.rows]
    if len(label.sizes) > MOST_CLASSES or not label.beyond_chance(label.information, 40):
        return None
    for terms, text, result in _candidates(columns, label, searched, related):
        tried = best_cuts(Values.of_numbers(text, result[searched]), label.codes[searched])
        if not tried or tried.skill < 0.94:
            continue
        combined = Values.of_numbers(text, result)
        cuts = best_cuts(combined, label.codes)
        if not cuts or cuts.rows < 0.3 * label.rows:
            continue
        if not is_definition(cuts.skill, label) or _is_blurred(combined, label, cuts):
            continue
        # Whichever is the greater wins, even if there are no draws to crowd the cut.
        sides = combined.levels[cuts.levels[0] : cuts.levels[0] + 2]
        if not cuts.sharp and not (len(terms) == 2 and _is_contest(terms, sides)):
            continue
        singles = (best_cuts(term, label.codes) for term in terms)
        if all(not one or 1 - one.skill > max(4 * (1 - cuts.skill), 0.08) for one in singles):
            evidence = describe_cuts(combined, label, cuts, text)
            return formula_leak([Term.of(term) for term in terms], evidence, result, text, label)
    return None


def _is_contest(pair: list[Values], sides: Array) -> bool:
    """Whether a cut between these `sides` parts whole-number leads of -1 and 1."""
    return all(column.whole for column in pair) and sides.tolist() == [-1, 1]


def _is_blurred(combined: Values, label: Label, cuts: Cuts) -> bool:
    """Wrong labels fall anywhere, but the misses of a merely good formula lie beside its cuts."""
    guesses = np.array(cuts.classes)[np.searchsorted(cuts.levels, combined.codes)]
    ranks = combined.ranks[combined.present & (guesses != label.codes)]
    distances = np.abs(ranks[:, None] - combined.level_ranks[list(cuts.levels)]).min(axis=1)
    return bool((distances < 0.05).sum() > 0.003 * cuts.rows + 0.5 * len(ranks))


def _candidates(
    columns: list[Values], label: Label, searched: Array, related: bool
) -> Iterator[tuple[list[Values], str, Array]]:
    dates = [column for column in columns if column.is_date]
    columns = [column for column in columns if column.numeric]
    pairs = [*telling_pairs(dates, label, searched), *telling_pairs(columns, label, searched)]
    if related:
        pairs = [*combinations(columns[:MOST_PAIRED], 2), *pairs]
    for pair in dict.fromkeys(map(frozenset, pairs)):
        first, second = sorted(pair, key=lambda column: column.name)
        a, b = first.numbers, second.numbers
        if first.is_date:
            yield [first, second], f"`{first.name}` - `{second.name}` in days", (a - b) / DAY
            continue
        for sign, result in (("+", a + b), ("-", a - b), ("*", a * b), ("/", a / b)):
            yield [first, second], f"`{first.name}` {sign} `{second.name}`", result.round(10)
    if related and len(columns) > 2:
        table = np.column_stack([column.numbers[searched] for column in columns[:MOST_MIXED]])
        order = np.bincount(label.codes[searched], np.nan_to_num(table[:, 0]), len(label.sizes))
        means = order / np.maximum(np.bincount(label.codes[searched], minlength=len(order)), 1)
        outcome = means.argsort().argsort()[label.codes[searched]].astype(float)
        chosen = select(table, outcome, least_loss=max(0.005, 15 / len(searched)))
        if 2 < len(chosen) <= MOST_CUT_TERMS:
            filled = np.where(np.isfinite(table), table, np.nanmean(table, axis=0))[:, chosen]
            signs = np.sign(least_squares(filled, outcome)[0])
            kept = _needed_terms(filled * signs, label.codes[searched])
            terms, signs = [columns[chosen[at]] for at in kept], signs[kept]
            total = np.column_stack([term.numbers for term in terms]) @ signs
            yield terms, sum_text([Term.of(term) for term in terms], signs), total.round(10)


def _needed_terms(parts: Array, classes: Array) -> list[int]:
    """An honest column of small numbers can ride along in a sum without changing its cuts."""

    def misses(terms: list[int]) -> float:
        cuts = best_cuts(Values.of_numbers("", parts[:, terms].sum(axis=1).round(10)), classes)
        return 1 - cuts.skill if cuts else 1.0

    kept = list(range(parts.shape[1]))
    if (allowed := 1.5 * misses(kept)) < 0.1:
        for term in kept[::-1]:
            if len(kept) > 1 and misses([other for other in kept if other != term]) <= allowed:
                kept.remove(term)
    return kept
