"""The column expressions of polars and Spark.

A summary such as `col("x").mean()` is an unknown value that is `bound` to the columns that it
summarises, until a window, a grouping or a frame spreads it over rows.
"""

from __future__ import annotations

from leakcheck.facts.records import POSITION, Column, Mark, StepKind
from leakcheck.facts.terms import Formula
from leakcheck.flow.operations import arithmetic, indexing, row_filters, statistics
from leakcheck.flow.operations.coercion import as_table, column_from, known_table, tables_in
from leakcheck.flow.operations.signatures import apply
from leakcheck.flow.operations.unknown_calls import derived, mark_of
from leakcheck.flow.running.handlers import METHODS, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.strings import display_text
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Deferred,
    Library,
    LibraryObject,
    Seq,
    Unknown,
    Value,
    amount_of,
    blend,
    items_of,
    key_of,
    text_of,
)
from leakcheck.libraries.pandas.frame_columns import affixed, drop_columns, matching
from leakcheck.libraries.pandas.frame_times import is_newest_first, windowed
from leakcheck.libraries.roles.catalogue import role
from leakcheck.libraries.roles.value_roles import unchanged

SUMMARIES = "mean median std var min max quantile mode sum count len n_unique first last"


def flat(values: list[Value]) -> list[Value]:
    return [item for value in values for item in items_of(value)]


def on(table: Table, value: Value) -> Value:
    return value.evaluate(table) if isinstance(value, Deferred) else value


def any_columns(value: Unknown, table: Table, site: Site) -> Table:
    return derived([table], site).marked(mark_of(site, value.maker))


def columns_named(names: list[Value], site: Site) -> Deferred:
    """The expression for names, or for what is already an expression or a column."""
    site = site.having()

    def evaluate(table: Table) -> Value:
        if len(names) == 1 and isinstance(names[0], Deferred | Table):
            return on(table, names[0])
        if any(isinstance(name, str) and name.startswith(("*", "^")) for name in names):
            return (
                table.but() if names == ["*"] else matching(table, None if names[1:] else names[0])
            )
        return indexing.select_columns(table, names[0] if len(names) == 1 else Seq(names), site)

    return Deferred(evaluate)


def combination(values: list[Value], site: Site) -> Deferred:
    """A function of these columns on each row."""
    site = site.having()

    def evaluate(table: Table) -> Value:
        site.run.spend(20)
        given = [on(table, columns_named([v], site) if isinstance(v, str) else v) for v in values]
        columns = [column for part in tables_in(Seq(given)) for column in part.every]
        made = _repeatable(lineage.combined(columns, site.place), given, site)
        return table.holding(lineage.with_steps(made, blend(*given).steps))

    return Deferred(evaluate)


def _repeatable(column: Column, given: list[Value], site: Site) -> Column:
    """One function of the same columns is one column, so two filters on it can be compared."""
    keys = (
        tuple(c.identity for c in v.every) if isinstance(v, Table) else key_of(v) for v in given
    )
    identity = (site.name, hash(tuple(keys)))  # nested tuples would double with each call
    return column._replace(identity=identity, inputs=column.inputs | {identity})


@function("polars", "col")
@function("pyspark", "col column")
def _column(site: Site) -> Value:
    return columns_named(flat(site.args), site)


@function("polars", "all exclude")
def _all_but(site: Site) -> Value:
    names, site = Seq(flat(site.args)), site.having()
    return Deferred(lambda table: drop_columns(table, names, site))


function("polars", "selectors.*")(lambda site: Deferred(Table.doubted))


@function("polars", f"col.* {SUMMARIES}")
def _shorthand(site: Site) -> Value:
    """`pl.mean("x")` and `pl.col.x.mean()` are both `pl.col("x").mean()`."""
    path = site.name.split(".")
    if path[1] == "col":
        return site.send(columns_named([path[2]], site), path[-1], *site.args, **site.kwargs)
    return site.send(columns_named(flat(site.args[:1]), site), path[-1])


