"""From a fragment's rows to a view's: those that pass its filters, with the code's own label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leakcheck.data.read.cells import TEXT
from leakcheck.data.read.fragments import NONE_CLASS, Fragment, Reader, joined, plain
from leakcheck.data.read.typed_formats import to_arrow
from leakcheck.data.scan.derive import Underivable, derive, needs_other_rows
from leakcheck.data.scan.sampling import to_frame
from leakcheck.data.views import Subject
from leakcheck.data.workers import AtHand, Held
from leakcheck.facts.terms import Formula

MOST_ROWS_AHEAD = 20_000_000


class Passed(NamedTuple):
    rows: pa.Table
    numbers: NDArray[np.int64]  # in the file, from 1
    read_as_missing: Counter[str]  # rows by the word, such as `NA`, that stands in their label


class Sieve(NamedTuple):
    conditions: tuple[Formula, ...]
    subject: Subject
    words: Sequence[str]  # those in the label that pandas reads as missing
    ahead: Held[Mapping[int, pd.Series]] = AtHand({})  # from `derived_ahead`

    @property
    def _formulas(self) -> list[Formula]:
        """The label's comes last."""
        label = self.subject.formula if self.subject.name else None
        return [*self.conditions, label] if label else [*self.conditions]

    @property
    def kept(self) -> dict[str, Sequence[str]]:
        return {self.subject.name: self.words} if self.subject.name and self.words else {}

    def derived_ahead(self, reader: Reader) -> dict[int, pd.Series]:
        """For all rows, the formulas that no fragment can compute alone, such as with a median."""
        needy = {at: each for at, each in enumerate(self._formulas) if needs_other_rows(each)}
        if not needy:
            return {}

        def whole(parts: Iterator[pa.Table]) -> pa.Table:
            held, rows = [], 0
            for part in parts:
                held.append(plain(self._without_words(part, self.words)))
                if (rows := rows + len(part)) > MOST_ROWS_AHEAD:
                    raise Underivable(f"it needs over {MOST_ROWS_AHEAD:,} rows at once")
            return joined(held)

        used = {name for formula in needy.values() for name in formula.columns}
        table = reader.scan(
            whole, [name for name in reader.schema.dtypes if name in used], self.kept
        )
        return {at: _derived(formula, table) for at, formula in needy.items()}

    def passing(self, fragment: Fragment) -> Iterator[Passed]:
        """A part at a time, and none that is empty."""
        first = fragment.first
        for part in fragment.parts():
            passed = self._of_part(part, np.arange(first, first + len(part), dtype=np.int64))
            first += len(part)
            if len(passed.rows):
                yield passed

    def _of_part(self, part: pa.Table, numbers: NDArray[np.int64]) -> Passed:
        as_read = self._without_words(part, self.words) if self.conditions else part
        ahead, rows = self.ahead.get(), slice(numbers[0] - 1, numbers[-1])
        values = [
            ahead[at].iloc[rows] if at in ahead else _derived(formula, as_read)
            for at, formula in enumerate(self._formulas)
        ]
        passing = np.ones(len(part), bool)
        for condition in values[: len(self.conditions)]:
            passing &= condition.eq(True).to_numpy(bool, na_value=False)
        name = self.subject.name
        if name and self.subject.formula:
            label = _as_column(values[-1])
            others = [other for other in part.column_names if other != name]
            part = part.select(others).append_column(name, label)
        if not passing.all():
            part, numbers = part.filter(passing), numbers[passing]
        doubtful = [word for word in self.words if word != NONE_CLASS]
        found = self._holding(part, doubtful)
        words = [] if found is None else part[name].filter(found).cast(pa.string()).to_pylist()
        return Passed(self._without_words(part, doubtful), numbers, Counter(words))

    def _holding(self, part: pa.Table, words: Sequence[str]) -> pa.Array | None:
        """Which rows have one of the words as their label, if any do."""
        name = self.subject.name
        if not len(part) or name not in part.column_names or part[name].type != TEXT:
            return None
        label = part[name].chunk(0)
        found = pc.is_in(label.dictionary, pa.array(words, pa.string()))
        return found.take(label.indices).fill_null(False) if found.true_count else None

    def _without_words(self, part: pa.Table, words: Sequence[str]) -> pa.Table:
        if (found := self._holding(part, words)) is None:
            return part
        name = self.subject.name
        label = pc.if_else(found, None, part[name].chunk(0).cast(pa.string()))
        return part.set_column(part.column_names.index(name), name, label.dictionary_encode())


def _derived(formula: Formula, part: pa.Table) -> pd.Series:
    names = [name for name in part.column_names if name in formula.columns]
    return derive(formula, to_frame(part.select(names or part.column_names[:1])))


def _as_column(values: pd.Series) -> pa.Array:
    column = to_arrow(values.to_frame()).column(0).combine_chunks()
    if pa.types.is_boolean(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.int64())
    if pa.types.is_floating(column.type) or pa.types.is_null(column.type):
        return pc.cast(column, pa.float64())
    return column.cast(pa.string()).dictionary_encode()
