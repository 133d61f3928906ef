"""One value for what several paths through the code may have produced."""

from __future__ import annotations

from collections.abc import Sequence

from leakcheck.facts.rows import Resample
from leakcheck.flow.table import Table, overlaid
from leakcheck.flow.values import CONSTANTS, Loose, Map, Seq, Unknown, Value, blend, settled


def merge(first: Value, second: Value, depth: int = 0) -> Value:
    """Follow the path that says more, and the first where they say as much.

    Always taking the same path keeps a branch's values consistent with each other.
    """
    first, second = settled(first), settled(second)
    if first is second:
        return first
    ranks = _rank(first), _rank(second)
    if ranks[0] != ranks[1]:
        return first if ranks[0] > ranks[1] else second
    if isinstance(first, Table) and isinstance(second, Table):
        if first.rows == second.rows and first.columns.keys() == second.columns.keys():
            return overlaid(first, second)
        resampled = [any(table.rows.events(Resample)) for table in (first, second)]
        return second if resampled == [False, True] else first
    if isinstance(first, Seq) and isinstance(second, Seq):
        if len(first.items) == len(second.items) and first.kind == "tuple" and depth < 3:
            pairs = zip(first.items, second.items, strict=True)
            return Seq((merge(a, b, depth + 1) for a, b in pairs), "tuple")
        return first
    if isinstance(first, CONSTANTS) and type(first) is type(second) and first == second:
        return first
    if isinstance(first, str) and isinstance(second, str):
        return first if type(first) is not str else Loose(first)
    if isinstance(first, Unknown) and (first.source or first.maker) and not first.shaped:
        return first
    return blend(first, second) if isinstance(first, (*CONSTANTS, Unknown)) else first


def merge_all(values: Sequence[Value]) -> Value:
    merged = values[0]
    for value in values[1:]:
        merged = merge(merged, value)
    return merged


def _rank(value: Value) -> int:
    if isinstance(value, (*CONSTANTS, Unknown)):
        return 0
    if isinstance(value, Seq | Map):
        items = value.items if isinstance(value, Seq) else value.items.values()
        return 2 if any(item is not None for item in items) else 1
    return 3 if not isinstance(value, Table) or value.rows else 1
