"""Near copies: rows with the same discrete values, whose measures were rounded or jittered.

Rows are dealt into the cells of a few shifted grids, and compared with their neighbours in a cell.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import Hashes, Prints, mixed
from leakcheck.data.copies.matching import Positions, perhaps_among

Measures = NDArray[np.float32]  # one row for each measure
FEWEST_ALIKE = 4  # real tables have a few rows that are alike without being identical
_JITTER = 6e-4  # several times a relative jitter of 0.0001
_WIDEST = 0.15  # of a measure's spread: rounding any coarser makes another row
_COARSE_JITTERS = (0.15, 0.05, 0.015, 0.005)  # of a measure's spread
_FEWEST_COARSE = 10
_FEWEST_MOVED = 3
_LARGEST_WHOLE = 50_000
_GRIDS = 4
_CELLS_A_SPREAD = 1.5
_ORDER_BITS = np.uint64(20)
_PROBE = 5_000
_NONE: Positions = np.empty(0, np.intp)


class _Tier(NamedTuple):
    tolerance: Measures
    fewest: int = FEWEST_ALIKE
    surroundings: int = 3  # natural neighbours are counted this many times as far out


def near_twins(
    prints: Prints, rows: Positions, other: Prints, others: Positions
) -> tuple[Positions, Positions]:
    """Those of `rows` that nearly equal one of `others`, and which. Within one table, an earlier.

    Nothing is returned where rows are as close by nature, as a slow signal's are: then many more
    pairs lie just outside the tolerance than inside it.
    """
    if prints is other and len(rows) > 4 * _PROBE:
        # Within a table only a sizeable share matters, and a few of the rows show that.
        probe = rows[:: len(rows) // _PROBE]
        if not len(near_twins(prints, probe, other, others)[0]):
            return _NONE, _NONE
    spread = _spreads(other.measures)
    others = others[perhaps_among(other.discrete[others], prints.discrete[rows])]
    rows = rows[perhaps_among(prints.discrete[rows], other.discrete[others])]
    found = _search(prints, rows, other, others, spread)
    # Rounding can wipe out a small measure. Rows that are plainly rounded get wider bounds.
    rounded, unit = _plainly_rounded(prints.measures, np.setdiff1d(rows, found[0], True), other)
    if len(rounded) >= FEWEST_ALIKE:
        more = _search(prints, rounded, other, others, np.maximum(spread, 0.51 * unit / _WIDEST))
        return np.append(found[0], more[0]), np.append(found[1], more[1])
    return found


def _search(
    prints: Prints, rows: Positions, other: Prints, others: Positions, spread: Measures
) -> tuple[Positions, Positions]:
    pairs = list(_neighbours(prints, rows, other, others, spread))
    if not pairs:
        return _NONE, _NONE
    ours, theirs = map(np.concatenate, zip(*pairs, strict=True))
    left, right = prints.measures[:, ours], other.measures[:, theirs]
    gaps = _gaps(left, right)
    # Neighbouring keys and counts differ by whole numbers, which is no sign of a copy.
    fractional = (gaps > 0) & _either_fractional(left, right)
    changed = np.count_nonzero(fractional, axis=0) >= max(1, len(spread) // 5)
    jitter, rounding = _tolerances(left, right)
    tiers = [_Tier(np.maximum(jitter, rounding)), _Tier(jitter)]
    if prints is not other:  # in one table, rows as close as these are often repeated readings
        tiers += _coarse_tiers(_may_jitter(left, right) * spread, gaps)
    for tolerance, fewest, surroundings in tiers:
        close = changed & np.all(gaps <= np.minimum(tolerance, _WIDEST * spread), axis=0)
        copies, first = np.unique(ours[close], return_index=True)
        if len(copies) < fewest:
            continue
        reach = gaps[:, close].max(axis=1, keepdims=True)
        around = np.all(gaps <= surroundings * reach, axis=0)
        neighbours = len(np.unique(other.content[theirs[around]] + ours[around].astype(np.uint64)))
        natural = max(neighbours - len(copies), len(prints.discrete) * _chance_share(other, reach))
        if len(copies) >= 3 * natural + 1:
            return copies, theirs[close][first]
    return _NONE, _NONE


def _coarse_tiers(spreads: Measures, gaps: Measures) -> list[_Tier]:
    """A jitter moves all that it is applied to, while natural neighbours share many values."""
    least = np.maximum(_FEWEST_MOVED, np.count_nonzero(spreads, axis=0) / 2)
    spreads = spreads * (np.count_nonzero(gaps, axis=0) >= least)
    return [_Tier(share * spreads, _FEWEST_COARSE, 2) for share in _COARSE_JITTERS]


def _plainly_rounded(measures: Measures, rows: Positions, other: Prints) -> tuple[Positions, float]:
    """The rows with fewer decimals in every measure than nearly all others, and their unit."""
    usual = np.percentile(_last_place(_probe(other.measures)).min(axis=0), 80)
    for values in measures:
        rows = rows[_last_place(values[rows]) > usual]
    units = _last_place(measures[:, rows]).min(axis=0)
    return rows, float(np.median(units)) if len(rows) else 0


def _chance_share(prints: Prints, reach: Measures) -> float:
    """The share of rows with an unequal one within reach, if the columns were independent."""
    _, group, sizes = np.unique(_probe(prints.discrete), return_inverse=True, return_counts=True)
    chances = np.tile(sizes[group] / len(group), (2, 1))  # of being within reach, and equal
    for values, width in zip(_probe(prints.measures), reach[:, 0], strict=True):
        ordered, widths = np.sort(values), np.array([[width], [0]], np.float32)
        above = np.searchsorted(ordered, values + widths, side="right")
        chances *= (above - np.searchsorted(ordered, values - widths)) / len(values)
    return float(np.mean(1 - np.exp(-len(prints.discrete) * (chances[0] - chances[1]))))


def _probe(values: NDArray[Any]) -> NDArray[Any]:
    return values[..., :: values.shape[-1] // _PROBE + 1]


def _spreads(measures: Measures) -> Measures:
    spreads = []
    for values in _probe(measures):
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


def _tolerances(left: Measures, right: Measures) -> tuple[Measures, Measures]:
    """How far a jitter, and how far rounding, could have moved each value."""
    ours, theirs = _last_place(left), _last_place(right)
    jitter = np.where(_may_jitter(left, right), _JITTER * np.abs(left), 0)
    return jitter, np.where(ours != theirs, 0.501 * np.maximum(ours, theirs), 0)


def _may_jitter(left: Measures, right: Measures) -> NDArray[np.bool_]:
    """Two whole numbers, such as years, are not jittered. Large floats only look whole."""
    return np.asarray(_either_fractional(left, right) | (np.abs(left) > _LARGEST_WHOLE))


def _either_fractional(left: Measures, right: Measures) -> NDArray[np.bool_]:
    return np.asarray((left > np.floor(left)) | (right > np.floor(right)))


def _last_place(values: Measures) -> Measures:
    """The unit of each value's last decimal: 0.01 for 3.14, 1 for 300, and 0 if it is finer."""
    units = np.zeros(values.shape, np.float32)
    finite = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    for decimals in range(5, -1, -1):
        scaled = finite * 10**decimals
        units[np.abs(scaled - np.rint(scaled)) <= 1.2e-7 * np.abs(scaled)] = 10.0**-decimals
    return units
