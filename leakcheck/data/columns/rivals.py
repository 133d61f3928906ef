"""How the other columns fare. Where several are strong, the task is easy rather than leaky."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.levels import Array, Values

TWIN_CORRELATION = 0.9999
MIRRORED = 0.95
RIVALS_COMPARED = 12


class Rivals:
    def __init__(self, strengths: dict[Values, float], label: Label) -> None:
        self.strengths = dict(sorted(strengths.items(), key=lambda item: (-item[1], item[0].name)))
        self._label = label

    def without(self, names: Iterable[str]) -> Rivals:
        dropped = set(names)
        left = {c: share for c, share in self.strengths.items() if c.name not in dropped}
        return Rivals(left, self._label)

    @property
    def measurements(self) -> Rivals:
        return self.without(c.name for c in self.strengths if c.kind is not Kind.NUMBER)

    def of(self, column: Values) -> Iterator[Values]:
        """The strongest columns that do not merely mirror this one."""
        strongest = islice(self.strengths, RIVALS_COMPARED)
        return (other for other in strongest if not self._mirrors(column, other))

    def best(self, column: Values) -> list[float]:
        """The three greatest shares of the label that its rivals explain."""
        shares = (self.strengths[other] for other in self.of(column))
        return [*islice(shares, 3), 0.0, 0.0, 0.0][:3]

    def unlike(self, columns: Iterable[Values]) -> list[Values]:
        """The first of each set of columns that mirror each other."""
        kept: list[Values] = []
        for column in columns:
            if not any(self._mirrors(column, other) for other in kept):
                kept.append(column)
        return kept

    def _mirrors(self, first: Values, second: Values) -> bool:
        """Two views of one fact: they agree even where the label does not make them."""
        if first is second or _share_gaps(first, second, self._label):
            return True
        if not (first.ordered and second.ordered):
            return False
        if abs(rank_correlation(first, second)) >= TWIN_CORRELATION:
            return True
        # The past values of a series share their noise too, and are honest.
        return self._label.has_classes and shared_noise(first, second, self._label) >= MIRRORED


def rank_correlation(first: Values, second: Values) -> float:
    both = first.present & second.present
    return _correlation(first.ranks[both], second.ranks[both])


def shared_noise(first: Values, second: Values, label: Label) -> float:
    """How closely two ordered columns go together among rows with the same label."""
    both = first.present & second.present
    if both.sum() < 3:
        return 0.0
    return abs(_correlation(*(_beyond(label, c.ranks[both], both) for c in (first, second))))


def _beyond(label: Label, values: Array, rows: Array) -> Array:
    """What the label leaves unexplained of the `rows`' values."""
    if label.has_classes:
        codes = label.codes[rows]
        return np.asarray(values - (np.bincount(codes, values) / np.bincount(codes))[codes])
    ranks = label.values.ranks[rows] - label.values.ranks[rows].mean()
    return np.asarray(values - ranks * (ranks @ values) / (ranks @ ranks))


def _share_gaps(first: Values, second: Values, label: Label) -> bool:
    """Whether both are missing or zero in the same rows, and those are mostly one class."""
    ours, theirs = _unused(first), _unused(second)
    if not label.has_classes or (ours != theirs).sum() >= 0.05 * min(ours.sum(), (~ours).sum()):
        return False
    return any(np.bincount(label.codes[r]).max() >= MIRRORED * r.sum() for r in (ours, ~ours))


def _unused(column: Values) -> Array:
    return ~column.present | (column.kind is Kind.NUMBER and column.numbers == 0)


def _correlation(first: Array, second: Array) -> float:
    if len(first) < 3 or min(first.std(), second.std()) < 1e-9:
        return 0.0
    return float(np.nan_to_num(np.corrcoef(first, second)[0, 1]))
