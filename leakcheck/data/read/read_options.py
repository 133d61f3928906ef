"""The code's read options, by pandas' names, and the columns that they leave."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from leakcheck.data.views import Schema, TableRef
from leakcheck.facts.rows import Source

# These decide the cells and the names. The others only choose among columns, or do not matter.
_SEQUENCE: Any = list | tuple | range | set | frozenset
_PARSING: dict[str, Any] = {
    **dict.fromkeys(("sep", "comment", "encoding", "decimal", "thousands"), str),
    **dict.fromkeys(("quotechar", "escapechar", "on_bad_lines", "encoding_errors"), str),
    "lineterminator": str,
    "key": str,  # the table of a SQLite file
    "timed": int,
    **dict.fromkeys(("skipinitialspace", "keep_default_na", "dayfirst", "lines"), int),
    **dict.fromkeys(("skipfooter", "quoting"), int),
    "nrows": int | float,
    "header": int | _SEQUENCE | None,
    "names": _SEQUENCE,
    "skiprows": int | _SEQUENCE,
    "sheet_name": int | str | _SEQUENCE,
    "na_values": str | int | float | dict | _SEQUENCE,
}
_NAMING = ("names", "header", "skiprows", "sheet_name")
_CHOOSING = ("usecols", "columns", "index_col")
_NUMPY_READERS = ("loadtxt", "genfromtxt")
WHITESPACE = r"\s+"


def table_of(source: Source) -> TableRef | None:
    """The table that the code reads. None if it is no file, or its options are not known."""
    if source.path is None or not known(source.options, _NAMING):
        return None
    options = dict(source.options)
    if source.reader.endswith(_NUMPY_READERS):
        options = {"header": None, "comment": "#", **options}
    return TableRef(source.path, options)


def known(options: Mapping[str, Any], names: tuple[str, ...] = _NAMING + _CHOOSING) -> bool:
    return all(_is_plain(options.get(name)) for name in names)


def parsing_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that change what is read, as plain data, each under one name."""
    given = {name: value for name, value in options.items() if _is_plain(value)}
    if given.get("delimiter"):
        given["sep"] = given["delimiter"]
    # pandas would refuse a value of another type, so it says nothing about the file.
    found = {name: v for name, v in given.items() if isinstance(v, _PARSING.get(name, ()))}
    if isinstance(rows := found.get("nrows"), float):
        found["nrows"] = int(rows) if rows.is_integer() else sys.maxsize
    if given.get("delim_whitespace"):
        found["sep"] = WHITESPACE
    if given.get("orient") == "index":  # else the rows' keys would be taken for column names
        found["orient"] = "index"
    if given.get("na_filter") is False:
        found = {**found, "keep_default_na": False, "na_values": []}
    if given.get("index_col") is False:  # then cells beyond the header are no index
        found["index_col"] = False
    if given.get("error_bad_lines") is False:
        found["on_bad_lines"] = "skip"
    if found.get("names") and given.get("usecols"):
        found["usecols"] = given["usecols"]  # then the names may be for these columns alone
    return {name: _as_lists(value) for name, value in sorted(found.items())}


def visible_columns(schema: Schema, options: Mapping[str, Any]) -> list[str]:
    """The columns of the DataFrame that pandas returns."""
    names = list(schema.dtypes)
    if chosen := options.get("usecols"):
        if isinstance(chosen, str):
            chosen = _lettered(chosen)
        wanted = _named(chosen, names)
        names = [name for name in names if name in wanted]
    elif chosen := options.get("columns"):
        names = [name for name in _named(chosen, names) if name in schema.dtypes]
    index = options.get("index_col")
    if index is None or index is False:
        return [name for name in names if name not in schema.index_columns]
    hidden = _named(index if isinstance(index, list | tuple) else [index], names)
    return [name for name in names if name not in hidden]


def _named(columns: Any, names: list[str]) -> list[str]:
    return [
        names[column] if isinstance(column, int) and abs(column) < len(names) else str(column)
        for column in (columns if isinstance(columns, list | tuple | range | set) else [columns])
    ]


def _lettered(ranges: str) -> list[int]:
    """The positions of a spreadsheet's columns, such as `A,C:E`."""

    def position(letters: str) -> int:
        digits = enumerate(reversed(letters.strip().upper()[:3]))
        return int(sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in digits) - 1)

    spans = [part.split(":") for part in ranges.split(",")]
    return [at for span in spans for at in range(position(span[0]), position(span[-1]) + 1)]


def _is_plain(value: Any) -> bool:
    if type(value) in (list, tuple, set, frozenset):
        return all(map(_is_plain, value))
    if isinstance(value, dict):
        return all(map(_is_plain, value.values()))
    return value is None or isinstance(value, str | int | float | range)


def _as_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _as_lists(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, tuple | range) else value
