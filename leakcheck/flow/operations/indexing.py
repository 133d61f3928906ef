"""Reading and writing `table[...]`: which part of a key means rows, and which columns."""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount, Length
from leakcheck.facts.records import POSITION, Column, Step
from leakcheck.facts.rows import Positions, Side, Where
from leakcheck.facts.scales import ValueScale
from leakcheck.flow.operations import recording, statistics
from leakcheck.flow.operations.coercion import column_from, known_table
from leakcheck.flow.operations.labels_within import with_items
from leakcheck.flow.operations.row_filters import EVERYTHING, narrowed, select_rows
from leakcheck.flow.running.handlers import is_foreign
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.drafts import DECLARE, unknown_step
from leakcheck.flow.state.heap import token
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.strings import HOLE, Perhaps
from leakcheck.flow.state.table import Columns, Table, beside, side_by_side
from leakcheck.flow.state.values import (
    Deferred,
    Library,
    Range,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    items_of,
)

MAX_UNNAMED_COLUMNS = 200


def _axes(table: Table, key: Value) -> tuple[Value, Value]:
    """The key's row part and column part."""
    if isinstance(key, Deferred):
        key = key.evaluate(table)
    if table.view == "transposed" and table.kind == "array":
        across, *along = items_of(key) if getattr(key, "kind", "") == "tuple" else [key]
        return (settled(along[0]) if along else EVERYTHING), settled(across)
    if isinstance(key, Seq) and key.kind == "tuple" and len(key.items) > 1:
        parts = [settled(item) for item in key.items if item is not None]
        if table.view == "groups":
            return EVERYTHING, key
        if table.kind == "row" or len(parts) < 2:
            return (parts[0] if parts and table.kind != "row" else EVERYTHING), EVERYTHING
        last = parts[-1] if not isinstance(parts[-1], type(Ellipsis)) else EVERYTHING
        if parts[0] == EVERYTHING and isinstance(last, Table) and _numbers_rows(last):
            return last, EVERYTHING  # its rows run along the second axis
        return parts[0], last
    if table.view in ("loc", "iloc"):
        return key, EVERYTHING
    if table.kind == "row":  # one of a network's outputs still has rows
        picks_rows = table.predictions and isinstance(key, Table) and key.kind == "index"
        return (key, EVERYTHING) if picks_rows else (EVERYTHING, key)
    if table.kind == "frame" and _names_columns(table, key):
        return EVERYTHING, key
    # What came from code that was not followed may be a frame, and names say that it is.
    names = key.items if isinstance(key, Seq) and not table.only else [key]
    is_named = any(isinstance(name, str) or getattr(name, "is_name", False) for name in names)
    return (EVERYTHING, key) if is_named else (key, EVERYTHING)


def _numbers_rows(index: Table) -> bool:
    totals = (s.key.total for s in index.rows.sources if isinstance(s.key, Positions))
    counts_rows = any(isinstance(key, Length) for total in totals for key, _ in total.terms)
    return counts_rows or any(index.rows.events(Side))


def _names_columns(table: Table, key: Value) -> bool:
    if isinstance(key, int | Amount):
        return not table.dialect
    if isinstance(key, Table):  # names that were read from a file
        is_foreign = key.mask is None and key.rows.sources != table.rows.sources
        is_position = key.only and key.only.dtype == POSITION
        return is_foreign and not (is_position and (table.dialect or _may_number_rows(key)))
    return isinstance(key, str | Seq | Unknown | Library) and not getattr(key, "negates", None)


def _may_number_rows(index: Table) -> bool:
    """Otherwise it is the index of another table, such as one that ranks the columns."""
    return any(isinstance(s.key, Positions) for s in index.rows.sources) or _numbers_rows(index)


def _reveal_frame(table: Table, key: Value) -> None:
    """Data from code that was not followed passes for an array, until a name is used on it."""
    if isinstance(key, str) and table.kind == "array" and table.rest and not table.view:
        table.kind = "frame"


