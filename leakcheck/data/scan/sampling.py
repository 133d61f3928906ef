"""A seeded sample of a stream of fragments, in which rare classes are kept."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import Hashes
from leakcheck.data.read.fragments import joined, plain

_ROWS_A_CLASS = 200
MOST_CLASSES_KEPT = 50  # with more, the sample is only uniform
_NO_LIMIT = np.iinfo(np.uint64).max


class Drawn(NamedTuple):
    """Rows with their lots. The lowest lots win, so two draws merge into a draw from both."""

    rows: pa.Table
    lots: Hashes
    numbers: NDArray[np.uint32]
    codes: NDArray[np.int16]  # of their classes; -1 for none

    def keep(self, wanted: NDArray[np.bool_]) -> Drawn:
        if wanted.all():
            return self
        at = np.flatnonzero(wanted)
        return Drawn(self.rows.take(at), self.lots[at], self.numbers[at], self.codes[at])


class Sampler:
    def __init__(self, size: int) -> None:
        self._size = size
        self._held: list[Drawn] = []
        self._limit = np.uint64(_NO_LIMIT)
        # The last is for rows of no class, and of classes too many to keep.
        self._class_limits = np.append(
            np.full(MOST_CLASSES_KEPT, _NO_LIMIT, np.uint64), np.uint64(0)
        )

    def add(self, drawn: Drawn) -> None:
        drawn = drawn.keep(self._winning(drawn))
        self._held.append(drawn._replace(rows=plain(drawn.rows)))
        if sum(len(held.lots) for held in self._held) > 3 * self._size:
            self._held = [self._merged()]

    def finish(self, keep_rare: bool) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
        """The rows in file order under their numbers, and which of them form a uniform sample."""
        drawn = self._merged()
        if not keep_rare:
            drawn = drawn.keep(drawn.lots <= self._limit)
        frame = to_frame(drawn.rows)
        frame.index = pd.Index(drawn.numbers.astype(np.int64))
        return frame, drawn.lots <= self._limit

    def _winning(self, drawn: Drawn) -> NDArray[np.bool_]:
        class_limits = self._class_limits[np.minimum(drawn.codes, MOST_CLASSES_KEPT)]
        return drawn.lots <= np.maximum(self._limit, class_limits)

    def _merged(self) -> Drawn:
        rows, lots, numbers, codes = zip(*self._held, strict=True)
        drawn = Drawn(joined(rows), *map(np.concatenate, (lots, numbers, codes)))
        self._limit = min(self._limit, _nth_lowest(drawn.lots, self._size))
        for code in range(min(int(drawn.codes.max(initial=-1)) + 1, MOST_CLASSES_KEPT)):
            lowest = _nth_lowest(drawn.lots[drawn.codes == code], _ROWS_A_CLASS)
            self._class_limits[code] = min(self._class_limits[code], lowest)
        return drawn.keep(self._winning(drawn))


def _nth_lowest(lots: Hashes, count: int) -> np.uint64:
    return np.uint64(np.partition(lots, count - 1)[count - 1] if len(lots) > count else _NO_LIMIT)


def to_frame(rows: pa.Table) -> pd.DataFrame:
    """Booleans with gaps become floats, not objects."""
    columns = [
        column.cast(pa.float64()) if column.type == pa.bool_() and column.null_count else column
        for column in plain(rows).columns
    ]
    return pa.table(columns, names=rows.column_names).to_pandas(use_threads=False)
