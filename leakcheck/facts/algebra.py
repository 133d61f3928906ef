"""How two symbolic row sets relate. Each answer is proved, or it is "unknown"."""

from __future__ import annotations

import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from enum import Enum
from functools import lru_cache, reduce
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.facts.amounts import ZERO, Amount, Length
from leakcheck.facts.path_patterns import may_share_files
from leakcheck.facts.rows import (
    NO_ROWS,
    Event,
    Globbed,
    Listed,
    Part,
    Positions,
    Reorder,
    Resample,
    Rows,
    Side,
    Source,
    Span,
    Split,
    Where,
)
from leakcheck.facts.terms import Formula

MAX_PARTS = 32
MAX_NESTING = 8  # of masks that are made from masks
Narrowing = Side | Span | Where
_DATE = re.compile(r"(\d{4})" + r"(?:[-/.: T]?(\d\d?))?" * 5, re.ASCII)


class Relation(Enum):
    DISJOINT = "disjoint"
    OVERLAPPING = "overlapping"
    UNKNOWN = "unknown"


class Division(NamedTuple):
    """The step that sets one row set apart from another of the same source."""

    event: Narrowing  # on the second set's side
    before: tuple[Event, ...]  # what had happened to its rows until then

    @property
    def place(self) -> Place:
        return self.event.place

    @property
    def grouped(self) -> bool:
        if isinstance(self.event, Span):
            return self.event.by_units
        return isinstance(self.event, Side) and self.event.split.grouped

    @property
    def random(self) -> bool:
        """Whether single rows were dealt to the sides at random."""
        if isinstance(self.event, Where) or self.grouped:
            return False
        if isinstance(self.event, Side) and self.event.split.random:
            return True
        for event in reversed(self.before):
            if isinstance(event, Reorder):
                return event.random
            if isinstance(event, Side) and event.split.random and not event.split.folds:
                return not event.split.grouped
        return False


def relation(first: Rows, second: Rows) -> Relation:
    if first.members and second.members:
        return Relation.OVERLAPPING if first.members & second.members else Relation.DISJOINT
    return _relation(first, second, id(first), id(second))


@lru_cache(1024)
def _relation(first: Rows, second: Rows, *identities: int) -> Relation:
    """Kept by identity, since equal rows can differ in their splits' traits and their bounds."""
    if not first or not second:
        return Relation.UNKNOWN
    doubtful = _cuts_across(first) | _cuts_across(second)
    found = {_relate_parts(a, b, doubtful) for a in first.parts for b in second.parts}
    if found == {Relation.DISJOINT}:
        return Relation.DISJOINT
    if Relation.OVERLAPPING in found or covers(first, second) or covers(second, first):
        return Relation.OVERLAPPING
    return Relation.UNKNOWN


def overlap(first: Rows, second: Rows) -> bool:
    return relation(first, second) is Relation.OVERLAPPING


def disjoint(first: Rows, second: Rows) -> bool:
    """Different files count as disjoint: whether they share rows is for the data to say."""
    return relation(first, second) is Relation.DISJOINT


def covers(outer: Rows, inner: Rows) -> bool:
    """Whether every row of `inner` is in `outer`."""
    if outer.members and inner.members:
        return outer.members & inner.members == inner.members
    return bool(inner) and all(any(_contains(a, b) for a in outer.parts) for b in inner.parts)


def same(first: Rows, second: Rows) -> bool:
    return covers(first, second) and covers(second, first)


def divisions(first: Rows, second: Rows) -> Iterator[Division]:
    """What divides each pair of parts that come from one source."""
    return iter(_divisions(first, second, id(first), id(second)))


@lru_cache(1024)
def _divisions(first: Rows, second: Rows, *identities: int) -> list[Division]:
    pairs = ((a, b) for a in first.parts for b in second.parts if a.source == b.source)
    return [found for a, b in pairs if (found := _division(a, b))]


def division(first: Rows, second: Rows) -> Division | None:
    return next(divisions(first, second), None)


