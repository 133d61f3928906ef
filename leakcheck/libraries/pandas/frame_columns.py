"""pandas: choosing, renaming and typing columns. Arrays and tensors share these methods."""

from __future__ import annotations

import re
import warnings
from functools import partial

from leakcheck.core.regexes import is_quick
from leakcheck.facts import algebra
from leakcheck.facts.records import POSITION, Column
from leakcheck.flow.operations import access, dtypes, indexing, statistics
from leakcheck.flow.operations.coercion import column_from, known_table
from leakcheck.flow.operations.labels_within import Popped
from leakcheck.flow.operations.row_filters import holds_keys, select_rows, without_rows
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.drafts import ByType
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    DType,
    Function,
    Map,
    Seq,
    Unknown,
    Value,
    is_certain,
    items_of,
    pair,
    text_of,
)
from leakcheck.libraries.pandas.frame_building import is_across
from leakcheck.libraries.pandas.frame_times import regridded
from leakcheck.libraries.roles.value_roles import unchanged
from leakcheck.libraries.texts import each_name


@attribute("table", "data")
def _data(site: Site) -> Value:
    """A frame's column of that name, or a tensor's values."""
    table = site.table
    return indexing.get_item(table, site.name, site) if table.kind == "frame" else unchanged(table)


@method("table", "reindex")
def _reindex(site: Site) -> Value:
    table, labels = site.table, site.arg(0, "labels", "index")
    if columns := (labels if is_across(site) else site.kwargs.get("columns")):
        return indexing.select_columns(table, columns, site)
    if isinstance(labels, Table) and labels.kind == "index":
        if labels.rows.sources == table.rows.sources:
            return select_rows(table, labels, site)
    elif isinstance(labels, Table) and holds_keys(labels, table):
        return select_rows(table, labels, site)
    return regridded(unchanged(table), site.kwargs.get("method"), site)


method("table", "to_pandas toPandas")(lambda site: site.table.but(dialect=""))
attribute("table", "shape")(lambda site: indexing.shape_of(site.table))
attribute("table", "height num_rows")(lambda site: algebra.length(site.table.rows))


@method("table", "size")
def _size(site: Site) -> Value:
    shape = indexing.shape_of(site.table)
    return access.get_item(shape, site.args[0], site) if site.args else shape


@attribute("table", "T")
@method("table", "transpose t")
def _transposed(site: Site) -> Value:
    table = unchanged(site.table)
    table.view = "" if site.table.view == "transposed" else "transposed"
    return table


@attribute("table", "loc iloc at iat ix")
def _indexer(site: Site) -> Value:
    table = site.table
    return table.but(view="iloc" if site.name in ("iloc", "iat") else "loc", parent=(table, None))


@attribute("table", "index")
def _index(site: Site) -> Value:
    table = site.table
    return table.holding(lineage.position(), "index").but(renumbered=table.renumbered)


@attribute("table", "columns column_names")
@method("table", "keys")
def _columns(site: Site) -> Value:
    site.run.show_table("columns", site.table)
    return access.column_names(site.table)


@method("table", "info")
def _info(site: Site) -> None:
    site.run.show_table("info", site.table)


@attribute("table", "dtype dtypes")
def _dtype(site: Site) -> Value:
    if column := site.table.only:
        return DType(column.dtype)
    site.run.show_table("dtypes", site.table)
    names = Unknown()
    names.is_name = True
    return names


attribute("DType", "kind")(
    lambda site: dtypes.KIND_CODES.get(site.receiver_as(DType).name or "") or Unknown()
)


_DTYPE_TESTS = {f"is_{kind}_dtype": kind for kind in ("numeric", "object", "string", "float")}


@function("pandas", " ".join(_DTYPE_TESTS))
def _is_dtype(site: Site) -> Value:
    table = known_table(site.arg(0), site)
    dtype = table.only.dtype if table and table.only else None
    verdict = dtypes.matches(dtype, _DTYPE_TESTS[site.short_name])
    return Unknown() if verdict is None else verdict


