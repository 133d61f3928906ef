"""pandas: making, writing and joining tables."""

from __future__ import annotations

from leakcheck.facts.records import JOINED, Column, Mark
from leakcheck.facts.rows import NO_ROWS
from leakcheck.flow.operations import recording, score_records, storage
from leakcheck.flow.operations.coercion import as_table, known_table, tables_in
from leakcheck.flow.operations.forecasts import aligned
from leakcheck.flow.operations.indexing import is_name
from leakcheck.flow.operations.row_filters import is_one_sample, stack_rows
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import FileDraft, unknown_step
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import Map, Seq, Unknown, Value, blend, items_of, pair, text_of


def is_across(site: Site, position: int | None = None) -> bool:
    """Whether the call works along columns."""
    axes = items_of(site.arg(position, "axis", "dim"))
    if axes == [-1] and isinstance(site.receiver, Table) and site.receiver.kind == "series":
        return False  # its last axis is its only one
    return bool(axes) and all(axis == "columns" or (type(axis) is int and axis) for axis in axes)


@function("pandas", "DataFrame Series from_dict from_records Categorical")
def _construct(site: Site) -> Value:
    data = site.arg(0, "data")
    kind = "frame" if site.short_name not in ("Series", "Categorical") else "series"
    if data is None or (isinstance(data, Map | Seq) and not data.items):
        index = known_table(site.kwargs.get("index"), site)
        return Table(index.rows if index else NO_ROWS, {}, kind)
    table = known_table(data, site)
    if table is None:
        if (summary := blend(data, *site.kwargs.values())).shaped:
            if isinstance(data, Seq):
                summary.records = score_records.as_frame(data, site.arg(2, "columns")).records
            return summary
        table = as_table(data, site, kind)
        if isinstance(data, Map) and not data.open and all(map(is_name, data.items)):
            table = table.keeping(data.items)
    elif isinstance(data, Seq) and not data.open and len(data.items) > 1:
        table = table.doubted()  # each item is a row, not a column
    is_sample = kind == "series" and isinstance(data, Table) and data.kind == "row"
    table = table.but(kind="row" if is_sample and is_one_sample(table) else kind)
    if isinstance(name := site.kwargs.get("name"), str) and table.only:
        return table.named([name])
    names = site.arg(2, "columns")
    was_frame = isinstance(data, Table) and data.kind == "frame"
    is_wide = isinstance(names, Seq) and (names.open or len(names.items) > 1) and not was_frame
    if is_wide and (window := table.only) and window.past:  # each name is one of its lags
        table = table.but(columns={}, rest=window._replace(name=None), ordered=False)
    if isinstance(names, Seq) and not names.open and all(map(is_name, names.items)):
        return table.keeping(names.items) if was_frame else table.named(names.items)
    return table.doubted() if was_frame and names is not None else table


def _as_joined(table: Table) -> Table:
    """The file that the result's rows come from does not hold these columns."""
    return table.each(
        lambda c: c._replace(origin=None, formula=None, inputs=c.inputs | {(JOINED, c.name)})
    )


def concatenate(parts: Value, across: bool, site: Site) -> Value:
    if isinstance(parts, Table):
        return parts.but(kind="array" if parts.kind == "list" else parts.kind)
    items = list(parts.items.values()) if isinstance(parts, Map) else items_of(parts)
    items = [as_table(item, site) if getattr(item, "known_rows", None) else item for item in items]
    if not any(tables_in(item) for item in items):
        result = blend(parts)
        result.maker, result.place = site.name, site.place
        return result
    if across:
        tables = [table for item in items if (table := known_table(item, site))]
        if all(table.recipe for table in tables):
            first = tables[0].rows.sources
            tables = [t if t.rows.sources == first else _as_joined(t) for t in tables]
        return side_by_side(tables)
    data = [
        i for i in items if tables_in(i) or (isinstance(i, Unknown) and i.maker and not i.shaped)
    ]
    return stack_rows([as_table(item, site) for item in data], site)


@function("pandas", "concat")
def _concat(site: Site) -> Value:
    result = concatenate(site.arg(0, "objs"), is_across(site, 1), site)
    if isinstance(result, Table) and is_across(site, 1):
        result.kind = "frame"
    return result


@method("table", "append")
def _append(site: Site) -> Value:
    others = items_of(site.arg(0, "other"))
    if not site.table.rows and not tables_in(Seq(others)):
        return blend(*others)
    return concatenate(Seq([site.table, *others]), False, site)


@function("pandas", "merge")
def _merge_function(site: Site) -> Value:
    left = as_table(site.arg(0, "left"), site, "frame")
    options = {name: value for name, value in site.kwargs.items() if name != "left"}
    return site.send(left, "merge", *site.args[1:], **options)


@function("pandas", "merge_asof")
def _merge_nearest(site: Site) -> Value:
    left = as_table(site.arg(0, "left"), site, "frame")
    keys = [key for v in (site.arg(2, "on"), site.kwargs.get("by")) for key in items_of(v)]
    right = as_of(site.arg(1, "right"), site.kwargs.get("direction"), site)
    return site.send(left, "merge", right, on=Seq(keys), suffixes=site.kwargs.get("suffixes"))