def get_item(table: Table, key: Value, site: Site) -> Table:
    _reveal_frame(table, key)
    if table.results and table.predictions and isinstance(key, int) and key == 1:
        return table.results[-1]  # of a tensor's `max`: where the largest values are
    if table.view == "str":
        return table.holding(lineage.combined(table.every, site.place))
    if table.kind == "frame" and _is_period(table, key):
        return narrowed(table, Where("index", "==", str(key), site.place))
    rows, columns = _axes(table, key)
    if columns is key and _may_be_mask(key):
        rows = key
    chosen = select_rows(table, rows, site) if rows != EVERYTHING else table.but()
    if not table.view and _may_be_names(rows, table):
        is_marked = isinstance(rows, Table) and rows.marks
        chosen = (_with_shared_steps(chosen) if is_marked else chosen).doubted()
    if isinstance(key, Seq) and key.kind == "tuple" and table.kind != "row":
        if len(key.items) > (1 if table.only else 2) and table.view in ("", "iloc"):
            chosen = with_items(chosen, settled(key.items[1]), site.place)
    if columns != EVERYTHING:
        by_position = table.view == "iloc" or (table.kind != "frame" and table.view != "loc")
        chosen = select_columns(chosen, columns, site, by_position)
        if not isinstance(columns, str | int):
            chosen.note_pick(site.place)
        if isinstance(columns, Unknown | Seq) and site.run.comparisons:
            chosen.chosen = blend(columns).choices or chosen.chosen
        if isinstance(columns, str) and rows == EVERYTHING:
            chosen.parent = (table.parent[0] if table.view and table.parent else table, columns)
    stays_turned = table.view == "transposed" and isinstance(columns, Slice)
    if table.view in ("groups", "window") or stays_turned:
        chosen.view, chosen.detail = table.view, table.detail
    return chosen


def _is_period(table: Table, key: Value) -> bool:
    """A date, which picks rows from a frame with a date index."""
    dated = isinstance(key, str) and key[:2] in ("19", "20") and key.replace("-", "").isdigit()
    return dated and key not in table.columns


def _may_be_mask(key: Value) -> bool:
    return isinstance(key, Unknown) and not (key.is_name or key.shaped or key.maker == "parameter")


def _may_be_names(key: Value, table: Table) -> bool:
    """Whether a key that is taken to pick rows could as well pick columns."""
    if isinstance(key, Table):  # what unknown code made of a table
        is_opaque = key.mask is None and bool(key.rest) and not any(c.sure for c in key.every)
        return is_opaque and table.kind in ("frame", "array")
    is_unknown = isinstance(key, Unknown | Library) or (isinstance(key, Seq) and key.open)
    return is_unknown and table.kind == "array" and bool(table.rest)


def is_name(key: Value) -> bool:
    return isinstance(key, int) or (isinstance(key, str) and HOLE not in key)


def select_columns(table: Table, key: Value, site: Site, by_position: bool = False) -> Table:
    if isinstance(key, Range) and not key.start.terms and not key.stop.terms:
        key = Slice(int(key.start.constant), int(key.stop.constant), key.step)
    if isinstance(key, Slice):
        return _column_slice(table, key, site)
    if isinstance(key, str) and (HOLE not in key or key in table.columns):
        return table.holding(table.column(key))
    if isinstance(key, int):
        return table.holding(_at(table, key, site, by_position))
    if isinstance(key, Seq) and not key.table:
        return _listed(table, key, site, by_position)
    if table.only:
        return table.but()
    if isinstance(key, Unknown | str) and key in table.columns:
        return table.holding(table.columns[key])
    if is_foreign(key):
        mark = unknown_step(key.place or site.place, f"`{key.maker}` is not known; {DECLARE}")
        table = _with_shared_steps(table).marked(mark)
    return table.doubted().with_steps(statistics.selecting(key))


