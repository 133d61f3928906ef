"""Rows whose features are equal, and what that means for their labels."""

from __future__ import annotations

import numpy as np

from leakcheck.data.columns.column_verdicts import LabelProblems
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.quality import first_rows

RARE_TWINS = 0.02
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(columns: list[Values], rows: int) -> Array:
    hashes = np.zeros(rows, np.uint64)
    for column in columns:
        hashes = (hashes + column.codes.astype(np.uint64) + np.uint64(1)) * _MIXER
        hashes ^= hashes >> np.uint64(29)
    return hashes


def twin_groups(columns: list[Values], rows: int) -> Array | None:
    """A number that equal rows share. None if there are none, or few values make them equal."""
    distinct, groups = np.unique(row_hashes(columns, rows), return_inverse=True)
    twins = rows - len(distinct)
    if not twins:
        return None
    varied = sorted((c for c in columns if c.distinct > 1), key=_chance_of_match)
    # Columns depend on each other, so only the most varied few count.
    chance = float(np.prod([_chance_of_match(column) for column in varied[:6]])) * rows
    if chance > RARE_TWINS or twins < 5 * chance * rows:
        return None
    # Rows that match by chance have as many neighbours that match in all but the plainest columns.
    coarse = [c for c in varied if 0.2 < _chance_of_match(c) < 0.6][-2:]
    nearly = rows - len(np.unique(row_hashes([c for c in varied if c not in coarse], rows)))
    return groups if nearly <= 1.5 * twins else None


def _chance_of_match(column: Values) -> float:
    return float(((column.counts / len(column.codes)) ** 2).sum())


def label_problems(label: Values, groups: Array | None, row_numbers: Array) -> LabelProblems:
    missing, conflicting = row_numbers[~label.present], row_numbers[:0]
    if groups is not None:
        known = label.present
        pairs = np.unique(groups[known] * label.distinct + label.codes[known])
        labels_per_group = np.bincount(pairs // label.distinct)
        conflicting = row_numbers[known][labels_per_group[groups[known]] > 1]
    return LabelProblems(
        len(missing), first_rows(missing), len(conflicting), first_rows(conflicting)
    )
