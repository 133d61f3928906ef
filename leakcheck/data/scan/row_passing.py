"""From a fragment's rows to a view's: those that pass its filters, with the code's own label."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leakcheck.data.read.cells import TEXT
from leakcheck.data.read.fragments import NONE_CLASS, Fragment
from leakcheck.data.read.typed_formats import to_arrow
from leakcheck.data.scan.derive import derive
from leakcheck.data.scan.sampling import to_frame
from leakcheck.data.views import Subject
from leakcheck.facts.terms import Formula


class Passed(NamedTuple):
    rows: pa.Table
    numbers: NDArray[np.int64]  # in the file, from 1
    read_as_missing: Counter[str]  # rows by the word, such as `NA`, that stands in their label


class Sieve(NamedTuple):
    conditions: tuple[Formula, ...]
    subject: Subject
    words: Sequence[str]  # those in the label that pandas reads as missing

    def passing(self, fragment: Fragment) -> Iterator[Passed]:
        """A part at a time, and none that is empty."""
        first = fragment.first
        for part in fragment.parts():
            passed = self._of_part(part, np.arange(first, first + len(part), dtype=np.int64))
            first += len(part)
            if len(passed.rows):
                yield passed

    def _of_part(self, part: pa.Table, numbers: NDArray[np.int64]) -> Passed:
        passing = np.ones(len(part), bool)
        as_read = self._without_words(part, self.words) if self.conditions else part
        for condition in self.conditions:
            passing &= _derived(condition, as_read).eq(True).to_numpy(bool, na_value=False)
        name, formula = self.subject.name, self.subject.formula
        if name and formula:
            label = _as_column(_derived(formula, part))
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
