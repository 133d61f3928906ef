"""polars, and the column expressions that Spark shares with it."""

from __future__ import annotations

from leakcheck.flow import arithmetic, indexing, lineage, operators, selection, storage
from leakcheck.flow.coercion import as_table, column_from, known_table
from leakcheck.flow.libraries.pandas_columns import drop_columns
from leakcheck.flow.libraries.pandas_rows import windowed
from leakcheck.flow.libraries.pandas_tables import concatenate
from leakcheck.flow.libraries.registry import first_argument, function, method
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table, side_by_side
from leakcheck.flow.values import Deferred, Seq, Slice, Unknown, Value, blend, items_of, plain

function("polars", "lit")(first_argument)
function("pyspark", "lit")(first_argument)


@function("polars", "read_csv scan_csv read_parquet scan_parquet read_ipc read_ndjson read_excel")
def _read(site: Site) -> Value:
    renamed = {
        "separator": "sep",
        "skip_rows": "skiprows",
        "null_values": "na_values",
        "new_columns": "names",
        "columns": "usecols",
    }
    options = {new: plain(site.kwargs[old]) for old, new in renamed.items() if old in site.kwargs}
    if site.kwargs.get("has_header") is False:
        options["header"] = None
    return storage.read_table(site.arg(0, "source"), site, options).but(dialect="polars")


@function("polars", "DataFrame from_pandas")
def _construct(site: Site) -> Value:
    return as_table(first_argument(site), site).but(dialect="polars", kind="frame")


@function("polars", "concat")
def _concat(site: Site) -> Value:
    return concatenate(site.arg(0, "items"), site.kwargs.get("how") == "horizontal", site)


def _flat(values: list[Value]) -> list[Value]:
    return [item for value in values for item in items_of(value)]


@function("polars", "col all exclude")
@function("pyspark", "col")
def _column(site: Site) -> Value:
    names, name, site = _flat(site.args), site.short_name, site.having()

    def evaluate(table: Table) -> Value:
        if name != "col":
            return drop_columns(table, Seq(names), site)
        return indexing.select_columns(table, names[0] if len(names) == 1 else Seq(names), site)

    return Deferred(evaluate)


def on(table: Table, value: Value) -> Value:
    return value.evaluate(table) if isinstance(value, Deferred) else value


@function("polars", "when")
@function("pyspark", "when")
def _when(site: Site) -> Value:
    site = site.having(*site.args)
    return Deferred(
        lambda table: arithmetic.conditional([on(table, v) for v in site.args], [], site)
    )


@method("Deferred", "*")
def _extend(site: Site) -> Value:
    inner, name = site.receiver, site.name
    site = site.having(*site.args, **site.kwargs)

    def evaluate(table: Table) -> Value:
        value, args = inner.evaluate(table), [on(table, arg) for arg in site.args]
        if isinstance(value, Unknown) and value.steps and name in ("over", "alias"):
            value = table.holding(lineage.with_steps(lineage.fresh(), value.steps))
        if not isinstance(value, Table) or name == "over":
            return value
        if name == "alias" and isinstance(site.arg(0), str):
            return value.holding(value.merged(site.place)._replace(name=site.arg(0)))
        if name in ("then", "otherwise", "when"):
            return arithmetic.conditional([value], args, site)
        if name.startswith(("rolling_", "ewm_")):
            size, centred = site.arg(0, "window_size"), site.kwargs.get("center") is True
            return windowed(value, site, name.partition("_")[2], size, centred)
        result = site.send(value.but(dialect=""), name, *args, **site.kwargs)
        if isinstance(result, Table) and result.only and value.only and not result.only.name:
            return result.holding(result.only._replace(name=value.only.name))
        return result

    return Deferred(evaluate)


def _outputs(site: Site) -> list[Table]:
    table = site.receiver
    made = []
    for value in _flat(site.args):
        if isinstance(value, Deferred):
            value = value.evaluate(table)
        if isinstance(value, str | Unknown) and not blend(value).steps:
            value = table.but() if value == "*" else indexing.select_columns(table, value, site)
        made.append(known_table(value, site) or table.holding(column_from(value, site)))
    for name, value in site.kwargs.items():
        made.append(table.holding(column_from(on(table, value), site)._replace(name=name)))
    return made


@method("polars spark", "select")
def _select(site: Site) -> Value:
    outputs = _outputs(site)
    return side_by_side(outputs, "frame") if outputs else site.receiver.doubted()


@method("polars", "with_columns")
def _with_columns(site: Site) -> Value:
    table = site.receiver.but()
    for output in _outputs(site):
        for key, column in output.columns.items():
            table = table.assigned(key, column)
        if output.rest:
            table = table.with_steps(output.rest.steps)
    return table


@method("polars spark", "filter where")
def _filter(site: Site) -> Value:
    table = site.receiver
    for test in site.args:
        if isinstance(test, str):
            table = site.send(table, "query", test)
        else:
            table = selection.select_rows(table, on(table, test), site)
    return table


@method("polars spark", "drop")
def _drop(site: Site) -> Value:
    return drop_columns(site.receiver, Seq(_flat(site.args)), site)


@method("polars", "get_column to_series")
def _get_column(site: Site) -> Value:
    return indexing.select_columns(site.receiver, site.arg(0, default=0), site, by_position=True)


@method("polars", "slice")
def _slice(site: Site) -> Value:
    start, length = site.arg(0, "offset"), site.arg(1, "length")
    stop = None if length is None else operators.binary("+", start, length, site)
    return selection.select_rows(site.receiver, Slice(start, stop), site)
