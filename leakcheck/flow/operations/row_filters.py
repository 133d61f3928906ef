"""Choosing rows: slices, masks, row numbers, shuffles, samples and splits."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from leakcheck.facts import algebra
from leakcheck.facts.algebra import Narrowing
from leakcheck.facts.amounts import ZERO, Amount, Length
from leakcheck.facts.records import NEXT_ROW, POSITION, Column, Horizon, Mark
from leakcheck.facts.rows import (
    NO_ROWS,
    Cleaning,
    Event,
    Positions,
    Reorder,
    Resample,
    Rows,
    Side,
    Span,
    Split,
    Where,
)
from leakcheck.facts.terms import Call, Formula
from leakcheck.flow.operations.coercion import cursor_in, known_table, map_tables
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import (
    Cursor,
    LibraryObject,
    Range,
    Slice,
    Unknown,
    Value,
    amount_of,
    key_of,
    pair,
)

MAX_HISTORY = 40
EVERYTHING = Slice(None, None)
ONE = Amount(constant=1)
_SEED_STRIDE = 1_000_003  # keeps a later draw apart from any seed that people write


def narrowed(table: Table, *events: Event) -> Table:
    too_long = any(len(part.history) > MAX_HISTORY for part in table.rows.parts)
    return table.but(rows=NO_ROWS if too_long else table.rows.then(*events))


def unknown_filter(key: Hashable, site: Site, holds: bool = True) -> Where:
    """Some of the rows, chosen by a test that is known only by this key."""
    return Where(key, "==" if holds else "!=", True, site.place)


def cleaning_by(name: str, keys: Sequence[Column]) -> Cleaning:
    derived = any(key.folded or not key.formula or key.formula.op != "column" for key in keys)
    return Cleaning(name, tuple(dict.fromkeys(c.origin for c in keys if c.origin)), derived)


def cleaned(table: Table, step: Cleaning) -> Table:
    return table.but(rows=replace(table.rows, cleaning=(*table.rows.cleaning, step)[-20:]))


def select_rows(table: Table, key: Value, site: Site) -> Table:
    if isinstance(key, Range):
        key = Slice(key.start, key.stop, key.step)
    if isinstance(key, Slice):
        return _sliced(table, key, site)
    if key is Ellipsis or key is None:
        return table.but()
    if isinstance(key, int | Amount):
        return _one_row(table, amount_of(key), site)
    if chooser := known_table(key, site):
        return _chosen(table, chooser, site)
    if isinstance(key, Unknown) and key.negates:
        return narrowed(table, unknown_filter(key.negates, site, False))
    return narrowed(table, unknown_filter(key_of(key), site))


def _in_loop(table: Table, cursor: Cursor, start: Amount, stop: Amount, site: Site) -> Table:
    """The rows of one pass, among those that the whole loop passes over."""
    first, end, _ = cursor.over
    size = found[1] if (found := cursor_in(start)) else 1
    offset = start.minus(Amount.of(cursor).times(size))
    first, end = first.times(size), end.times(size)
    is_later = offset.sign == 1 or any(isinstance(k, Length) and w > 0 for k, w in offset.terms)
    if is_later and end != ZERO:  # as in `table[first_row + i]`
        first, end = first.plus(offset), end.plus(offset)
    short = algebra.length(table.rows).minus(end)  # by the width of a window, at most
    reaches_end = bool(end.terms) and not any(isinstance(key, Length) for key, _ in short.terms)
    is_share = any(isinstance(k, Length) and 0 < w < 1 for k, w in (*offset.terms, *end.terms))
    counts_rows = size == 1 or (size > 1 and is_share)  # batches of a part of the table
    visited = table
    if counts_rows:
        visited = sliced_rows(table, first, None if reaches_end or end == ZERO else end, site)
    return narrowed(visited, Span(table.rows, start, stop, site.place))


def _one_row(table: Table, index: Amount, site: Site) -> Table:
    following = index.plus(ONE)
    if not (found := cursor_in(index)):
        stop = None if following == ZERO else following
        return sliced_rows(table, index, stop, site).but(kind="row")
    offset = index.minus(Amount.of(found[0]))
    row = _in_loop(table, found[0], index, following, site).but(kind="row")
    if offset == ZERO:
        return row
    if offset.sign == -1:
        mark = Mark(site.place, "an earlier row")
        return row.each(lambda column: lineage.shifted(column, mark, None, False))

    # Within what is cut off at a moment, the first one too, no row is later than that moment.
    stops = (span.stop for span in table.rows.events(Span) if span.stop)
    is_history = any(stop == ONE or cursor_in(stop) for stop in stops)

    def later(column: Column) -> Column:
        identity = lineage.on_row(column, offset)
        made = lineage.repeated(column, site.place)
        inputs = frozenset((identity,))
        ahead = None if offset.terms or is_history else Mark(site.place, NEXT_ROW, weak=True)
        return made._replace(name=column.name, identity=identity, inputs=inputs, future=ahead)

    return row.each(later)


def _sliced(table: Table, key: Slice, site: Site) -> Table:
    if key.step not in (None, 1):
        if key == Slice(None, None, -1):
            return _reversed(table, site)
        return narrowed(table, _every_nth(table, key, site))
    bounds = (key.start, key.stop)
    if any(isinstance(bound, str) for bound in bounds):
        return between_labels(table, key.start, key.stop, site, inclusive=True)
    start, stop = (None if bound is None else amount_of(bound) for bound in bounds)
    if start and stop and (found := cursor_in(start)) and cursor_in(stop):
        return _moving(table, *found, start, stop, site)
    return sliced_rows(table, start, stop, site)


def between_labels(
    table: Table, start: Value, stop: Value, site: Site, inclusive: bool | None = None
) -> Table:
    bounds = ((op, key_of(b)) for op, b in ((">", start), ("<", stop)) if b is not None)
    return narrowed(table, *(Where("index", *b, site.place, inclusive=inclusive) for b in bounds))


def _reversed(table: Table, site: Site) -> Table:
    """What has looked back since the rows were last reversed looks ahead in their own order."""
    orders = list(table.rows.events(Reorder))
    turned = narrowed(table, Reorder("reversed", site.place, random=False))
    if [order.key for order in orders] != ["reversed"]:
        return turned

    def change(column: Column) -> Column:
        mark = column.past
        if mark and orders[0].place.order <= mark.place.order and not column.future:
            made = column._replace(future=Mark(mark.place, f"{mark.what} on reversed rows"))
            match column.formula:
                case Formula("rolling", (_, int() as width, _, False)):
                    return made._replace(horizon=Horizon(width - 1, table.rows, mark.place))
            return made
        return column

    return turned.each(change)


def _every_nth(table: Table, key: Slice, site: Site) -> Where:
    start, step = key.start or 0, key.step
    if isinstance(step, int) and isinstance(start, int) and 0 <= start < step:
        return Where((table.rows, step, key_of(key.stop)), "==", start, site.place)
    return unknown_filter((table.rows, key_of(key)), site)


def _moving(
    table: Table, cursor: Cursor, weight: float, start: Amount, stop: Amount, site: Site
) -> Table:
    """A slice that moves with a loop: a window if it overlaps the next one, or else a batch."""
    width = stop.minus(start)
    if width == ONE:
        return _one_row(table, start, site)
    rows = _in_loop(table, cursor, start, stop, site)
    stride = amount_of(cursor.over.step).times(weight)
    if cursor_in(width) or (stride != ONE and width.minus(stride).sign != 1):
        return rows
    rows = _led_in(rows, table.rows, width)
    mark, here = Mark(site.place, "a sliding window"), Amount.of(cursor).times(weight)
    first, last = start.minus(here), stop.minus(here)
    return rows.each(lambda column: lineage.in_window(column, mark, first, last), kind="row")


def _led_in(windows: Table, series: Rows, width: Amount) -> Table:
    """The first rows of the slice that windows slide over are history, and are never predicted."""
    cuts = [span for span in series.events(Span) if span.start is not None]
    if not cuts:
        return windows
    led = replace(cuts[-1], lead=width)
    parts = tuple(
        part._replace(history=tuple(led if event == led else event for event in part.history))
        for part in windows.rows.parts
    )
    return windows.but(rows=replace(windows.rows, parts=parts))


def is_one_sample(table: Table) -> bool:
    """Whether it is one row, one window, or the past of one row: the input of one prediction."""
    spans = [part.history[-1] for part in table.rows.parts if part.history]
    last = spans[-1] if spans and isinstance(spans[-1], Span) else None
    if table.kind == "row":  # unless it is an item of a value that is not known, as `loaded[0]` is
        return not (last and table.rest and last.stop and not last.stop.terms)
    return bool(last and cursor_in(last.stop) and not cursor_in(last.start))


def as_windows(table: Table, site: Site, width: Value = None) -> Table:
    if width is not None:
        table = _led_in(table, table.rows, amount_of(width))
    mark = Mark(site.place, "a sliding window")
    return table.each(lambda column: lineage.shifted(column, mark, None, False))


def sliced_rows(table: Table, start: Amount | None, stop: Amount | None, site: Site) -> Table:
    rows = table.rows
    total = algebra.length(rows)
    start, stop = (b and (total.plus(b) if b.sign == -1 else b) for b in (start, stop))
    start, stop = None if start == ZERO else start, None if stop == total else stop
    if start is None and stop is None:
        return table.but()
    if pieces := _whole_pieces(rows, start or ZERO, stop or total):
        return table.but(rows=algebra.union(pieces))
    return narrowed(table, Span(rows, start, stop, site.place))


def _whole_pieces(rows: Rows, start: Amount, stop: Amount) -> tuple[Rows, ...]:
    """The stacked tables between these bounds, if the bounds are where tables meet."""
    edges = [ZERO]
    for piece in rows.pieces:
        edges.append(edges[-1].plus(algebra.length(piece)))
    if start in edges and stop in edges:
        return rows.pieces[edges.index(start) : edges.index(stop)]
    terms = [edge.terms for edge in edges]  # a few rows more may fill a first window
    if len(set(terms)) == len(terms) and start.terms in terms and stop.terms in terms:
        return rows.pieces[terms.index(start.terms) : terms.index(stop.terms)]
    return ()


def news(table: Table, other: Rows) -> list[tuple[Event, ...]]:
    """For each part of `other`, what happened to it that has not happened to the table."""
    known = {event for part in table.rows.parts for event in part.history}
    return [tuple(e for e in part.history if e not in known) for part in other.parts]


def _chosen(table: Table, chooser: Table, site: Site) -> Table:
    if chooser.mask is None and chooser.only and chooser.only.dtype == POSITION:
        return _taken(table, chooser, site)
    if holds_keys(chooser, table):
        return _looked_up(table, chooser, site)
    return narrowed(table, *mask_of(chooser, site))


def holds_keys(chooser: Table, table: Table) -> bool:
    """Whether it is a column of another table, and is not known to be a mask."""
    column = chooser.only
    if chooser.mask is not None or not column or column.dtype == "bool" or column.predictions:
        return False
    if not table.rows or not chooser.rows or set(chooser.rows.sources) & set(table.rows.sources):
        return False
    return bool(column.origin)


def _looked_up(table: Table, keys: Table, site: Site) -> Table:
    """A row for each key. What was learned from the whole table has seen every key's row."""
    # A mask is as long as its table, so a part of a column is none. A whole one may be.
    is_part = any(isinstance(e, Narrowing) for events in news(table, keys.rows) for e in events)
    if not is_part and keys.kind != "row" and keys.merged(site.place).dtype is None:
        keys = narrowed(keys, *mask_of(keys, site))
    everyone = algebra.union(Table.of(source).rows for source in keys.rows.sources)

    def moved(column: Column) -> Column:
        steps = tuple(
            replace(step, rows=algebra.union([step.rows, everyone]))
            if step.learns and algebra.covers(step.rows, table.rows)
            else step
            for step in column.steps
        )
        return column._replace(origin=None, formula=None, steps=steps)

    return table.each(moved, rows=keys.rows, kind="row" if keys.kind == "row" else table.kind)


