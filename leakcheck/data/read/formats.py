"""Which format a table's files have."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from leakcheck.data.read import typed_formats
from leakcheck.data.read.blocks import Format, SizedFile
from leakcheck.data.read.delimited import Delimited, PlainDelimited, open_sheet
from leakcheck.data.read.header import quote_of
from leakcheck.data.read.streams import encoding_of, open_bytes, open_text
from leakcheck.data.read.table_files import first_bytes
from leakcheck.data.read.text_blocks import PlainText, is_cuttable

_SHEET_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".ods")


def format_of(path: Path, files: list[Path], options: Mapping[str, Any]) -> Format:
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
        from leakcheck.data.read.columnar import Feather

        return Feather(path, files)
    if magic.startswith(b"PAR1") or path.is_dir() or {".parquet", ".pq"} & {*endings[-1:]}:
        from leakcheck.data.read.columnar import Parquet

        return Parquet(path, files)
    is_archive = magic.startswith(b"PK") and path.suffix.lower() in _SHEET_ENDINGS
    if is_archive or magic.startswith(b"\xd0\xcf\x11\xe0"):
        return open_sheet(path, options)
    return _text_format(path, magic, endings, options)


def _text_format(
    path: Path, magic: bytes, endings: list[str], options: Mapping[str, Any]
) -> Format:
    encoding = options.get("encoding") or encoding_of(path)
    errors, terminator = options.get("encoding_errors", "strict"), options.get("lineterminator", "")
    text = partial(open_text, path, encoding, errors, terminator)
    with open_bytes(path) as unpacked:
        is_plain = unpacked.read(len(magic)) == magic and is_cuttable(encoding) and not terminator
    plain = PlainText(SizedFile.at(path), encoding, errors)
    if options.get("lines") or {".jsonl", ".ndjson"} & {*endings}:
        return (
            typed_formats.PlainJsonLines(text, plain) if is_plain else typed_formats.JsonLines(text)
        )
    if ".json" in endings:
        return typed_formats.read_json(text, options.get("orient"))
    is_even = isinstance(options.get("skiprows", 0), int) and len(quote_of(options).encode()) == 1
    return (
        PlainDelimited(text, options, plain) if is_plain and is_even else Delimited(text, options)
    )