def _with_shared_steps(table: Table) -> Table:
    """If unknown code picks the columns, only what was done to them all surely goes with them."""
    held = [set(column.steps) for column in table.every]
    shared = {*table.marks, *(set.intersection(*held) if held else ())}
    return table.each(lambda c: c._replace(steps=tuple(s for s in c.steps if s in shared)))


def _listed(table: Table, key: Seq, site: Site, by_position: bool) -> Table:
    names = [item for item in key.items if is_name(item)]
    if any(isinstance(name, bool) for name in names):
        return table.doubted()
    numbers = [name for name in names if isinstance(name, int)]
    if names and numbers == names:
        picked = [table.holding(_at(table, number, site, by_position)) for number in numbers]
        chosen = side_by_side(picked, table.kind)
    else:
        chosen = table.keeping(names)
    if len(names) < len(key.items) or (key.open and not names):
        chosen = side_by_side([chosen, table.without(list(chosen.columns)).doubted()])
    return chosen.with_steps(statistics.selecting(key))


def _at(table: Table, position: int, site: Site, by_position: bool) -> Column:
    if not by_position and position in table.columns:
        return table.column(position)
    if only := table.only:
        # One value that is indexed further is text, a sequence or a row of unknown width.
        return (
            only if only.predictions or table.kind != "row" else lineage.repeated(only, site.place)
        )
    if table.ordered and -len(table.columns) <= position < len(table.columns):
        return list(table.columns.values())[position]
    if position == -1 and table.last is not None and table.last in table.columns:
        return table.columns[table.last]
    if 0 <= position < len(leading := _leading(table)):
        return table.columns[leading[position]]
    identity = (table.rest.identity if table.rest else token(), table.dropped, position)
    made = lineage.obscured(table.every, site.place)
    predictions = table.predictions
    inputs = frozenset((identity,))
    made = made._replace(identity=identity, inputs=inputs, made_at=None, predictions=predictions)
    if len(scales := {column.scale for column in table.every}) == 1:  # a scaler took them all
        scale = scales.pop()
        made = made._replace(scale=scale._replace(of=scale.of and (scale.of, position)))
    if header := table.whole_header:
        header.positions[position] = made
    return made


def _leading(table: Table) -> list[Hashable]:
    return [key for key in table.columns if key in table.leading] if table.leading else []


def _positions(table: Table, key: Slice) -> list[Hashable] | None:
    """The keys of the columns that a slice picks, if they are known."""
    keys = list(table.columns)
    if not table.ordered or key.step not in (None, 1):
        return None
    start, stop = key.start, key.stop
    if isinstance(start, str) or isinstance(stop, str):
        if any(bound is not None and bound not in keys for bound in (start, stop)):
            return None
        start = None if start is None else keys.index(start)
        stop = None if stop is None else keys.index(stop) + 1
    if isinstance(start, int | None) and isinstance(stop, int | None):
        return keys[start:stop]
    return None


def _column_slice(table: Table, key: Slice, site: Site) -> Table:
    if (only := table.only) and only.past and table.kind != "row" and key.stop == -1:
        earlier = lineage.shifted(only, only.past, None, False)  # a window, less its last value
        return table.holding(earlier._replace(future=only.future))
    if table.only:
        return with_items(table, key, site.place) if table.kind == "row" else table.but()
    if (keys := _positions(table, key)) is not None:
        return table.but(columns={key: table.columns[key] for key in keys})
    start, stop = key.start or 0, key.stop
    if (start, stop) == (0, -1) and table.last is not None and table.last in table.columns:
        return table.without([table.last])
    if isinstance(start, int) and isinstance(stop, int) and key.step is None:
        if 0 <= start < stop <= start + MAX_UNNAMED_COLUMNS:
            picked = (_at(table, position, site, True) for position in range(start, stop))
            columns = {column.name or column.identity: column for column in picked}
            return table.but(columns=columns, rest=None, ordered=True)
    leading = _leading(table)
    if table.whole_header and not leading and isinstance(start, int) and start >= 0:
        ends = [start, -1] if stop is None else [start] if stop == -1 else []
        sure = [table.holding(_at(table, position, site, True)) for position in ends]
        return side_by_side([table.doubted(), *sure])
    if leading and isinstance(start, int) and 0 <= start <= len(leading) and key.step is None:
        if stop is None or isinstance(stop, int):
            first = table.keeping(leading[start:])
            return side_by_side([first, table.without(leading).doubted()])
    return table.doubted()


