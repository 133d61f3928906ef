"""Dates that the code writes out, moved by spans of time that it writes out too."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta

from leakcheck.flow.operations.recorded_arguments import RecordedText, recipe_of
from leakcheck.flow.state.values import LibraryObject, Value

DAYS = {"second": 1 / 86_400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7}
MONTHS = {"month": 1, "year": 12}
_SPANS = ("pandas.Timedelta", "pandas.DateOffset", "datetime.timedelta")


def date_moved(written: str, counts: Mapping[str, float]) -> str | None:
    """`counts` go by unit."""
    try:
        date = datetime.fromisoformat(written)
        months = sum(int(counts.get(unit, 0)) * size for unit, size in MONTHS.items())
        year, month = divmod(date.year * 12 + date.month - 1 + months, 12)
        days = sum(counts.get(unit, 0) * size for unit, size in DAYS.items())
        date = date.replace(year, month + 1) + timedelta(seconds=round(days * 86_400))
    except (ValueError, OverflowError):
        return None
    return date.isoformat(" ").removesuffix(" 00:00:00")


def plus_span(date: str, sign: int, span: Value) -> RecordedText | None:
    if isinstance(span, LibraryObject):
        name, args, options = span.name, span.args, span.kwargs
    elif recipe := recipe_of(span):
        name, args, options = recipe.op, list(recipe.args), dict(recipe.kwargs)
    else:
        return None
    counts = {
        key[:-1]: sign * count
        for key, count in options.items()
        if key[:-1] in DAYS | MONTHS and isinstance(count, int | float)
    }
    is_known = name in _SPANS and not args and len(counts) == len(options)
    moved = date_moved(date, counts) if is_known else None
    return RecordedText(moved) if moved else None
