"""One pass over a view of a table: its fingerprints, classes, times and a sample.

Each fragment is summarised by itself, and the summaries are merged by concatenation.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import (
    Plan,
    Prints,
    as_floats,
    fingerprint,
    make_plan,
    mixed,
)
from leakcheck.data.read.cells import TEXT
from leakcheck.data.read.fragments import Reader
from leakcheck.data.read.typed_formats import to_arrow
from leakcheck.data.scan.derive import Underivable, derive
from leakcheck.data.scan.sampling import Drawn, Sampler, keeps_rare_classes, to_frame
from leakcheck.data.views import Subject, UnfitFormula, View
from leakcheck.facts.terms import Formula

NEAR_ROWS = 1_000_000  # near copies are sought among this many rows of a table
_MOST_CLASSES = 2_000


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

    def __len__(self) -> int:
        return len(self.numbers)


def scan(
    reader: Reader,
    view: View,
    subject: Subject,
    sample_rows: int,
    compared: Sequence[str] | Plan = (),
) -> Scan:
    """`compared` names the columns to fingerprint, or is the plan of another table's scan."""
    try:
        return reader.scan(lambda parts: _Scanner(view, subject, sample_rows).run(parts, compared))
    except Underivable as error:
        reason = f"the code's label or row filter cannot be computed: {error}"
        raise UnfitFormula(view.table.path, reason) from error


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
    def __init__(self, view: View, subject: Subject, sample_rows: int) -> None:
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
        for condition in self._view.conditions:
            passing &= _derived(condition, fragment).eq(True).to_numpy(bool, na_value=False)
        name, formula = self._subject.name, self._subject.formula
        if name and formula:
            label = _as_column(_derived(formula, fragment))
            others = [other for other in fragment.column_names if other != name]
            fragment = fragment.select(others).append_column(name, label)
        return (
            (fragment, numbers) if passing.all() else (fragment.filter(passing), numbers[passing])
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

    def _class_codes(self, fragment: pa.Table) -> NDArray[np.int16]:
        name = self._subject.name
        if self._classes is not None and name in fragment.column_names:
            label = fragment[name].chunk(0).dictionary_encode()
            if len(label.dictionary) <= _MOST_CLASSES:
                names = map(_class_name, label.dictionary.to_pylist())
                known = self._classes
                codes = [-1 if n is None else known.setdefault(n, len(known)) for n in names]
                if len(known) <= _MOST_CLASSES:
                    positions = label.indices.fill_null(len(codes)).to_numpy()
                    return np.array([*codes, -1], np.int16).take(np.asarray(positions))
        self._classes = None
        return np.full(len(fragment), -1, np.int16)

    def _merged(self, plan: Plan) -> Scan:
        def whole(name: str) -> NDArray[Any]:
            return self._parts[name].whole()

        classes = list(self._classes or ())
        sample, uniform = self._sampler.finish(bool(classes) and keeps_rare_classes(len(classes)))
        prints = Prints(*map(whole, Prints._fields))
        times = whole("times") if "times" in self._parts else None
        found = Scan(
            plan, whole("numbers"), prints, classes, whole("codes"), times, sample, uniform
        )
        return _without_repeats(found) if self._view.distinct else found


def _without_repeats(found: Scan) -> Scan:
    first = ~pd.Series(found.prints.whole).duplicated().to_numpy()
    numbers = found.numbers[first]
    sampled = found.sample.index.isin(numbers)
    return Scan(
        found.plan,
        numbers,
        found.prints.keep(first),
        found.classes,
        found.codes[first],
        None if found.times is None else found.times[first],
        found.sample[sampled],
        found.uniform[sampled],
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
