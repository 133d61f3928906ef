"""Cut a plain text file into blocks of whole records, by their places in it.

The cuts are first taken to be the line ends after even steps, which needs no reading. That holds
for as long as each block closes all its quotes. From the first that does not, they are sought.
"""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import IO, NamedTuple, TextIO

import numpy as np
import pyarrow as pa

from leakcheck.data.read.blocks import Block, Cutting, SizedFile, held_block
from leakcheck.data.read.damage import naming_damage
from leakcheck.data.read.streams import pieces

# In these, a byte that looks like a quote or a line end is one.
_CUTTABLE = frozenset({"utf-8", "utf-8-sig", "ascii", "cp1252", "iso8859-1"})
_LINE_END = re.compile(rb"\r\n?|\n")
_LOOK = 1 << 14
Parse = Callable[[bytes, bool], pa.Table]  # of UTF-8, and of whether the file ends with it


class _CutInQuotes(Exception):
    """The block that starts at the given byte ends within a quoted value."""


def is_cuttable(encoding: str) -> bool:
    return codecs.lookup(encoding).name in _CUTTABLE


class PlainText(NamedTuple):
    file: SizedFile
    encoding: str
    errors: str

    def blocks(
        self, lines_before: int, quote: str, parse: Parse, cutting: Cutting
    ) -> Iterator[Block]:
        with self._bytes_as_text(0) as stream:
            has_mark = stream.read(3) == codecs.BOM_UTF8.decode("latin-1")
            stream.seek(0)
            start = sum(map(len, islice(stream, lines_before))) or 3 * has_mark
        read = partial(self._parsed, start, parse, cutting.tidy)
        length = self.file.size - start
        count = length // cutting.size + 1
        steps = (start + length * step // count for step in range(count + 1))
        try:
            yield from _held(partial(read, quote), steps, cutting)
        except _CutInQuotes as error:
            cuts = self._sought(error.args[0], quote, cutting)
            yield from _held(partial(read, ""), cuts, cutting)

    def _bytes_as_text(self, start: int) -> TextIO:
        file = self.file.path.open("rb")
        file.seek(start)
        return io.TextIOWrapper(file, "latin-1", newline="")

    def _sought(self, start: int, quote: str, cutting: Cutting) -> Iterator[int]:
        yield start
        with self._bytes_as_text(start) as stream:
            for piece in pieces(stream, cutting.size, quote):
                yield (start := start + len(piece))

    def _parsed(
        self,
        first: int,
        parse: Parse,
        tidy: Callable[[pa.Table], pa.Table],
        quote: str,
        span: tuple[int, int],
    ) -> tuple[tuple[int, int], dict[int, pa.Table]]:
        with naming_damage(self.file.path):
            with self.file.opened(_opened) as file:
                start, stop = (at if at == first else _line_end(file, at) for at in span)
                file.seek(start)
                data = file.read(stop - start)
            is_last = stop >= self.file.size
            if quote and not is_last and _is_odd(data, quote):
                raise _CutInQuotes(start)
            if not data.isascii():
                data = data.decode(self.encoding, self.errors).encode()
            part = tidy(parse(data, is_last))
        return (len(part), stop - start), {0: part}


def _held(
    read: Callable[[tuple[int, int]], tuple[tuple[int, int], dict[int, pa.Table]]],
    cuts: Iterable[int],
    cutting: Cutting,
) -> Iterator[Block]:
    for (rows, size), held in cutting.workers.hold(read, pairwise(cuts), briefly=True):
        yield held_block(rows, held[0], size)


def _opened(path: Path) -> IO[bytes]:
    return path.open("rb", buffering=_LOOK)


def _line_end(file: IO[bytes], at: int) -> int:
    """The first place from `at` on that a line starts at, or else the file's end."""
    at = file.seek(at - 1)
    while data := file.read(_LOOK):
        if found := _LINE_END.search(data):
            return at + found.end()
        at += len(data)
    return at


def _is_odd(data: bytes, quote: str) -> bool:
    """numpy counts several times as fast as `bytes` does."""
    mark = ord(quote)
    return mark in data and bool(np.count_nonzero(np.frombuffer(data, np.uint8) == mark) % 2)
