"""How often each value occurs, from a notebook cell's stored output."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from leakcheck.project.code import Cell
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

_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)")
_KEY = rf"{QUOTED}|[\w.-]++"
_PAIR = re.compile(rf"({_KEY})[:,] ({NUMBER})")
_MAPPING = re.compile(rf"(Counter\()?\{{((?:(?:{_KEY}): {NUMBER},?\s*)++)\}}")
_PAIR_LIST = re.compile(rf"\[((?:\((?:{_KEY}), \d+\),?\s*)++)\]")
_UNIQUE = re.compile(
    r"\[([^\[\]]+)\](?:,\s*dtype=[^()]{1,20})?(?:\),\s*array\(|\s*\[?)\[([\d,\s]+)\]"
)
_BINS = re.compile(r"\[([\d,\s]+)\]")
_AS_DICT = re.compile(r"value_counts\(.{0,60}to_dict|dict\(.{0,60}(?:[cC]ount|unique)")
_LIMIT = re.compile(r"(?:\.(?:head|tail|nlargest|nsmallest|most_common)\((?:n=)?|\[0?:(?=\d))(\d*)")
_TALLY_NAMES = ("count", "counts", "proportion", "len")
_AGGREGATE = re.compile(r"\.(?:sum|mean|median|max|min|nunique|agg)\(")


class ShownCounts(NamedTuple):
    column: str | None  # None where the output does not name it
    counts: dict[str, float]  # by each value as it was printed, without quotes
    normalised: bool = False  # the counts are shares, which sum to 1
    complete: bool = True  # False if some values were left out

    @property
    def shares(self) -> dict[str, float]:
        total = sum(self.counts.values())
        return {value: count / total for value, count in self.counts.items()}


def shown_counts(cell: Cell) -> list[ShownCounts]:
    """How often each value of a column occurs, for every such tally that the cell shows.

    The cell's code must name a way of counting, since numbers alone could be anything.
    """
    source = cell.source
    if not re.search(r"[cC]ount|\.size\(\)|\.describe\(|\.len\(\)", source):
        return []
    lines = cell.output.split("\n")
    found = [_series_counts(series, source) for series in text_series(lines)]
    grids = html_grids(cell.html) if cell.html else text_grids(lines)
    # Colab shows a series both ways.
    tabled = (_grid_counts(grid, source) for grid in grids)
    found += [counts for counts in tabled if counts not in found]
    found += _literal_counts(_SCALAR.sub(r"\1", cell.output), source)
    return [counts for counts in found if counts]


def _tally(
    column: str | None, items: Iterable[tuple[str, str]], complete: bool = True
) -> ShownCounts | None:
    """None unless the numbers can be counts, shares or percentages."""
    items = list(items)
    numbers = [number.removesuffix("%") for _, number in items]
    if not all(len(text) < 30 and re.fullmatch(NUMBER, text) for text in numbers):
        return None
    counts = {key: float(number) for (key, _), number in zip(items, numbers, strict=True)}
    total = sum(counts.values())
    if len(counts) != len(items) or not 0 < total < 1e15 or min(counts.values()) < 0:
        return None
    if all(text.isdigit() for _, text in items):
        return ShownCounts(column, counts, normalised=False, complete=complete)
    if complete and any(abs(total / whole - 1) < 0.011 for whole in (1, 100)):
        shares = {key: count / total for key, count in counts.items()}
        return ShownCounts(column, shares, normalised=True)
    is_whole = all(count.is_integer() for count in counts.values())
    return ShownCounts(column, counts, normalised=False, complete=complete) if is_whole else None


def _is_cut(source: str, rows: int) -> bool:
    """Whether the code asks for just as many rows as are shown."""
    return any(str(rows) == (limit or "5") for limit in _LIMIT.findall(source))


def _series_counts(series: Series, source: str) -> ShownCounts | None:
    complete = series.all_rows and not _is_cut(source, len(series.items))
    heading = series.heading and series.heading.rpartition(": ")[2]
    if series.name in ("count", "proportion"):
        is_name = heading and not heading.endswith((":", "--", "=="))
        return _tally(heading if is_name else None, series.items, complete)
    if heading and groups_by(heading, source):
        is_tally = re.search(r"\.(?:size|count)\(\)", source) and not _AGGREGATE.search(source)
        return _tally(heading, series.items, complete) if is_tally else None
    may_count_gaps = series.name is None and re.search(r"\.(?:isna|isnull|nunique)\(", source)
    if "value_counts" not in source or may_count_gaps:
        return None
    counts = _tally(series.name, series.items, complete)
    # Before pandas 2, only the falling order tells a tally from any other series.
    numbers = list(counts.counts.values()) if counts else []
    is_reordered = re.search(r"sort_index|sort=False|ascending=True|sort_values", source)
    return counts if is_reordered or numbers == sorted(numbers, reverse=True) else None


def _grid_counts(grid: Grid, source: str) -> ShownCounts | None:
    complete = grid.all_rows and not _is_cut(source, len(grid.rows))
    tallies = [i for i, name in enumerate(grid.names) if name in _TALLY_NAMES]
    if tallies == [1] and len(grid.names) == 2 and not grid.index_name:
        return _tally(grid.names[0], ((unquoted(a), b) for a, b in grid.rows), complete)
    name = grid.index_name
    if not name or not grid.labels or not grid.names:
        return None
    if tallies[:1] == [0] and ("value_counts" in source or groups_by(name, source)):
        return _tally(name, zip(grid.labels, (row[0] for row in grid.rows), strict=True), complete)
    if groups_by(name, source) and ".count()" in source and not _AGGREGATE.search(source):
        # Each column counts its own filled values, so the fullest comes closest.
        fullest = (max(row, key=lambda text: (len(text), text)) for row in grid.rows)
        return _tally(name, zip(grid.labels, fullest, strict=True), complete)
    return None


def _literal_counts(text: str, source: str) -> Iterator[ShownCounts | None]:
    as_dict = _AS_DICT.search(source)
    mappings = [found for found in _MAPPING.finditer(text) if found[1] or as_dict]
    for found in (*mappings, *(_PAIR_LIST.finditer(text) if "Counter" in source else ())):
        pairs = [(unquoted(key), n) for key, n in _PAIR.findall(found[found.lastindex or 0])]
        is_numbering = [n for _, n in pairs] == [str(n) for n in range(len(pairs))]
        if not is_numbering:
            yield _tally(None, pairs, complete=not _is_cut(source, len(pairs)))
    if "return_counts" in source:
        for found in _UNIQUE.finditer(text):
            values = [unquoted(key).removesuffix(".") for key in re.findall(_KEY, found[1])]
            numbers = re.findall(r"\d+", found[2])
            if len(values) == len(numbers):
                yield _tally(None, zip(values, numbers, strict=True))
    elif "bincount" in source:
        for found in _BINS.finditer(text):
            numbers = re.findall(r"\d+", found[1])
            yield _tally(None, ((str(value), n) for value, n in enumerate(numbers)))


def groups_by(name: str, source: str) -> bool:
    arguments = re.findall(r"group_?[bB]y\(([^()]{0,200})\)", source)
    return any(re.search(rf"""['".]{re.escape(name)}\b""", text) for text in arguments)