@method("table", "select_dtypes _get_numeric_data")
def _select_dtypes(site: Site) -> Value:
    table = site.table
    include, exclude = site.arg(0, "include"), site.arg(1, "exclude")
    include = "number" if site.name != "select_dtypes" else include
    columns, unsure = {}, partial(lineage.kept_by_type, selection=ByType(site.place))
    for key, column in table.columns.items():
        wanted = True if include is None else dtypes.matches(column.dtype, include)
        unwanted = False if exclude is None else dtypes.matches(column.dtype, exclude)
        if wanted is not False and unwanted is not True:
            columns[key] = column if wanted and unwanted is False else unsure(column)
    ordered = table.ordered and all(column.sure for column in columns.values())
    return table.but(columns=columns, rest=table.rest and unsure(table.rest), ordered=ordered)


@method("table", "astype")
def _astype(site: Site) -> Value:
    table, wanted = unchanged(site.table), site.arg(0, "dtype")
    if isinstance(wanted, Map):
        for name, written in wanted.items.items():
            if name in table.columns:
                table = table.assigned(name, _typed(table.columns[name], written))
        return table
    table.columns = {key: _typed(column, wanted) for key, column in table.columns.items()}
    if table.predictions and all(column.dtype == "int" for column in table.every):
        table.columns = {k: rescaling.rounded(c, site.place) for k, c in table.columns.items()}
    return table


def _typed(column: Column, written: Value) -> Column:
    if column.dtype == POSITION:
        return column
    meaning = dtypes.meaning(written)
    return column._replace(dtype=meaning[0] if meaning else None)


@function("pandas", "to_numeric to_datetime")
def _convert(site: Site) -> Value:
    value = site.arg(0, "arg")
    wanted = "float" if site.short_name == "to_numeric" else "datetime"
    return site.send(value, "astype", wanted) if isinstance(value, Table) else value


def drop_columns(table: Table, names: Value, site: Site) -> Table:
    items = items_of(names)
    known = [item for item in items if indexing.is_name(item) or item in table.columns]
    kept = table.without(known)
    if len(known) < len(items) or any(isinstance(k, int) and k not in table.columns for k in known):
        kept = kept.doubted()
    return kept.with_steps(statistics.selecting(names, dropping=True)).but().note_pick(site.place)


@method("table", "drop")
def _drop(site: Site) -> Value:
    table, labels = site.table, site.arg(0, "labels", "index")
    if "columns" in site.kwargs or is_across(site, 1):
        names = site.kwargs.get("columns", labels)
        if isinstance(names, Table):
            names = access.column_names(names)
        return drop_columns(table, names, site)
    if table.kind == "row":
        return drop_columns(table, labels, site)
    return table.but() if isinstance(labels, int) else without_rows(table, labels, site)


@method("table", "pop")
def _pop(site: Site) -> Value:
    table, name = site.table, site.arg(0, "item")
    column = indexing.select_columns(table, name, site)
    table.become(drop_columns(table, name, site))
    return column.with_steps((Popped(site.place),)) if table.kind == "row" else column


@method("table", "set_index")
def _set_index(site: Site) -> Value:
    keys = site.arg(0, "keys")
    keeps = site.kwargs.get("drop") is False or isinstance(keys, Table)
    table = site.table if keeps else drop_columns(site.table, keys, site)
    return table.but(indexed=True, renumbered=None)


def _has_plain_index(table: Table) -> bool:
    sources = table.rows.sources
    from_csv = all(
        s.reader.rpartition(".")[2] == "read_csv" and "index_col" not in s.options for s in sources
    )
    return bool(sources) and from_csv and not table.indexed and "index" not in table.columns


@method("table", "reset_index to_frame")
def _reset_index(site: Site) -> Value:
    table = site.table
    if site.kwargs.get("drop") is True:
        return table.but(renumbered=table.rows, indexed=False)
    if site.name == "reset_index" and table.kind == "frame" and _has_plain_index(table):
        counter = lineage.position()._replace(name="index", made_at=site.place)
        return table.but(columns={"index": counter, **table.columns}, renumbered=table.rows)
    name = site.arg(0 if site.name == "to_frame" else None, "name")
    table = table.named([name]) if isinstance(name, str) and table.only else table
    if (
        site.name == "reset_index"
        and table.index_keys
        and not site.args
        and "level" not in site.kwargs
    ):
        keys = {column.name: column for column in table.index_keys}
        return table.but(kind="frame", columns={**keys, **table.columns}, index_keys=())
    return table.but(kind="frame", ordered=table.ordered and site.name == "to_frame")


