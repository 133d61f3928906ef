"""What a notebook cell's stored output tells about data that may be absent."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from leakcheck.core import gate
from leakcheck.project.code import Cell
from leakcheck.project.printed_counts import ShownCounts, groups_by, shown_counts
from leakcheck.project.printed_frames import (
    NUMBER,
    QUOTED,
    Grid,
    Series,
    html_grids,
    text_grids,
    text_series,
    unquoted,
)

__all__ = ["ShownColumn", "ShownCounts", "ShownTable", "shown_counts", "shown_table"]

MAX_VALUES = 20
# `frame` is any displayed frame, `describe` its summary, `info` also Spark's `printSchema`, and
# `missing` a count for each column, such as `isnull().sum()` or `nunique()`.
Kind = Literal["frame", "describe", "columns", "info", "dtypes", "missing"]

_MISSING = frozenset({"", "NaN", "nan", "NaT", "None", "<NA>", "null", "NULL"})
_VALUE_TYPES = {
    "int": re.compile(r"-?\d+"),
    "float": re.compile(NUMBER),
    "bool": re.compile("True|False|true|false"),
    "date": re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.+-]+)?"),
}
_DTYPES = {
    "int": re.compile(r"u?int(?:\d+|eger)?|long|short"),
    "float": re.compile(r"float\d*|double|decimal"),
    "bool": re.compile(r"bool(?:ean)?"),
    "date": re.compile(r"date(?:time(?:64)?)?|timestamp|period"),
    "text": re.compile(r"object|str(?:ing)?"),
    "category": re.compile("category"),
}
_NAME_LIST = re.compile(rf"(Index\()?\[((?:(?:{QUOTED}|\.\.\.),?\s*)++)\]")
_COLUMNS_AS_LIST = re.compile(r"(?m)\.columns(?:\.to_?list\(\)|\.values|\)*\s*$)")
_INFO_TOTAL = re.compile(r"Data columns \(total (\d+) columns?\)")
_INFO_ROW = re.compile(r"(.*?\S) +(?:\d+ +non-null +)?(\S+(?:, \S+\])?)")
_SCHEMA_ROW = re.compile(r" \|-- (.+): (\S+) \(nullable")


class ShownColumn(NamedTuple):
    name: str
    dtype: str | None = None  # in the words of `facts.Column.dtype`
    values: tuple[str, ...] = ()  # the few that a frame displays


class ShownTable(NamedTuple):
    kind: Kind
    columns: tuple[ShownColumn, ...]
    complete: bool  # False if some columns were left out

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]


def shown_table(cell: Cell, kind: Kind | None = None) -> ShownTable | None:
    """The columns that the cell shows last, of that kind if one is given."""
    lines = cell.output.rstrip().split("\n")
    series = list(text_series(lines))
    found = [*_infos(lines), *_name_lists(cell), *_per_column(series, cell.source)]
    grids = list(html_grids(cell.html))
    # Colab gives a series an HTML table too.
    if grids and series and series[-1].line == len(lines) - 1 and len(grids[-1].names) == 1:
        grids.pop()
    printed = list(text_grids(lines))
    if grids:
        # The text holds a twin of each HTML table, which tells where it came.
        line = printed[-1].line if printed else len(lines) - 1.5
        found += [(line, _frame(grid)) for grid in grids if not grid.is_nested]
    elif not cell.html:
        found += [(grid.line, _frame(grid)) for grid in printed]
    found.sort(key=lambda pair: pair[0])
    tables = [table for _, table in found if table.columns and kind in (None, table.kind)]
    return tables[-1] if tables and not _is_headed_by_data(tables[-1]) else None


def _is_headed_by_data(table: ShownTable) -> bool:
    rows = list(zip(*(column.values for column in table.columns), strict=True))
    return gate.lacks_header(gate.column_names(table.names, rows))


Found = Iterator[tuple[float, ShownTable]]  # with the line on which each ends


def _frame(grid: Grid) -> ShownTable:
    if grid.labels[:2] in (["count", "mean"], ["count", "unique"]):
        return ShownTable("describe", tuple(map(ShownColumn, grid.names)), complete=False)
    columns = []
    for position, name in enumerate(grid.names):
        values = tuple(row[position] for row in grid.rows[:MAX_VALUES])
        columns.append(ShownColumn(name, _type_of_values(values), values))
    return ShownTable("frame", tuple(columns), grid.all_columns)


def _type_of_values(values: Iterable[str]) -> str | None:
    present = [value for value in values if value not in _MISSING]
    fitting = (word for word, form in _VALUE_TYPES.items() if all(map(form.fullmatch, present)))
    return next(fitting, "text") if present else None


def _type_named(dtype: str) -> str | None:
    name = re.split(r"[\[(]", dtype.lower())[0]
    return next((word for word, form in _DTYPES.items() if form.fullmatch(name)), None)


def _infos(lines: list[str]) -> Found:
    for at, line in enumerate(lines):
        columns = []
        end = at + 1
        if total := _INFO_TOTAL.match(line):
            is_numbered = "".join(lines[end : end + 1]).startswith(" #")
            end += 2 * is_numbered
            while end < len(lines) and not lines[end].startswith(("dtypes:", "Data columns")):
                text = re.sub(r"^ \d+ +", "", lines[end]) if is_numbered else lines[end]
                if len(text) > 500 or not (row := _INFO_ROW.fullmatch(text.rstrip())):
                    break
                columns.append(ShownColumn(row[1], _type_named(row[2])))
                end += 1
            yield end, ShownTable("info", tuple(columns), str(len(columns)) == total[1])
        elif line == "root":
            while end < len(lines) and lines[end].startswith(" |"):
                if row := _SCHEMA_ROW.match(lines[end][:500]):
                    columns.append(ShownColumn(row[1], _type_named(row[2])))
                end += 1
            yield end - 1, ShownTable("info", tuple(columns), complete=True)


def _name_lists(cell: Cell) -> Found:
    if not re.search(r"\.columns\b|\.keys\(\)", cell.source):
        return
    as_list = _COLUMNS_AS_LIST.search(cell.source)
    line = position = 0
    for found in _NAME_LIST.finditer(cell.output):
        if not found[1] and not as_list:
            continue
        line += cell.output.count("\n", position, found.end())
        position = found.end()
        items = re.findall(rf"{QUOTED}|\.\.\.", found[2])
        columns = tuple(ShownColumn(unquoted(item)) for item in items if item != "...")
        yield line, ShownTable("columns", columns, complete=len(columns) == len(items))


def _per_column(all_series: list[Series], source: str) -> Found:
    counts_gaps = re.search(r"\.(?:isnull|isna|notnull|notna)\(\)\s*\.|\.nunique\(\)", source)
    # After sorting or filtering, the names are neither all there nor in their order.
    is_reshaped = re.search(r"sort_values|nlargest|[>!]=? ?0\]", source) is not None
    for series in all_series:
        if series.name is not None:
            continue
        types = [_type_named(value) for _, value in series.items]
        if series.dtype == "object" and any(types) and "dtypes" in source:
            kind: Kind = "dtypes"
        elif counts_gaps and _is_per_column(series, source):
            kind = "missing"
        else:
            continue
        pairs = zip(series.items, types, strict=True)
        columns = tuple(ShownColumn(name, dtype) for (name, _), dtype in pairs)
        yield series.line, ShownTable(kind, columns, series.all_rows and not is_reshaped)


def _is_per_column(series: Series, source: str) -> bool:
    is_grouped = series.heading and groups_by(series.heading, source)
    return series.dtype in ("int64", "float64", "bool") and not is_grouped
