"""A text file, packed or not, as pieces that end with a record."""

from __future__ import annotations

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TextIO

import pyarrow as pa

_PACKINGS = {b"\x1f\x8b": "gzip", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
_HEAD_BYTES = 1 << 18
_LINES_SEARCHED = 2_000  # for the end of a quoted value


def open_bytes(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        magic = file.read(6)
    stream: IO[bytes]
    if packing := next((name for mark, name in _PACKINGS.items() if magic.startswith(mark)), None):
        stream = pa.input_stream(str(path), compression=packing)
    elif magic == b"\xfd7zXZ\x00":
        import lzma

        stream = lzma.open(path)  # noqa: SIM115
    elif magic.startswith(b"PK\x03\x04"):
        stream = _only_member(path)
    else:
        stream = path.open("rb")
    return stream


def _only_member(path: Path) -> IO[bytes]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        files = [name for name in names if not name.endswith("/")]
        if len(files) != 1:
            raise ValueError(f"the archive holds {len(files)} files, not one table")
        return archive.open(files[0])


def encoding_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    with open_bytes(path) as stream:
        head = stream.read(_HEAD_BYTES)
    if len(head) == _HEAD_BYTES and (end := head.rfind(b"\n")) > 0:
        head = head[: end + end % 2]  # whole characters, in UTF-16 too
    likely = ["utf_8", "utf_16", "cp1252", "latin_1"]
    matches = from_bytes(head, cp_isolation=likely, threshold=100)
    # Valid UTF-8 is no accident, however odd its characters are.
    match = next((m for m in matches if "utf_8" in m.could_be_from_charset), matches.best())
    return match.encoding if match else "utf_8"


def open_text(path: Path, encoding: str) -> TextIO:
    encoding = codecs.lookup(encoding).name  # an unknown one fails before the file is open
    stream: Any = open_bytes(path)
    return io.TextIOWrapper(stream, encoding, errors="replace", newline="")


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
