"""Steps whose facts come from the query, and whose recipe is the pandas call that does the same.

A column keeps its recipe and its formula only while they give what the database gives.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from leakcheck.facts.records import Column
from leakcheck.flow.operations import access, recording
from leakcheck.flow.operations.coercion import column_from
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Library, Value, blend


def table_of(value: Value) -> Table:
    """The result of an operation that always gives one."""
    assert isinstance(value, Table)
    return value


def get(table: Table, key: Value, site: Site) -> Table:
    return table_of(access.get_item(table, key, site))


def send(table: Table, name: str, site: Site, /, *args: Value, **kwargs: Value) -> Table:
    return table_of(site.send(table, name, *args, **kwargs))


def put(table: Table, name: str, value: Value, site: Site) -> Table:
    table = table.copy()
    access.set_item(table, name, value, site)
    return table


def inexact(table: Table) -> Table:
    return table.each(lambda column: column._replace(formula=None))


def made(facts: Table, op: str, site: Site, /, *args: Value, **kwargs: Value) -> Table:
    """The column that `facts` describes, as this call makes it."""
    return table_of(recording.recorded(op, args, kwargs, site, lambda: inexact(facts)))


def via(op: str, site: Site, table: Table, /, *args: Value, **kwargs: Value) -> Table:
    """A call on the way to a column, whose own result is of no interest."""
    return table_of(recording.recorded(op, [table, *args], kwargs, site, table.but, makes=False))


def retouched(table: Table, change: Callable[[Column], Column]) -> Table:
    """The same values, of which something else is known."""
    return table.each(change, recipe=table.recipe, mask=table.mask)


def typed(table: Table, dtype: str | None) -> Table:
    return retouched(table, lambda column: column._replace(dtype=dtype))


def dtype_of(value: Value) -> str | None:
    if isinstance(value, Table):
        return value.only.dtype if value.only else None
    kinds = {str: "text", bool: "bool", int: "int", float: "float"}
    return next((name for kind, name in kinds.items() if isinstance(value, kind)), None)


def combination(values: Iterable[Value], frame: Table, site: Site) -> Table:
    """Some function of these, on each of the frame's rows."""
    values = list(values)
    columns = [value.merged(site.place) for value in values if isinstance(value, Table)]
    column = lineage.combined(columns, site.place)
    return frame.holding(lineage.with_steps(column, blend(*values).steps))


def as_column(value: Value, frame: Table, site: Site) -> Table:
    if isinstance(value, Table):
        return value
    facts = frame.holding(column_from(value, site)._replace(dtype=dtype_of(value)))
    index = via("index", site, frame.copy())
    kind: dict[str, Value] = {"dtype": Library("builtins.float")} if value is None else {}
    return made(facts, "pandas.Series", site, value, index=index, **kind)
