"""Whether cuts through a numeric column separate the classes."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from leakcheck.data.columns.levels import Array, Values

MOST_CLASSES = 20
VALLEY = 2.0


class Cuts(NamedTuple):
    classes: tuple[int, ...]  # from the lowest values to the highest
    levels: tuple[int, ...]  # the last level of each class but the highest
    hits: int
    rows: int
    skill: float  # 1 is perfect and 0 is a constant guess
    sharp: bool  # the cuts run through crowded values, as a definition does and nature does not


def best_cuts(column: Values, classes: Array) -> Cuts | None:
    """None where the column has too few values, or the classes are too many."""
    present = column.present
    codes, classes = column.codes[present], classes[present]
    count = int(classes.max(initial=0)) + 1
    if count > MOST_CLASSES + 1 or column.distinct < 3:
        return None
    table = np.bincount(codes * count + classes, minlength=column.distinct * count)
    below = table.reshape(-1, count).cumsum(axis=0)
    sizes = below[-1]
    medians = (below * 2 < sizes).sum(axis=0)
    order = [int(level) for level in np.argsort(medians, kind="stable") if sizes[level]]
    if not 2 <= len(order) < column.distinct:
        return None
    levels = [int((below[:-1, low] - below[:-1, high]).argmax()) for low, high in pairwise(order)]
    if levels != sorted(set(levels)):
        return None
    hits = int((np.array(order)[np.searchsorted(levels, codes)] == classes).sum())
    rows = len(codes)
    skill = 1 - (rows - hits) / (rows - sizes.max())
    sharp = skill > 0.8 and all(
        _is_crowded(column, level, min(sizes[low], sizes[high]))
        for level, (low, high) in zip(levels, pairwise(order), strict=True)
    )
    return Cuts(tuple(order), tuple(levels), hits, rows, float(skill), sharp)


def best_run(scores: Array) -> tuple[int, int]:
    """The start and stop of the stretch with the greatest sum."""
    running = np.append(0, scores.cumsum())
    stop = int((running - np.minimum.accumulate(running)).argmax())
    return int(running[: stop + 1].argmin()), stop


def _is_crowded(column: Values, level: int, class_rows: int) -> bool:
    """Whether values lie as close together at the cut as they do on one side of it."""
    levels = column.levels.astype(float)
    if column.counts[level : level + 2].min() >= 5:  # a scale in steps
        steps = np.diff(levels[max(level - 2, 0) : level + 4])
        return bool(levels[level + 1] - levels[level] <= 1.01 * np.median(steps))
    ends = column.counts[:-1].cumsum()
    reach = int(np.clip(class_rows // 5, 2, 200))
    positions = np.clip(ends[level] + np.array([-3, -1, 1, 3]) * reach, 0, ends[-1] - 1)
    before, around, after = np.diff(levels[np.searchsorted(ends, positions, side="right")])
    gap = levels[level + 1] - levels[level]
    return bool(around <= VALLEY * max(before, after) and gap <= around * (0.1 + 2 / reach))