@function("polars", "sum_horizontal mean_horizontal min_horizontal max_horizontal concat_str")
def _horizontal(site: Site) -> Value:
    return combination(flat(site.args), site)


@function("polars", "coalesce")
@function("pyspark", "coalesce")
def _coalesce(site: Site) -> Value:
    values = flat(site.args)
    return site.send(columns_named(values[:1], site), "fill_null", *values[1:2])


@function("polars", "when")
@function("pyspark", "when")
def _when(site: Site) -> Value:
    site = site.having(*site.args)

    def evaluate(table: Table) -> Value:
        values = [on(table, value) for value in site.args]
        return arithmetic.conditional(values[:1], values[1:], site) or Unknown()

    return Deferred(evaluate)


@method("Deferred", "*")
def _extend(site: Site) -> Value:
    inner, site = site.receiver_as(Deferred), site.having(*site.args, **site.kwargs)

    def evaluate(table: Table) -> Value:
        site.run.spend(40)
        value = inner.evaluate(_in_window_order(table, site) if site.name == "over" else table)
        if site.name == "over" and isinstance(value, Table):
            value = _per_partition(value.but(rows=table.rows), table, site)
        options = {name: on(table, option) for name, option in site.kwargs.items()}
        call = site.having(*(on(table, arg) for arg in site.args), **options)
        if isinstance(value, Table):
            columns = unchanged(value)
            columns.dialect = ""
            return _of_columns(columns, call)
        return _of_summary(value, table, call)

    return Deferred(evaluate)


def _in_window_order(table: Table, site: Site) -> Table:
    window = site.arg(0, "window")
    keys = window.attrs.get("order") if isinstance(window, LibraryObject) else None
    if keys := keys or site.kwargs.get("order_by"):
        return sorted_by(table, list(items_of(keys)), site)
    return table


def _per_partition(made: Table, table: Table, site: Site) -> Table:
    window = site.arg(0, "window", "partition_by")
    given = [window.attrs.get("partition")] if isinstance(window, LibraryObject) else [window]
    keys = [on(table, key) for key in flat([*given, *site.args[1:]])]
    return statistics.within_groups(made, table, keys)


@method("expression spark", "desc desc_nulls_first desc_nulls_last")
def _descending(site: Site) -> Value:
    return site.table.but(view="descending")


def _renamed(table: Table, site: Site) -> Table:
    text = text_of(site.arg(0, "name"))
    if site.name == "alias":
        return table.holding(table.merged(site.place)._replace(name=display_text(text)))
    start, end = (text, "") if site.name == "prefix" else ("", text)
    if table.rest:
        return table.holding(lineage.doubted(lineage.obscured(table.every, site.place)))
    return affixed(table, start, end, site).but(ordered=True)


def _of_columns(value: Table, site: Site) -> Value:
    name = site.name
    if value.error or (name in SUMMARIES.split() and value.predictions):
        return value if name == "alias" else site.send(value, name, *site.args)
    if name in SUMMARIES.split():
        summary = statistics.statistic(value, name, site)
        summary.bound = (value, name)
        return summary
    if name in ("alias", "prefix", "suffix"):
        return _renamed(value, site)
    if name in ("over", "keep"):
        return value
    if name in ("then", "otherwise", "when"):
        return arithmetic.conditional([value], site.args, site)
    result = _operated(value, site)
    if (
        isinstance(result, Table)
        and result.only
        and value.only
        and _is_new(result.only, value.only)
    ):
        named = _repeatable(result.only, [value, *site.values], site)._replace(name=value.only.name)
        return result.holding(named).but(mask=result.mask)
    return result


def _is_new(column: Column, original: Column) -> bool:
    return column.name is None and column.identity != original.identity


def _operated(value: Table, site: Site) -> Value:
    """Most of an expression's methods are those of a table."""
    if meaning := METHODS.get(("expression", site.name)):
        site.receiver = value
        return apply(meaning, site)
    if site.name == "is_in" and value.only and value.only.dtype == POSITION:
        value = value.but(kind="index")
    return site.send(value, site.name, *site.args, **site.kwargs)


