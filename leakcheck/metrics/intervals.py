"""95% intervals in closed form, so that they cost the same at any number of rows."""

from __future__ import annotations

import math
from collections.abc import Sequence

Z = 1.959964
Interval = tuple[float, float]


def wilson(share: float, rows: float) -> Interval:
    if rows <= 0:
        return 0.0, 1.0
    pull = Z * Z / rows
    centre = (share + pull / 2) / (1 + pull)
    reach = Z * math.sqrt(max(0.0, share * (1 - share) + pull / 4) / rows) / (1 + pull)
    return max(0.0, min(share, centre - reach)), min(1.0, max(share, centre + reach))


def of_f1(hits: int, mistakes: int) -> Interval:
    """F1 is a monotone function of a plain share: the hits among the hits and the mistakes."""
    low, high = wilson(hits / max(1, hits + mistakes), hits + mistakes)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def of_average(values: Sequence[float], intervals: Sequence[Interval]) -> Interval:
    """The interval of the mean of independent estimates, from their own intervals."""
    pairs = list(zip(values, intervals, strict=True))
    below = math.hypot(*(value - low for value, (low, _) in pairs))
    above = math.hypot(*(high - value for value, (_, high) in pairs))
    return (sum(values) - below) / len(values), (sum(values) + above) / len(values)


def of_auc(auc: float, positives: int, negatives: int) -> Interval:
    """Wilson's interval, at the number of rows that gives Hanley and McNeil's variance."""
    pairs_per_row = (positives + negatives) / 2 - 1
    inflation = 1 + pairs_per_row * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    return wilson(auc, positives * negatives / inflation)
