"""A column that ranks the classes all but perfectly, while no other comes near.

ROC AUC does not depend on the classes' sizes, so this finds a noisy copy of a rare class too.
"""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from leakcheck.data.columns.class_leaks import ROWS_FOR_NOISE
from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.cuts import MOST_CLASSES
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.rivals import Rivals

NEAR_PERFECT = 0.98
CLOSE_AUC = 0.92
LEAD = 6  # a rival puts this many times more pairs of rows in the wrong order
FEWEST_IN_CLASS = 15
FEWEST_IN_GROUP = 30  # smaller ones are pooled, since their best order is luck


def noisy_copy(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    if column.kind not in (Kind.NUMBER, Kind.FLAG) or column.is_calendar:
        return None
    if len(label.sizes) > MOST_CLASSES or column.filled < max(ROWS_FOR_NOISE, label.rows / 2):
        return None
    table = label.table(column.codes, column.distinct + 1)[:-1]
    sizes = table.sum(axis=0)
    if sizes.min() < FEWEST_IN_CLASS:
        return None
    neighbours = list(pairwise(np.argsort(column.level_ranks @ table / sizes)))
    auc = float(np.mean([_auc(table[:, low], table[:, high]) for low, high in neighbours]))
    if auc < NEAR_PERFECT or not label.beyond_clusters(label.information * (2 * auc - 1) ** 8):
        return None
    best = max((_best_auc(other, label, neighbours) for other in rivals.of(column)), default=0.5)
    if best >= CLOSE_AUC or 1 - best < LEAD * (1 - auc):
        return None
    evidence = (
        f"alone it tells the classes of `{label.name}` apart with a ROC AUC of "
        f"{math.floor(auc * 1000) / 1000} over {column.filled:,} rows; "
        f"the best unrelated column reaches {best:.2f}"
    )
    return Leak((column.name,), Mechanism.STANDOUT, evidence, label.chart_by_value(column), False)


def _auc(low: Array, high: Array) -> float:
    """From the rows of two classes at each level, in either direction."""
    wins = float(high @ (low.cumsum() - low / 2) / max(low.sum() * high.sum(), 1))
    return max(wins, 1 - wins)


def _best_auc(column: Values, label: Label, pairs: list[tuple[np.intp, np.intp]]) -> float:
    """With its bins or categories in the order that suits it best."""
    groups = column.binned(16) if column.ordered else column.codes
    groups = np.where(np.bincount(groups)[groups] < FEWEST_IN_GROUP, 0, groups + 1)
    table = label.table(groups, int(groups.max()) + 1)
    scores = []
    for low, high in pairs:
        order = np.argsort(table[:, high] / np.maximum(table[:, low] + table[:, high], 1))
        scores.append(_auc(table[order, low], table[order, high]))
    return float(np.mean(scores))
