"""What a notebook's stored outputs reveal of tables that are not at hand."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leakcheck.core import gate
from leakcheck.facts.rows import Resample, Rows, Where
from leakcheck.flow.running.run import Display
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Columns, Table

if TYPE_CHECKING:
    from leakcheck.project.code import Cell


def learn_from_output(cell: Cell, notebook_outputs: list[Display], seen: dict[Rows, Table]) -> None:
    if not notebook_outputs or not (cell.output or cell.html):
        return
    tallies = [display for display in notebook_outputs if display.kind == "counts"]
    if tallies:
        _learn_counts(cell, tallies)
    # An output does not say which table it shows, so the cell must show only one.
    displays = [display for display in notebook_outputs if display.kind != "counts"]
    for kind in ("frame", "info", "columns", "dtypes"):
        shown = [display for display in displays if display.kind == kind]
        if shown and all(display.table is shown[0].table for display in shown):
            _learn_columns(cell, shown[-1], seen)


def _learn_columns(cell: Cell, display: Display, seen: dict[Rows, Table]) -> None:
    from leakcheck.project.notebook_outputs import shown_table

    table = display.table
    unchanged = table.columns is display.then.columns and table.rest is display.then.rest
    sources = table.rows.sources
    lacks_values = display.kind == "frame" and len(sources) == 1 and not sources[0].shown_values
    if not unchanged or table.kind != "frame" or not (table.rest or lacks_values):
        return
    shown = shown_table(cell, display.kind)  # type: ignore[arg-type]
    if shown is None or any(
        name in table.dropped and name not in table.columns for name in shown.names
    ):
        return  # the cell was run at another time than its place says
    complete = shown.complete and not any(c.one_hot for c in table.columns.values())
    pristine = not table.columns and not table.dropped and not table.steps
    columns: Columns = {}
    is_numbered = any(s.options.get("header", 0) is None for s in sources[:1]) and all(
        name.isdecimal() and name not in table.columns for name in shown.names
    )
    for name, dtype, values in shown.columns:
        key = int(name) if is_numbered else name
        column = table.column(key)
        column = column._replace(name=name) if is_numbered else column
        columns[key] = column._replace(dtype=dtype or column.dtype)
        if values and column.origin and not column.steps and len(sources) == 1:
            sources[0].shown_values.setdefault(column.origin, list(values))
    if not table.rest:
        return
    missing = {key: column for key, column in table.columns.items() if key not in columns}
    if complete:
        columns |= {key: lineage.doubted(column) for key, column in missing.items()}
        table.columns, table.rest, table.ordered = columns, None, not missing
    else:
        table.columns = columns | missing
        if not shown.complete and display.kind == "frame":  # as many are shown from each end
            table.leading = frozenset(shown.names[: len(shown.names) // 2])
    if pristine:
        seen[table.rows] = table.but()


def _learn_counts(cell: Cell, notebook_outputs: list[Display]) -> None:
    from leakcheck.project.printed_counts import shown_counts

    shown = [counts for counts in shown_counts(cell) if counts.complete]
    for display in notebook_outputs:
        table, column = display.then, display.then.only
        if column is None or len(table.rows.sources) != 1:
            continue
        if any(table.rows.events(Resample)) or any(table.rows.events(Where)):
            continue
        named = [counts for counts in shown if counts.column == column.name]
        found = named or (shown if len(notebook_outputs) == 1 else [])
        if len(found) == 1 and (name := column.origin or column.name):
            table.rows.sources[0].shown_counts.setdefault(name, _named(found[0].counts))


def _named(counts: dict[str, float]) -> dict[str, float]:
    """Of shares, the smallest stands for at least one row, and the largest class is not rare."""
    rows = list(counts.values())
    if 0 < sum(rows) < 1.5:
        unit, largest = min(filter(None, rows)), max(rows)
        rows = [gate.FEWEST_ROWS_NAMED if share == largest else share / unit for share in rows]
    return dict(zip(gate.class_names(list(counts), rows), counts.values(), strict=True))