def union(row_sets: Iterable[Rows]) -> Rows:
    """All the rows. The sides of a split become their parent again, and take its order."""
    known = [rows for rows in row_sets if rows]
    parts = list(dict.fromkeys(part for rows in known for part in rows.parts))
    while len(parts) <= 4 * MAX_PARTS and (joined := next(_joins(parts), None)):
        a, b, parent = joined
        parts = list(dict.fromkeys(parent if part in (a, b) else part for part in parts))
    if len(parts) > MAX_PARTS:
        return NO_ROWS
    if not known:
        return NO_ROWS
    is_shared = all(rows.base == known[0].base for rows in known)
    return Rows(tuple(parts), known[0].cleaning, base=known[0].base if is_shared else None)


def across_folds(rows: Rows) -> Rows:
    """The rows of one fold's test side, together with those of all the other folds."""
    if len(rows.parts) == 1 and (history := rows.parts[0].history):
        if isinstance(last := history[-1], Side) and last.split.folds and last.index:
            return rows.with_parts([Part(rows.parts[0].source, history[:-1])])
    return rows


def length(rows: Rows) -> Amount:
    if rows.pieces:
        return _stacked_length(rows, {})
    if len(rows.parts) == 1:
        source, history = rows.parts[0]
        last = history[-1] if history else None
        if isinstance(last, Span):
            width = _stop(last).minus(last.start or ZERO)
            # A difference would hide that every share of these rows is positive.
            return Amount.of(Length(rows)) if width.sign is None else width
        if isinstance(last, Reorder):
            return length(Rows((Part(source, history[:-1]),)))
        if last is None and isinstance(source.key, Positions):
            return source.key.total
    return Amount.of(Length(rows))


def _stacked_length(rows: Rows, known: dict[int, Amount]) -> Amount:
    """A table stacked on itself again and again has few pieces, but reaches each by many paths."""
    if not rows.pieces:
        return length(rows)
    if id(rows) not in known:
        known[id(rows)] = reduce(Amount.plus, (_stacked_length(p, known) for p in rows.pieces))
    return known[id(rows)]


def opposite(event: Narrowing) -> Narrowing | None:
    """The rest of the rows that `event` chose from, where one event can say that."""
    if isinstance(event, Side):
        return Side(event.split, 1 - event.index) if event.index < 2 else None
    if isinstance(event, Where):
        op = {"==": "!=", "!=": "==", "<": ">", ">": "<"}[event.op]
        condition = event.condition and event.condition._replace(op="~", args=(event.condition,))
        inclusive = None if event.inclusive is None else not event.inclusive
        return replace(event, op=op, condition=condition, inclusive=inclusive)
    if (event.start is None) == (event.stop is None):
        return None
    return Span(event.over, event.stop, event.start, event.place, event.by_units, event.units)


def _joins(parts: list[Part]) -> Iterator[tuple[Part, Part, Part]]:
    present = set(parts)
    for a in parts:
        last = a.history[-1] if a.history else None
        if not isinstance(last, Narrowing) or (isinstance(last, Side) and last.split.ways > 2):
            continue
        earlier, rest = a.history[:-1], opposite(last)
        if rest and (b := Part(a.source, (*earlier, rest))) in present:
            yield a, b, Part(a.source, earlier)


def _narrowings(part: Part) -> list[Narrowing]:
    return [event for event in part.history if isinstance(event, Narrowing)]


def _division(a: Part, b: Part) -> Division | None:
    ours = _narrowings(a)
    for index, event in enumerate(b.history):
        if isinstance(event, Narrowing) and any(_excludes(other, event) for other in ours):
            return Division(event, b.history[:index])
    return None


def _cuts_across(rows: Rows) -> set[Event]:
    """Slices and masks of stacked tables: they may leave nothing of one of the tables."""
    if len(rows.parts) == 1:
        return set()
    events = (event for part in rows.parts for event in _narrowings(part))
    cuts = Counter(e for e in events if not (isinstance(e, Side) and _reaches_everywhere(e.split)))
    return {event for event, parts in cuts.items() if parts > 1}


