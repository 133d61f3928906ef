"""A text file, packed or not, as pieces that end with a record."""

from __future__ import annotations

import codecs
import io
import re
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, TextIO

import pyarrow as pa

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer as Buffer

_PACKINGS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_HEAD_BYTES = 1 << 18
_LINES_SEARCHED = 2_000  # for the end of a quoted value


def open_bytes(path: Path) -> IO[bytes]:
    stream: IO[bytes] = path.open("rb")
    magic = stream.read(6)
    stream.seek(0)
    if packing := next((name for mark, name in _PACKINGS.items() if magic.startswith(mark)), None):
        stream = pa.input_stream(stream, compression=packing)
    elif magic == b"\xfd7zXZ\x00":
        import lzma

        stream = _closing_too(lzma.open(stream), stream)  # noqa: SIM115
    elif magic.startswith(b"PK\x03\x04"):
        stream = _closing_too(_only_member(stream), stream)
    return stream


def _closing_too(unpacked: IO[bytes], file: IO[bytes]) -> IO[bytes]:
    """These libraries leave open a file that they did not open."""
    weakref.finalize(unpacked, file.close)
    return unpacked


def _only_member(file: IO[bytes]) -> IO[bytes]:
    import zipfile

    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        files = [name for name in names if not name.endswith("/")]
        if len(files) != 1:
            raise ValueError(f"the archive holds {len(files)} files, not one table")
        return archive.open(files[0])


def encoding_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    # It takes the first candidate that decodes. Rating chunks of the text for oddness would misread
    # `€5` or a heading `#`, and a cell such as `charset=latin1` declares nothing.
    match = from_bytes(
        _start(path), steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise ValueError("it is not text, nor a table in a format that leakcheck reads")
    return match.encoding


def _start(path: Path) -> bytes:
    """A long file's is cut after an ASCII character, so that no other is cut in two."""
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    whole = len(head) == _HEAD_BYTES and re.match(rb"(?s)(?:..)*.[\0-\x7f]", head)
    return whole[0] if whole else head


class OwnLineEnds(io.RawIOBase):
    """Bytes whose records end with `terminator` alone. Other line breaks become spaces."""

    def __init__(self, stream: IO[bytes], terminator: bytes) -> None:
        self._stream = stream
        self._table = bytes.maketrans(b"\r\n" + terminator, b"  \n")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        data = self._stream.read(len(view)).translate(self._table)
        view[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._stream.close()
        super().close()


def open_text(path: Path, encoding: str, errors: str = "strict", terminator: str = "") -> TextIO:
    encoding = codecs.lookup(encoding).name  # an unknown one fails before the file is open
    stream: Any = open_bytes(path)
    if len(terminator.encode()) == 1:  # pandas takes no other
        stream = io.BufferedReader(OwnLineEnds(stream, terminator.encode()))
    return io.TextIOWrapper(stream, encoding, errors, newline="")


def pieces(stream: TextIO, size: int, quote: str = "", start: str = "") -> Iterator[str]:
    """About `size` characters at a time, never cut inside a line or a quoted value."""
    while piece := start + stream.read(size):
        start, parts = "", [piece, stream.readline()]
        if quote and (quote in piece or quote in parts[1]):
            open_quotes = piece.count(quote) + parts[1].count(quote)
            while open_quotes % 2 and len(parts) < _LINES_SEARCHED and parts[-1]:
                parts.append(stream.readline())
                open_quotes += parts[-1].count(quote)
        yield "".join(parts)