@role("moving-summary", "method")
def _moving_summary(site: Site) -> Value:
    """`method` summarises a window. Without one, it takes in all the rows so far."""
    statistic = site.declaration.method
    size = site.parameter("window_size") if statistic else None
    centred, reverse = (site.kwargs.get(name) is True for name in ("center", "reverse"))
    lagged = site.kwargs.get("closed") in ("left", "none")
    return windowed(site.table, site, statistic or site.name, size, centred, lagged, reverse)


@method("expression", "qcut")
def _binned(site: Site) -> Value:
    step = statistics.learned(site.table, site.name, site, StepKind.ENCODER)
    return arithmetic.classed(site.table, None, site).with_steps((step,))


method("expression", "exclude")(lambda site: drop_columns(site.table, Seq(flat(site.args)), site))


def _summarised(value: Value) -> Table | None:
    bound = value.bound if isinstance(value, Unknown) else None
    return bound[0] if bound and isinstance(bound[0], Table) else None


def _of_summary(value: Value, table: Table, site: Site) -> Value:
    columns = _summarised(value)
    if site.name == "over":
        window = site.arg(0, "window")
        if (
            columns
            and isinstance(window, LibraryObject)
            and (moving := _moving(columns, window, site))
        ):
            return moving.but(rows=table.rows)
        return _per_partition(spread_over(value, table, site), table, site)
    if site.name not in ("alias", "prefix", "suffix"):
        return value
    renamed = blend(value)
    renamed.bound = (_renamed(columns or table.holding(lineage.fresh()), site), site.name)
    return renamed


def _bound(value: Value) -> str:
    return value.name.rpartition(".")[2] if isinstance(value, Library) else ""


def _moving(columns: Table, window: LibraryObject, site: Site) -> Table | None:
    """A summary over a Spark window that moves. An ordered one ends at its own row by default."""
    start = window.attrs.get("start")
    end = window.attrs.get("end", 0 if "order" in window.attrs else None)
    if isinstance(end, Library):
        whole = _bound(start) == "unboundedPreceding"
        end = 0 if _bound(end) == "currentRow" else None if whole else 1
    if end is None:
        return None
    direction = amount_of(end).sign
    if not isinstance(end, int) and direction != -1:
        return columns.holding(lineage.obscured(columns.every, site.place))
    if is_newest_first(columns):  # then the rows before its own are the later ones
        begins = 0 if _bound(start) == "currentRow" else start if isinstance(start, int) else -1
        direction = (begins < 0) - (begins > 0)
    mark = Mark(site.place, "a window that ends after its row" if direction == 1 else "a window")
    made = columns.each(lambda column: lineage.windowed(column, mark, None, direction == 1))
    return made.each(lambda c: lineage.shifted(c, mark, 1, False)) if direction == -1 else made


def spread_over(value: Value, table: Table, site: Site) -> Table:
    """A value on each of the table's rows, under the names of the columns that it summarises."""
    if made := known_table(value, site):
        return made

    def constant(column: Column) -> Column:
        return column_from(value, site)._replace(name=column.name, sure=column.sure)

    columns = _summarised(value)
    return columns.each(constant) if columns else table.holding(column_from(value, site))


def _falls(key: Table) -> bool:
    how = key.only.formula if key.only else None
    is_negated = how is not None and how.op == "*" and Formula("constant", (-1,)) in how.args
    return key.view == "descending" or is_negated


def sorted_by(table: Table, given: list[Value], site: Site) -> Table:
    keys = [on(table, key) for key in given]
    if any(isinstance(key, Unknown) and key.maker == "rand" for key in keys):
        return row_filters.shuffled(table, site)
    names = [key.only.name if isinstance(key, Table) and key.only else key for key in keys]
    options = {k: v for k, v in site.kwargs.items() if k in ("ascending", "descending")}
    if any(isinstance(key, Table) and _falls(key) for key in keys[-1:]):
        options["descending"] = True
    return as_table(site.send(table, "sort_values", Seq(names), **options), site)
