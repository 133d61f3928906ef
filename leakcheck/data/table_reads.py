"""From the code's reads to tables, with a listing for each that is not checked."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from leakcheck.core import gate
from leakcheck.core.places import Place, Skipped
from leakcheck.core.store_paths import common_folder
from leakcheck.data import lookups, unread
from leakcheck.data.read import read_options
from leakcheck.data.store import TableStore
from leakcheck.data.views import AbsentTable, TableError, TableRef, UnfitFormula
from leakcheck.facts.recipes import READ, Recipe, in_order
from leakcheck.facts.records import Column, Model
from leakcheck.facts.rows import Rows, Source, Unread

_TABLE_READER = re.compile(r"(csv|table|parquet|feather|ipc|excel|json|txt|DictReader)$")
_CUTS_EACH_FILE = ("nrows", "skipfooter")


class TableRead(NamedTuple):
    source: Source  # the first, if the table is a stack of files
    table: TableRef
    dtypes: dict[str, str | None]  # empty if it cannot be read


class TableReads:
    """`asked_for` are the tables that the command line or the settings name."""

    def __init__(
        self,
        store: TableStore,
        asked_for: Collection[Path | None],
        hook: bool,
        known: Iterable[Source] = (),
    ) -> None:
        self._known = {source.path: source for source in known}
        self.unassembled: set[Recipe] = set()  # bases that are listed
        self.store = store
        self._tables: dict[int, tuple[Rows, list[TableRead]]] = {}  # by `id`: equal rows differ
        self.asked_for = asked_for
        self._hook = hook
        self.sources: dict[Path, Source] = {}
        self.skipped: list[Skipped] = []
        self.listed: set[Path] = set()  # the tables about which something is listed

    def tables_of(self, rows: Rows) -> list[TableRead]:
        """Files with the same columns, read and treated alike, are one table."""
        if id(rows) not in self._tables:
            self._tables[id(rows)] = rows, self._tables_of(rows)
        return self._tables[id(rows)][1]

    def _tables_of(self, rows: Rows) -> list[TableRead]:
        alike: dict[object, list[TableRead]] = {}
        for source in rows.sources:
            if table := self._table_of(source):
                dtypes = self.dtypes(table)
                histories = tuple(part.history for part in rows.parts if part.source == source)
                key = source.reader, repr(table.options), frozenset(dtypes), histories
                alike.setdefault(key, []).append(TableRead(source, table, dtypes))
        return [read for reads in alike.values() for read in self._stacked(reads)]

    def assembled(self, rows: Rows, columns: Iterable[Column]) -> list[TableRead]:
        """As `tables_of`, but tables that are joined, or stacked and not alike, become one."""
        reads, assembly = self.tables_of(rows), lookups.assembly_of(rows, columns)
        if (
            not assembly
            or not rows.base
            or not (rows.base.joins or reads[1:] or assembly.base.makes)
        ):
            return reads
        first = next(
            step for step in in_order([[*assembly.base.line][-1]])[::-1] if step.op == READ
        )
        table = TableRef(reads[0].table.paths[0] if reads else first.args[0], assembly=assembly)
        for source in (self._known[path] for path in table.files if path in self._known):
            self._table_of(source)
        try:
            return [TableRead(rows.sources[0], table, self.store.schema(table).dtypes)]
        except TableError as error:
            why = f"the table that is made here was not checked: {error.reason}; {unread.BY_RUN}"
            self.skipped.append(Skipped("data", assembly.base.place, why))
            self.unassembled.add(assembly.base)
            return reads

    def _stacked(self, reads: list[TableRead]) -> list[TableRead]:
        source, first, dtypes = reads[0]
        if reads[1:] and dtypes and not any(map(first.options.get, _CUTS_EACH_FILE)):
            paths = tuple(read.table.path for read in reads)
            table = TableRef(_pattern(paths), first.options, paths)
            with suppress(TableError):  # then the files that go unchecked are listed one by one
                return [TableRead(source, table, self.store.schema(table).dtypes)]
        return reads

    def _table_of(self, source: Source) -> TableRef | None:
        if source.path is None:
            if source.collection != () and (reason := unread.reason_for(source)):
                self._skip_read(source, reason)
            return None
        if "*" in source.path.name:
            self._skip_read(source, unread.REASONS[Unread.RUN_TIME])
            return None
        self.sources.setdefault(source.path, source)
        self.store.note_read(source)
        if not _TABLE_READER.search(source.reader):
            self._skip_read(source, f"tables from `{source.reader}` are not read; {unread.BY_NAME}")
            return None
        if (table := read_options.table_of(source)) is None:
            self._skip_read(source, "its read options could not be evaluated; write them out")
        return table

    def list_unchecked(self, model: Model, checked: Collection[Path]) -> None:
        """The tables behind the model that are neither among `checked` nor listed yet."""
        grouped = [s.rows for column in model.features.every for s in column.steps if s.within]
        for rows in dict.fromkeys([model.rows, *(score.rows for score in model.scores), *grouped]):
            is_listed = model.rows.base and model.rows.base.recipe in self.unassembled
            for source in () if is_listed else unread.sources_behind(rows):
                table = self._table_of(source)
                if not table or not self.dtypes(table) or table.path in (*checked, *self.listed):
                    continue
                if source not in rows.sources or (rows in grouped and rows != model.rows):
                    why = "the model gets groups or a reshaping of its rows, which are not rebuilt"
                elif rows is model.rows:
                    why = "it is stacked on a table with other columns, options or filters"
                else:
                    why = (
                        "it could not be compared with the training rows, since it lacks their "
                        "label, or a side was not read, or was filtered in an unknown way"
                    )
                self._skip_read(source, f"{why}; {unread.BY_NAME}")

    def dtypes(self, table: TableRef) -> dict[str, str | None]:
        with self.skipping():
            dtypes = self.store.schema(table).dtypes
            if gate.lacks_header(dtypes):
                self.skip(table.paths[0], gate.NO_HEADER)
            return dtypes
        return {}

    def visible(self, table: TableRef, dtypes: Collection[str]) -> list[str]:
        header = None if table.assembly else self.store.header(table.paths[0], table.options)
        return list(dtypes) if header is None else [name for name, _ in header]

    @contextmanager
    def skipping(self) -> Iterator[None]:
        try:
            yield
        except TableError as error:
            asked_for = error.path in self.asked_for
            lacking = isinstance(error, AbsentTable | UnfitFormula)
            if not asked_for and lacking and error.path in self.sources:
                self._skip_read(self.sources[error.path], error.reason)
            else:
                self.skip(error.path, error.reason, asked_for and not lacking and not self._hook)

    def skip(self, path: Path, reason: str, unreadable: bool = False) -> None:
        self.listed.add(path)
        source = self.sources.get(path)
        place = source.place if source and source.shown_path != path else Place(path)
        self.skipped.append(Skipped("data", place, reason, unreadable))

    def _skip_read(self, source: Source, reason: str) -> None:
        name = "the table that is read here"
        if source.path:
            self.listed.add(source.path)
            name = f"`{source.short_name}`"
        self.skipped.append(Skipped("data", source.place, f"{name} was not checked: {reason}"))


def _pattern(paths: Sequence[Path]) -> Path:
    """Such as `data/part-*.csv`."""
    folder = common_folder([path.parent for path in paths])
    start = os.path.commonprefix([path.name for path in paths])  # noqa: RUF071
    if any(path.parent != folder for path in paths):
        folder /= "**"
    return folder / (start if start == paths[0].name else f"{start}*{paths[0].suffix}")