def set_item(view: Table, key: Value, value: Value, site: Site) -> None:
    _reveal_frame(view, key)
    table = view.parent[0] if view.view and view.parent else view
    settled(table)
    rows, columns = _axes(view, key)
    by_position = view.view == "iloc" or (view.kind != "frame" and view.view != "loc")
    new = known_table(value, site)
    if rows != EVERYTHING or (table.kind == "row" and not isinstance(columns, str)):
        changed = _patched(table, rows, columns, value, site, by_position)
    elif isinstance(columns, str) and not (HOLE in columns and columns.startswith(HOLE)):
        changed = table.assigned(columns, column_from(beside(table, new) if new else value, site))
        if not table.rows and new:
            changed.rows = new.rows
    else:
        changed = _replaced(table, columns, new, value, site, by_position)
    update(table, changed)


def update(table: Table, changed: Table) -> None:
    """Change a table in place. Changing a frame's column changes the frame."""
    parent = table.parent
    table.become(changed)
    table.parent = parent
    if parent and isinstance(parent[1], str) and (column := changed.only):
        settled(parent[0])
        parent[0].become(parent[0].assigned(parent[1], column))


def _keys(table: Table, key: Value, by_position: bool) -> list[Hashable] | None:
    if isinstance(key, Slice):
        return _positions(table, key)
    items = items_of(key)
    if not all(is_name(item) for item in items):
        return None
    numbers = [item for item in items if isinstance(item, int)]
    if not numbers or not by_position:
        return list(items)
    keys = list(table.columns)
    inside = len(numbers) == len(items) and all(-len(keys) <= n < len(keys) for n in numbers)
    return [keys[number] for number in numbers] if table.ordered and inside else None


def _replaced(
    table: Table, key: Value, new: Table | None, value: Value, site: Site, by_position: bool
) -> Table:
    keys = _keys(table, key, by_position)
    steps = new.steps if new else blend(value).steps
    if keys is None:
        known = [item for item in items_of(key) if isinstance(item, str) and is_name(item)]
        if new and all(name in new.columns for name in known):
            for name in known:
                table = table.assigned(name, new.columns[name])
        return _touched(table, new, steps)
    if new and new.ordered and len(new.columns) == len(keys):
        replacements = list(new.columns.values())
    else:
        replacements = [
            new.columns[key]
            if new and key in new.columns
            else lineage.with_steps(lineage.fresh(), steps)
            for key in keys
        ]
    for target, column in zip(keys, replacements, strict=True):
        table = table.assigned(target, column)
    return table


def _touched(table: Table, new: Table | None, steps: tuple[Step, ...]) -> Table:
    """Columns that are not known were written: any of them may now carry what `new` added."""
    before = set(table.steps)
    added = tuple(step for step in (new.steps if new else steps) if step not in before)
    touched = table.with_steps(added)
    if new and not {c.scale for c in new.every} <= {c.scale for c in table.every}:
        touched = touched.each(rescaling.lost)
    past = next((column.past for column in new.every if column.past), None) if new else None
    if past:
        lagged = lineage.fresh()._replace(past=past, sure=False)
        touched = touched.but(columns={**touched.columns, lagged.identity: lagged}, ordered=False)
    return touched


