"""Near copies: rows with the same discrete values, whose measures were rounded or jittered.

Rows are dealt into the cells of a few shifted grids, and compared with their neighbours in a cell.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leakcheck.tables.fingerprints import Hashes, Prints, mixed
from leakcheck.tables.matching import Positions, perhaps_among

Measures = NDArray[np.float32]  # one row for each measure
FEWEST_ALIKE = 4  # real tables have a few rows that are alike without being identical
_JITTER = 6e-4  # several times a relative jitter of 0.0001
_WIDEST = 0.15  # of a measure's spread: rounding any coarser makes another row
_GRIDS = 4
_CELLS_A_SPREAD = 1.5
_ORDER_BITS = np.uint64(20)
_PROBE = 5_000
_NONE: Positions = np.empty(0, np.intp)


def near_twins(
    prints: Prints, rows: Positions, other: Prints, others: Positions
) -> tuple[Positions, Positions]:
    """Those of `rows` that nearly equal one of `others`, and which. Within one table, an earlier.

    Nothing is returned where rows are as close by nature, as a slow signal's are: then many more
    pairs lie just outside the tolerance than inside it.
    """
    if len(prints.measures) < 2:  # closeness in a single one is no evidence
        return _NONE, _NONE
    if prints is other and len(rows) > 4 * _PROBE:
        # Within a table only a sizeable share matters, and a few of the rows show that.
        probe = rows[:: len(rows) // _PROBE]
        if not len(near_twins(prints, probe, other, others)[0]):
            return _NONE, _NONE
    spread = _spreads(other.measures)
    others = others[perhaps_among(other.discrete[others], prints.discrete[rows])]
    rows = rows[perhaps_among(prints.discrete[rows], other.discrete[others])]
    pairs = list(_neighbours(prints, rows, other, others, spread))
    if not pairs:
        return _NONE, _NONE
    ours, theirs = map(np.concatenate, zip(*pairs, strict=True))
    left, right = prints.measures[:, ours], other.measures[:, theirs]
    gaps = _gaps(left, right)
    close = np.all(gaps <= np.minimum(_tolerance(left, right), _WIDEST * spread), axis=0)
    close &= np.count_nonzero(gaps, axis=0) >= max(1, len(spread) // 5)
    copies, first = np.unique(ours[close], return_index=True)
    if len(copies) < FEWEST_ALIKE:
        return _NONE, _NONE
    reach = 3 * gaps[:, close].max(axis=1, keepdims=True)
    around = np.all(gaps <= reach, axis=0)
    neighbours = len(np.unique(other.content[theirs[around]] + ours[around].astype(np.uint64)))
    natural = max(neighbours - len(copies), len(prints.discrete) * _chance_share(other, reach / 3))
    return (copies, theirs[close][first]) if len(copies) >= 3 * natural + 1 else (_NONE, _NONE)


def _chance_share(prints: Prints, reach: Measures) -> float:
    """The share of rows with another within reach, if the columns were independent."""
    step = len(prints.discrete) // _PROBE + 1
    _, group, sizes = np.unique(prints.discrete[::step], return_inverse=True, return_counts=True)
    chances = sizes[group] / len(group)
    for values, width in zip(prints.measures[:, ::step], reach, strict=True):
        ordered = np.sort(values)
        above = np.searchsorted(ordered, values + width, side="right")
        chances *= (above - np.searchsorted(ordered, values - width)) / len(values)
    return float(np.mean(1 - np.exp(-len(prints.discrete) * chances)))


def _spreads(measures: Measures) -> Measures:
    spreads = []
    for values in measures[:, :: max(1, measures.shape[1] // _PROBE)]:
        distinct = np.unique(values[np.isfinite(values)])
        low, high = np.percentile(distinct, [16, 84]) if len(distinct) > 1 else (0, 2)
        spreads.append([max(high / 2 - low / 2, 1e-30)])
    return np.array(spreads, np.float32)


def _neighbours(
    prints: Prints, rows: Positions, other: Prints, others: Positions, spread: Measures
) -> Iterator[tuple[Positions, Positions]]:
    """Pairs of rows that are fairly close in every measure."""
    used = min(len(spread), int(np.log(len(others) + 1) / np.log(4)) + 1)
    for grid in range(_GRIDS if len(rows) and len(others) else 0):
        chosen = [(grid * used + at) % len(spread) for at in range(used)]
        ours = _cells(prints, rows, chosen, spread, grid)
        theirs = _cells(other, others, chosen, spread, grid)
        order = perhaps_among(theirs, ours)
        order = order[np.argsort(theirs[order])]
        theirs = theirs[order]
        asking = perhaps_among(ours, theirs)
        places = np.searchsorted(theirs, ours[asking])
        for step in range(-2, 3) if len(order) else ():
            at = np.clip(places + step, 0, len(order) - 1)
            together = (theirs[at] >> _ORDER_BITS) == (ours[asking] >> _ORDER_BITS)
            left, right = rows[asking[together]], others[order[at[together]]]
            if prints is other:
                left, right = left[right < left], right[right < left]
            for values, other_values, width in zip(
                prints.measures, other.measures, spread, strict=True
            ):
                near = _gaps(values[left], other_values[right]) <= 3 * _WIDEST * width
                left, right = left[near], right[near]
            yield left, right


def _cells(
    prints: Prints, rows: Positions, chosen: list[int], spread: Measures, grid: int
) -> Hashes:
    """A hash of each row's cell, whose last bits order the rows within it."""
    cells = prints.discrete[rows]
    for measure in chosen:
        with np.errstate(over="ignore"):
            places = prints.measures[measure, rows] * (_CELLS_A_SPREAD / spread[measure])
        places = np.nan_to_num(places + np.float32(grid / _GRIDS + 0.137), copy=False)
        floors = np.floor(places)
        cells = cells * np.uint64(0x9E3779B97F4A7C15) + floors.view(np.uint32)
    order = ((places - floors) * (2 ** int(_ORDER_BITS) - 1)).astype(np.uint64)
    hashes: Hashes = mixed(cells, "cell") >> _ORDER_BITS << _ORDER_BITS | order
    return hashes


def _gaps(left: Measures, right: Measures) -> Measures:
    """NaN, which is within no tolerance, where only one is missing."""
    with np.errstate(invalid="ignore", over="ignore"):
        gaps: Measures = np.abs(left - right)
    gaps[(left == right) | (np.isnan(left) & np.isnan(right))] = 0
    return gaps


def _tolerance(left: Measures, right: Measures) -> Measures:
    left, right = (np.nan_to_num(values, posinf=0, neginf=0) for values in (left, right))
    ours, theirs = _last_place(left), _last_place(right)
    rounding = np.where(ours != theirs, 0.501 * np.maximum(ours, theirs), 0)
    jitter = np.where(np.minimum(ours, theirs) < 1, _JITTER * np.abs(left), 0)
    tolerance: Measures = np.maximum(rounding, jitter)
    return tolerance


def _last_place(values: Measures) -> Measures:
    """The unit of each value's last decimal: 0.01 for 3.14, 1 for 300, and 0 if it is finer."""
    units = np.zeros(values.shape, np.float32)
    for decimals in range(5, -1, -1):
        scaled = values.astype(np.float64) * 10**decimals
        units[np.abs(scaled - np.rint(scaled)) <= 1.2e-7 * np.abs(scaled)] = 10.0**-decimals
    return units
