"""One table of a SQLite file. Nothing is written, and no SQL that the file holds is run."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from leakcheck.core.store_paths import StorePath
from leakcheck.data.read.cells import CellSpelling
from leakcheck.data.read.typed_formats import rows_in

_STORED = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND lower(name) = ?"
_DATE_LENGTH = len("2024-01-31")


class SqliteTable:
    """With `timed`, only the columns whose text is longer than a bare date are given."""

    spelling = CellSpelling()
    index: tuple[str, ...] = ()

    def __init__(self, path: Path, name: str | None, timed: bool = False) -> None:
        if name is None:
            raise ValueError(
                "it is a SQLite file, whose tables are read through the code's queries"
            )
        if isinstance(path, StorePath):
            raise ValueError("it is a SQLite file, which is read only from a local disk")
        log = path.with_name(f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:
            raise ValueError("a program has it open, and has changes that are not yet in the file")
        self._address, self._name, self._timed = f"{path.as_uri()}?immutable=1", name, timed

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        try:
            with closing(sqlite3.connect(self._address, uri=True)) as file:
                yield from self._parts(file, size)
        except sqlite3.Error as error:
            raise ValueError("it is damaged, cut short or encrypted") from error

    def _parts(self, file: sqlite3.Connection, size: int) -> Iterator[pa.Table]:
        file.execute("PRAGMA trusted_schema = OFF")
        if not (found := file.execute(_STORED, [self._name]).fetchone()):
            raise ValueError(
                "it stores no table of the name that the query gives; views are not read"
            )
        quoted = found[0].replace('"', '""')
        cursor = file.execute(f'SELECT * FROM "{quoted}"')
        names = [described[0] for described in cursor.description]
        while rows := cursor.fetchmany(rows_in(size, len(names))):
            columns = zip(names, zip(*rows, strict=True), strict=True)
            yield pa.table({n: _array(c) for n, c in columns if not self._timed or _is_long(c)})


def _is_long(cells: tuple[object, ...]) -> bool:
    return any(isinstance(cell, str) and len(cell) > _DATE_LENGTH for cell in cells)


def _array(cells: tuple[object, ...]) -> pa.Array:
    try:
        return pa.array(cells)
    except pa.ArrowException:  # each cell has a type of its own
        return pa.array([cell if cell is None else str(cell) for cell in cells])