def as_of(right: Value, direction: Value, site: Site) -> Value:
    """The right side of a join on the nearest time, which may be a later one."""
    if direction not in ("forward", "nearest"):
        return right
    mark = Mark(site.place, f"a join on the {'next' if direction == 'forward' else 'nearest'} time")
    table = as_table(right, site, "frame")
    return table.each(lambda column: column._replace(future=column.future or mark))


def _renamed_apart(added: Table, left: Table) -> Table:
    """Two files may each have a `Value`, which the code renames to say what it is."""
    sources = added.rows.sources
    if not all(s.path or s.unread for s in sources) or set(sources) & set(left.rows.sources):
        return added
    taken = {column.identity for column in left.every}

    def apart(column: Column) -> Column:
        if column.identity not in taken or column.origin in (None, column.name):
            return column
        identity = (sources[0], column.identity)
        inputs = column.inputs - {column.identity} | {identity}
        return column._replace(identity=identity, inputs=inputs)

    return added.each(apart)


def _suffixes(site: Site) -> list[Value]:
    if site.name == "join":
        return [site.arg(3, "lsuffix", default=""), site.arg(4, "rsuffix", default="")]
    return list(items_of(site.arg(8, "suffixes") or pair("_x", "_y")))


@method("table", "merge join")
def _merge(site: Site) -> Value:
    left = site.table.but(kind="frame")
    right = known_table(site.arg(0, "right", "other"), site)
    if right is None:
        steps = blend(site.arg(0, "right", "other")).steps
        extra = left.holding(lineage.with_steps(lineage.fresh(), steps))
        return side_by_side([left, extra]).but(ordered=False)
    suffixes, is_recorded = _suffixes(site), site.table.recipe and right.recipe
    if (forecast := aligned(left, right)) is not left:  # its periods are those of the series
        left, right, suffixes = (
            right.but(kind="frame", rows=forecast.rows),
            forecast,
            suffixes[::-1],
        )
    if left.rows and left.rows.sources[0].reader == "groupby" and right.rows:
        if right.rows.sources[0].reader != "groupby":
            left, right, suffixes = right, left, suffixes[::-1]
    on = site.arg(2 if site.name == "merge" else 1, "on")
    keys = [key for key in items_of(on) if isinstance(key, str)]
    pairs = zip(items_of(site.arg(3, "left_on")), items_of(site.arg(4, "right_on")), strict=False)
    keys += [ours for ours, theirs in pairs if isinstance(ours, str) and ours and ours == theirs]
    is_keyed = bool(keys) or not {"right_on", "right_index"}.isdisjoint(site.kwargs)
    if not is_keyed and site.name == "merge":
        keys = [key for key in right.columns if key in left.columns and isinstance(key, str)]
    added = _renamed_apart(right.without(keys), left)
    if (is_keyed or site.name == "join") and len(suffixes) == 2:
        shared = [key for key in added.columns if isinstance(key, str) and left.has(key)]
        left, added = (
            table.renamed({name: name + text_of(suffix) for name in shared if suffix})
            for table, suffix in zip((left, added), suffixes, strict=True)
        )
    is_foreign = right.rows.sources != left.rows.sources
    added = _as_joined(added) if is_foreign or is_recorded else added
    if site.arg(1 if site.name == "merge" else 2, "how") in ("right", "outer", "full"):
        for key in (key for key in keys if key in left.columns):  # some come from the right
            left = left.assigned(key, left.columns[key]._replace(formula=None))
    if left.rest and added.rest and (later := added.rest.future) and not left.rest.future:
        doubt = f"could not tell which columns come from {later.what}; pick them by name before it"
        added = added.but(rest=lineage.with_steps(added.rest, (unknown_step(later.place, doubt),)))
    joined = side_by_side([left, added])
    return joined.but(ordered=joined.ordered and site.name == "join")


@method(
    "table",
    "to_csv to_parquet to_excel",
)
def _write(site: Site) -> None:
    table = site.table
    path = site.arg(0, "path_or_buf", "path", "excel_writer", "file")
    if path is None:
        return
    gains_index = site.name in ("to_csv", "to_excel") and site.kwargs.get("index") not in (False, 0)
    last = next(reversed(table.columns), None) if table.ordered else table.last
    saved: Value = table.but(ordered=False, last=last) if gains_index else table.copy()
    if table.recipe and site.name in ("to_csv", "to_excel") and not gains_index:
        saved = recording.recorded("reset_index()", [table], {"drop": True}, site, table.but)
    located = storage.save(path, saved, site).located
    outputs = [column for column in table.columns.values() if column.predictions and column.name]
    model = table.holding(outputs[0]).predictions[0].model if outputs else None
    if located and model and model.label:
        identity = model.label.identity
        truths = (c.name for c in table.columns.values() if c.identity == identity)
        written = FileDraft(site.place, located.path, next(truths, None), outputs[0].name, model)
        site.run.drafts.written.append(written)
