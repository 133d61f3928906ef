"""An array with a value for each row of a table, whose strips stay with the workers."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.workers import THREADS, WORKERS, Held, Workers

R = TypeVar("R")
TASK_ROWS = 1 << 22  # about the most values that one task has in memory


class Strip(NamedTuple):
    held: Held[NDArray[Any]]
    rows: range  # of the held array
    lookup: NDArray[Any] | None = None  # what its values stand for

    def read(self) -> NDArray[Any]:
        values = self.held.get()[self.rows.start : self.rows.stop]
        return values if self.lookup is None else self.lookup[values]


class Counting(NamedTuple):
    """Consecutive numbers, which need not be kept."""

    first: int
    rows: int

    def get(self) -> NDArray[np.int64]:
        return np.arange(self.first, self.first + self.rows, dtype=np.int64)


class HeldArray:
    def __init__(self, strips: Iterable[Strip], is_local: bool) -> None:
        self.strips = [strip for strip in strips if strip.rows]
        self.is_local = is_local  # this machine's threads hold it, even if there is a cluster
        self._starts = [0, *accumulate(len(strip.rows) for strip in self.strips)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, rows: slice) -> HeldArray:
        start, stop, _ = rows.indices(len(self))
        touched = range(bisect_right(self._starts, start) - 1, bisect_left(self._starts, stop))
        cuts = ((self.strips[at], self._starts[at]) for at in touched)
        strips = (s._replace(rows=s.rows[max(start - at, 0) : stop - at]) for s, at in cuts)
        return HeldArray(strips, self.is_local)

    def __add__(self, other: HeldArray) -> HeldArray:
        return HeldArray(self.strips + other.strips, self.is_local)

    def read(self) -> NDArray[Any]:
        """Only within a task. Each column of a matrix lies together."""
        whole: NDArray[Any] = np.empty(0, np.int64)
        for strip, start in zip(self.strips, self._starts, strict=False):
            values = strip.read()
            if not start:
                whole = np.empty((len(self), *values.shape[1:]), values.dtype, order="F")
            whole[start : start + len(values)] = values
        return whole

    def fetch(self) -> NDArray[Any]:
        [whole] = workers_for(self).map(HeldArray.read, [self])
        return whole

    def take(self, positions: NDArray[np.intp]) -> NDArray[Any]:
        """The values at a few positions."""
        order = np.argsort(positions)
        groups = np.split(positions[order], np.searchsorted(positions[order], self._starts[1:-1]))
        asked = zip(self.strips, groups, self._starts, strict=False)
        wanted = ((strip, group - start) for strip, group, start in asked if len(group))
        found = list(workers_for(self).map(_taken, wanted))
        return np.concatenate(found)[np.argsort(order)] if found else positions


def _taken(wanted: tuple[Strip, NDArray[np.intp]]) -> NDArray[Any]:
    strip, positions = wanted
    return strip.read()[positions]


def workers_for(*arrays: HeldArray) -> Workers:
    return THREADS if all(array.is_local for array in arrays) else WORKERS.get()


def task_slices(rows: int) -> list[slice]:
    return [slice(start, start + TASK_ROWS) for start in range(0, rows, TASK_ROWS)]


def over_rows(function: Callable[..., R], *arrays: HeldArray) -> Iterator[R]:
    """The function's result for one stretch of the arrays after another."""
    stretches = ([array[rows] for array in arrays] for rows in task_slices(len(arrays[0])))
    return workers_for(*arrays).map(partial(_called, function), stretches)


def _called(function: Callable[..., R], arrays: list[HeldArray]) -> R:
    return function(*(array.read() for array in arrays))
