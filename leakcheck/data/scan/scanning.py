"""One pass over a view of a table: its fingerprints, classes, times and a sample.

Each fragment is summarised by itself, and the summaries are merged by concatenation.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import (
    Hashes,
    Plan,
    Prints,
    as_floats,
    fingerprint,
    key_hashes,
    make_plan,
    mixed,
)
from leakcheck.data.read.cells import TEXT
from leakcheck.data.read.fragments import NONE_CLASS, Reader
from leakcheck.data.read.typed_formats import to_arrow
from leakcheck.data.scan.derive import Underivable, derive
from leakcheck.data.scan.sampling import MOST_CLASSES_KEPT, Drawn, Sampler, to_frame
from leakcheck.data.views import Subject, UnfitFormula, View
from leakcheck.facts.terms import Formula

NEAR_ROWS = 1_000_000  # near copies are sought among this many rows of a table
MOST_CLASSES_COUNTED = 2_000


@dataclass
class Scan:
    plan: Plan
    numbers: NDArray[np.uint32]  # of the view's rows in the file
    prints: Prints
    classes: list[str]  # none if the label has too many values
    codes: NDArray[np.int16]  # each row's place in `classes`; -1 for none
    times: NDArray[np.float64] | None
    sample: pd.DataFrame
    uniform: NDArray[np.bool_]  # the sample's rows that are not there for a rare class's sake
    keys: dict[str, Hashes]  # each row's entity, by column; 0 for none
    read_as_missing: Counter[str]  # rows by the word, such as `NA`, that stands in their label

    def __len__(self) -> int:
        return len(self.numbers)


def scan(
    reader: Reader,
    view: View,
    subject: Subject,
    sample_rows: int,
    compared: Sequence[str] | Plan = (),
    keys: Sequence[str] = (),
) -> Scan:
    """`compared` names the columns to fingerprint, or is the plan of another table's scan."""
    label = None if subject.formula else subject.name
    words = reader.assumed_missing(label) if label else ()

    def run(parts: Iterator[pa.Table]) -> Scan:
        return _Scanner(view, subject, sample_rows, keys, words).run(parts, compared)

    try:
        return reader.scan(run, kept={label: words} if label else {})
    except Underivable as error:
        reason = f"the code's label or row filter cannot be computed: {error}"
        raise UnfitFormula(view.table.paths[0], reason) from error


class _Growing:
    """Arrays joined along their last axis, in place: a copy at the end would double the memory."""

    def __init__(self) -> None:
        self._bytes = bytearray()
        self._length = 0

    def add(self, values: NDArray[Any]) -> None:
        self._bytes += values.T.tobytes()
        self._length += values.shape[-1]
        self._dtype, self._width = values.dtype, values.shape[:-1]

    def whole(self) -> NDArray[Any]:
        return np.ndarray((self._length, *self._width), self._dtype, self._bytes).T


