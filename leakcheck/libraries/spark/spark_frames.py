"""PySpark's sessions, frames, SQL functions and windows."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.flow.operations import indexing, operators, row_filters, statistics, storage
from leakcheck.flow.operations.coercion import as_table, column_from, map_tables
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Deferred,
    Library,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    items_of,
    key_of,
    text_of,
)
from leakcheck.libraries.column_expressions import columns_named, combination, flat, on
from leakcheck.libraries.pandas.frame_rows import without_other
from leakcheck.libraries.roles.catalogue import role
from leakcheck.libraries.sql.clients import frame_of
from leakcheck.libraries.sql.databases import Database

_NAMING_OPTIONS = ("dbtable", "dbTable", "query", "table", "collection")
_OF_COLUMNS = ("greatest", "least", "datediff", "concat", "array", "struct", "call")

method("spark", "count")(lambda site: algebra.length(site.table.rows))


function("kedro_datasets", "get_spark")(lambda site: LibraryObject("session"))


@method("session", "option options")
def _option(site: Site) -> Value:
    named = {text_of(site.args[0]): site.args[1]} if len(site.args) > 1 else {}
    return LibraryObject("session", kwargs={**site.object.kwargs, **named, **site.kwargs})


@method("session", "csv parquet json load jdbc createDataFrame")
def _read(site: Site) -> Value:
    given = site.arg(0, "path", "data")
    options = {**site.object.kwargs, **site.kwargs}
    given = given or options.get("path")
    if given is None or site.name == "jdbc":  # its options name a table or a query
        named = next((options[name] for name in _NAMING_OPTIONS if name in options), site.arg(1))
        table = frame_of(named, Database(key=key_of(given or options.get("url"))), site)
    elif site.name == "createDataFrame":
        table = as_table(given, site, "frame")
        names = site.arg(1, "schema")
        table = indexing.relabelled(table, names) if isinstance(names, Seq) else table
    elif site.name in ("csv", "parquet", "load") and "schema" not in options:
        separator = options.get("sep", options.get("delimiter"))
        table = storage.read_table(given, site, {"sep": plain(separator)} if separator else {})
    else:
        table = Table.of(storage.source_of(given, site))
    return table.but(dialect="spark", kind="frame")


attribute("spark", "write")(lambda site: LibraryObject("writer", args=[site.table]))


@method("writer", "save parquet csv")
def _write(site: Site) -> None:
    storage.save(site.arg(0, "path"), site.object.args[0], site)


@role("of-column", "method")
def _of_column(site: Site) -> Value:
    """A function that does what a column's `method` does. By default they have one name."""
    if not site.args or isinstance(site.args[0], int | float):
        return _sql_function(site)
    name = site.declaration.method or site.short_name
    return site.send(columns_named(site.args[:1], site), name, *site.args[1:])


@function("pyspark", "lag lead")
def _neighbour(site: Site) -> Value:
    offset = site.arg(1, "offset", default=1)
    periods = offset if site.short_name == "lag" else operators.unary("-", offset, site)
    column = columns_named([site.arg(0, "col")], site)
    # A frame's own column is taken in the window's order too.
    in_order = Deferred(
        lambda table: map_tables(on(table, column), lambda t: t.but(rows=table.rows))
    )
    return site.send(in_order, "shift", periods)


@function("pyspark", "rand")
def _random(site: Site) -> Value:
    draws = Unknown()
    draws.maker = "rand"
    return Deferred(lambda table: draws)


@function("pyspark", "monotonically_increasing_id row_number")
def _numbering(site: Site) -> Value:
    return Deferred(lambda table: table.holding(lineage.fresh()))


@function("pyspark", "array array_repeat")
def _array(site: Site) -> Value:
    is_constant = not any(isinstance(v, str | Deferred | Table) for v in flat(site.args))
    return LibraryObject("constants") if is_constant else _sql_function(site)


@function("pyspark", "explode")
def _explode(site: Site) -> Value:
    """A row for each of a list of constants is the usual way to oversample."""
    is_constant = getattr(site.arg(0, "col"), "kind", "") == "constants"
    return LibraryObject("copies") if is_constant else _sql_function(site)


