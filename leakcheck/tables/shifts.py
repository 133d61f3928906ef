"""Which columns differ between two samples by enough to matter."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd

from leakcheck.tables.summaries import Shift

_MATTERS = 0.25  # the share of one side that would have to change for the two to agree
_MOST_CATEGORIES = 30
_ROWS = 3_000
_KEPT = 50


def find_shifts(train: pd.DataFrame, test: pd.DataFrame, columns: Iterable[str]) -> list[Shift]:
    train, test = (side.iloc[:: len(side) // _ROWS + 1] for side in (train, test))
    shifts = []
    for name in columns:
        ours, theirs = train[name].dropna(), test[name].dropna()
        if not len(ours) or not len(theirs):
            continue
        noise = np.sqrt(1 / len(ours) + 1 / len(theirs))
        if ours.dtype.kind in "iufb" and theirs.dtype.kind in "iufb":
            distance, noise = _largest_gap(ours, theirs), 1.5 * noise
        else:
            shares = [side.astype(str).value_counts(normalize=True) for side in (ours, theirs)]
            gaps = shares[0].sub(shares[1], fill_value=0).abs()
            if len(gaps) > _MOST_CATEGORIES:
                continue
            distance, noise = gaps.sum() / 2, (1 + np.sqrt(len(gaps)) / 2) * noise
        if distance >= _MATTERS + noise:
            shifts.append(Shift(name, round(float(distance), 2)))
    return sorted(shifts, key=lambda shift: (-shift.distance, shift.column))[:_KEPT]


def _largest_gap(ours: pd.Series, theirs: pd.Series) -> float:
    """The Kolmogorov-Smirnov distance."""
    sides = [np.sort(side.to_numpy(float)) for side in (ours, theirs)]
    values = np.concatenate(sides)
    below = [np.searchsorted(side, values, side="right") / len(side) for side in sides]
    return float(np.abs(below[0] - below[1]).max())