def _taken(table: Table, index: Table, site: Site) -> Table:
    if not index.rows:
        return table.but(rows=NO_ROWS)
    parts = []
    for part, events in zip(index.rows.parts, news(table, index.rows), strict=True):
        key = part.source.key
        if isinstance(key, Positions):
            events = _on_table(table, key, events, site)
        elif part.source not in table.rows.sources:
            events = (unknown_filter(part.source, site), *events)
        parts.append(narrowed(table, *events).rows)
    cleaning = tuple(dict.fromkeys((*table.rows.cleaning, *index.rows.cleaning)))
    rows = replace(algebra.union(parts), cleaning=cleaning, joined_at=index.rows.joined_at)
    taken = table.but(rows=rows)
    return taken.but(kind="row") if index.kind == "row" else taken


def _on_table(
    table: Table, numbers: Positions, events: tuple[Event, ...], site: Site
) -> tuple[Event, ...]:
    """Row numbers that stop short of the table's end are a slice of it."""
    if numbers.total == algebra.length(table.rows) or any(isinstance(e, Side) for e in events):
        return events
    is_shuffled = bool(events) and isinstance(events[0], Reorder)
    if is_shuffled and algebra.length(table.rows).minus(numbers.total).sign is None:
        return events  # a count that was taken in some other way
    for key, _ in numbers.total.terms:
        if numbers.total == Amount.of(key) and isinstance(key, Length) and isinstance(key.of, Rows):
            if key.of.sources != table.rows.sources:
                return events  # the length of another file with the same rows, such as the labels
    start = events[0].start if events and isinstance(events[0], Span) else None
    if start is not None and isinstance(events[0], Span) and events[0].stop is None:
        events = events[1:]
    else:
        start = None
    return (Span(table.rows, start, numbers.total, site.place), *events)


