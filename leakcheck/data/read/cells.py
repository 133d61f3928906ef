"""What a column's cells are: numbers, dates or text, however the file spells them."""

from __future__ import annotations

import re
import warnings
from functools import cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.dictionary(pa.int32(), pa.string())
DATE = pa.timestamp("us")
_ARROW_TYPES = {"int": pa.int64(), "float": pa.float64(), "bool": pa.bool_(), "date": DATE}
BLANKS = ("", " ", "?")
_MONEY = r"[$€£¥₹]"
_TRIES = 20  # cells that are looked at before a whole column is parsed
_STRAY_WORDS = 3  # such as `unknown` among numbers
_STRAY_SHARE = 0.1
_FEW_VALUES = 10
_DATE_LIKE = re.compile(
    r"\d{1,4}([-/.])\d{1,2}\1\d{1,4}|\d{1,2}[- ][A-Za-z]{3,9}\.?[- ,]+\d{2,4}"
    r"|[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
)


class CellSpelling(NamedTuple):
    """How a file writes its cells."""

    missing: tuple[str, ...] = BLANKS
    decimal: str = "."
    day_first: bool | None = None
    typed: bool = True  # its numbers are stored as numbers, so its text is text


class Retyped(Exception):
    """A later part of the column does not fit what its start suggested."""


class Cells(NamedTuple):
    """How one column is read. Text comes out trimmed and dictionary-encoded."""

    dtype: str | None  # None for lists, maps, structs and bytes
    spelling: CellSpelling
    date_format: str | None = None
    doubt: str | None = None  # why it stays text
    unseen: bool = False  # its start is empty, so its type is a guess

    def convert(self, column: pa.Array) -> pa.Array:
        if self.dtype == "text":
            return _text(column, self.spelling)
        wanted = _ARROW_TYPES[self.dtype or ""]
        found = _stored_dtype(column.type)
        if column.null_count == len(column):
            return pa.nulls(len(column), wanted)
        if found == "text":
            return self._parse(_text(column, self.spelling))
        if {found, self.dtype} <= {"int", "float"}:
            return _number(column, found == self.dtype == "int", self.spelling)
        if found != self.dtype:
            raise Retyped
        return column.cast(wanted, safe=False)

    def _parse(self, text: pa.DictionaryArray) -> pa.Array:
        words = text.dictionary
        if self.dtype == "date":
            values = _dates(words, self.date_format)
        elif self.dtype == "bool":
            values = _booleans(words)
        else:
            values = _numbers(words, self.spelling.decimal)
        parsed = values.take(text.indices)
        strays = parsed.null_count - text.null_count
        allowed = _STRAY_SHARE * (len(text) - text.null_count)
        if len(words) - values.null_count <= _FEW_VALUES:  # `3+` beside 0, 1 and 2 is a category
            allowed = min(allowed / 2, _STRAY_WORDS)
        if strays > allowed or values.null_count > _STRAY_WORDS:
            raise Retyped
        return parsed


