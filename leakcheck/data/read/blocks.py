"""Blocks of a table's rows, each of which a task can read by itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

from leakcheck.data.read.cells import CellSpelling
from leakcheck.data.views import OutOfReach
from leakcheck.data.workers import Held, Workers


class Block(NamedTuple):
    rows: int
    parts: Callable[[], Iterable[pa.Table]]  # only within a task
    size: int = 0  # of the file's bytes, where that is known


def held_block(rows: int, part: Held[pa.Table], size: int = 0) -> Block:
    return Block(rows, partial(_only, part), size)


def _only(part: Held[pa.Table]) -> list[pa.Table]:
    return [part.get()]


class Cutting(NamedTuple):
    size: int  # about so many characters' worth make a part
    text: frozenset[str]  # the columns that stay text
    tidy: Callable[[pa.Table], pa.Table]  # drops what is no row, before rows are counted
    workers: Workers
    floats: frozenset[str] = frozenset()  # columns that are likely to be so in every block
    unwanted: frozenset[str] = frozenset()  # columns that need not be read


class Format(Protocol):
    @property
    def spelling(self) -> CellSpelling: ...

    @property
    def index(self) -> tuple[str, ...]: ...

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        """The rows as stored, about `size` characters' worth at a time. `text` stays text."""


@runtime_checkable
class Divisible(Protocol):
    """A format whose rows can be reached without reading those before them."""

    @property
    def size(self) -> int:
        """Of its files."""

    def blocks(self, cutting: Cutting) -> Iterator[Block]: ...


class SizedFile(NamedTuple):
    """A worker may have another file at the path, and the size shows most such."""

    path: Path
    size: int

    @classmethod
    def at(cls, path: Path) -> SizedFile:
        return cls(path.absolute(), path.stat().st_size)

    @contextmanager
    def opened(
        self, opener: Callable[[Path], AbstractContextManager[IO[bytes]]]
    ) -> Iterator[IO[bytes]]:
        try:
            size, file = self.path.stat().st_size, opener(self.path)
        except OSError as error:
            cause = "it is absent" if isinstance(error, FileNotFoundError) else "it does not open"
            raise OutOfReach(self.path, cause) from error
        with file as stream:
            if size != self.size:
                raise OutOfReach(self.path, f"it has {size:,} bytes, and had {self.size:,}")
            yield stream
