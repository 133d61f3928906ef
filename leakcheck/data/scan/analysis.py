"""Answer the store's questions by reading the tables. Only a run that must read imports this."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from leakcheck.core import gate
from leakcheck.data.assembly.join_records import JoinQuestion, JoinVerdicts
from leakcheck.data.columns import judge
from leakcheck.data.copies.equal_hashes import known_keys
from leakcheck.data.copies.fingerprints import Plan
from leakcheck.data.copies.repeats import count_copies, with_mirrors
from leakcheck.data.pairs import is_side
from leakcheck.data.read.fragments import Reader, Report, open_frame, open_table
from leakcheck.data.read.read_options import parsing_options
from leakcheck.data.scan import censuses, reached_limits
from leakcheck.data.scan.sampling import Quota, judged_quota
from leakcheck.data.scan.scan_records import RARE_CLASSES, Comparison, Copies, Profile
from leakcheck.data.scan.scanning import Scan, scan
from leakcheck.data.scan.shifts import find_shifts
from leakcheck.data.scan.summaries import key_array
from leakcheck.data.unread import BY_RUN
from leakcheck.data.views import (
    Pairing,
    Sample,
    Schema,
    Subject,
    TableRef,
    Unassembled,
    View,
)

if TYPE_CHECKING:
    from leakcheck.data.assembly.assembling import AssembledTable

_SCANS_KEPT = 2


class Analyst:
    def __init__(
        self,
        may_read: Callable[[Path], bool],
        frames: dict[Path, Any],
        progress: Report | None = None,
    ) -> None:
        self._progress = progress
        self._may_read = may_read
        self._frames = frames
        self._readers: dict[str, Reader] = {}
        self._scans: dict[str, Scan] = {}
        self._assembled: dict[object, AssembledTable] = {}

    def reader(self, table: TableRef) -> Reader:
        key = repr((table.paths, parsing_options(table.options), table.assembly))
        if key not in self._readers:
            frame = self.assembled(table).frame if table.assembly else self._frames.get(table.path)
            self._readers[key] = (
                open_table(table, self._may_read, self._progress)
                if frame is None
                else open_frame(table, frame)
            )
        return self._readers[key]

    def assembled(self, table: TableRef) -> AssembledTable:
        from leakcheck.data.assembly.assembling import AssembledTable
        from leakcheck.data.assembly.pandas_calls import Refused

        assert table.assembly
        if (key := (table.files, table.assembly)) not in self._assembled:
            try:
                self._assembled[key] = AssembledTable(table.assembly, self.reader)
            except Refused as refusal:
                raise Unassembled(table.path, str(refusal)) from refusal
        return self._assembled[key]

    def joins(self, table: TableRef, question: JoinQuestion) -> JoinVerdicts:
        from leakcheck.data.assembly.point_in_time import judge_joins

        return judge_joins(self.assembled(table), question)

    def schema(self, table: TableRef) -> Schema:
        schema = self.reader(table).schema
        lost = self.assembled(table).lost if table.assembly else {}
        remarks = {name: f"{why}, so a feature is lost; {BY_RUN}" for name, why in lost.items()}
        return schema._replace(remarks={**schema.remarks, **remarks})

    def _in_file(self, table: TableRef, numbers: Any) -> Any:
        """The numbers that users are shown for a table's rows: those in the file."""
        if not table.assembly:
            return numbers
        return self.assembled(table).numbers[np.asarray(numbers, int) - 1].tolist()

    def _copies(
        self, test: Scan, train: Scan, subject: Subject, held: TableRef, trained: TableRef
    ) -> Copies:
        if self._progress:
            self._progress(f"Seeking copies of the rows of {held.paths[0].name}", 0, 1)
        copies = with_mirrors(count_copies(test, train), test, train, subject.name)
        sides = zip((held, trained), zip(*copies.pairs, strict=True), strict=False)
        pairs = tuple(zip(*(self._in_file(*side) for side in sides), strict=True))
        share = self.assembled(held).sample.share if held.assembly else 1
        limit = [f"copies were sought in {share:.1%} of the joined rows only"] * (share < 1)
        return copies._replace(pairs=pairs, unchecked=(*copies.unchecked, *limit))

    def sample(self, table: TableRef, rows: int) -> Sample:
        found = scan(self.reader(table), View(table), Subject(), Quota(rows))
        return Sample(found.sample, len(found))

    def profile(self, view: View, subject: Subject) -> Profile:
        found = self._scan(view, subject, self._columns(view, subject))
        present = {name: name for name in found.sample.columns}
        verdicts = judge.judge(
            found.sample.set_axis(self._in_file(view.table, found.sample.index)),
            present.get(subject.name),
            task=subject.task,
            group=present.get(subject.group),
            time=present.get(subject.time),
            table_rows=len(found),
        )
        counts = censuses.class_counts(found) if verdicts.task == "classification" else {}
        classes = {name: rows for name, (rows,) in _nameable(counts).items()}
        sides = _side_columns(found.sample, subject.name)
        unchecked = tuple(reached_limits.of_columns(found, verdicts))
        return Profile(len(found), classes, verdicts, sides, unchecked)

    def duplicates(self, view: View, subject: Subject) -> Copies:
        found = self._scan(view, subject, self._columns(view, subject))
        return self._copies(found, found, subject, view.table, view.table)

    def compare(self, pairing: Pairing, subject: Subject, entities: Sequence[str]) -> Comparison:
        theirs = set(self._columns(pairing.test, subject))
        shared = [name for name in self._columns(pairing.train, subject) if name in theirs]
        columns = [name for name in shared if name not in pairing.side_columns]
        keys = [name for name in entities if name in shared]
        train = self._scan(pairing.train, subject, columns, keys)
        if pairing.stretches:
            test, copies = train, Copies(0)
        else:
            test = self._scan(pairing.test, subject, train.plan, keys)
            copies = self._copies(test, train, subject, pairing.test.table, pairing.train.table)
        is_ordered = censuses.is_ordered_by_label(train)
        if pairing.stretches:
            train, test = map(train.cut, pairing.stretches)
        ours, others = train.sample[train.uniform], test.sample[test.uniform]
        counts = censuses.class_counts(train), censuses.class_counts(test)
        timeless = (name for name in train.plan.content if name != subject.time)
        if periods := censuses.periods(train, test):
            first_late = self._in_file(pairing.train.table, periods.first_late)
            periods = periods._replace(first_late=tuple(first_late))
        return Comparison(
            len(train),
            len(test),
            _nameable(*counts),
            is_ordered,
            copies,
            tuple(find_shifts(ours, others, timeless)),
            periods,
            {name: _known_share(train, test, name) for name in keys},
            sum(rows for name, rows in counts[1].items() if counts[0] and name not in counts[0]),
        )

    def _columns(self, view: View, subject: Subject) -> list[str]:
        names = {name for name, dtype in self.reader(view.table).schema.dtypes.items() if dtype}
        return sorted({*names, subject.name} if subject.name and subject.formula else names)

    def _scan(
        self, view: View, subject: Subject, compared: Sequence[str] | Plan, keys: Sequence[str] = ()
    ) -> Scan:
        reader = self.reader(view.table)
        # The declared group is always kept, so that comparing needs no second pass for it.
        grouped = subject.group and reader.schema.dtypes.get(subject.group)
        keys = sorted({*keys, subject.group} if subject.group and grouped else keys)
        label = subject.name, subject.formula
        key = repr((id(reader), view[1:], label, subject.time, compared, keys))
        found = self._scans.pop(key, None)
        while len(self._scans) >= _SCANS_KEPT:
            del self._scans[next(iter(self._scans))]
        if found is None:
            found = scan(reader, view, subject, judged_quota(reader), compared, keys)
        self._scans[key] = found
        return found


