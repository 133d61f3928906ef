"""A designed experiment: its settings were chosen beforehand, however well they fix the result."""

from __future__ import annotations

import math
from itertools import combinations

import numpy as np

from leakcheck.data.columns.label import Label, pair_counts
from leakcheck.data.columns.levels import Values

MOST_LEVELS = 30
MOST_SETTINGS = 30
FEWEST_RUNS = 8


def settings(columns: list[Values], label: Label) -> set[str]:
    """Evenly used, crossed columns and their functions, if they make up most of the table."""
    varied = [column for column in columns if column.distinct > 1]
    stepped = [c for c in varied if c.distinct <= MOST_LEVELS and c.filled == label.rows]
    if not len(varied) * 2 / 3 <= len(stepped) <= MOST_SETTINGS:
        return set()
    even = [c for c in stepped if c.counts[:-1].min() >= 0.6 * np.median(c.counts[:-1])]
    pairs = [pair for pair in combinations(stepped, 2) if _are_crossed(*pair)]
    factors = {column for pair in pairs if not set(pair).isdisjoint(even) for column in pair}
    # A label that one column fixes is a copy or a trait of it, and one that fixes a column is a
    # name for the settings. Neither is a result.
    names_runs = label.has_classes and any(_fixes(label.values, column) for column in factors)
    if names_runs or any(_fixes(column, label.values) for column in stepped):
        return set()
    planned = {c.name for c in stepped if any(_fixes(factor, c) for factor in factors)}
    runs = math.prod(column.distinct for column in factors)
    return planned if len(planned) >= len(varied) * 2 / 3 and runs >= FEWEST_RUNS else set()


def _are_crossed(first: Values, second: Values) -> bool:
    """Each pair of values has its due share of the rows, more exactly than chance would give."""
    expected = np.outer(first.counts[:-1], second.counts[:-1]).ravel() / first.filled
    cells = np.bincount(first.codes * second.distinct + second.codes, minlength=len(expected))
    freedom = (first.distinct - 1) * (second.distinct - 1)
    ratio = float(((cells - expected) ** 2 / expected).sum()) / freedom
    # Chernoff's bound on the lower tail of chi-squared, so that a grid may lack some of its runs.
    return ratio < 1e-9 or (ratio < 1 and freedom / 2 * (ratio - 1 - math.log(ratio)) > 5)


def _fixes(first: Values, second: Values) -> bool:
    return len(pair_counts(first.codes, second.codes)[0]) == first.distinct
