"""Plain facts about a table: its columns' kinds, its dates' order, and faults in its label."""

from __future__ import annotations

from itertools import permutations

import numpy as np

from leakcheck.core.secrets import personal_kind
from leakcheck.data.columns.column_verdicts import ColumnSummary, DateOrder, Kind
from leakcheck.data.columns.levels import Array, Values

ROWS_LISTED = 50
MOST_DATES = 20
MOST_CODES = 60
BROKEN_SHARE = 0.05
DAY = 86_400


def summarise(column: Values) -> ColumnSummary:
    spread, codes = None, False
    if column.numeric and column.distinct > 1:
        numbers = column.numbers[np.isfinite(column.numbers)]
        spread = float(f"{numbers.std():.2g}") if len(numbers) else None
    if column.kind is Kind.NUMBER and column.distinct <= MOST_CODES and column.whole:
        span = column.levels[-1] - column.levels[0]
        codes = bool(column.levels[0] in (0, 1) and span < 1.2 * column.distinct)
    looks = set(map(personal_kind, column.texts[:20]))
    personal = looks.pop() if len(looks) == 1 else None
    repeats = bool(column.distinct < column.filled)
    return ColumnSummary(
        column.name, column.kind, column.distinct, spread, codes, personal, repeats
    )


def _after(earlier: Values, later: Values, row_numbers: Array) -> DateOrder:
    """A date without a time of day is neither before nor after a moment on that day."""
    first, second = earlier.numbers, later.numbers
    if not (earlier.levels % DAY).any() or not (later.levels % DAY).any():
        first, second = first // DAY, second // DAY
    rows = row_numbers[second > first]
    compared = int((earlier.present & later.present).sum())
    return DateOrder(earlier.name, later.name, compared, len(rows), first_rows(rows))


def first_rows(rows: Array) -> tuple[int, ...]:
    return tuple(np.sort(rows)[:ROWS_LISTED].tolist())


def late_dates(columns: list[Values], time: str | None, row_numbers: Array) -> list[DateOrder]:
    dates = {column.name: column for column in columns if column.is_date}
    if time not in dates:
        return []
    orders = (_after(dates[time], column, row_numbers) for column in dates.values())
    return [order for order in orders if order.count]


def broken_dates(columns: list[Values], row_numbers: Array) -> list[DateOrder]:
    dates = [column for column in columns if column.is_date][:MOST_DATES]
    orders = {(a, b): _after(a, b, row_numbers) for a, b in permutations(dates, 2)}
    return [
        order
        for (a, b), order in orders.items()
        if 0 < order.count <= BROKEN_SHARE * orders[b, a].count and _is_a_wall(a, b, order.count)
    ]


def _is_a_wall(first: Values, second: Values, broken: int) -> bool:
    """Whether gaps crowd up to zero and stop, unlike two unrelated dates that seldom cross."""
    gaps = first.numbers - second.numbers
    kept, crossed = gaps[gaps >= 0], -gaps[gaps < 0]
    return bool((kept <= max(np.median(crossed), np.quantile(kept, 0.1))).sum() >= 4 * broken) or (
        bool(np.quantile(kept, 0.9) < 0.1 * np.ptp(first.levels))
    )