def _relate_parts(a: Part, b: Part, doubtful: set[Event]) -> Relation:
    if a.source != b.source:
        parents = [_summarised(part.source) for part in (a, b)]
        is_opaque = a.source.opaque or b.source.opaque or _may_list_alike(a.source, b.source)
        is_opaque |= (a.source.whole or a.source.key) == (b.source.whole or b.source.key)
        is_doubtful = not disjoint(*parents) if all(parents) else is_opaque
        return Relation.UNKNOWN if is_doubtful else Relation.DISJOINT
    if _division(a, b):
        return Relation.DISJOINT
    ours, theirs = _narrowings(a), _narrowings(b)
    only_ours = [event for event in ours if event not in theirs]
    only_theirs = [event for event in theirs if event not in ours]
    if doubtful.intersection(only_ours + only_theirs):
        return Relation.UNKNOWN
    if all(_meets(x, y) for x in only_ours for y in only_theirs):
        return Relation.OVERLAPPING
    return Relation.UNKNOWN


def _may_list_alike(a: Source, b: Source) -> bool:
    """Whether both come from listings, of folders that are not known to lie apart."""
    first, second = a.key, b.key
    if isinstance(first, Listed) and isinstance(second, Listed):
        return first.spelling == second.spelling and _may_list_alike(first.by, second.by)
    if not isinstance(first, Globbed) or not isinstance(second, Globbed):
        return False
    return may_share_files(first.shape, second.shape)


def _summarised(source: Source) -> Rows:
    """The rows of which it is a pivot or an aggregate, if it is one."""
    key = source.key if type(source.key) is tuple else ()
    return next((item for item in key[1:2] if isinstance(item, Rows)), NO_ROWS)


class _Members(NamedTuple):
    """The values of a column that a test lets through."""

    column: object
    listed: frozenset[object]
    are_others: bool  # it is all but those

    def is_within(self, other: _Members) -> bool:
        if self.are_others:
            return other.are_others and other.listed <= self.listed
        return not self.listed & other.listed if other.are_others else self.listed <= other.listed

    def rest(self) -> _Members:
        return self._replace(are_others=not self.are_others)


def _members(test: Narrowing) -> _Members | None:
    match test:
        case Where(subject=(column, "isin", tuple(listed)), op="==" | "!=" as op, value=True):
            pass
        case Where(subject=column, op="==" | "!=" as op, value=value):
            listed = (value,)
        case _:
            return None
    is_written_out = all(type(member) in (str, int) for member in listed)
    return _Members(column, frozenset(listed), op == "!=") if is_written_out else None


def _both_members(a: Narrowing, b: Narrowing) -> tuple[_Members, _Members] | None:
    """For two tests of one column against values that are written out."""
    if (first := _members(a)) and (second := _members(b)) and first.column == second.column:
        return first, second
    return None


def _contains(outer: Part, inner: Part) -> bool:
    if outer.source != inner.source:
        return outer.source.key == inner.source.whole and not outer.history
    thinned = (e for e in outer.history if isinstance(e, Resample) and not e.adds)
    if any(event not in inner.history for event in thinned):
        return False
    narrow = _narrowings(inner)
    return all(any(_within(event, wide) for event in narrow) for wide in _narrowings(outer))


def _stop(span: Span) -> Amount:
    if span.stop is not None:
        return span.stop
    return length(span.over) if isinstance(span.over, Rows) else Amount.of(Length(span.over))


def _ends_before(a: Span, b: Span) -> bool:
    if a.stop is None or b.start is None:
        return False
    gap = b.start.minus(a.stop)
    if gap.sign in (0, 1) or (b.lead and gap.plus(b.lead).sign in (0, 1)):
        return True
    # A later slice that starts a fixed few rows early does so to fill its first window.
    width = a.stop.minus(a.start or ZERO)
    few = not gap.terms and (bool(width.terms) or -gap.constant < width.constant / 4)
    few |= bool(gap.terms) and _counts_rows(a.stop) and not _counts_rows(gap)
    goes_on = b.stop is None or b.stop.minus(a.stop).sign not in (0, -1)
    return few and goes_on and bool(a.stop.terms)