def mask_of(table: Table, site: Site) -> tuple[Event, ...]:
    """What selecting by this table does to rows."""
    if table.mask is not None:
        return table.mask
    column = table.merged(site.place)
    names = frozenset(name for name in column.inputs if isinstance(name, str))
    subject = column.formula or column.identity
    return (Where(subject, "==", True, site.place, column.formula, names),)


def inverse(mask: tuple[Event, ...], site: Site) -> tuple[Event, ...]:
    if len(mask) == 1 and isinstance(mask[0], Narrowing) and (other := algebra.opposite(mask[0])):
        return (other,)
    return (unknown_filter(mask, site, False),)


def under_guards(table: Table, site: Site) -> Table:
    """The rows that the undecided conditions of the running loop let through."""
    events: list[Event] = []
    for test, holds, condition, _ in site.run.loop_guards():
        if isinstance(test, Table):
            mask = mask_of(test, site)
        else:
            mask = (unknown_filter(condition if test is None else key_of(test), site),)
        events += mask if holds else inverse(mask, site)
    return narrowed(table, *events) if events and not table.predictions else table


def without_rows(table: Table, dropped: Value, site: Site) -> Table:
    index = known_table(dropped, site)
    if index and index.renumbered == index.rows != table.rows:
        # Its labels now count from 0, so they name the table's first rows and not its own.
        return sliced_rows(table, algebra.length(index.rows), None, site)
    if index and len(events := news(table, index.rows)) >= 1:
        cuts = tuple(event for event in events[0] if isinstance(event, Narrowing))
        if cuts and all(found == events[0] for found in events):
            return narrowed(table, *inverse(cuts, site))
    return narrowed(table, unknown_filter(key_of(dropped), site, False))


