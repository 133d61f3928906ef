"""A seeded sample of a table, in which rare classes are kept.

Each row has a lot, and the lowest lots win. So draws from any fragments merge, in any order, into
the draw from the whole table.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leakcheck.data.columns import judge
from leakcheck.data.copies.fingerprints import Hashes
from leakcheck.data.read.fragments import Reader, joined, plain

_ROWS_A_CLASS = 200
MOST_CLASSES_KEPT = 50  # with more, the sample is only uniform
_TEXT_BYTES = 32_000_000
_FEWEST_ROWS = 1_000  # however long their texts are
_MOST_DRAWS = 64  # held before they are merged
_NO_LIMIT = 2**64 - 1


class Quota(NamedTuple):
    rows: int
    text_bytes: int = _NO_LIMIT


def judged_quota(reader: Reader) -> Quota:
    return Quota(judge.sample_rows(len(reader.schema.dtypes)), _TEXT_BYTES)


class LotLimits(NamedTuple):
    """The highest lots that can still win, for any row and for each class."""

    every: int = _NO_LIMIT
    classes: Mapping[str, int] | None = {}  # None if they are too many to keep


class Drawn(NamedTuple):
    rows: pa.Table
    lots: Hashes
    numbers: NDArray[np.int64]
    classes: pd.Categorical | None  # its categories are all that were seen; None if too many

    def under(self, bar: LotLimits) -> Drawn:
        """The rows that can still win, with text as strings."""
        classes, limits = self.classes, np.array([bar.every], np.uint64)
        if bar.classes is None or classes is None or len(classes.categories) > MOST_CLASSES_KEPT:
            classes = None
        else:
            each = (max(bar.classes.get(name, _NO_LIMIT), bar.every) for name in classes.categories)
            limits = np.array([*each, bar.every], np.uint64)[classes.codes]
        at = np.flatnonzero(self.lots <= limits)
        rows = self.rows if len(at) == len(self.lots) else self.rows.take(at)
        kept = None if classes is None else classes[at]
        return Drawn(plain(rows), self.lots[at], self.numbers[at], kept)


class Sampler:
    """A `bar` from other rows of the table saves work, and leaves the table's sample the same."""

    def __init__(self, quota: Quota, bar: LotLimits) -> None:
        self._quota = quota
        self._held: list[Drawn] = []
        self.bar = bar

    def add(self, drawn: Drawn) -> None:
        self._held.append(drawn.under(self.bar))
        is_large = sum(len(held.lots) for held in self._held) > 2 * self._quota.rows or (
            sum(held.rows.get_total_buffer_size() for held in self._held)
            > 2 * self._quota.text_bytes
        )
        if len(self._held) > (1 if is_large else _MOST_DRAWS):
            self._held = [self.merged()]

    def merged(self) -> Drawn:
        rows, lots, numbers, classes = zip(*self._held, strict=True)
        drawn = Drawn(joined(rows), np.concatenate(lots), np.concatenate(numbers), united(classes))
        every = min(self.bar.every, _nth_lowest(drawn.lots, self._rows_wanted(drawn)))
        self.bar = LotLimits(every, self._class_limits(drawn))
        return drawn.under(self.bar)

    def finish(self) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
        """The rows in file order under their numbers, and which of them form a uniform sample."""
        drawn = self.merged()
        self._held = []
        frame = to_frame(drawn.rows).set_axis(pd.Index(drawn.numbers))
        uniform = drawn.lots <= np.uint64(self.bar.every)
        return frame.sort_index(), uniform[np.argsort(drawn.numbers)]

    def _rows_wanted(self, drawn: Drawn) -> int:
        if drawn.rows.get_total_buffer_size() < self._quota.text_bytes:
            return self._quota.rows
        sizes = np.zeros(len(drawn.lots), np.int64)
        for column in drawn.rows.columns:
            if column.type == pa.large_string():
                sizes += pc.binary_length(column).fill_null(0).to_numpy()
        fitting = np.searchsorted(sizes[np.argsort(drawn.lots)].cumsum(), self._quota.text_bytes)
        return min(self._quota.rows, max(int(fitting) + 1, _FEWEST_ROWS))

    def _class_limits(self, drawn: Drawn) -> dict[str, int] | None:
        classes, known = drawn.classes, self.bar.classes
        if known is None or classes is None or len(classes.categories) > MOST_CLASSES_KEPT:
            return None
        limits = dict(known)
        for code, name in enumerate(classes.categories):
            lowest = _nth_lowest(drawn.lots[classes.codes == code], _ROWS_A_CLASS)
            limits[name] = min(known.get(name, _NO_LIMIT), lowest)
        return limits


def _nth_lowest(lots: Hashes, count: int) -> int:
    return int(np.partition(lots, count - 1)[count - 1]) if len(lots) >= count else _NO_LIMIT


def united(parts: Sequence[pd.Categorical | None]) -> pd.Categorical | None:
    if any(part is None for part in parts):
        return None
    return parts[0] if len(parts) == 1 else pd.api.types.union_categoricals(parts)


def to_frame(rows: pa.Table) -> pd.DataFrame:
    """Booleans with gaps become floats, not objects."""
    columns = [
        column.cast(pa.float64()) if column.type == pa.bool_() and column.null_count else column
        for column in plain(rows).columns
    ]
    return pa.table(columns, names=rows.column_names).to_pandas(use_threads=False)
