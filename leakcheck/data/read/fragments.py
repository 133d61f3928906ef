"""Read a table in any format as fragments with the same columns and clean cells."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from leakcheck.data.read import typed_formats
from leakcheck.data.read.blocks import Block, Cutting, Divisible, Format, held_block
from leakcheck.data.read.cells import BLANKS, TEXT
from leakcheck.data.read.cleaning import Cleaner, Restart, without_blank_rows
from leakcheck.data.read.damage import naming_damage, naming_rows
from leakcheck.data.read.delimited import Delimited
from leakcheck.data.read.formats import format_of
from leakcheck.data.read.read_options import parsing_options
from leakcheck.data.read.table_files import data_files
from leakcheck.data.views import Schema, TableError, TableRef
from leakcheck.data.workers import THREADS, WORKERS, AtHand, Workers

T = TypeVar("T")
Kept = Mapping[str, Collection[str]]
Report = Callable[[str, int, int], None]  # what is being done, and how much of how much
HEAD_SIZE = 1 << 20  # characters from which the columns' types are decided
FRAGMENT_SIZE = 1 << 22
_SIZE_A_COLUMN = 1 << 12  # a wide table gets larger fragments, to spread the cost of each column
_LARGE_CELLS = 1 << 12  # a size that gives few rows, since a cell may be a whole picture
NONE_CLASS = "None"  # no program writes this for a missing cell, but people name classes so
_NO_ROWS = "cannot be read: it has no rows"


class Fragment(NamedTuple):
    """Some of a table's rows, and all that a task needs to read them."""

    path: Path
    first: int  # the number of its first row, from 1
    block: Block
    cleaner: Cleaner

    def parts(self) -> Iterator[pa.Table]:
        with naming_damage(self.path):
            yield from map(self.cleaner.cleaned, filter(len, self.block.parts()))


