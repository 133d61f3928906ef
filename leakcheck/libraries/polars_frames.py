"""polars' frames. Most of their methods are pandas', or take column expressions."""

from __future__ import annotations

from leakcheck.flow.operations import indexing, operators, row_filters, storage
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.values import Seq, Slice, Value, key_of, text_of
from leakcheck.libraries.pandas.frame_building import concatenate

_PANDAS_OPTIONS = {
    "separator": "sep",
    "skip_rows": "skiprows",
    "n_rows": "nrows",
    "null_values": "na_values",
    "columns": "usecols",
    "eol_char": "lineterminator",
    "comment_prefix": "comment",
    "quote_char": "quotechar",
    "skip_lines": "skiprows",
    "sheet_name": "sheet_name",
}


@function(
    "polars",
    "read_csv scan_csv read_parquet scan_parquet read_ipc scan_ipc read_ndjson scan_ndjson "
    "read_json read_excel",
)
def _read(site: Site) -> Value:
    given = site.kwargs
    options = {new: plain(given[old]) for old, new in _PANDAS_OPTIONS.items() if old in given}
    if given.get("has_header") is False:
        options["header"] = None
    table = storage.read_table(site.arg(0, "source"), site, options)
    if skipped := given.get("skip_rows_after_header"):
        table = row_filters.narrowed(table, row_filters.unknown_filter(key_of(skipped), site))
    if "new_columns" in given:
        table = indexing.relabelled(table, given["new_columns"])
    return table.but(dialect="polars")


@function("polars", "DataFrame LazyFrame from_pandas from_arrow")
def _construct(site: Site) -> Value:
    return as_table(first_argument(site), site).but(dialect="polars", kind="frame")


@function("polars", "Series")
def _series(site: Site) -> Value:
    name, values = site.arg(0, "name"), site.arg(1, "values")
    if not isinstance(name, str):
        name, values = None, name or values
    table = as_table(values, site)
    return table.holding(table.merged(site.place)._replace(name=name), "series")


@function("polars", "concat")
def _concat(site: Site) -> Value:
    return concatenate(site.arg(0, "items"), site.kwargs.get("how") == "horizontal", site)


@method("polars", "vstack hstack")
def _stack(site: Site) -> Value:
    return concatenate(Seq([site.table, first_argument(site)]), site.name == "hstack", site)


@method("polars", "with_row_index with_row_count")
def _number_rows(site: Site) -> Value:
    name = site.arg(0, "name", default="index" if site.name == "with_row_index" else "row_nr")
    return site.table.assigned(text_of(name), lineage.position()).but(ordered=False)


@method("polars", "get_column to_series")
def _get_column(site: Site) -> Value:
    key = site.arg(0, "name", "index", default=0)
    return indexing.select_columns(site.table, key, site, by_position=True)


@method("polars", "slice")
def _slice(site: Site) -> Value:
    start, length = site.arg(0, "offset"), site.arg(1, "length")
    stop = None if length is None else operators.binary("+", start, length, site)
    return row_filters.select_rows(site.table, Slice(start, stop or None), site)


@method("polars", "sample")
def _sample(site: Site) -> Value:
    """Unless it is asked to shuffle, a sample of all rows may keep their order."""
    table = site.table
    is_whole = site.kwargs.get("fraction") == 1 and not site.kwargs.get("with_replacement")
    if is_whole and site.kwargs.get("shuffle") is not True:
        return table.but()
    drawn = site.send(table.but(dialect=""), "sample", *site.args, **site.kwargs)
    return as_table(drawn, site).but(dialect="polars")


@method("polars", "reverse")
def _reverse(site: Site) -> Value:
    return row_filters.select_rows(site.table, Slice(None, None, -1), site)


@method("polars", "unique")
def _unique(site: Site) -> Value:
    table = site.table
    if table.kind != "frame":
        return table.but(kind="values")
    return site.send(table, "drop_duplicates", site.arg(0, "subset"))
