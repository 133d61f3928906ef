"""How closely held-out rows follow the training rows in time."""

from __future__ import annotations

from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.data.columns.column_names import says_time
from leakcheck.facts import algebra
from leakcheck.facts.algebra import Narrowing
from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.facts.rows import Reorder, Rows, Side, Span, Where
from leakcheck.facts.split_sizes import fold_count, side_sizes, size_of


class TimeCut(NamedTuple):
    place: Place
    gap: int  # the rows that are left out between the sides
    held_out: int | None = None  # how many rows one fit is scored on


def time_cut(training: Rows, held_out: Rows, total: int | None) -> TimeCut | None:
    """None unless the gap is known. `total` is the table's length, if that is known."""
    found = algebra.division(training, held_out)
    if not found or found.random or training.parts[1:] or held_out.parts[1:]:
        return None
    if found.grouped and not (isinstance(found.event, Span) and says_time(found.event.units or "")):
        return None
    if any(e.descending or e.key == "reversed" for e in found.before if isinstance(e, Reorder)):
        return None
    ours, theirs = training.parts[0].history, held_out.parts[0].history
    own = [e for e in ours if isinstance(e, Narrowing) and e not in theirs and not _is_start(e)]
    later = theirs[len(found.before) + 1 :]
    if len(own) != 1 or any(map(_may_delay, later)):
        return None  # a further cut of either side may leave the gap
    if found.grouped or any(isinstance(e, Side | Span) and e in ours for e in found.before):
        total = None  # it counts other things than the cut does
    match own[0], found.event:
        case Side(index=0), Side(index=1) as side:
            return _by_splitter(side, total)
        case Span(stop=Amount() as end), Span(start=Amount() as start) as span:
            return _by_position(own[0].place, start.minus(end), span, total)
        case Where(op="<") as before, Where(op=">" | "==") as after:
            return TimeCut(before.place, 0) if _are_adjacent(before, after) else None
    return None


def _is_start(event: Narrowing) -> bool:
    if isinstance(event, Span):
        return event.stop is None
    return isinstance(event, Where) and event.op == ">" and _is_moment(event)


def _may_delay(event: object) -> bool:
    if isinstance(event, Span):
        return event.start is not None
    if isinstance(event, Side):
        return event.index > 0
    return isinstance(event, Where) and event.op != "<"


def _by_splitter(side: Side, total: int | None) -> TimeCut | None:
    call = side.split.call
    if call.short_name == "train_test_split":
        sizes = side_sizes(call, total) if total else None
        size = sizes[1] if sizes else size_of(call, "test_size")
        return TimeCut(side.place, 0, size if isinstance(size, int) else None)
    gap = call.kwargs.get("gap", 0)
    if call.short_name != "TimeSeriesSplit" or not isinstance(gap, int):
        return None
    size, folds = size_of(call, "test_size"), fold_count(call)
    if size is None and total and folds:
        size = total // (folds + 1)
    return TimeCut(side.place, gap, size if isinstance(size, int) else None)


def _by_position(place: Place, gap: Amount, held: Span, total: int | None) -> TimeCut | None:
    if gap.terms or gap.constant < 0 or not isinstance(held.over, Rows):
        return None
    start = held.start or ZERO
    width = (held.stop or algebra.length(held.over)).minus(start)
    size = width.resolve(total or 0) if total or not width.terms else None
    return TimeCut(place, int(gap.constant), size)


def _is_moment(test: Where) -> bool:
    is_dated = isinstance(test.value, str) and test.value[:4].isdigit()
    return test.subject == "index" or is_dated or any(map(says_time, test.columns))


def _are_adjacent(before: Where, after: Where) -> bool:
    low, high = before.value, after.value
    if isinstance(low, str) and isinstance(high, str) and low.isdigit() and high.isdigit():
        low, high = int(low), int(high)  # years
    meet = low == high or 0 < algebra.distance(low, high) <= 1
    if isinstance(low, int) and isinstance(high, int):  # a period that neither keeps is a gap
        kept = sum(not test.condition or algebra.keeps_value(test) for test in (before, after))
        meet = high - low == kept - 1
    return meet and _is_moment(before)
