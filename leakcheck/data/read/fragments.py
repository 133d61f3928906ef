"""Read a table in any format as a stream of fragments with the same columns and clean cells."""

from __future__ import annotations

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from leakcheck.core import gate
from leakcheck.data.read import typed_formats
from leakcheck.data.read.cells import BLANKS, TEXT, Cells, Retyped, Spelling, infer_cells
from leakcheck.data.read.delimited import Delimited, LongRow, open_sheet
from leakcheck.data.read.read_options import parsing_options
from leakcheck.data.read.streams import encoding_of, open_text
from leakcheck.data.read.table_files import data_files, first_bytes
from leakcheck.data.views import Schema, TableError, TableRef

T = TypeVar("T")
HEAD_SIZE = 1 << 20  # characters from which the columns' types are decided
FRAGMENT_SIZE = 1 << 22
_SIZE_A_COLUMN = 1 << 13  # a wide table gets larger fragments, to spread the cost of each column
_LARGE_CELLS = 1 << 12  # a size that gives few rows, since a cell may be a whole picture
NONE_CLASS = "None"  # no program writes this for a missing cell, but people name classes so
_SHEET_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".ods")
_DAMAGE = (OSError, ValueError, TypeError, LookupError, EOFError, re.error, pa.ArrowException)
_BAD_PACKING = (lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError)


class Format(Protocol):
    @property
    def spelling(self) -> Spelling: ...

    @property
    def index(self) -> tuple[str, ...]: ...

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        """The rows as stored, about `size` characters' worth at a time. `text` stays text."""


class _Restart(Exception):
    """The table has a column that its start lacked, or one of another type than it suggested."""


class Reader:
    def __init__(self, table: TableRef, source: Format) -> None:
        self._path = table.paths[0]
        self._options = parsing_options(table.options)
        self._source = source
        with naming_damage(self._path):
            head = next(source.parts(HEAD_SIZE, frozenset()), None)
            footer = self._options.get("skipfooter", 0)
            if head is None or len(head) <= footer:
                raise ValueError("it has no rows")
            if len(set(head.column_names)) < head.num_columns:
                raise ValueError("two of its columns have the same name")
            self._cells = {
                name: infer_cells(_whole(column[: len(head) - footer]), self._spelling(name))
                for name, column in zip(head.column_names, head.columns, strict=True)
            }

    @property
    def schema(self) -> Schema:
        remarks = {
            name: f"column `{name}` is read as text: {cells.doubt}"
            if cells.doubt
            else f"column `{name}` holds lists, maps, structs or bytes, which are not checked"
            for name, cells in self._cells.items()
            if cells.doubt or not cells.dtype
        }
        dtypes = {name: cells.dtype for name, cells in self._cells.items()}
        return Schema(dtypes, self._source.index, remarks)

    def scan(
        self,
        consume: Callable[[Iterator[pa.Table]], T],
        columns: Sequence[str] | None = None,
        kept: Mapping[str, Collection[str]] = {},
    ) -> T:
        """Give the fragments to `consume`: again from the start, if a column changes its type.

        `kept` are words such as `None` that are not missing values in those columns of text.
        """
        while True:
            wanted = [name for name in columns or self._cells if self._cells[name].dtype]
            fragments = self._fragments(wanted, kept)
            try:
                return consume(fragments)
            except _Restart:
                continue
            finally:
                fragments.close()

    def read(self, columns: Sequence[str] | None = None, classes: Iterable[str] = ()) -> pa.Table:
        """`classes` are the columns that may hold the names of classes."""
        kept = dict.fromkeys(classes, (NONE_CLASS,))
        return self.scan(lambda parts: joined(list(map(_compact, parts))), columns, kept)

    def assumed_missing(self, name: str) -> tuple[str, ...]:
        """The words that pandas takes for missing in a column, though the code does not say so."""
        spelling = self._source.spelling
        declared = self._spelling(name).missing[len(spelling.missing) :]
        return tuple(word for word in spelling.missing if word not in (*BLANKS, *declared))

    def _spelling(self, name: str) -> Spelling:
        spelling = self._source.spelling
        words = self._options.get("na_values", [])
        words = words.get(name, []) if isinstance(words, dict) else words
        words = words if isinstance(words, list) else [words]
        if self._options.get("thousands") == ".":
            spelling = spelling._replace(decimal=",")
        return spelling._replace(missing=(*spelling.missing, *(str(w).strip() for w in words)))

    def _fragments(
        self, columns: list[str], kept: Mapping[str, Collection[str]]
    ) -> Generator[pa.Table, None, None]:
        text = frozenset(name for name, cells in self._cells.items() if cells.dtype == "text")
        size = max(FRAGMENT_SIZE, _SIZE_A_COLUMN * len(self._cells))
        left, rows = self._options.get("nrows"), 0
        with naming_damage(self._path, lambda: rows):
            parts = _read_ahead(self._source.parts(size, text))
            for part in _without_last(parts, self._options.get("skipfooter", 0)):
                fragment = self._clean(part, columns, kept)
                if left is not None:
                    fragment = fragment.slice(0, max(0, left - rows))
                rows += len(fragment)
                if len(fragment):
                    yield fragment
                if left is not None and rows >= left:
                    break
            if not rows:
                raise ValueError("it has no rows")

    def _clean(
        self, part: pa.Table, columns: list[str], kept: Mapping[str, Collection[str]]
    ) -> pa.Table:
        if not self._source.spelling.typed:
            missing = set(self._source.spelling.missing).difference(*kept.values())
            part = _without_blank_rows(part, tuple(missing))
        found = dict(zip(part.column_names, part.columns, strict=True))
        arrays, retyped = [], False
        for name in [name for name in found if name not in self._cells]:  # JSON omits empty keys
            self._cells[name] = infer_cells(_whole(found[name]), self._spelling(name))
            retyped = True
        for name in columns:
            column = _whole(found[name]) if name in found else pa.nulls(len(part))
            cells = self._cells[name]
            if name in kept and cells.dtype == "text":
                missing = set(cells.spelling.missing).difference(kept[name])
                cells = cells._replace(spelling=cells.spelling._replace(missing=tuple(missing)))
            try:
                arrays.append(cells.convert(column))
            except Retyped:
                self._cells[name], retyped = self._retyped(cells, column), True
        if retyped:
            raise _Restart
        return pa.table(arrays, names=columns)

    @staticmethod
    def _retyped(cells: Cells, column: pa.Array) -> Cells:
        """A column that was empty at first gets one new guess. Any other becomes text."""
        if cells.unseen:
            return infer_cells(column, cells.spelling)._replace(unseen=False)
        return Cells("text", cells.spelling)


