"""Labels that are taken from inside each row: a step of a window, or a field of a record."""

from __future__ import annotations

from dataclasses import dataclass

from leakcheck.core.places import Place
from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.facts.records import Column, Features
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import Tag, unknown_step
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Slice, Unknown, Value, amount_of

_ONE = Amount(constant=1)


@dataclass(frozen=True, eq=False)
class Items(Tag):
    """The column holds a sequence for each row, and only these of its items. None is the end."""

    start: Amount = ZERO
    stop: Amount | None = None


class Popped(Tag):
    """It was taken out of each record, and so out of every list that holds the same records."""


def with_items(table: Table, key: Value, place: Place) -> Table:
    """The table after this key has indexed its second axis, which is not that of its columns."""
    stop: Amount | None
    if isinstance(key, int | Amount | Unknown):
        start = amount_of(key)
        stop = None if key == -1 else start.plus(_ONE)
    elif isinstance(key, Slice) and key.step is None and (key.start or key.stop):
        start, stop = amount_of(key.start or 0), None if key.stop is None else amount_of(key.stop)
    else:
        return table.but()
    tag = Items(place, start=start, stop=stop)
    return table.each(lambda c: c if c.predictions or _items(c) else lineage.with_steps(c, (tag,)))


def _items(column: Column) -> Items | None:
    return next((step for step in column.steps if type(step) is Items), None)


def _precedes(first: Amount, second: Amount | None) -> bool | None:
    """Whether one index is before another. Those that count from either end seldom compare."""
    if second is None:
        return True
    if (first.sign == -1) != (second.sign == -1):
        if first == ZERO or second == ZERO:
            return first == ZERO
        return False if first.constant == -1 and second == _ONE else None
    sign = second.minus(first).sign
    return None if sign is None else sign == 1


def _holds(column: Column, label: Column) -> bool | None:
    """Whether a feature that comes from the label's column has the label's own items."""
    ours, theirs = _items(column), _items(label)
    if any(type(step) is Popped and step not in column.steps for step in label.steps):
        return None if column.identity == label.identity else True
    if not ours or (theirs and (ours.start, ours.stop) == (theirs.start, theirs.stop)):
        return True
    if not theirs:
        return True if ours.stop in (None, _ONE) else None
    if (theirs.stop or ZERO).minus(theirs.start) != _ONE:
        return False  # a later stretch, as when each next token is predicted
    is_last = theirs.stop is None
    is_early = False if is_last else _precedes(theirs.start, ours.start)
    is_inside = _precedes(theirs.start, ours.stop)
    if is_early or is_inside is False:
        return False
    return None if is_early is None else is_inside


def apart_from(label: Column, features: Features, place: Place) -> Column:
    """The label, as a column of its own unless the features surely have it."""
    found = {_holds(c, label) for c in features.every if label.identity in c.inputs}
    if not found or True in found:
        return label
    apart = lineage.repeated(label, place)._replace(name=label.name)
    doubt = "could not tell whether the label is still among the features; take them apart by name"
    return lineage.with_steps(apart, (unknown_step(place, doubt),)) if None in found else apart