def _side_columns(sample: pd.DataFrame, label: str | None) -> dict[str, list[str]]:
    def words(column: pd.Series) -> list[str]:
        first = column.iloc[0]
        return sorted(column.dropna().unique()) if isinstance(first, str) and is_side(first) else []

    texts = (name for name, dtype in sample.dtypes.items() if dtype.kind == "O" and name != label)
    found = {name: words(sample[name]) for name in texts}
    return {name: sides for name, sides in found.items() if sides[1:] and all(map(is_side, sides))}


def _known_share(train: Scan, test: Scan, column: str) -> float:
    """Of all rows, since two samples of many entities share few of them."""
    known = known_keys(test.arrays[key_array(column)], train.arrays[key_array(column)])
    return float(f"{known / max(len(test), 1):.3g}")


def _nameable(*sides: dict[str, int]) -> dict[str, Any]:
    """Each class's rows on each side, the largest class first. Rare ones share one name."""
    counts = {name: [side.get(name, 0) for side in sides] for side in sides for name in side}
    ordered = sorted(counts, key=lambda name: (-sum(counts[name]), name))
    common = [name for name in ordered if sum(counts[name]) >= gate.FEWEST_ROWS_NAMED]
    shown = gate.class_names(common, [sum(counts[name]) for name in common])
    named = {title: tuple(counts[name]) for title, name in zip(shown, common, strict=True)}
    if rare := [counts[name] for name in ordered[len(common) :]]:
        named[RARE_CLASSES] = tuple(map(sum, zip(*rare, strict=True)))
    return named
