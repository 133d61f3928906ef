"""Roles of calls that keep their rows, and learn nothing."""

from __future__ import annotations

from leakcheck.flow.operations import (
    arithmetic,
    dispatch,
    learning,
    operators,
    score_records,
    statistics,
)
from leakcheck.flow.operations.coercion import as_table, known_table, tables_in
from leakcheck.flow.operations.unknown_calls import derived, mark_of
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import rescaling
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Class,
    Function,
    Library,
    Partial,
    Range,
    Seq,
    Unknown,
    Value,
    blend,
)
from leakcheck.libraries.roles.catalogue import operand, role

role("passes-on", public=True)(operand)
role("displays", public=True)(dispatch.show)
role("no-effect")(lambda site: Unknown())
role("combines")(lambda site: blend(*site.values))


def unchanged(table: Table, kind: str | None = None) -> Table:
    """The same values in another container or layout."""
    kind = table.kind if kind is None or table.kind in ("row", "index", "values") else kind
    return table.but(kind=kind, mask=table.mask, error=table.error, detail=table.detail)


@role("same-values", returns="array list")
def _same_values(site: Site) -> Value:
    value, kind = operand(site), site.declaration.returns or None
    if isinstance(value, Table | Seq | Range) and (table := known_table(value, site)):
        made = unchanged(table, kind)
        if kind == "array":
            made.dialect = ""
            if site.name == "reshape" and site.args == [1, -1] and made.only and made.kind != "row":
                made.view = "transposed"
            if table.kind == "frame" and not made.picked_at:
                made.note_pick(site.place)
        return made
    if isinstance(value, Seq) and not any(isinstance(item, str) for item in value.items):
        whole = score_records.tabulated(value.items) if blend(value).scores else blend(value)
        return whole if whole.shaped else as_table(value, site) if value.open else value
    return value


@role("rounds", returns="array")
def _rounds(site: Site) -> Value:
    made = _same_values(site)
    if isinstance(made, Table) and made.predictions and not operand(site, 1):
        return made.each(lambda column: rescaling.rounded(column, site.place))
    return made


@role("element-wise", "formula merges rescales")
def _element_wise(site: Site) -> Value:
    """`merges`: different values may give one result."""
    given = [site.receiver, *site.values]
    found = (known_table(value, site) for value in given if isinstance(value, Table | Seq))
    tables, how = [table for table in found if table], site.declaration
    if len({bool(table.predictions) for table in tables}) != 1:
        if tables:  # predictions meet labels, in a way that is no known score
            learning.escape(tables, mark_of(site).gap)
        result = blend(*given)
        if how.formula == "sqrt":
            learning.take_root(result)
        return result
    if tables[1:]:
        made = derived(tables, site).with_steps(tuple(s for t in tables[1:] for s in t.steps))
    else:
        change = arithmetic.classed if how.merges and not tables[0].error else arithmetic.mapped
        made = change(tables[0], how.formula, site)
    steps = statistics.used(Seq(value for value in given if not tables_in(value)), "")
    return made.with_steps(steps) if steps else made


@role("operator", "symbol reflected")
def _operator(site: Site) -> Value:
    symbol, left, right = site.declaration.symbol, operand(site), operand(site, 1)
    if site.declaration.reflected:
        left, right = right, left
    if symbol == "~":
        return operators.unary(symbol, left, site)
    work = operators.compare if symbol in arithmetic.COMPARISONS else operators.binary
    return work(symbol, left, right, site)


@role("decorator")
def _decorator(site: Site) -> Value:
    """With or without options, it leaves what the function returns as it is."""
    given = site.arg(0)
    is_given = isinstance(given, Function | Class | Partial | Library | Unknown)
    return given if is_given else Library(site.name)


@role("seeds")
def _seeds(site: Site) -> None:
    site.run.seeded, site.run.stream = True, HEAP.stamp()


@role("exits")
def _exits(site: Site) -> Value:
    ending = Unknown()
    ending.maker = "exit"
    return ending