def _counts_rows(amount: Amount) -> bool:
    return any(isinstance(quantity, Length) for quantity, _ in amount.terms)


def _excludes(a: Narrowing, b: Narrowing) -> bool:
    if both := _both_members(a, b):
        return both[0].is_within(both[1].rest())
    if isinstance(a, Side) and isinstance(b, Side):
        return a.split == b.split and a.index != b.index
    if isinstance(a, Span) and isinstance(b, Span):
        return a.over == b.over and (_ends_before(a, b) or _ends_before(b, a))
    if isinstance(a, Where) and isinstance(b, Where) and a.subject == b.subject:
        if a.value == b.value:
            if "==" in (a.op, b.op):
                return not (keeps_value(a) and keeps_value(b))
            # `<=` and `>=` at one bound are meant to divide, and few rows lie on it.
            return {a.op, b.op} == {"<", ">"}
        if a.op == b.op == "==":
            return not isinstance(a.value, Amount) and not isinstance(b.value, Amount)
        low, high = (a, b) if a.op == "<" or b.op == ">" else (b, a)
        return low.op in "<==" and high.op in ">==" and _below(low.value, high.value)
    return False


def keeps_value(test: Where) -> bool:
    """Whether the rows that equal the test's value surely pass it."""
    if test.op in ("==", "!="):
        return test.op == "=="
    return bool(test.inclusive)


def _below(a: object, b: object) -> bool:
    if isinstance(a, Amount) and isinstance(b, Amount):
        return b.minus(a).sign == 1
    return distance(a, b) > 0


def distance(low: object, high: object) -> float:
    """From one number to another, or in days from one date to another. Otherwise zero."""
    if isinstance(low, str) and isinstance(high, str):
        first, last = _moment(low), _moment(high)
        return (last - first) / timedelta(days=1) if first and last else 0
    if isinstance(low, int | float) and isinstance(high, int | float):
        return high - low if max(abs(low), abs(high)) < sys.float_info.max else 0
    return 0


def _moment(text: str) -> datetime | None:
    """Only dates that start with the year are unambiguous."""
    if not (found := _DATE.match(text)):
        return None
    year, month, day, hour, minute, second = (int(field or 0) for field in found.groups())
    try:
        return datetime(year, month or 1, day or 1, hour, minute, second)
    except ValueError:
        return None


def _within(inner: Narrowing, outer: Narrowing) -> bool:
    if both := _both_members(inner, outer):
        return both[0].is_within(both[1])
    if isinstance(inner, Span) and isinstance(outer, Span) and inner.over == outer.over:
        starts_inside = (inner.start or ZERO).minus(outer.start or ZERO).sign in (0, 1)
        stops_inside = outer.stop is None or outer.stop.minus(_stop(inner)).sign in (0, 1)
        return starts_inside and stops_inside
    if isinstance(inner, Where) and isinstance(outer, Where) and inner.subject == outer.subject:
        if inner.value == outer.value and keeps_value(inner):
            return inner.op in ("==", outer.op) and keeps_value(outer)
        if outer.op == "<" and inner.op in ("<", "==") and _below(inner.value, outer.value):
            return True
        if outer.op == ">" and inner.op in (">", "==") and _below(outer.value, inner.value):
            return True
    return inner == outer


