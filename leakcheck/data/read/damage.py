"""Turn whatever a damaged file raises into one error that names the cause."""

from __future__ import annotations

import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from leakcheck.core import gate
from leakcheck.data.views import TableError

T = TypeVar("T")
_DAMAGE = (OSError, ValueError, TypeError, LookupError, EOFError, re.error, pa.ArrowException)
_BAD_PACKING = (lzma.LZMAError, zlib.error, zipfile.BadZipFile, RuntimeError)


class LongRow(Exception):
    """A row has more cells than the table has columns: its place in its piece, and both counts."""


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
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


def naming_rows(path: Path, pieces: Iterable[T], rows_of: Callable[[T], int]) -> Iterator[T]:
    """A file's pieces, in order, since only then can a faulty row be given its number."""
    rows = 0
    try:
        with naming_damage(path):
            for piece in pieces:
                rows += rows_of(piece)
                yield piece
    except LongRow as error:
        row, cells, columns = error.args
        reason = f"row {rows + row:,} has {cells} cells, but the table has {columns} columns"
        raise TableError(path, reason) from error
