"""Which columns differ between two samples by enough to matter."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.data.scan.scan_records import Shift

_MATTERS = 0.25  # the share of one side that would have to change for the two to agree
_MOST_CATEGORIES = 30
_ROWS = 3_000
_COLUMNS_AT_ONCE = 200
Floats = NDArray[np.float64]


def find_shifts(train: pd.DataFrame, test: pd.DataFrame, columns: Iterable[str]) -> list[Shift]:
    """Dates are left out: they differ whenever the split is by time."""
    train, test = (side.iloc[:: len(side) // _ROWS + 1] for side in (train, test))
    ours, theirs = dict(train.dtypes), dict(test.dtypes)
    kinds = {name: {ours[name].kind, theirs[name].kind} for name in columns}
    numeric = [name for name, found in kinds.items() if found <= set("iufb")]
    measured = {
        name: _between_categories(train[name].dropna(), test[name].dropna())
        for name, found in kinds.items()
        if found == {"O"}
    }
    for start in range(0, len(numeric) if len(train) and len(test) else 0, _COLUMNS_AT_ONCE):
        names = numeric[start : start + _COLUMNS_AT_ONCE]
        distances, noises = _between_numbers(*(s[names].to_numpy(float).T for s in (train, test)))
        measured.update(zip(names, zip(distances, noises, strict=True), strict=True))
    shifts = [
        Shift(name, round(float(distance), 2))
        for name, (distance, noise) in measured.items()
        if distance >= _MATTERS + noise
    ]
    return sorted(shifts, key=lambda shift: (-shift.distance, shift.column))


def _between_categories(ours: pd.Series, theirs: pd.Series) -> tuple[float, float]:
    """The total variation distance, and how much of it sampling could explain."""
    if not len(ours) or not len(theirs) or ours.nunique() > _MOST_CATEGORIES:
        return 0, 0
    shares = [side.value_counts(normalize=True) for side in (ours, theirs)]
    gaps = shares[0].sub(shares[1], fill_value=0).abs()
    return gaps.sum() / 2, (1 + np.sqrt(len(gaps)) / 2) * np.sqrt(1 / len(ours) + 1 / len(theirs))


def _between_numbers(ours: Floats, theirs: Floats) -> tuple[Floats, Floats]:
    """The Kolmogorov-Smirnov distance and its noise, for each row of the two arrays."""
    present = [~np.isnan(side) for side in (ours, theirs)]
    shares = [1 / np.maximum(side.sum(axis=1, keepdims=True), 1) for side in present]
    values = np.hstack([ours, theirs])
    order = np.argsort(values, axis=1)
    steps = np.hstack([present[0] * shares[0], present[1] * -shares[1]])
    gaps = np.abs(np.take_along_axis(steps, order, axis=1).cumsum(axis=1))
    ordered = np.take_along_axis(values, order, axis=1)
    gaps[:, :-1] *= ordered[:, :-1] != ordered[:, 1:]  # only after the last of equal values
    return gaps.max(axis=1), 1.5 * np.sqrt(shares[0] + shares[1])[:, 0]
