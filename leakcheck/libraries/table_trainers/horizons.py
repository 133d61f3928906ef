"""Lags that are shorter than the horizon of a forecast."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.records import Column, Mark
from leakcheck.facts.rows import Side
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import ModelDraft
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Value


def mark_short_lags(model: ModelDraft | None, series: Value, given: Value, site: Site) -> None:
    """`given` holds covariates for all the periods that are forecast at once.

    A lag of the series is known for its first few periods only. The rest are the answers.
    """
    if not (model and isinstance(series, Table) and series.only and isinstance(given, Table)):
        return
    if site.run.repeating() or not algebra.disjoint(model.rows, given.rows):
        return
    horizon, marked = _periods(given), []
    for column in given.columns.values():
        lag = _lag(column, series.only)
        if column.past and lag and lag < (horizon or 2):
            ahead = f"the forecast's {horizon} periods" if horizon else "the forecast"
            mark = Mark(column.past.place, f"a lag that is shorter than {ahead}")
            marked.append(column._replace(future=mark))
        elif column.future and not column.future.weak:
            marked.append(column)
    model.features = model.features._replace(columns=(*model.features.columns, *marked))


def _lag(column: Column, series: Column) -> int | None:
    shifts = (each for each in column.inputs if type(each) is tuple and each[0] == series.identity)
    return min(
        (each[1] for each in shifts if isinstance(each[1], int) and each[1] > 0), default=None
    )


def _periods(table: Table) -> int | None:
    """None if they are a share of the series, or run on from a date."""
    if not (length := algebra.length(table.rows)).terms:
        return int(length.constant)
    sizes = [side.split.call.kwargs.get("test_size") for side in table.rows.events(Side)]
    return sizes[-1] if sizes and isinstance(sizes[-1], int) else None
