"""Where a delimited file's header and cells are. The code's options come before the file's look."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from leakcheck.core import gate
from leakcheck.data.read.read_options import WHITESPACE

_SEPARATORS = ("\t", ";", ",", "|")
_TITLE_LINES = 12
_COMMA_NUMBER = re.compile(r"-?[\d.]*\d,\d+")
_POINT_NUMBER = re.compile(r"-?\d*\.(\d{1,2}|\d{4,})")


class Record(NamedTuple):
    end: int  # how many lines it and those before it take
    fields: list[str]


class Layout(NamedTuple):
    separator: str
    names: list[str]
    lines_before_data: int
    decimal: str
    unnamed: tuple[str, ...]  # leading columns that the header leaves unnamed
    spaced: bool  # a space stands between a separator and a quote


def find_layout(lines: Sequence[str], options: Mapping[str, Any]) -> Layout:
    """`lines` are the first of the file, after those that `skiprows` leaves out."""
    separator = options.get("sep") or _separator(lines, options)
    separator = separator.replace("\\t", "\t")
    records = list(_records(lines, separator, options))
    if not records:
        raise ValueError("the file is empty")
    heading = _heading(records, options)
    body = records[heading + 1 :] if heading is not None else records
    width = _usual_width(body or records)
    if given := options.get("names"):
        names = _spread([str(name) for name in given], options.get("usecols"), width)
    elif heading is None:
        names = [str(position) for position in range(max(width, len(records[0].fields)))]
    else:
        names = gate.column_names(records[heading].fields, [record.fields for record in body])
    unnamed = max(0, width - len(names))
    trailing = options.get("index_col") is False or all(not r.fields[-1].strip() for r in body)
    names = _distinct([*names, *[""] * unnamed] if trailing else [*[""] * unnamed, *names])
    return Layout(
        separator,
        names,
        0 if heading is None else records[heading].end,
        options.get("decimal") or _decimal(body, separator),
        tuple(names[len(names) - unnamed :] if trailing else names[:unnamed]),
        any(f'{separator} "' in line for line in lines),
    )


def _records(lines: Sequence[str], separator: str, options: Mapping[str, Any]) -> Iterator[Record]:
    if comment := options.get("comment"):
        lines = [line.partition(comment)[0] for line in lines]
    if separator == WHITESPACE:
        lines, separator = [" ".join(line.split()) for line in lines], " "
    elif len(separator) > 1:
        lines, separator = [re.sub(separator, "\x1f", line.strip()) for line in lines], "\x1f"
    reader = csv.reader(
        lines,
        delimiter=separator,
        quotechar=None if options.get("quoting") == csv.QUOTE_NONE else quote_of(options),
        escapechar=options.get("escapechar"),
        skipinitialspace=separator != " " and bool(options.get("skipinitialspace")),
    )
    try:
        for fields in reader:
            if len(fields) > 1 or "".join(fields).strip():
                yield Record(reader.line_num, fields)
    except csv.Error:  # a very long value: the records before it are enough
        return


def quote_of(options: Mapping[str, Any]) -> str:
    return str(options.get("quotechar", '"'))


def _usual_width(records: Sequence[Record]) -> int:
    counts = Counter(len(record.fields) for record in records)
    return max(counts, key=lambda width: (counts[width], width))


def _separator(lines: Sequence[str], options: Mapping[str, Any]) -> str:
    def regularity(separator: str) -> float:
        records = list(_records(lines, separator, {**options, "skipinitialspace": True}))
        if not records or (width := _usual_width(records)) == 1:
            return 0
        return sum(len(record.fields) == width for record in records) / len(records)

    scores = {separator: regularity(separator) for separator in _SEPARATORS}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return WHITESPACE if regularity(WHITESPACE) > 0.9 else ","


def _heading(records: Sequence[Record], options: Mapping[str, Any]) -> int | None:
    """Which record holds the names."""
    if "header" in options:
        header = options["header"]
        if header is not None and not (isinstance(header, int) and 0 <= header < len(records)):
            raise ValueError(f"`header={header}` does not name one of its first rows")
        return header
    if options.get("names"):
        return None
    width = _usual_width(records)
    for position, record in enumerate(records[:_TITLE_LINES]):
        if not _is_title(record.fields, width):
            return position
    return 0


def _is_title(fields: list[str], width: int) -> bool:
    filled = sum(bool(field.strip()) for field in fields)
    if not filled or len(fields) < width - 1:
        return True
    return bool(fields[0].strip()) and width > 1 and filled <= (2 if width > 4 else 1)


def _spread(names: list[str], used: Any, width: int) -> list[str]:
    """Names that are given only for the columns in `usecols`, put at their positions."""
    if not isinstance(used, list) or len(used) != len(names) or len(names) >= width:
        return names
    placed = dict(zip(sorted(used, key=lambda at: (str(type(at)), at)), names, strict=True))
    return [placed.get(position, "") for position in range(width)]


def _distinct(names: list[str]) -> list[str]:
    """As pandas names them: `Unnamed: 0` for a blank, `age.1` for a second `age`."""
    taken: dict[str, None] = {}
    for position, written in enumerate(names):
        name = base = written or f"Unnamed: {position}"
        repeats = 0
        while name in taken:
            repeats += 1
            name = f"{base}.{repeats}"
        taken[name] = None
    return list(taken)


def _decimal(records: Sequence[Record], separator: str) -> str:
    cells = [field.strip() for record in records for field in record.fields[:200]]
    if separator == "," or any(map(_POINT_NUMBER.fullmatch, cells)):
        return "."
    return "," if any(map(_COMMA_NUMBER.fullmatch, cells)) else "."
