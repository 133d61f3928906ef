"""The frame methods of polars and Spark that evaluate column expressions."""

from __future__ import annotations

from leakcheck.facts.terms import Formula
from leakcheck.flow.operations import operators, row_filters, statistics
from leakcheck.flow.operations.coercion import as_table, column_from, tables_in
from leakcheck.flow.running.handlers import is_foreign, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    items_of,
    pair,
    text_of,
)
from leakcheck.libraries.column_expressions import (
    any_columns,
    columns_named,
    flat,
    on,
    sorted_by,
    spread_over,
)
from leakcheck.libraries.pandas.frame_building import as_of
from leakcheck.libraries.pandas.frame_columns import drop_columns
from leakcheck.libraries.sql.clients import expression


def _results(table: Table, site: Site) -> list[Value]:
    """What each argument is on this table. A keyword names its result."""
    given = flat(site.args) + [value for spread in site.spread for value in items_of(spread)]
    results = []
    for value in given:
        if isinstance(value, Map):  # Spark's `{"column": "mean"}`
            value = site.send(columns_named(list(value.items), site), "mean")
        elif is_foreign(value):
            value = any_columns(value, table, site)
        elif isinstance(value, str | Unknown):
            value = columns_named([value], site)
        results.append(on(table, value))
    for name, value in site.kwargs.items():
        value = columns_named([value], site) if isinstance(value, str) else value
        value = any_columns(value, table, site) if is_foreign(value) else value
        results.append(table.holding(column_from(on(table, value), site)._replace(name=name)))
    return results


@method("polars spark", "select agg")
def _select(site: Site) -> Value:
    table = site.table
    results = _results(table, site)
    if results and not tables_in(Seq(results)):
        return blend(*results)  # one row of summaries
    outputs = [spread_over(result, table, site) for result in results]
    return side_by_side(outputs, "frame").but(dialect=table.dialect) if outputs else table.doubted()


def _leftmost(formula: Formula | None) -> str | None:
    """Arithmetic without an alias replaces its first column."""
    while formula and formula.op in ("+", "-", "*", "/"):
        formula = formula.args[0]
    return str(formula.args[0]) if formula and formula.op == "column" else None


@method("polars", "with_columns")
def _with_columns(site: Site) -> Value:
    table = site.table.but()
    for result in _results(site.table, site):
        output = spread_over(result, table, site)
        for key, column in output.columns.items():
            key = key if column.name else _leftmost(column.formula) or key
            was_sure = key in table.columns and table.columns[key].sure
            table = table.assigned(key, column)
            if not column.sure and not was_sure:
                table = table.but(columns={**table.columns, key: column})
        if output.rest:
            table = table.with_steps(output.rest.steps)
    return table


@method("polars spark", "filter where")
def _filter(site: Site) -> Value:
    table = site.table
    equalities = (
        operators.compare("==", columns_named([name], site), value, site)
        for name, value in site.kwargs.items()
        if name != "condition"
    )
    for test in (*flat(site.args), *equalities, *items_of(site.kwargs.get("condition", Seq()))):
        test = expression(test, site, is_test=True) if isinstance(test, str) else test
        table = row_filters.select_rows(table, on(table, test), site)
    return table


@method("polars spark", "drop")
def _drop(site: Site) -> Value:
    names = [on(site.table, value) for value in (*flat(site.args), *flat(list(site.spread)))]
    keys = [v.only.name if isinstance(v, Table) and v.only else v for v in names]
    return drop_columns(site.table, Seq(keys), site)


@method("polars spark", "sort orderBy")
def _sort(site: Site) -> Value:
    return sorted_by(site.table, flat(site.args or [site.kwargs.get("by")]), site)


@method("polars spark", "join join_asof")
def _join(site: Site) -> Value:
    table, other = site.table, site.arg(0, "other")
    how = text_of(site.arg(2, "how"))
    if how.endswith("anti"):
        return row_filters.without_rows(table, other, site)
    if how.endswith("semi"):
        return row_filters.narrowed(table, row_filters.unknown_filter(site.unique(), site))
    keys = [key for v in (site.arg(1, "on"), site.kwargs.get("by")) for key in items_of(v)]
    suffix = site.kwargs.get("suffix", "_right" if table.dialect == "polars" else "")
    other = as_of(other, site.kwargs.get("strategy"), site)
    return site.send(table, "merge", other, on=Seq(keys), suffixes=pair("", suffix))


@method("polars spark", "group_by groupBy groupby")
def _group(site: Site) -> Value:
    return LibraryObject("grouped", args=[site.table, Seq(flat(site.args))])


@method("grouped", "*")
def _aggregate(site: Site) -> Value:
    table, keys = as_table(site.object.args[0], site), site.object.args[1]
    groups = site.send(table.but(dialect=""), "groupby", keys)
    is_counted = site.name in ("agg", "len", "count")
    made = site.send(groups, "size" if is_counted else {"avg": "mean"}.get(site.name, site.name))
    if not isinstance(made, Table):
        return made
    if site.name == "agg":
        outputs = [spread_over(result, table, site) for result in _results(table, site)]
        labels = made.keeping(key for key in items_of(keys) if isinstance(key, str))
        made = side_by_side([labels, *outputs]).but(ordered=False)
        made = statistics.within_groups(made, table, items_of(keys))
    return made.but(dialect=table.dialect)