@function("pyspark", "udf")
def _user_function(site: Site) -> Value:
    return Library("pyspark.sql.functions.udf.call")


@function("pyspark", "sql.functions.*")
def _sql_function(site: Site) -> Value:
    """Text names a column in the first place. Elsewhere it is mostly a format or a pattern."""
    takes_columns = site.short_name in _OF_COLUMNS
    values = flat(site.args)
    if site.short_name == "concat_ws":
        values, takes_columns = values[1:], True
    others = [value for value in values[1:] if takes_columns or not isinstance(value, str)]
    return combination([*values[:1], *others], site)


@function("pyspark", "partitionBy orderBy rowsBetween rangeBetween Window")
@method("spark_window", "partitionBy orderBy rowsBetween rangeBetween")
def _window(site: Site) -> Value:
    window = (
        site.receiver.copy()
        if isinstance(site.receiver, LibraryObject)
        else LibraryObject("spark_window")
    )
    if site.short_name == "orderBy":
        window.attrs["order"] = Seq(flat(site.args))
    elif site.short_name == "partitionBy":
        window.attrs["partition"] = Seq(flat(site.args))
    elif site.short_name in ("rowsBetween", "rangeBetween"):
        window.attrs.update(start=site.arg(0, "start"), end=site.arg(1, "end"))
    return window


@method("spark", "withColumn withColumns")
def _with_column(site: Site) -> Value:
    table, given = site.table, site.arg(0, "colName")
    columns = given.items if isinstance(given, Map) else {text_of(given): site.arg(1, "col")}
    for name, value in columns.items():
        if isinstance(value, LibraryObject) and value.kind == "copies":
            table = row_filters.copied(table, site)
        table = table.assigned(name, column_from(on(site.table, value), site))
    return table


@method("spark", "withColumnRenamed")
def _rename(site: Site) -> Value:
    return site.table.renamed({text_of(site.arg(0, "existing")): text_of(site.arg(1, "new"))})


@method("spark", "alias")
def _alias(site: Site) -> Value:
    table = site.table
    return table.named([text_of(site.arg(0))]) if table.kind == "series" else table


@method("spark", "toDF")
def _name_columns(site: Site) -> Value:
    names = site.spread[0] if site.spread else Seq(flat(site.args))
    return indexing.relabelled(site.table, names) if site.values else site.table


attribute("spark", "na")(lambda site: site.table.but(view="na"))
method("na", "drop")(lambda site: site.send(site.table.but(), "dropna", **site.kwargs))


@method("na", "fill")
@method("spark", "fillna")
def _fill(site: Site) -> Value:
    value, names = site.arg(0, "value"), site.arg(1, "subset")
    if names is not None and all(isinstance(name, str) for name in items_of(names)):
        value = Map(dict.fromkeys(items_of(names), value))
    return site.send(site.table.but(), "fill_null", value)


@method("spark", "approxQuantile")
def _quantile(site: Site) -> Value:
    columns = indexing.select_columns(site.table, site.arg(0, "col"), site)
    return statistics.statistic(columns, "quantile", site)


@method("spark", "union unionAll unionByName")
def _union(site: Site) -> Value:
    return site.send(site.table, "append", site.arg(0, "other"))


method("spark", "subtract exceptAll")(without_other)


@method("spark", "sample sampleBy")
def _sample(site: Site) -> Value:
    """`sample` may leave out its first argument, `withReplacement`."""
    first = 0 if isinstance(site.arg(0), float) else 1
    options = {
        "replace": site.arg(0, "withReplacement") is True,
        "frac": site.arg(first, "fraction", "fractions"),
        "random_state": site.arg(first + 1, "seed"),
    }
    site.name = "sample"
    return row_filters.sampled(site.table, site, options)


@method("spark", "randomSplit")
def _random_split(site: Site) -> Value:
    site.run.drafts.evaluates = True
    table, weights = site.table, items_of(site.arg(0, "weights"))
    ways = max(2, len(weights))
    options = {"test_size": weights[-1] if weights else None, "random_state": site.arg(1, "seed")}
    split = row_filters.new_split(site, "randomSplit", table.rows, options, ways=ways)
    return Seq(row_filters.side_of(table, split, index) for index in range(ways))