def _next_seed(source: Value) -> Value:
    """What decides a draw: a seed, or a generator's seed and how many draws it has made."""
    if not isinstance(source, LibraryObject) or source.kind not in ("generator", "Random"):
        return source
    seed, made = source.option(0), settled(source.attrs.get("draws", 0))
    draws = made if isinstance(made, int) else 0
    source.attrs["draws"] = draws + 1
    if seed is None or not draws:
        return seed
    return seed + draws * _SEED_STRIDE if isinstance(seed, int) else pair(seed, draws)


def shuffled(table: Table, site: Site, seed: Value = None, key: Hashable = None) -> Table:
    """`seed` may be a generator. `key` is shared by tables that are shuffled in step."""
    is_global = seed is None and not site.spread and not key
    stream = site.run.stream if is_global else seed if isinstance(seed, LibraryObject) else None
    if isinstance(number := _next_seed(seed), int):
        return narrowed(table, Reorder(("seed", number), site.place, seed=number))
    return narrowed(table, Reorder(key or site.unique(), site.place, stream=stream))


def copied(table: Table, site: Site, renumbers: bool = False) -> Table:
    """Further copies of these rows, perhaps altered."""
    call, via = Call(site.name or "*"), site.run.via
    return narrowed(table, Resample(site.unique(), site.place, call, via=via, renumbers=renumbers))


