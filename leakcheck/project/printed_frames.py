"""Take apart the tables and series that pandas, polars and Spark print."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import unescape
from itertools import pairwise
from typing import NamedTuple

MAX_ROWS = 200
MAX_LINE = 5000
QUOTED = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")"""
NUMBER = r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|inf)"
_ELLIPSES = frozenset({"..", "...", "…", "⋮"})
_HTML_CELL = re.compile(r"<t([hd])\b([^<>]*)>([^<]*(?:<(?!/?t[hdr]\b)[^<]*)*)")
_TAG = re.compile(r"<[^<>]*>")
_SERIES_FOOTER = re.compile(
    r"(?:Freq: \S+, )?(?:Name: (?P<name>.*?), )?(?P<length>Length: \d+, )?dtype: (?P<dtype>\S+)"
)
# Arrays, lists and reports line up too, and their first row is no header.
_NO_NAME = re.compile(r"  |^\[|,$|^\d+\.\d+$")
_RULER = re.compile(r"\+[-+]+\+")


class Grid(NamedTuple):
    line: int  # where it ends in the text
    names: list[str]
    rows: list[list[str]]
    labels: list[str]  # the index; empty where there is none, or it has several levels
    index_name: str | None = None
    all_columns: bool = True
    all_rows: bool = True
    is_nested: bool = False  # the columns have several levels, and `names` is the lowest


class Series(NamedTuple):
    line: int
    items: list[tuple[str, str]]
    name: str | None
    heading: str | None  # the line above, which is the index's name if that has one
    dtype: str
    all_rows: bool


def _grid(
    line: int, names: list[str], rows: list[list[str]], index: list[str], index_name: str | None
) -> Grid:
    """Without the column and the row of dots that stand for what was left out."""
    columns = [i for i, name in enumerate(names) if name not in _ELLIPSES]
    kept = [i for i, row in enumerate(rows) if not _ELLIPSES.issuperset(row)]
    return Grid(
        line,
        [names[i] for i in columns],
        [[rows[row][i] for i in columns] for row in kept],
        [index[row] for row in kept] if index else [],
        index_name or None,
        all_columns=len(columns) == len(names),
        all_rows=len(kept) == len(rows) < MAX_ROWS,
    )


def html_grids(html: str) -> Iterator[Grid]:
    for table in html.split("<table")[1:]:
        head, _, body = table.partition("</thead>")
        headers = _html_rows(head)
        rows = _html_rows(body)
        is_nested = "colspan" in head
        if len(headers) <= 2 * is_nested or not rows:
            continue
        levels = sum(tag == "h" for tag, _ in rows[0])
        names = [text for _, text in headers[-2 if is_nested else 0][levels:]]
        values = [[text for tag, text in row if tag == "d"] for row in rows]
        if not names or "" in names or any(len(row) != len(names) for row in values):
            continue
        index_name = headers[-1][0][1] if levels == 1 and len(headers) > 1 else None
        index = [row[0][1] for row in rows] if levels == 1 else []
        yield _grid(0, names, values, index, index_name)._replace(is_nested=is_nested)


def _html_rows(html: str) -> list[list[tuple[str, str]]]:
    rows = (_HTML_CELL.findall(row) for row in html.split("<tr", MAX_ROWS + 1)[1 : MAX_ROWS + 1])
    return [[(tag, unescape(_TAG.sub("", text))) for tag, _, text in row] for row in rows if row]


def text_grids(lines: list[str]) -> Iterator[Grid]:
    at = 0
    while at < len(lines):
        grid = _boxed(lines, at) or _wrapped(lines, at)
        at = grid.line + 1 if grid else at + 1
        if grid:
            yield grid


def _boxed(lines: list[str], at: int) -> Grid | None:
    """Spark's `show`, and polars' printed frame."""
    if _RULER.fullmatch(lines[at]):
        separator = "|"
    elif lines[at].startswith("┌"):
        separator = "┆"
    else:
        return None
    rows: list[list[str]] = []
    rules = 0
    for end in range(at + 1, min(at + MAX_ROWS, len(lines))):
        line = lines[end]
        if line.startswith(("|", "│")):
            if rules or not rows:  # polars puts types under the names
                rows.append([cell.strip() for cell in line[1:-1].split(separator)])
        elif (rules := rules + 1) == 2:
            if not rows or any(len(row) != len(rows[0]) for row in rows):
                return None
            grid = _grid(end, rows[0], rows[1:], [], None)
            is_cut = "".join(lines[end + 1 : end + 2]).startswith("only showing")
            return grid._replace(all_rows=False) if is_cut else grid
    return None


