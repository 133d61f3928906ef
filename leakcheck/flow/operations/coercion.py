"""Seeing any value as data: lists of rows, datasets, and values that only use reveals."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice

from leakcheck.core import gate
from leakcheck.facts import algebra
from leakcheck.facts.amounts import ZERO, Amount, Length
from leakcheck.facts.mentions import source_mention
from leakcheck.facts.records import Column, Step
from leakcheck.facts.rows import Event, Part, Positions, Rows, Source, Span
from leakcheck.facts.terms import Formula
from leakcheck.flow.operations.listed_files import are_listed
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import join, lineage
from leakcheck.flow.state.augmented import Yielded, states_of
from leakcheck.flow.state.conditions import Either, ends
from leakcheck.flow.state.drafts import DECLARE, UnknownStep, unknown_step
from leakcheck.flow.state.heap import token
from leakcheck.flow.state.paths import PATHS, TOO_MANY, settled
from leakcheck.flow.state.table import Table, beside, side_by_side, stacked
from leakcheck.flow.state.values import (
    MISSING,
    Bundle,
    Cursor,
    Instance,
    LibraryObject,
    Map,
    Range,
    Seq,
    Unknown,
    Value,
    amount_of,
    blend,
    is_certain,
    items_of,
    pair,
    revealed,
)

MAX_NESTED_ITEMS = 16  # looked at, in a list inside a list


def tables_in(value: Value, depth: int = 0) -> list[Table]:
    """The tables that a value is or holds."""
    value = settled(value)
    if type(value) is Table:
        return [value]
    if depth > 3:
        return []
    if type(value) is Bundle:
        return tables_in(value.item, depth + 1)
    if type(value) is Seq or type(value) is Map:
        items = value.items.values() if type(value) is Map else value.items
        return [
            table
            for item in islice(items, MAX_NESTED_ITEMS if depth else None)
            if not isinstance(item, str | int | float)
            for table in tables_in(item, depth + 1)
        ]
    return []


def map_tables(value: Value, change: Callable[[Table], Table], depth: int = 0) -> Value:
    """The same structure, with each table in it changed."""
    value = settled(value)
    if isinstance(value, Table):
        return change(value)
    if depth > 3 or (depth and len(getattr(value, "items", ())) > MAX_NESTED_ITEMS):
        return value
    if isinstance(value, Bundle):
        return Bundle(map_tables(value.item, change, depth + 1), value.reshuffled)
    if isinstance(value, Seq):
        items = (map_tables(item, change, depth + 1) for item in value.items)
        return Seq(items, value.kind, value.open)
    if isinstance(value, Map):
        changed = {key: map_tables(item, change, depth + 1) for key, item in value.items.items()}
        return Map(changed, value.open)
    return value


def copied(value: Value) -> Value:
    """With its own tables and, if it is a checkpoint's dict, its own weights."""
    made = map_tables(value, Table.copy)
    if not isinstance(made, Map):
        return made
    for key, item in list(made.items.items()):
        if isinstance(item, LibraryObject) and item.kind == "weights":
            made.items[key] = item.copy()
    return made