class _Scanner:
    def __init__(
        self,
        view: View,
        subject: Subject,
        sample_rows: int,
        keys: Sequence[str],
        words: Sequence[str],
    ) -> None:
        """`words` are those in the label that pandas reads as missing."""
        self._words = words
        self._read_as_missing: Counter[str] = Counter()
        self._keys = {name: _Growing() for name in keys}
        self._view = view
        self._subject = subject
        self._sampler = Sampler(sample_rows)
        self._classes: dict[str, int] | None = {}
        self._parts: defaultdict[str, _Growing] = defaultdict(_Growing)

    def run(self, fragments: Iterator[pa.Table], plan: Sequence[str] | Plan) -> Scan:
        read = kept = 0
        for whole in fragments:
            numbers = np.arange(read + 1, read + len(whole) + 1, dtype=np.uint32)
            read += len(whole)
            fragment, numbers = self._passing(whole, numbers)
            if not len(fragment):
                continue
            if not isinstance(plan, Plan):
                plan = make_plan(fragment, plan, self._subject.name)
            self._summarise(fragment, numbers, plan, near=kept < NEAR_ROWS)
            kept += len(fragment)
        if not isinstance(plan, Plan) or not kept:
            raise Underivable("no row passes the filter")
        return self._merged(plan)

    def _passing(
        self, fragment: pa.Table, numbers: NDArray[np.uint32]
    ) -> tuple[pa.Table, NDArray[np.uint32]]:
        """The rows that pass the view's conditions, with a derived label among the columns."""
        passing = np.ones(len(fragment), bool)
        as_read = self._without_words(fragment, self._words) if self._view.conditions else fragment
        for condition in self._view.conditions:
            passing &= _derived(condition, as_read).eq(True).to_numpy(bool, na_value=False)
        name, formula = self._subject.name, self._subject.formula
        if name and formula:
            label = _as_column(_derived(formula, fragment))
            others = [other for other in fragment.column_names if other != name]
            fragment = fragment.select(others).append_column(name, label)
        if not passing.all():
            fragment, numbers = fragment.filter(passing), numbers[passing]
        doubtful = [word for word in self._words if word != NONE_CLASS]
        if (found := self._holding(fragment, doubtful)) is not None:
            self._read_as_missing.update(fragment[name].filter(found).cast(pa.string()).to_pylist())
        return self._without_words(fragment, doubtful), numbers

    def _holding(self, fragment: pa.Table, words: Sequence[str]) -> pa.Array | None:
        """Which rows have one of the words as their label, if any do."""
        name = self._subject.name
        if not len(fragment) or name not in fragment.column_names or fragment[name].type != TEXT:
            return None
        label = fragment[name].chunk(0)
        found = pc.is_in(label.dictionary, pa.array(words, pa.string()))
        return found.take(label.indices).fill_null(False) if found.true_count else None

    def _without_words(self, fragment: pa.Table, words: Sequence[str]) -> pa.Table:
        if (found := self._holding(fragment, words)) is None:
            return fragment
        name = self._subject.name
        label = pc.if_else(found, None, fragment[name].chunk(0).cast(pa.string()))
        return fragment.set_column(
            fragment.column_names.index(name), name, label.dictionary_encode()
        )

    def _summarise(
        self, fragment: pa.Table, numbers: NDArray[np.uint32], plan: Plan, near: bool
    ) -> None:
        prints = fingerprint(fragment, plan)
        codes = self._class_codes(fragment)
        # Lots drawn from the content give the same sample for any order of the rows.
        lots = mixed(prints.whole.copy() if plan.varied else numbers.astype(np.uint64), "lots")
        self._sampler.add(Drawn(fragment, mixed(lots, "again"), numbers, codes))
        summary: dict[str, NDArray[Any]] = {"numbers": numbers, "codes": codes}
        summary |= {"whole": prints.whole, "content": prints.content}
        if near:
            summary |= {"discrete": prints.discrete, "measures": prints.measures}
        time = self._subject.time
        if time in fragment.column_names and fragment[time].type != TEXT:
            summary["times"] = as_floats(fragment[time])
        for name, values in summary.items():
            self._parts[name].add(values)
        for name, hashes in self._keys.items():
            hashes.add(key_hashes(fragment[name], name))

    def _class_codes(self, fragment: pa.Table) -> NDArray[np.int16]:
        name = self._subject.name
        if self._classes is not None and name in fragment.column_names:
            label = fragment[name].chunk(0).dictionary_encode()
            if len(label.dictionary) <= MOST_CLASSES_COUNTED:
                names = map(_class_name, label.dictionary.to_pylist())
                known = self._classes
                codes = [-1 if n is None else known.setdefault(n, len(known)) for n in names]
                if len(known) <= MOST_CLASSES_COUNTED:
                    positions = label.indices.fill_null(len(codes)).to_numpy()
                    return np.array([*codes, -1], np.int16).take(np.asarray(positions))
        self._classes = None
        return np.full(len(fragment), -1, np.int16)

    def _merged(self, plan: Plan) -> Scan:
        def whole(name: str) -> NDArray[Any]:
            return self._parts[name].whole()

        classes = list(self._classes or ())
        sample, uniform = self._sampler.finish(0 < len(classes) <= MOST_CLASSES_KEPT)
        prints = Prints(*map(whole, Prints._fields))
        times = whole("times") if "times" in self._parts else None
        keys = {name: hashes.whole() for name, hashes in self._keys.items()}
        numbers, codes, unread = whole("numbers"), whole("codes"), self._read_as_missing
        found = Scan(plan, numbers, prints, classes, codes, times, sample, uniform, keys, unread)
        return _without_repeats(found) if self._view.distinct else found


def _without_repeats(found: Scan) -> Scan:
    first = ~pd.Series(found.prints.whole).duplicated().to_numpy()
    numbers = found.numbers[first]
    sampled = found.sample.index.isin(numbers)
    return replace(
        found,
        numbers=numbers,
        prints=found.prints.keep(first),
        codes=found.codes[first],
        times=None if found.times is None else found.times[first],
        sample=found.sample[sampled],
        uniform=found.uniform[sampled],
        keys={name: hashes[first] for name, hashes in found.keys.items()},
    )


def _derived(formula: Formula, fragment: pa.Table) -> pd.Series:
    names = [name for name in fragment.column_names if name in formula.columns]
    return derive(formula, to_frame(fragment.select(names or fragment.column_names[:1])))


def _as_column(values: pd.Series) -> pa.Array:
    column = to_arrow(values.to_frame()).column(0).combine_chunks()
    if pa.types.is_boolean(column.type) or pa.types.is_integer(column.type):
        return column.cast(pa.int64())
    if pa.types.is_floating(column.type) or pa.types.is_null(column.type):
        return pc.cast(column, pa.float64())
    return column.cast(pa.string()).dictionary_encode()


def _class_name(value: object) -> str | None:
    if isinstance(value, float):
        return None if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else str(value)