def infer_cells(column: pa.Array, spelling: CellSpelling) -> Cells:
    """Decide from the start of a column."""
    dtype = _stored_dtype(column.type)
    if dtype != "text":
        return Cells(dtype, spelling, unseen=column.null_count == len(column))
    text = _text(column, spelling)
    words = text.dictionary[:_TRIES]
    if not len(words):
        return Cells("text" if spelling.typed else "float", spelling, unseen=True)

    def fits(cells: Cells) -> bool:
        try:
            cells.convert(text)
        except Retyped:
            return False
        return True

    def mostly(parsed: pa.Array) -> bool:
        return bool(parsed.null_count <= min(_STRAY_WORDS, len(words) // 2))

    if not spelling.typed:
        if mostly(_booleans(words)) and fits(cells := Cells("bool", spelling)):
            return cells
        for decimal in dict.fromkeys((spelling.decimal, ".", ",")):
            cells = Cells("float", spelling._replace(decimal=decimal))
            if mostly(_numbers(words, decimal)) and fits(cells):
                whole = pa.types.is_integer(_numbers(text.dictionary, decimal).type)
                return cells._replace(dtype="int") if whole else cells
    dated = [word for word in words.to_pylist() if len(word) < 40 and _DATE_LIKE.match(word)]
    if 2 * len(dated) <= len(words):
        return Cells("text", spelling)
    readings = (Cells("date", spelling, found) for found in _date_formats(dated, spelling))
    return _clearest([cells for cells in readings if fits(cells)], text.dictionary, spelling)


def _clearest(readings: list[Cells], words: pa.Array, spelling: CellSpelling) -> Cells:
    """The one reading of a date column that fits best. Two that disagree leave it as text."""
    if not readings:
        return Cells("text", spelling)
    parsed = [_dates(words, cells.date_format) for cells in readings]
    fewest = min(dates.null_count for dates in parsed)
    best = [at for at, dates in enumerate(parsed) if dates.null_count == fewest]
    if all(parsed[at].equals(parsed[best[0]]) for at in best):
        return readings[best[0]]
    doubt = "its dates could start with the day or with the month; write them as YYYY-MM-DD"
    return Cells("text", spelling, doubt=doubt)


def _stored_dtype(kind: pa.DataType) -> str | None:
    if pa.types.is_dictionary(kind):
        return _stored_dtype(kind.value_type)
    if pa.types.is_integer(kind):
        return "int"
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        return "float"
    if pa.types.is_boolean(kind):
        return "bool"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return "date"
    if pa.types.is_duration(kind):
        return "float"
    is_string = kind in (pa.string(), pa.large_string(), pa.string_view())
    return "text" if is_string or pa.types.is_time(kind) else None


def _number(column: pa.Array, whole: bool, spelling: CellSpelling) -> pa.Array:
    if pa.types.is_duration(column.type):
        column = column.cast(pa.int64())
    if column.type != (wanted := pa.int64() if whole else pa.float64()):
        column = column.cast(wanted, safe=False)
    for code in _missing_numbers(spelling.missing):
        column = pc.if_else(pc.equal(column.cast(pa.float64(), safe=False), code), None, column)
    return column


@cache
def _missing_numbers(words: tuple[str, ...]) -> list[float]:
    """Codes such as -999 that the code's `na_values` declares."""
    return [float(word) for word in words if re.fullmatch(r"-?\d+(\.\d*)?", word)]


def _text(column: pa.Array, spelling: CellSpelling) -> pa.DictionaryArray:
    if column.type != TEXT:
        if _stored_dtype(column.type) is None:
            return pa.nulls(len(column), pa.string()).dictionary_encode()
        column = column.cast(pa.string()).dictionary_encode()
    words = pc.utf8_trim_whitespace(column.dictionary)
    missing = pc.is_in(words, pa.array(spelling.missing, pa.string()))
    if not missing.true_count and words.equals(column.dictionary):
        return column
    kept = pc.if_else(missing, None, words).dictionary_encode()
    return pa.DictionaryArray.from_arrays(kept.indices.take(column.indices), kept.dictionary)


def _booleans(words: pa.Array) -> pa.Array:
    return pc.index_in(pc.utf8_lower(words), pa.array(["false", "true"])).cast(pa.bool_())


def _numbers(words: pa.Array, decimal: str) -> pa.Array:
    """Null where a word is no number. Currency signs and thousands' separators are allowed."""
    groups = "[.' \u00a0\u202f]" if decimal == "," else "[,' \u00a0\u202f]"
    point = re.escape(decimal)
    words = pc.replace_substring_regex(words, rf"\s*{_MONEY}\s*|\s*%$|^\+", "")
    words = pc.replace_substring_regex(words, "^\\((.*)\\)$|^\u2212(.*)$|^(.*)-$", r"-\1\2\3")
    digits = rf"(\d+|\d{{1,3}}({groups}\d{{3}})+)"
    pattern = rf"^-?(({digits}({point}\d*)?|{point}\d+)([eE][-+]?\d+)?|inf|Inf|Infinity)$"
    words = pc.if_else(pc.match_substring_regex(words, pattern), words, None)
    words = pc.replace_substring(pc.replace_substring_regex(words, groups, ""), decimal, ".")
    whole = not pc.match_substring_regex(words, r"^-?\d{1,18}$").false_count
    return words.cast(pa.int64() if whole else pa.float64())


def _date_formats(words: list[str], spelling: CellSpelling) -> list[str]:
    from pandas.tseries.api import guess_datetime_format

    if re.match(r"\d{4}-", words[0]):
        return ["ISO8601"]
    if re.match(r"\d{4}|.*[A-Za-z]{3}", words[0]):
        orders = [False]
    elif spelling.day_first is not None:
        orders = [spelling.day_first]
    else:
        orders = [True] if re.match(r"\d+\.", words[0]) else [False, True]
    formats = []
    for day_first in orders:
        for word in words[:3]:
            # pandas guesses only from four-digit years, and from a day that fits the order.
            example = re.sub(r"^\d{1,2}([-/.])\d{1,2}\1", r"11\g<1>12\1", word)
            full = re.sub(r"^(\d\d?([-/. ])\w+\2)(\d\d)\b", r"\g<1>20\3", example)
            with warnings.catch_warnings(action="ignore"):
                found = guess_datetime_format(full, dayfirst=day_first)
            if found:
                formats.append(found if full == example else found.replace("%Y", "%y"))
    return list(dict.fromkeys(formats))


def _dates(words: pa.Array, date_format: str | None) -> pa.Array:
    import pandas as pd

    text = words.to_numpy(zero_copy_only=False)
    dates = pd.to_datetime(text, format=date_format or "ISO8601", errors="coerce", utc=True)
    return pa.array(dates.tz_localize(None)).cast(DATE, safe=False)