def known_table(value: Value, site: Site) -> Table | None:
    """The value as one table, if it is already known to hold data."""
    value = settled(value)
    if isinstance(value, Table):
        return value
    if isinstance(value, Bundle):
        return next(iter(tables_in(value)), None)
    if isinstance(value, Range):
        return positions(value, site)
    if not isinstance(value, Seq | Map) or not (tables := tables_in(value)):
        return None
    site.run.spend(len(tables) // 8)  # containers of containers hold very many
    if isinstance(value, Map):
        return _record(value, site, tables[0])
    if value.open and all(table.kind == "row" for table in tables):
        return stacked([row_table(item, site) for item in value.items if tables_in(item)])
    if value.open and all(source.in_loop for table in tables for source in table.rows.sources):
        tables = [_as_sample(table) for table in tables]
    if value.open or any(table.rows != tables[0].rows for table in tables):
        return stacked(tables)
    return side_by_side(tables)


def _as_sample(table: Table) -> Table:
    """A whole file as one sample. What was done along its own rows stays inside it."""
    is_cut = any(part.history[part.source.inherited :] for part in table.rows.parts)
    if is_cut or table.kind in ("row", "index"):
        return table

    def inside(column: Column) -> Column:
        steps = tuple(step for step in column.steps if not step.learns or step.rows != table.rows)
        return column._replace(steps=steps, past=None, future=None)

    return table.each(inside)


def as_table(value: Value, site: Site, kind: str = "array") -> Table:
    """The value as a table. One that was unknown becomes a source of its own."""
    value = settled(value)
    if table := known_table(value, site):
        return table
    if isinstance(value, Instance) and (bundle := as_bundle(value, site)):
        return as_table(bundle, site)
    if isinstance(value, Unknown):
        return _revealed(value, site, kind)
    if value is None or (isinstance(value, Seq) and not value.items and not value.open):
        PATHS.rule_out()
    table = _unnamed(value if isinstance(value, Seq | Map) else token(), "", site, kind)
    if isinstance(value, Seq | Map) and value.document:
        source = table.rows.sources[0]
        table = Table.of(replace(value.document, key=source.key, opaque=True), kind)
    table = table.with_steps(marks_on(value))
    if isinstance(value, Seq) and value.open:
        value.table = table
    return table


def with_files_read(value: Value, site: Site) -> Value:
    """What is loaded from each example's own file is data, alone or in a tuple."""
    for part in items_of(value):
        if type(part) is Unknown and not part.table and are_listed(part.rows):
            as_table(part, site)
    return revealed(value)


def _revealed(value: Unknown, site: Site, kind: str) -> Table:
    first = value
    while first.like and not first.table:
        first = first.like
    if first.table:
        table = first.table
    elif first.owner and (frame := first.owner[0].table) and frame.kind == "frame":
        table = first.reveal(frame.holding(frame.column(first.owner[1])))
    else:
        source = first.source or next(iter(first.rows.sources), None)
        made = Table.of(source, kind) if source else _unnamed(first, first.maker, site, kind)
        made.rows = first.rows or made.rows
        table = first.reveal(made.with_steps(first.marks + _early_use(first, made)))
    if first is not value:
        table = value.reveal(table.each(lambda c: lineage.obscured([c], site.place)))
    return table


def _early_use(value: Unknown, table: Table) -> tuple[Step, ...]:
    """The mark for what was done to its columns while nothing showed it to be a table."""
    if value.changed_by:
        return (value.changed_by,)
    changed = not all(map(is_certain, (value.stored or {}).values()))
    if not changed and not any(member.table for member in (value.members or {}).values()):
        return ()
    source = table.rows.sources[0]
    advice = f"; {DECLARE}" if "." in source.reader else ""
    name = source_mention(source)
    reason = f"columns of {name} are used before anything shows that it is a table{advice}"
    return (unknown_step(source.place, reason),)


def marks_on(value: Value) -> tuple[Step, ...]:
    """Those that code which was not followed has left on something that is no table."""
    if isinstance(value, LibraryObject):
        return (value.step,) if isinstance(value.step, UnknownStep) else ()
    return blend(value).marks


def _unnamed(key: Hashable, maker: str, site: Site, kind: str) -> Table:
    place = getattr(key, "place", None) or site.place
    name = gate.as_call(maker) if maker not in ("", "parameter") else gate.Public("the data")
    return Table.of(Source(key, name, place, reader=maker, opaque=True), kind)


def _record(record: Map, site: Site, first: Table) -> Table:
    table = Table(first.rows, {}, "row" if first.kind == "row" else "frame")
    for key, item in record.items.items():
        site.run.spend(10)
        inner = known_table(item, site) if not isinstance(item, Map) else None
        if inner and not isinstance(key, str) and inner.rest:
            table = side_by_side([table, inner])
        else:
            table = table.assigned(key, column_from(beside(table, inner) if inner else item, site))
    return table.but(ordered=table.ordered and not record.open)


def column_from(value: Value, site: Site) -> Column:
    """What a column holds once this value is stored in it."""
    if table := known_table(value, site):
        return table.merged(site.place)
    if is_certain(value):
        return lineage.fresh()._replace(formula=Formula("constant", (value,)))
    return lineage.with_steps(lineage.fresh(), blend(value).steps)


def row_table(row: Value, site: Site) -> Table:
    """The list of rows that this row stands for."""
    is_list = isinstance(row, Seq) and not row.table
    table = side_by_side(tables_in(row)) if is_list else as_table(row, site)
    rows, item = table.rows, site.run.loops[-1].item if is_list and site.run.loops else None
    if isinstance(item, Table) and item.rows.sources != rows.sources:
        # As in `(folder, file)`: there is one for each pass of the innermost loop.
        rows = next((t.rows for t in tables_in(row) if t.rows.sources == item.rows.sources), rows)
    return table.but(kind="list", rows=all_passes(rows))


def cursor_in(amount: Amount | None) -> tuple[Cursor, float] | None:
    terms = amount.terms if amount else ()
    return next(((key, weight) for key, weight in terms if isinstance(key, Cursor)), None)


def all_passes(rows: Rows) -> Rows:
    """The rows of one pass of a loop, together with those of all its other passes."""

    def moves(event: Event) -> bool:
        return isinstance(event, Span) and bool(cursor_in(event.start) and cursor_in(event.stop))

    return without_events(rows, moves)


def without_events(rows: Rows, goes: Callable[[Event], bool]) -> Rows:
    if not any(goes(event) for part in rows.parts for event in part.history):
        return rows
    parts = (Part(p.source, tuple(e for e in p.history if not goes(e))) for p in rows.parts)
    return rows.with_parts(parts)


def gathered(table: Table) -> Table:
    """The array that a loop builds, a row or a batch at a time."""
    return table.but(kind="array", rows=all_passes(table.rows))


def positions(numbers: Range, site: Site) -> Table:
    """Row numbers. Selecting by them repeats on a table what has been done to them."""
    source = Source(Positions(numbers.stop), gate.Public("row numbers"), site.place)
    rows = Rows((Part(source),))
    table = Table(rows, {None: lineage.position()}, "index")
    if numbers.start != ZERO:
        table.rows = rows.then(Span(rows, numbers.start, None, site.place))
    return table


def plain_range(table: Table) -> Range | None:
    """The range that a table of row numbers still is, if nothing has been done to it."""
    if table.kind != "index" or len(table.rows.parts) != 1:
        return None
    source, history = table.rows.parts[0]
    if not isinstance(source.key, Positions):
        return None
    match history:
        case ():
            return Range(ZERO, source.key.total)
        case (Span(start=Amount() as start, stop=None),):
            return Range(start, source.key.total)
    return None


def cursor_over(length: Value) -> Amount:
    return Amount.of(Cursor(Range(ZERO, amount_of(length))))


def as_bundle(value: Value, site: Site) -> Bundle | None:
    """The value as a dataset that yields inputs and labels."""
    value = settled(value)
    if isinstance(value, Bundle):
        return value
    if isinstance(value, Instance):
        return _project_dataset(value, site)
    if isinstance(value, Seq) and tables_in(value):
        item = value.items[0] if value.open else value
        return Bundle(map_tables(item, gathered))
    if not isinstance(value, Table | Unknown | Seq):
        return None
    table = as_table(value, site)
    if table.dialect or table.only or table.kind == "frame":
        return Bundle(table)
    if table.ordered and len(table.columns) == 2:
        return Bundle(pair(*(table.holding(c, "array") for c in table.columns.values())))
    return labelled(table) if table.kind == "list" or not table.columns else Bundle(table)


def labelled(inputs: Table) -> Bundle:
    """A dataset with these inputs, and labels of which nothing is known."""
    return Bundle(pair(inputs.but(kind="array"), inputs.holding(lineage.fresh(), "array")))


def _project_dataset(dataset: Instance, site: Site) -> Bundle | None:
    if "bundle" not in dataset.core.attrs:
        if dataset.cls.find("__getitem__") is MISSING:
            return _streamed(dataset, site)
        dataset.core.attrs["bundle"] = None  # a dataset may wrap itself
        size = amount_of(site.send(dataset, "__len__"))
        for key, _ in size.terms:
            match key:
                case ("len", Seq(open=True) as examples) if not tables_in(examples):
                    if not any(isinstance(item, Amount) for item in examples.items):  # positions
                        size = algebra.length(as_table(examples, site, "list").rows)
        if not all(isinstance(key, Length) for key, _ in size.terms) and len(size.terms) == 1:
            size = ZERO  # the length of whatever it indexes
        held = list(held_values(Seq(dataset.attrs.values())))
        earlier = {mark for value in held for mark in _marks(value)}
        item = site.run.call_method(dataset, "__getitem__", site.having(cursor_over(size)))
        item = _each_option(item, partial(with_files_read, site=site))
        item = _each_option(item, lambda one: map_tables(one, partial(_as_listed, earlier)))
        whole = _examples_in(item, held, size)
        whole = whole or _unnamed(dataset, dataset.cls.name, site, "array")
        made_at = dataset.core.made_at or site.place
        tag = Yielded(made_at, attributes=dataset.attrs, first=states_of(dataset.attrs))

        def bundled(one: Value) -> Value:
            return map_tables(_bundled(one, whole, earlier, site), lambda t: t.with_steps((tag,)))

        bundles = _each_option(item, bundled)
        dataset.core.attrs["bundle"] = join.pruned(bundles, PATHS.mark)
    found = settled(dataset.core.attrs["bundle"])
    return found if isinstance(found, Bundle) else None


def _streamed(dataset: Instance, site: Site) -> Bundle | None:
    """A dataset that only yields its examples."""
    if not any(base.endswith(".IterableDataset") for base in dataset.cls.libraries):
        return None
    examples = site.send(dataset, "__iter__")
    return as_bundle(examples, site) if not isinstance(examples, Instance) else None


def _as_listed(earlier: set[UnknownStep], table: Table) -> Table:
    """One example's own file. No cut of it loses the example, and no call on it sees another."""
    if not are_listed(table.rows):
        return table
    rows = table.rows.with_parts(
        Part(source, history[: source.inherited]) for source, history in table.rows.parts
    )

    def stays(step: Step) -> bool:
        if isinstance(step, UnknownStep):
            return step in earlier
        return not step.learns or step.rows.sources != rows.sources

    def change(column: Column) -> Column:
        return column._replace(steps=tuple(filter(stays, column.steps)), past=None, future=None)

    return table.each(change, rows=rows) if _is_indexed(table.but(rows=rows)) else table


def held_values(value: Value, depth: int = 0) -> Iterator[Value]:
    """Whatever a value is or holds, on any path."""
    for end in map(revealed, ends(value)):
        if isinstance(end, Seq | Map) and depth < 3:
            items = end.items.values() if isinstance(end, Map) else end.items
            yield from (found for item in items for found in held_values(item, depth + 1))
        else:
            yield end


def _each_option(value: Value, change: Callable[[Value], Value]) -> Value:
    if type(value) is Either:
        return Either(value.test, _each_option(value.yes, change), _each_option(value.no, change))
    return change(revealed(value))


def _marks(value: Value) -> tuple[UnknownStep, ...]:
    return value.marks if isinstance(value, Table | Unknown) else ()


def _examples_in(item: Value, held: list[Value], size: Amount) -> Table | None:
    """What a dataset's index runs over: a table that it picks from, or one that is as long."""
    made = [found for found in held_values(item) if isinstance(found, Table) and found.rows]
    tables = (each for each in map(revealed, held) if isinstance(each, Table))
    listings = (table for table in tables if algebra.length(table.rows) == size)
    found = chain(filter(_is_indexed, made), (t.holding(lineage.fresh()) for t in listings), made)
    return min(map(gathered, found), key=_is_opaque, default=None)


def _is_indexed(table: Table) -> bool:
    return all_passes(table.rows) != table.rows


def _is_opaque(table: Table) -> bool:
    return all(source.opaque for source in table.rows.sources)


def _bundled(item: Value, whole: Table, earlier: set[UnknownStep], site: Site) -> Bundle:
    """One example for all. However its members are loaded and changed, they have its rows."""

    def of_one(table: Table) -> Table:
        table = _as_sample(table)
        is_own = _is_indexed(table) and not _is_opaque(table)
        rows = all_passes(table.rows) if is_own else whole.rows
        if not {*all_passes(table.rows).events(Span)} <= {*rows.events(Span)}:
            table = table.each(lambda c: lineage.repeated(c, site.place))  # of another stretch
        return table.each(lambda c: c._replace(steps=kept(c.steps)), rows=rows, kind="array")

    def kept(steps: tuple[Step, ...]) -> tuple[Step, ...]:
        return tuple(step for step in steps if not is_of_one_example(step))

    def is_of_one_example(step: Step) -> bool:
        """Its ways of being decoded need not be told apart, and its own mean teaches nothing."""
        if isinstance(step, UnknownStep):
            return step.gap.reason == TOO_MANY and step not in earlier
        is_inside = step.via[: len(inside)] == inside
        is_other = all(s.opaque and s not in whole.rows.sources for s in step.rows.sources)
        return is_inside and (is_other or all_passes(step.rows) != step.rows)

    inside = (*site.run.via, site.place)

    def member(value: Value) -> Value:
        if isinstance(value, Table):
            return of_one(value)
        if isinstance(value, Seq) and value.items and not value.open:
            return Seq(map(members, value.items), value.kind)
        if isinstance(value, Map) and value.items:
            return Map({key: members(each) for key, each in value.items.items()}, value.open)
        if isinstance(value, Seq) and tables_in(value):
            return map_tables(value, of_one)
        return whole.holding(lineage.with_steps(lineage.fresh(), kept(blend(value).steps)), "array")

    def members(value: Value) -> Value:
        return settled(join.pruned(_each_option(value, member), PATHS.mark))

    made = member(item)
    return labelled(made) if isinstance(made, Table) and type(item) is not Table else Bundle(made)
