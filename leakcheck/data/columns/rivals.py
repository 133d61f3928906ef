"""How the other columns fare. Where several are strong, the task is easy rather than leaky."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

import numpy as np

from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.data.columns.levels import Values

TWIN_CORRELATION = 0.9999
RIVALS_COMPARED = 12


class Rivals:
    def __init__(self, strengths: dict[Values, float]) -> None:
        self.strengths = dict(sorted(strengths.items(), key=lambda item: (-item[1], item[0].name)))

    def without(self, names: Iterable[str]) -> Rivals:
        dropped = set(names)
        return Rivals({c: share for c, share in self.strengths.items() if c.name not in dropped})

    @property
    def measurements(self) -> Rivals:
        return Rivals({c: share for c, share in self.strengths.items() if c.kind is Kind.NUMBER})

    def best(self, column: Values) -> list[float]:
        """The three greatest shares of the label that columns unlike this one explain."""
        strongest = islice(self.strengths.items(), RIVALS_COMPARED)
        shares = (share for other, share in strongest if not _are_twins(column, other))
        return [*islice(shares, 3), 0.0, 0.0, 0.0][:3]


def rank_correlation(first: Values, second: Values) -> float:
    both = first.present & second.present
    if both.sum() < 3:
        return 0.0
    return float(np.nan_to_num(np.corrcoef(first.ranks[both], second.ranks[both])[0, 1]))


def _are_twins(first: Values, second: Values) -> bool:
    if first is second or not (first.ordered and second.ordered):
        return first is second
    return abs(rank_correlation(first, second)) >= TWIN_CORRELATION
