"""Columns from which a leaky column can be worked out again once it has been dropped."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.cuts import MOST_CLASSES
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.label_arithmetic import formula
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.number_leaks import monotone
from leakcheck.data.columns.rivals import Rivals, rank_correlation

# In these the column's value is the route. A formula for a refund does not say who gets one.
_BY_VALUE = (Mechanism.COPY, Mechanism.THRESHOLD, Mechanism.MONOTONE, Mechanism.STANDOUT)


def detours(
    leaks: list[Leak], named: list[Values], left: list[Values], searched: Array
) -> list[Leak]:
    """Routes through the `named` columns of `leaks` that need only the columns that are `left`.

    A factor is not followed, and a part only into its own parts: the rest are often honest.
    """
    columns = {column.name: column for column in (*named, *left)}
    left = [column for column in left if column.kind is Kind.NUMBER]
    followed = [leak for leak in leaks if leak.total or leak.mechanism in _BY_VALUE]
    found: list[Leak] = []
    for leak in followed:  # which grows
        for name in leak.columns:
            while inner := _rebuilt(columns[name], left, searched):
                if leak.total and not inner.total and len(inner.columns) > 1:
                    break
                found.append(_through(leak, name, inner))
                followed += found[-1:] * inner.total
                left = [column for column in left if column.name not in inner.columns]
    return found


def _rebuilt(target: Values, columns: list[Values], searched: Array) -> Leak | None:
    rows = target.present
    if target.kind is not Kind.NUMBER or target.distinct <= MOST_CLASSES or rows.mean() < 0.9:
        return None
    closest = sorted(columns, key=lambda column: -abs(rank_correlation(column, target)))
    if not rows.all():
        target, closest = target.take(rows), [column.take(rows) for column in closest]
        searched = (np.cumsum(rows) - 1)[searched[rows[searched]]]
    label = Label(target, False, max(len(closest), 1))
    transforms = (monotone(column, label, Rivals({}, label)) for column in closest)
    leak = next(filter(None, transforms), None) or formula(closest, label, searched)
    return leak if leak and leak.certain else None


def _through(outer: Leak, name: str, inner: Leak) -> Leak:
    needed = set(outer.needed or outer.columns)
    if name in needed:
        needed = needed - {name} | set(inner.needed or inner.columns)
    return replace(
        inner,
        mechanism=Mechanism.DETOUR,
        evidence=f"{inner.evidence}, and `{name}` leaks: {outer.evidence}",
        chart=outer.chart,
        certain=outer.certain,
        needed=tuple(sorted(needed)),
    )