def stack_rows(tables: list[Table], site: Site) -> Table:
    """Rows that are stacked on themselves are copies."""
    tables = [table for table in tables if table.rows or table.columns or table.rest] or tables
    pieces: list[Table] = []
    for table in tables:
        repeated = any(algebra.covers(piece.rows, table.rows) for piece in pieces)
        if repeated and not any(table.rows.events(Resample)) and not table.predictions:
            if all(source.reader for source in table.rows.sources) and not site.run.loops:
                table = copied(table, site)
        pieces.append(table)
    table = stacked(pieces)
    if len(pieces) > 1 and table.rows:
        table.rows = replace(table.rows, joined_at=site.place)
    return table


def new_split(
    site: Site, name: str, rows: Rows, options: Mapping[str, Value], **traits: Any
) -> Split:
    """A split of these rows. The same call with the same seed gives the same split."""
    if (seed := _next_seed(options.get("random_state"))) is not None:
        options = {**options, "random_state": seed}
    random = traits.get("random", True)
    repeatable = (seed is not None or not random) and not traits.get("folds")
    settings = tuple((key, key_of(value)) for key, value in sorted(options.items()))
    key = (name.rpartition(".")[2], rows, settings) if repeatable else site.unique()
    call = Call(name, (), {key: plain(value) for key, value in options.items()})
    seeded = seed is not None or not random or site.run.seeded or bool(site.spread)
    stream = site.run.stream if seed is None and not site.spread else None
    return Split(key, site.place, call, seeded=seeded, stream=stream, **traits)


def side_of(data: Value, split: Split, index: int) -> Value:
    """One side of a table, or of each table in a dataset."""
    return map_tables(data, lambda table: narrowed(table, Side(split, index)))


def sampled(table: Table, site: Site, options: dict[str, Value]) -> Table:
    """A draw of rows, as by `DataFrame.sample` with these options."""
    share, seed = options.get("frac"), options.get("random_state")
    options = {key: value for key, value in options.items() if value is not None}
    if options.pop("replace", False) is not False:
        call = Call(site.name, (), {key: plain(value) for key, value in options.items()})
        return narrowed(table, Resample(site.unique(), site.place, call))
    everything = options.get("n") == algebra.length(table.rows)
    if everything or (isinstance(share, int | float) and share >= 1):
        return shuffled(table, site, seed)
    return narrowed(table, Side(new_split(site, "sample", table.rows, options), 0))


def by_units(event: Narrowing, column: str | None) -> Narrowing:
    """What a split of a column's distinct values does to the rows that hold them."""
    if isinstance(event, Span):
        return replace(event, by_units=True, units=column)
    if isinstance(event, Where):
        return event
    split = replace(event.split, grouped=True, group=column)
    return Side(split, event.index)