class Reader:
    """Its table is one or more files, one after another."""

    def __init__(
        self, table: TableRef, sources: Sequence[Format], progress: Report | None = None
    ) -> None:
        self._path = table.paths[0]
        self._members = list(zip(table.paths, sources, strict=True))
        self._options = parsing_options(table.options)
        self._index, self._progress = sources[0].index, progress
        self._cleaner = Cleaner(sources[0].spelling, self._options)
        heads = (_parts(*member, HEAD_SIZE) for member in self._members)
        head, footer = next(chain.from_iterable(heads), None), self._options.get("skipfooter", 0)
        if head is None or len(head) <= footer:
            raise TableError(self._path, _NO_ROWS)
        with naming_damage(self._path):
            if len(set(head.column_names)) < head.num_columns:
                raise ValueError("two of its columns have the same name")
            self._cells = self._cleaner.new_cells(head[: len(head) - footer])
        self._floats = frozenset(field.name for field in head.schema if field.type == pa.float64())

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
        return Schema(dtypes, self._index, remarks)

    def spread(self, consume: Callable[[Workers, Iterator[Fragment]], T], kept: Kept) -> T:
        """Give the fragments to `consume`, with the workers that can read them.

        It is called again from the start if a column changes its type. `kept` are words such as
        `None` that are not missing values in those columns of text.
        """
        workers = WORKERS.get() if self._divisible() else THREADS
        return self._retried(partial(consume, workers), workers, None, kept)

    def scan(
        self,
        consume: Callable[[Iterator[pa.Table]], T],
        columns: Sequence[str] | None = None,
        kept: Mapping[str, Collection[str]] = {},
    ) -> T:
        """As `spread`, but the rows come here."""

        def consume_parts(fragments: Iterator[Fragment]) -> T:
            return consume(chain.from_iterable(map(Fragment.parts, fragments)))

        return self._retried(consume_parts, THREADS, columns, kept)

    def read(self, columns: Sequence[str] | None = None, classes: Iterable[str] = ()) -> pa.Table:
        """`classes` are the columns that may hold the names of classes."""
        kept = dict.fromkeys(classes, (NONE_CLASS,))
        return self.scan(lambda parts: joined(list(map(_compact, parts))), columns, kept)

    def assumed_missing(self, name: str) -> tuple[str, ...]:
        """The words that pandas takes for missing in a column, though the code does not say so."""
        spelling = self._cleaner.spelling
        declared = self._cleaner.spelling_of(name).missing[len(spelling.missing) :]
        return tuple(word for word in spelling.missing if word not in (*BLANKS, *declared))

    def _divisible(self) -> list[tuple[Path, Divisible]]:
        """The members, unless the table must be read from its start."""
        found = [(path, each) for path, each in self._members if isinstance(each, Divisible)]
        is_cut = "nrows" in self._options or self._options.get("skipfooter")
        return [] if is_cut or len(found) < len(self._members) else [*found]

    def _retried(
        self,
        consume: Callable[[Iterator[Fragment]], T],
        workers: Workers,
        columns: Sequence[str] | None,
        kept: Kept,
    ) -> T:
        while True:
            wanted = [name for name in columns or self._cells if self._cells[name].dtype]
            cleaner = self._cleaner._replace(cells=self._cells, columns=wanted, kept=kept)
            try:
                with closing(self._fragments(cleaner, workers)) as fragments:
                    return consume(fragments)
            except Restart as restart:
                self._cells = self._cells | restart.args[0]

    def _fragments(self, cleaner: Cleaner, workers: Workers) -> Generator[Fragment, None, None]:
        text = frozenset(name for name, cells in self._cells.items() if cells.dtype == "text")
        size = max(FRAGMENT_SIZE, _SIZE_A_COLUMN * len(self._cells))
        missing = set(cleaner.spelling.missing).difference(*cleaner.kept.values())
        tidy = partial(without_blank_rows, None if cleaner.spelling.typed else tuple(missing))
        unwanted = frozenset(self._cells).difference(cleaner.columns)
        cutting = Cutting(size, text, tidy, workers, self._floats - text, unwanted)
        divisible = self._divisible()
        rows, done, total = 0, 0, sum(source.size for _, source in divisible)
        divided = ((path, b) for path, source in divisible for b in _blocks(path, source, cutting))
        for path, block in divided if divisible else self._streamed(cutting):
            if block.rows:
                yield Fragment(path, rows + 1, block, cleaner)
            rows, done = rows + block.rows, done + block.size
            if self._progress:
                unit = "MB of" if total else "reading"
                what = f"{unit} {self._path.name}: {rows:,} rows"
                self._progress(what, done // 10**6, max(total // 10**6, 1))
        if not rows:
            raise TableError(self._path, _NO_ROWS)

    def _streamed(self, cutting: Cutting) -> Iterator[tuple[Path, Block]]:
        members = (_parts(*member, cutting.size, cutting.text) for member in self._members)
        left = self._options.get("nrows", sys.maxsize)
        for part in _without_last(chain.from_iterable(members), self._options.get("skipfooter", 0)):
            part = cutting.tidy(part).slice(0, max(left, 0))
            yield self._path, held_block(len(part), AtHand(part))
            if (left := left - len(part)) <= 0:
                return


def _parts(
    path: Path, source: Format, size: int, text: frozenset[str] = frozenset()
) -> Iterator[pa.Table]:
    with naming_damage(path):
        yield from naming_rows(path, source.parts(size, text), len)


def _blocks(path: Path, source: Divisible, cutting: Cutting) -> Iterator[Block]:
    return naming_rows(path, source.blocks(cutting), attrgetter("rows"))


def _opened(
    path: Path, options: Mapping[str, Any], may_read: Callable[[Path], bool] = lambda path: True
) -> Format:
    files = data_files(path, may_read)
    with naming_damage(path):
        return format_of(path, files, parsing_options(options))


def open_table(
    table: TableRef,
    may_read: Callable[[Path], bool] = lambda path: True,
    progress: Report | None = None,
) -> Reader:
    return Reader(table, [_opened(path, table.options, may_read) for path in table.paths], progress)


def open_frame(table: TableRef, frame: Any) -> Reader:
    with naming_damage(table.path):
        source = typed_formats.InMemory(frame)
    return Reader(table._replace(members=table.members[:1]), [source])


def stored_parts(path: Path, options: Mapping[str, Any], blanks: bool) -> Iterator[pa.Table]:
    """A table's rows as they are stored, lists, structs and bytes included.

    Without `blanks`, they are the rows that a `Reader` gives.
    """
    source = _opened(path, options)
    cutting = _as_stored(source, blanks, THREADS)
    return map(cutting.tidy, _parts(path, source, cutting.size))


def stored_blocks(
    path: Path, options: Mapping[str, Any], blanks: bool, workers: Workers, unwanted: frozenset[str]
) -> Iterator[Block]:
    """The rows of `stored_parts`, for the workers to read. Where they cannot, they are sent them.

    A task calls a block's `parts` under `naming_damage`.
    """
    source = _opened(path, options)
    cutting = _as_stored(source, blanks, workers)._replace(unwanted=unwanted)
    if isinstance(source, Divisible):
        return _blocks(path, source, cutting)
    parts = map(cutting.tidy, _parts(path, source, cutting.size))
    return (held_block(len(part), AtHand(part)) for part in parts)


def _as_stored(source: Format, blanks: bool, workers: Workers) -> Cutting:
    size = HEAD_SIZE if isinstance(source, Delimited | typed_formats.JsonLines) else _LARGE_CELLS
    missing = None if blanks or source.spelling.typed else source.spelling.missing
    return Cutting(size, frozenset(), partial(without_blank_rows, missing), workers)


def plain(fragment: pa.Table) -> pa.Table:
    """With text as strings, so that a few rows do not keep a fragment's whole dictionary."""
    if TEXT not in fragment.schema.types:
        return fragment
    columns = [c.cast(pa.large_string()) if c.type == TEXT else c for c in fragment.columns]
    return pa.table(columns, names=fragment.column_names)


def _compact(fragment: pa.Table) -> pa.Table:
    """Classes are often small whole numbers, and then need an eighth of the memory."""
    for at in [at for at, kind in enumerate(fragment.schema.types) if pa.types.is_int64(kind)]:
        with suppress(pa.ArrowInvalid):
            fragment = fragment.set_column(at, fragment.field(at).name, fragment[at].cast("int8"))
    return plain(fragment)


def joined(fragments: Sequence[pa.Table]) -> pa.Table:
    """Whole numbers become floats if any fragment has fractions in that column."""
    first = fragments[0].schema
    if all(fragment.schema == first for fragment in fragments):
        return pa.concat_tables(fragments)
    schema = pa.unify_schemas([part.schema for part in fragments], promote_options="permissive")
    return pa.concat_tables([part.cast(schema, safe=False) for part in fragments])


def _without_last(parts: Iterator[pa.Table], rows: int) -> Iterator[pa.Table]:
    if not rows:
        yield from parts
        return
    last = next(parts)
    for part in parts:
        yield last
        last = part
    yield last.slice(0, max(0, len(last) - rows))
