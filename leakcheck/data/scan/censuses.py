"""Counts over all the rows of a scan: of classes, of their runs, and of times."""

from __future__ import annotations

from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.scan.held_arrays import over_rows
from leakcheck.data.scan.scan_records import Periods
from leakcheck.data.scan.scanning import Scan

_ROWS_SHOWN = 5
Times = NDArray[np.float64]


def class_counts(found: Scan) -> dict[str, int]:
    if not found.classes:
        return {}
    counts = np.zeros(len(found.classes), np.int64)
    for tally in over_rows(partial(_tally, len(counts)), found.arrays["codes"]):
        counts += tally
    return {name: int(count) for name, count in zip(found.classes, counts, strict=True) if count}


def _tally(classes: int, codes: NDArray[np.int16]) -> NDArray[np.intp]:
    return np.bincount(codes + 1, minlength=classes + 1)[1:]


def is_ordered_by_label(found: Scan) -> bool:
    counts = np.sort(list(class_counts(found).values()))
    rows, classes = counts.sum(), len(counts)
    if classes < 2 or rows < 5 * classes:
        return False
    dates = (column.dropna() for _, column in found.sample.items() if column.dtype.kind == "M")
    if any(column.is_monotonic_increasing or column.is_monotonic_decreasing for column in dates):
        return False
    shuffled = rows * (1 - np.sum((counts / rows) ** 2))  # the changes that chance would give
    runs = list(filter(None, over_rows(_changes, found.arrays["codes"])))
    changes = sum(within for _, within, _ in runs) + sum(a[-1] != b[0] for a, b in pairwise(runs))
    return bool(changes <= max(2 * classes - 1, 0.1 * shuffled) and changes < shuffled / 2)


def _changes(codes: NDArray[np.int16]) -> tuple[int, int, int] | None:
    """The first class, how often it changes, and the last."""
    codes = codes[codes >= 0]
    changes = int(np.count_nonzero(codes[1:] != codes[:-1]))
    return (int(codes[0]), changes, int(codes[-1])) if len(codes) else None


def periods(train: Scan, test: Scan) -> Periods | None:
    if "times" not in train.arrays or "times" not in test.arrays:
        return None
    starts = [start for start in over_rows(np.fmin.reduce, test.arrays["times"]) if start == start]
    if not starts:
        return None
    parts = list(over_rows(partial(_late, min(starts)), train.arrays["times"], train.numbers))
    first_late = [number for part in parts for number in part.first_late][:_ROWS_SHOWN]
    return Periods(sum(p.dated for p in parts), sum(p.late for p in parts), tuple(first_late))


def _late(start: float, times: Times, numbers: NDArray[np.int64]) -> Periods:
    late = numbers[times > start]
    dated = int(np.count_nonzero(~np.isnan(times)))
    return Periods(dated, len(late), tuple(late[:_ROWS_SHOWN].tolist()))
