"""What belongs to one pass of a loop: its counters, its batch, and the pieces of its row."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from leakcheck.facts import algebra
from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.facts.rows import Event, Rows, Span
from leakcheck.flow.operations.coercion import MAX_NESTED_ITEMS, cursor_in, without_events
from leakcheck.flow.running.run import Run
from leakcheck.flow.state.conditions import Either, ends
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Cursor,
    Instance,
    Map,
    Range,
    Seq,
    Unknown,
    Value,
    amount_of,
    revealed,
)


def loosen_attributes(
    code: Iterable[ast.AST], named: Callable[[ast.Name], Value], restarts: bool = False
) -> None:
    """The counters that this code advances stand for all of their values from now on."""
    for node in code:
        match node:
            case ast.AugAssign(ast.Attribute(ast.Name() as holder, name), ast.Add(), step):
                owner = named(holder)
                first = owner.attrs.get(name) if isinstance(owner, Instance) else None
                if isinstance(first, Amount) and (earlier := cursor_in(first)):
                    first = int(earlier[0].over.start.constant)
                elif restarts and isinstance(first, Unknown | Either):
                    first = 0  # an earlier pass over it has run to the end
                if isinstance(owner, Instance) and type(first) is int:
                    given = owner.attrs.get(getattr(step, "attr", ""))
                    stride = getattr(step, "value", None) if type(step) is ast.Constant else given
                    owner.attrs[name] = Amount.of(Cursor(Range(amount_of(first), ZERO, stride)))


def _cursors(event: Event) -> Iterator[Cursor]:
    bounds = (event.start, event.stop) if isinstance(event, Span) else ()
    return (found[0] for found in map(cursor_in, bounds) if found)


def ever(rows: Rows, since: int) -> Rows:
    """The rows for all values of the counters that have been loosened since that stamp."""
    return without_events(rows, lambda e: any(HEAP.is_since(since, c.serial) for c in _cursors(e)))


def across_batches(rows: Rows, training: Rows) -> Rows:
    """All batches of a loop that starts at the first row, unless training moves along with it."""

    def is_batch(event: Event) -> bool:
        if not isinstance(event, Span) or not cursor_in(event.stop):
            return False
        found = cursor_in(event.start)
        is_plain = found is not None and event.start == Amount.of(found[0]).times(found[1])
        return is_plain and all(cursor.over.start == ZERO for cursor in _cursors(event))

    moves = any(any(_cursors(span)) for span in training.events(Span))
    return rows if moves else without_events(rows, is_batch)


def _rows_in(item: Value, depth: int = 0) -> Iterator[Rows]:
    """The rows of which a loop's item is one, or holds one."""
    for end in map(revealed, ends(item)):
        if isinstance(end, Table) and end.kind == "row":
            yield end.rows
        elif isinstance(end, Seq | Map | Instance) and depth < 3:
            held = end.attrs if isinstance(end, Instance) else end.items
            members = held.values() if isinstance(held, dict) else held
            for member in islice(members, MAX_NESTED_ITEMS):
                yield from _rows_in(member, depth + 1)


def is_within_row(seq: Seq, rows: Rows, run: Run) -> bool:
    """Whether the list is made anew for each row, and is given pieces of it, such as its words."""
    for loop in run.loops:
        if not loop.exact and HEAP.is_since(loop.floor, seq.born):
            if any(algebra.covers(own, rows) for own in _rows_in(loop.item)):
                return True
    picks = [span for span in rows.events(Span) if any(_cursors(span))]
    widths = {span.stop.minus(span.start) for span in picks if span.start and span.stop}
    is_older = all(cursor.serial < seq.born for span in picks for cursor in _cursors(span))
    return widths == {Amount(constant=1)} and is_older