@method("table", "rename")
def _rename(site: Site) -> Value:
    table = site.table
    names = site.kwargs.get("columns", site.arg(0) if is_across(site) or table.dialect else None)
    if isinstance(names, Map):
        return table.renamed({old: new for old, new in names.items.items() if is_certain(new)})
    if names is not None:
        return indexing.relabelled(table, each_name(access.column_names(table), names, site))
    return (
        table.named([site.arg(0)]) if isinstance(site.arg(0), str) and table.only else table.but()
    )


def affixed(table: Table, start: str, end: str, site: Site) -> Table:
    """The table with this text around each column's name."""
    names = [f"{start}{column.name}{end}" for column in table.columns.values()]
    return table.but(ordered=True).named(names).but(ordered=table.ordered)


@method("table", "add_prefix add_suffix")
def _add_affix(site: Site) -> Value:
    table, text = site.table, text_of(site.arg(0, "prefix", "suffix"))
    if table.kind != "frame":
        return table.but()  # it changes the index
    start, end = (text, "") if site.name == "add_prefix" else ("", text)
    if table.rest or any(column.name is None for column in table.every):
        hidden = lineage.obscured(table.every, site.place)
        feeds = (feed for column in table.every for feed in column.feeds)
        is_sure = all(column.sure and column.feeds for column in table.every)
        hidden = hidden._replace(inputs=hidden.inputs.union(feeds), sure=is_sure)
        return table.but(columns={}, rest=hidden, ordered=False)
    return affixed(table, start, end, site)


@method("table", "filter get")
def _filter(site: Site) -> Value:
    names = site.arg(0, "items", "key")
    table = site.table
    if names is not None:
        return indexing.select_columns(table, names, site)
    like = site.arg(1, "like")
    return matching(
        table,
        re.escape(like) if is_certain(like) and isinstance(like, str) else site.arg(2, "regex"),
    )


def matching(table: Table, pattern: Value) -> Table:
    """The columns whose names hold this pattern. One that could take long to run is not run."""
    if not is_certain(pattern) or not isinstance(pattern, str) or not is_quick(pattern):
        return table.doubted()
    try:
        with warnings.catch_warnings(action="ignore"):
            search = re.compile(pattern).search
    except re.error:
        return table.doubted()
    columns = {}
    for key, column in table.columns.items():
        if not column.name or column.one_hot or not is_certain(key) or len(column.name) > 100:
            columns[key] = lineage.doubted(column)
        elif search(column.name):
            columns[key] = column
    ordered = table.ordered and all(column.sure for column in columns.values())
    rest = table.rest and lineage.doubted(table.rest)
    lost = frozenset(key for key in table.columns.keys() - columns if isinstance(key, str))
    return table.but(columns=columns, rest=rest, ordered=ordered, dropped=table.dropped | lost)


@method("table", "assign")
def _assign(site: Site) -> Value:
    table = site.table.copy()
    table.kind = "frame" if table.kind == "array" else table.kind
    for name, value in site.kwargs.items():
        value = site.call(value, table) if isinstance(value, Function) else value
        access.set_item(table, name, value, site)
    return table


@method("table", "insert")
def _insert(site: Site) -> None:
    table, name = site.table, site.arg(1, "column")
    if isinstance(name, str):
        added = table.assigned(name, column_from(site.arg(2, "value"), site))
        table.become(added.but(ordered=False))


@method("table", "pipe")
def _pipe(site: Site) -> Value:
    return site.call(site.arg(0), site.table, *site.args[1:], **site.kwargs)


@method("table", "iterrows itertuples iter_rows")
def _rows(site: Site) -> Value:
    row = site.table.but(kind="row")
    index = row.holding(lineage.position())
    return Seq([pair(index, row) if site.name == "iterrows" else row], open=True)


@method("table", "items iteritems")
def _items(site: Site) -> Value:
    table = site.table
    names = access.column_names(table)
    entries = (
        pair(name, indexing.select_columns(table, name, site) if is_certain(name) else table.but())
        for name in names.items
    )
    return Seq(entries, open=names.open)


@method("table", "to_dict")
def _to_dict(site: Site) -> Value:
    table = site.table
    if table.rows and table.rows.sources[0].reader == "groupby":
        summary = Unknown()
        summary.steps = table.steps
        return summary
    return table.but(kind="list")