def _wrapped(lines: list[str], at: int) -> Grid | None:
    """A wide frame goes on below a blank line, where a line at its top ends in a backslash."""
    grid = _aligned(lines, at)
    while grid and any(line.endswith("\\") for line in lines[at : at + 3]):
        at = grid.line + 2
        more = _aligned(lines, at) if at < len(lines) else None
        if not more or more.labels != grid.labels or len(more.rows) != len(grid.rows):
            return grid._replace(all_columns=False)
        grid = grid._replace(
            line=more.line,
            names=grid.names + more.names,
            rows=[left + right for left, right in zip(grid.rows, more.rows, strict=True)],
            all_columns=grid.all_columns and more.all_columns,
        )
    return grid


def _aligned(lines: list[str], at: int) -> Grid | None:
    """Columns are right-aligned, so a name ends where a value ends in every row."""
    header = lines[at].removesuffix("\\").rstrip()
    if not header.startswith("  ") or len(header) > MAX_LINE:
        return None
    if at and len(lines[at - 1].rstrip()) == len(header):  # the middle of something else
        return None
    first, index_name = at + 1, None
    if first < len(lines) and 0 < len(lines[first].strip(" .")) <= _indent(header):
        first, index_name = first + 1, lines[first].strip(" .")
    rows = []
    for line in lines[first : first + MAX_ROWS]:
        row = line.removesuffix("\\")
        if not len(row.rstrip()) <= len(header) <= len(row) or not row.strip():
            break
        rows.append(row + " ")
    if not rows or (len(rows) == 1 and not rows[0][0].isdigit()):
        return None
    ends = [word.end() for word in re.finditer(r"\S+", header)]
    ends = [
        end
        for end in ends
        if all(row[end] == " " for row in rows)
        and (header[end : end + 2] in ("", "  ") or all(row[end - 1] != " " for row in rows))
    ]
    if not all(any(row[end - 1] != " " for row in rows) for end in ends):
        return None
    gaps = [i for i in range(1, _indent(header)) if all(row[i] == " " for row in rows)]
    start = next((gap for gap in gaps if all(row[gap + 1] == " " for row in rows)), None)
    start = start or next(iter(gaps), None)
    if not start or not ends:
        return None
    spans = list(pairwise([start, *ends]))
    names = [header[a:b].strip() for a, b in spans]
    below = "".join(lines[first + len(rows) : first + len(rows) + 1])
    if any(map(_NO_NAME.search, names)) or _SERIES_FOOTER.match(below.lstrip()[:MAX_LINE]):
        return None
    values = [[row[a:b].strip() for a, b in spans] for row in rows]
    index = [row[:start].strip() for row in rows]
    return _grid(first + len(rows) - 1, names, values, index, index_name)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def text_series(lines: list[str]) -> Iterator[Series]:
    for at, line in enumerate(lines):
        footer = _SERIES_FOOTER.match(line) if at and len(line) < MAX_LINE else None
        if not footer or "   " in line:
            continue
        width = len(lines[at - 1])
        items: list[tuple[str, str]] = []
        above = at - 1
        while above >= 0 and len(lines[above]) >= width > 0:
            # `print("Classes:", counts)` puts words before the first row.
            key, gap, value = lines[above][-width:].rstrip().rpartition("   ")
            is_longer = len(lines[above]) > width
            if not gap or (is_longer and "  " in lines[above][:-width] + key.rstrip()):
                break
            items.append((key.rstrip(), value.strip()))
            above -= 1
            if is_longer:
                break
        if not items or "  " in items[-1][0].strip():  # the index has several levels
            continue
        kept = [(key.strip(), value) for key, value in reversed(items) if value not in _ELLIPSES]
        heading = lines[above].strip() if above >= 0 else ""
        if "  " in heading or "dtype: " in heading:
            heading = ""
        all_rows = len(kept) == len(items) and not footer["length"]
        yield Series(at, kept, footer["name"], heading or None, footer["dtype"], all_rows)


def unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    escapes = {"n": "\n", "t": "\t", "r": "\r"}
    return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), text[1:-1])
