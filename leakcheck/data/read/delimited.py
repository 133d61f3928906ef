"""CSV and its relatives, and spreadsheets by way of CSV."""

from __future__ import annotations

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.csv

from leakcheck.data.read.blocks import Block, Cutting
from leakcheck.data.read.cells import BLANKS, TEXT, CellSpelling
from leakcheck.data.read.damage import LongRow
from leakcheck.data.read.header import find_layout, quote_of
from leakcheck.data.read.streams import pieces
from leakcheck.data.read.text_blocks import PlainText

_FIRST_LINES = 60
_TOTAL = re.compile(rb'"?(grand total|totals?|sum)"?', re.IGNORECASE)
# pandas' own words for a missing value.
_MISSING = (
    *("NA", "N/A", "n/a", "#N/A", "#N/A N/A", "#NA", "<NA>", "NULL", "null", "None"),
    *("NaN", "nan", "-NaN", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
)


class Delimited:
    def __init__(self, open_text: Callable[[], TextIO], options: Mapping[str, Any]) -> None:
        self._open_text = open_text
        self._options = options
        with open_text() as stream:
            header = options.get("header")
            wanted = _FIRST_LINES + (header if isinstance(header, int) else 0)
            lines = self._first_lines(stream, wanted)
        if 100 * sum(line.count("\x00") for line in lines) > sum(map(len, lines)):
            raise ValueError("it is not text, nor a table in a format that leakcheck reads")
        self._layout = find_layout(lines, options)
        self._quote = "" if options.get("quoting") == csv.QUOTE_NONE else quote_of(options)
        self.index = self._layout.unnamed
        missing = (*BLANKS, *(_MISSING if options.get("keep_default_na", True) else ()))
        self.spelling = CellSpelling(missing, self._layout.decimal, options.get("dayfirst"), False)

    def _first_lines(self, stream: TextIO, count: int) -> list[str]:
        """`count` lines that `skiprows` leaves, or more if it names later ones."""
        skipped = self._options.get("skiprows") or 0
        numbers = range(skipped) if isinstance(skipped, int) else set(skipped)
        last = skipped if isinstance(skipped, int) else max(numbers) + 1
        lines = enumerate(islice(stream, max(count + len(numbers), last)))
        return [line.lstrip("\ufeff") for number, line in lines if number not in numbers]

    def parts(self, size: int, text: frozenset[str]) -> Iterator[pa.Table]:
        before = self._layout.lines_before_data
        with self._open_text() as stream:
            start = "".join(self._first_lines(stream, before + 1)[before:])
            for piece in pieces(stream, size, self._quote, start):
                yield self._parse(text, frozenset(), piece.encode(), len(piece) < size)

    def _without_total(self, data: bytes) -> bytes:
        """A spreadsheet's last line of sums is no row of the table."""
        end = len(data.rstrip())
        start = max(data.rfind(b"\n", 0, end), data.rfind(b"\r", 0, end)) + 1
        word = _TOTAL.match(data, start)
        is_total = word and data.startswith(self._layout.separator.encode(), word.end())
        return data[:start] if word and is_total and data.count(word[0]) == 1 and start else data

    def _parse(
        self, text: frozenset[str], floats: frozenset[str], data: bytes, is_last: bool
    ) -> pa.Table:
        layout = self._layout
        if is_last and "skipfooter" not in self._options:
            data = self._without_total(data)
        if len(layout.separator) == 1 and not layout.spaced and "comment" not in self._options:
            types = dict.fromkeys(text, TEXT)
            if floats:  # else pyarrow tries six other types on each of them first
                with suppress(pa.ArrowInvalid):
                    return self._parse_regular(data, types | dict.fromkeys(floats, pa.float64()))
            with suppress(pa.ArrowInvalid):  # ragged rows, which pandas pads or names
                return self._parse_regular(data, types)
        return self._parse_irregular(data.decode(), self._quote)

    def _parse_regular(self, data: bytes, types: dict[str, pa.DataType]) -> pa.Table:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(
                column_names=self._layout.names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.separator,
                quote_char=self._quote or False,
                escape_char=self._options.get("escapechar", False),
                newlines_in_values=True,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=types,
                null_values=self.spelling.missing,
                true_values=["True", "true", "TRUE"],
                false_values=["False", "false", "FALSE"],
                decimal_point=self._layout.decimal,
                check_utf8=False,
            ),
        )

    def _parse_irregular(self, piece: str, quote: str) -> pa.Table:
        import pandas as pd

        separator, names = self._layout.separator, self._layout.names
        is_pattern = len(separator) > 1 and separator != r"\s+"
        if is_pattern:
            lines = (re.sub(separator, "\x1f", line.strip()) for line in piece.splitlines())
            piece, separator = "\n".join(lines), "\x1f"
        # A first line of the right width makes pandas pad short rows and refuse long ones.
        ruler = (separator if len(separator) == 1 else " ").join("x" * len(names))
        try:
            frame = pd.read_csv(
                io.StringIO(f"{ruler}\n{piece}", newline=None),
                sep=separator,
                header=None,
                dtype=object,
                keep_default_na=False,
                skipinitialspace=separator != " ",
                quotechar=quote or '"',
                quoting=csv.QUOTE_MINIMAL if quote else csv.QUOTE_NONE,
                escapechar=self._options.get("escapechar"),
                comment=self._options.get("comment", "")[:1] or None,
                on_bad_lines="error"
                if self._options.get("on_bad_lines", "error") == "error"
                else "skip",
            )
        except pd.errors.ParserError as error:
            if found := re.search(r"fields in line (\d+), saw (\d+)", str(error)):
                raise LongRow(int(found[1]) - 1, int(found[2]), len(names)) from error
            raise ValueError("a quoted value is never closed") from error
        columns = [
            pa.array(frame[at].to_numpy()[1:], pa.string(), from_pandas=True) for at in frame
        ]
        return pa.table(columns, names=names)


class PlainDelimited(Delimited):
    """Its `skiprows` is a count, if it has one."""

    def __init__(
        self, open_text: Callable[[], TextIO], options: Mapping[str, Any], plain: PlainText
    ) -> None:
        super().__init__(open_text, options)
        self._plain, self.size = plain, plain.file.size

    def blocks(self, cutting: Cutting) -> Iterator[Block]:
        before = max(self._options.get("skiprows") or 0, 0) + self._layout.lines_before_data
        parse = partial(self._parse, cutting.text, cutting.floats)
        return self._plain.blocks(before, self._quote, parse, cutting)


def open_sheet(path: Path, options: Mapping[str, Any]) -> Delimited:
    from python_calamine import CalamineError, CalamineWorkbook

    name = options.get("sheet_name", 0)
    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        get = book.get_sheet_by_name if isinstance(name, str) else book.get_sheet_by_index
        # Its default for merged cells is to change, and either will do.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            sheet = get(name)
        rows = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError("the workbook is damaged, or lacks the sheet that is asked for") from error
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_typed, row) for row in rows)
    content = text.getvalue()
    return Delimited(lambda: io.StringIO(content, newline=""), {**options, "sep": ","})


def _as_typed(cell: object) -> object:
    """Spreadsheets store whole numbers as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