def _meets(a: Narrowing, b: Narrowing) -> bool:
    """Whether two different narrowings surely leave rows in common."""
    if isinstance(a, Span) and isinstance(b, Span):
        if a.over != b.over:
            return _are_shuffled_apart(a.over, b.over)
        if _within(a, b) or _within(b, a) or a.start == b.start or a.stop == b.stop:
            return True
        bounds = ((a.start, b.stop), (b.start, a.stop))
        return all(not start or not stop or stop.minus(start).sign == 1 for start, stop in bounds)
    if isinstance(a, Side) and isinstance(b, Side) and a.split.seeded and b.split.seeded:
        if a.split.redealt or b.split.redealt:
            return True
        # One seed can deal the same permutation twice, whatever else differs between the calls.
        seeds = [_seed(a), _seed(b)]
        differ = all(isinstance(seed, int) for seed in seeds) and seeds[0] != seeds[1]
        is_drawn = a.split.call.name == b.split.call.name == "sample"
        differ |= is_drawn and a.split.stream is not None and a.split.stream == b.split.stream
        other_fold = a.split.folds and b.split.folds and a.place == b.place
        other_fold = other_fold and not (a.index and b.index)  # their test sides may be apart
        return other_fold or (differ and a.split.random and b.split.random)
    if (both := _both_members(a, b)) and not (both[0].are_others and both[1].are_others):
        return not _excludes(a, b)
    if isinstance(a, Where) and isinstance(b, Where):
        return _within(a, b) or _within(b, a) or _ranges_cross(a, b) or _ranges_cross(b, a)
    return any(
        isinstance(x, Side) and _reaches_everywhere(x.split) and not _follows(y, x)
        for x, y in ((a, b), (b, a))
    )


def _are_shuffled_apart(first: object, second: object) -> bool:
    """Whether they are in two random orders that owe nothing to each other."""
    if not isinstance(first, Rows) or not isinstance(second, Rows):
        return False
    orders = (part.history[-1] for rows in (first, second) for part in rows.parts if part.history)
    match list(dict.fromkeys(orders)):
        case [Reorder(random=True) as a, Reorder(random=True) as b]:
            seeded = a.seed is not None and b.seed is not None
            return seeded or (a.stream is not None and a.stream == b.stream)
    return False


def _ranges_cross(low: Where, high: Where) -> bool:
    if low.subject != high.subject or (low.op, high.op) != (">", "<"):
        return False
    # No year is after 2019 and before 2020.
    least = 0 if keeps_value(low) or keeps_value(high) else 1
    return distance(low.value, high.value) > least


def _reaches_everywhere(split: Split) -> bool:
    """A fold stands for every fold, so some fold meets any given rows."""
    return split.random or (split.folds and split.call.short_name != "TimeSeriesSplit")


def _seed(side: Side) -> object:
    return side.split.call.kwargs.get("random_state")


def _follows(choice: object, side: Side, depth: int = 0) -> bool:
    """Whether a choice of rows may depend on how a random split fell."""
    if depth > MAX_NESTING:
        return True
    if isinstance(choice, Side):
        return choice.split == side.split or (depth > 0 and _same_seed(_seed(choice), side))
    if isinstance(choice, Reorder):
        return _same_seed(choice.seed, side)
    if isinstance(choice, Span):
        inner: Iterable[object] = (choice.over,)
    elif isinstance(choice, Where):
        if _is_opaque(choice):
            return side.split.random  # it may well be "the rows that were not drawn"
        inner = (choice.subject,)
    elif isinstance(choice, Rows):  # their order: that of the stacked tables, or of a shuffle
        parts = (part for rows in (choice, *choice.pieces) for part in rows.parts)
        inner = (e for part in parts for e in part.history if isinstance(e, Side | Reorder))
    else:
        inner = choice if type(choice) is tuple else ()
    return any(_follows(item, side, depth + 1) for item in inner)


def _is_opaque(test: Where) -> bool:
    """Whether it is neither a known test of the columns, nor made of other masks."""
    if test.condition or test.value is not True or isinstance(test.subject, Formula):
        return False
    masks = test.subject if type(test.subject) is tuple else ()
    return not any(isinstance(mask, Narrowing) for mask in masks)


def _same_seed(seed: object, side: Side) -> bool:
    return seed is not None and seed == _seed(side)
