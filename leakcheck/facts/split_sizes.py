"""How many rows a split puts on each side, rounded as its library rounds them."""

from __future__ import annotations

import math

from leakcheck.facts.rows import Reorder, Rows, Side, Where
from leakcheck.facts.terms import Call

Size = int | float  # a count of rows, or a share of them

_SIZES = ("train_size", "test_size")


def size_of(call: Call, name: str, share: float = 1) -> Size | None:
    """A share as it is, or a count scaled to the `share` of the table that is used."""
    size = call.kwargs.get(name)
    if isinstance(size, int):
        return max(1, round(size * share))
    return size if isinstance(size, float) else None


def stated_sizes(call: Call, share: float = 1) -> tuple[Size | None, Size | None] | None:
    """Those of the first side and the second, of which one may be left to be the rest.

    None if the code does not reveal them.
    """
    if call.short_name == "sample":
        frac = call.kwargs.get("frac")
        size = float(frac) if isinstance(frac, Size) else size_of(call, "n", share)
        return (size, None) if size else None
    first, second = (size_of(call, name, share) for name in _SIZES)
    if first or second:
        return first, second
    is_default = call.short_name == "train_test_split" and not call.kwargs.keys() & _SIZES
    return (None, 0.25) if is_default else None


def side_sizes(call: Call, rows: int, share: float = 1) -> tuple[int, int] | None:
    """How many of these rows go to each side of a single split. None if that is not known."""
    first, second = stated_sizes(call, share) or (None, None)
    if isinstance(first, float):
        first = round(first * rows) if call.short_name == "sample" else math.floor(first * rows)
    if isinstance(second, float):
        second = math.ceil(second * rows)
    if first is None:
        return None if second is None else _fitting(rows - second, second, rows)
    return _fitting(first, rows - first if second is None else second, rows)


def _fitting(first: int, second: int, rows: int) -> tuple[int, int] | None:
    return (first, second) if first > 0 and second > 0 and first + second <= rows else None


def fold_count(call: Call) -> int | None:
    """Of a cross-validator. None if the code does not reveal it, or it depends on the rows."""
    count = call.kwargs.get("n_splits", call.kwargs.get("cv"))
    if count is None and "n_splits" not in call.kwargs and not call.short_name.startswith("Leave"):
        return 5
    return count if isinstance(count, int) and count > 0 else None


def row_count(rows: Rows, total: int) -> int | None:
    """How many are left of a table that has `total` after its filters, if only splits cut it."""
    if len(rows.parts) != 1:
        return None
    for event in rows.parts[0].history:
        if isinstance(event, Side):
            split = event.split
            is_plain = split.ways == 2 and not split.folds and not split.grouped
            if not is_plain or not (sizes := side_sizes(split.call, total)):
                return None
            total = sizes[event.index]
        elif not isinstance(event, Reorder | Where):
            return None
    return total