class _Stacked:
    """Several files, read one after another."""

    def __init__(self, members: list[tuple[Path, Format]]) -> None:
        self._members = members
        self.spelling, self.index = members[0][1].spelling, members[0][1].index

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        for path, source in self._members:
            yield from _naming_file(path, source.parts(size, text))


def _naming_file(path: Path, parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    rows = 0
    with naming_damage(path, lambda: rows):
        for part in parts:
            rows += len(part)
            yield part


def open_table(table: TableRef, may_read: Callable[[Path], bool] = lambda path: True) -> Reader:
    members = []
    for path in table.paths:
        files = data_files(path, may_read)
        with naming_damage(path):
            members.append((path, _format_of(path, files, parsing_options(table.options))))
    return Reader(table, _Stacked(members) if table.members else members[0][1])


def stored_parts(path: Path, options: Mapping[str, Any], blanks: bool) -> Iterator[pa.Table]:
    """A table's rows as they are stored, lists, structs and bytes included.

    Without `blanks`, they are the rows that a `Reader` gives.
    """
    files = data_files(path)
    with naming_damage(path):
        source = _format_of(path, files, parsing_options(options))
    is_text = isinstance(source, Delimited | typed_formats.JsonLines)
    parts = _naming_file(path, source.parts(HEAD_SIZE if is_text else _LARGE_CELLS, frozenset()))
    if blanks or source.spelling.typed:
        return parts
    return (_without_blank_rows(part, source.spelling.missing) for part in parts)


def open_frame(table: TableRef, frame: Any) -> Reader:
    with naming_damage(table.path):
        source = typed_formats.InMemory(frame)
    return Reader(table, source)


def plain(fragment: pa.Table) -> pa.Table:
    """With text as strings, so that a few rows do not keep a fragment's whole dictionary."""
    columns = [c.cast(pa.large_string()) if c.type == TEXT else c for c in fragment.columns]
    return pa.table(columns, names=fragment.column_names)


def _compact(fragment: pa.Table) -> pa.Table:
    """Classes are often small whole numbers, and then need an eighth of the memory."""
    columns = plain(fragment).columns
    for at, column in enumerate(columns):
        with suppress(pa.ArrowInvalid):
            columns[at] = column.cast(pa.int8()) if column.type == pa.int64() else column
    return pa.table(columns, names=fragment.column_names)


def joined(fragments: Sequence[pa.Table]) -> pa.Table:
    """Whole numbers become floats if any fragment has fractions in that column."""
    first = fragments[0].schema
    if all(fragment.schema == first for fragment in fragments):
        return pa.concat_tables(fragments)
    schema = pa.unify_schemas([part.schema for part in fragments], promote_options="permissive")
    return pa.concat_tables([part.cast(schema, safe=False) for part in fragments])


def _format_of(path: Path, files: list[Path], options: Mapping[str, Any]) -> Format:
    """By content first: a CSV file is often saved as `.xls`, `.txt` or `.data`."""
    magic, endings = first_bytes(files[0]), [ending.lower() for ending in path.suffixes[-2:]]
    if magic.startswith(b"SQLite format 3\0"):
        from leakcheck.data.read.sqlite_tables import SqliteTable

        return SqliteTable(path, options.get("key"), bool(options.get("timed")))
    if "key" in options:
        raise ValueError("it is not a SQLite file")
    if magic.startswith(b"\xff\xff\xff\xff") and not path.is_dir():
        return typed_formats.ArrowStream(path)
    if magic.startswith(b"ARROW1") or {".feather", ".arrow"} & {*endings[-1:]}:
        return typed_formats.Columnar(path, files, "ipc")
    if magic.startswith(b"PAR1") or path.is_dir() or {".parquet", ".pq"} & {*endings[-1:]}:
        return typed_formats.Columnar(path, files, "parquet")
    is_archive = magic.startswith(b"PK") and path.suffix.lower() in _SHEET_ENDINGS
    if is_archive or magic.startswith(b"\xd0\xcf\x11\xe0"):
        return open_sheet(path, options)
    encoding = options.get("encoding") or encoding_of(path)
    text = partial(
        open_text,
        path,
        encoding,
        options.get("encoding_errors", "strict"),
        options.get("lineterminator", ""),
    )
    if options.get("lines") or {".jsonl", ".ndjson"} & {*endings}:
        return typed_formats.JsonLines(text)
    if ".json" in endings:
        return typed_formats.read_json(text, options.get("orient"))
    return Delimited(text, options)


@contextmanager
def naming_damage(path: Path, rows_read: Callable[[], int] = lambda: 0) -> Iterator[None]:
    try:
        yield
    except LongRow as error:
        raise TableError(path, f"row {rows_read() + error.row:,} {error}") from error
    except UnicodeDecodeError as error:
        reason = (
            f"cannot be read: byte 0x{error.object[error.start]:02X} does not decode; "
            "save the file as UTF-8, or give its `encoding=` where the code reads it"
        )
        raise TableError(path, reason) from error
    except _DAMAGE + _BAD_PACKING as error:
        is_arrows = isinstance(error, pa.ArrowException)
        cause = (
            "it is damaged, cut short or of another format" if is_arrows else gate.cause_of(error)
        )
        raise TableError(path, f"cannot be read: {cause}") from error


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _without_blank_rows(part: pa.Table, missing: tuple[str, ...]) -> pa.Table:
    texts = (pa.string(), TEXT)
    blank = pa.scalar(True)
    for column in sorted(part.columns, key=lambda column: column.type in texts):
        if column.type in texts:
            words = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
            blank = pc.and_(blank, pc.is_in(words, pa.array(missing)))
        else:
            blank = pc.and_(blank, column.is_null())
        if not pc.any(blank).as_py():
            return part
    return part.filter(pc.invert(blank))


def _read_ahead(parts: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Parse the next part on another core while this one is summarised."""
    part = next(parts, None)
    with ThreadPoolExecutor(1) as worker:
        while part is not None:
            coming = worker.submit(next, parts, None)
            yield part
            part = coming.result()


def _without_last(parts: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    if not rows:
        yield from parts
        return
    last = next(parts)
    for part in parts:
        yield last
        last = part
    yield last.slice(0, max(0, len(last) - rows))