def _patched(
    table: Table, rows: Value, columns: Value, value: Value, site: Site, by_position: bool
) -> Table:
    """The table after some of its rows are overwritten."""
    new = known_table(value, site)
    steps = joined(new.steps if new else (), statistics.used(value, "fill"))
    keys = None if columns == EVERYTHING else _keys(table, columns, by_position)
    if not table.rows and new:
        return new.but(kind=table.kind)
    if keys is None:
        if new and new.predictions:
            return table.each(lambda column: _with_predictions(column, new, site))
        if table.predictions:
            table = table.each(lambda column: _overwritten(column, rows, site))
        return _touched(table, new, steps).with_steps(statistics.used(value, "fill"))
    chooser = known_table(rows, site)
    for key in keys:
        if key in table.columns or table.rest:
            column = lineage.with_steps(table.column(key), steps)
            if not steps:  # a constant that the test's own columns decide on
                column = (
                    _overwritten(column, rows, site) if column.predictions and not new else column
                )
                column = column._replace(formula=None)
                if chooser and not new:
                    column = lineage.patched(column, chooser.merged(site.place), site.place)
        else:
            parts = [t.merged(site.place) for t in (new, chooser) if t and t.kind != "index"]
            column = lineage.with_steps(lineage.combined(parts, site.place), steps)
        if new and new.predictions and not column.origin:
            column = _with_predictions(column, new, site)
        table = table.assigned(key, column)
    return table


def _with_predictions(column: Column, new: Table, site: Site) -> Column:
    scale = new.merged(site.place).scale
    scale = rescaling.of_either(column.scale, scale) if column.predictions else scale
    return column._replace(predictions=joined(column.predictions, new.predictions), scale=scale)


def _overwritten(output: Column, rows: Value, site: Site) -> Column:
    """Predictions are classes once those on each side of one threshold are overwritten."""
    match rows.mask if isinstance(rows, Table) else None:
        case (Where(op="<" | ">" as side, value=float() as threshold),):
            if output.scale.since == ("<" if side == ">" else ">", threshold):
                return rescaling.cut(output, site.place)
            return output._replace(scale=ValueScale((side, threshold)))
    return rescaling.lost(output)


def shape_of(table: Table) -> Seq:
    known = table.ordered and not any(c.one_hot or c.name is None for c in table.columns.values())
    width = len(table.columns) if known and table.kind != "row" else Unknown()
    height = Unknown() if table.kind in ("row", "values") else algebra.length(table.rows)
    return Seq([height, width], "shape")


def relabelled(table: Table, names: Value) -> Table:
    """The table with new names for all of its columns."""
    if isinstance(names, Seq) and not names.open and all(is_name(name) for name in names.items):
        return table.named(names.items)
    if isinstance(names, Seq) and len(names.items) == len(table.columns) + bool(table.rest):
        pairs = zip(table.columns, names.items, strict=False)
        changed = {old: str(new) for old, new in pairs if is_name(new) and new != old}
        if names.kind == "names" or all(map(is_name, names.items[: len(table.columns)])):
            return table.renamed(changed)
    # The new names are not known, so a later drop by name may mean any column.
    columns: Columns = {token(): c._replace(name=None) for c in table.columns.values()}
    hidden = table.but(columns=columns)
    return hidden if table.ordered or table.columns else table.but()


def set_attribute(table: Table, name: str, value: Value, site: Site) -> None:
    if name == "columns":
        recording.relabelled(table, name, value, site, relabelled(table, value))
    elif name == "index":
        recording.relabelled(table, name, value, site, table.but(indexed=True, renumbered=None))
    elif table.kind == "frame":
        # An attribute changes a column that is there, and never makes one.
        key = name if table.has(name) else Perhaps(name)
        recording.stored(table, name, value, site, partial(set_item, table, key, value, site))
    elif name == "name":
        named = table.named([value]) if isinstance(value, str) and table.only else table.but()
        recording.relabelled(table, name, value, site, named)
