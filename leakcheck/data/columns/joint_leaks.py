"""Flags and categories that make up a class label between them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from leakcheck.data.columns.class_leaks import CROWD, EXACT, NEARLY_EXACT, purity_surprise
from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.label import Label, look_up, of_rows
from leakcheck.data.columns.levels import Array, Values
from leakcheck.data.columns.rivals import Rivals

MOST_FLAGS = 12
MOST_LONE_FLAGS = 3  # more flags that each imply a class are symptoms, not bookkeeping
MOST_PARTS = 4


def flags(columns: list[Values], label: Label, rivals: Rivals) -> Iterator[Leak]:
    """Each flag implies one class, and any of them being set is that class."""
    implying: dict[int, dict[Values, Array]] = defaultdict(dict)
    for column in columns:
        if found := _implied_class(column, label):
            implying[found[0]][column] = found[1]
    lone = sum(map(len, implying.values())) <= MOST_LONE_FLAGS
    for level, marked in sorted(implying.items()):
        if len(marked) > 1 and (leak := _union(marked, level, label)):
            yield leak
        elif lone:
            yield from filter(None, (lone_flag(column, label, rivals) for column in marked))


def _implied_class(column: Values, label: Label) -> tuple[int, Array] | None:
    if column.kind is not Kind.FLAG:
        return None
    table = label.table(column.codes, 3)[:2]
    for value in np.argsort(table.sum(axis=1), kind="stable"):
        level, size = int(table[value].argmax()), int(table[value].sum())
        hits, share = int(table[value, level]), label.shares[level]
        pure = size - hits <= min(0.04, 0.1 * (1 - share)) * size + (size >= 20)
        if pure and purity_surprise(hits, size, share) >= 6 + math.log(label.columns_tried):
            return level, column.codes == value
    return None


def _union(marked: dict[Values, Array], level: int, label: Label) -> Leak | None:
    set_flags = np.sum(list(marked.values()), axis=0)
    any_set, in_class = set_flags > 0, label.codes == level
    hits, size = int((any_set & in_class).sum()), int(any_set.sum())
    missed = int(label.sizes[level]) - hits
    # Noise in a rare label adds rows that no flag explains, in proportion to all the rows.
    complete = missed <= max(0.05 * hits, min(0.015 * (label.rows - size), 0.5 * hits))
    if set_flags.sum() > 1.5 * size:  # traits that go together, not causes that take turns
        return None
    if len(marked) > MOST_FLAGS or not complete or missed > 0.1 * (label.rows - size):
        return None
    if not label.beyond_chance(purity_surprise(hits, size, label.shares[level]), 15):
        return None
    names = tuple(column.name for column in marked)
    evidence = (
        f"`{label.name}` is {label.shown(level)} in {of_rows(hits, size)} that one of these flags "
        f"marks, and in {of_rows(missed, label.rows - size, 'others')}"
    )
    groups = {f"`{column.name}`": rows for column, rows in marked.items()}
    chart = label.chart("flag", {**groups, "none": ~any_set}, level)
    return Leak(names, Mechanism.FLAGS, evidence, chart)


def lone_flag(column: Values, label: Label, rivals: Rivals) -> Leak | None:
    """One of its two values implies a class."""
    if not (found := _implied_class(column, label)):
        return None
    level, rows = found
    hits, size = int((label.codes[rows] == level).sum()), int(rows.sum())
    share, marked = label.shares[level], rows.mean()
    if share <= 0.55:
        telling = hits >= 0.98 * size and (marked <= 0.25 or marked >= 0.6 * share)
    else:  # an honest flag comes close to implying a majority more often
        telling = share <= 0.75 and hits == size >= 100 and marked >= 0.6 * share
    if not telling or rivals.best(column)[2] >= CROWD:
        return None
    if not label.beyond_clusters(purity_surprise(hits, size, label.shares[level])):
        return None
    evidence = (
        f"`{label.name}` is {label.shown(level)} in {of_rows(hits, size)} where it is "
        f"{column.shown(int(column.codes[rows][0]))}, against {label.shares[level]:.0%} overall"
    )
    return Leak((column.name,), Mechanism.FLAGS, evidence, label.chart_by_value(column), False)


def parts(columns: list[Values], label: Label) -> Iterator[Leak]:
    """The class fixes each of these columns, as a name fixes its parts."""
    classes = len(label.sizes)
    fixed = [
        column
        for column in columns
        if 2 <= column.distinct < classes
        and column.filled >= 0.9 * label.rows
        and look_up(label.codes, column.codes).skill >= NEARLY_EXACT
        and label.beyond_chance(_information(column) - classes * math.log(column.distinct), 10)
    ]
    if not fixed or len(fixed) > max(MOST_PARTS, min(classes, MOST_FLAGS)):
        return
    combined = np.unique([column.codes for column in fixed], axis=1, return_inverse=True)[1].ravel()
    hits, _, skill = look_up(combined, label.codes)
    if skill >= NEARLY_EXACT and len(fixed) > 1:
        evidence = (
            f"their combination names the class of `{label.name}` in {of_rows(hits, label.rows)}, "
            "and the class fixes each of them"
        )
        names = tuple(column.name for column in fixed)
        yield Leak(names, Mechanism.PARTS, evidence, label.chart_by_value(fixed[0]))
    elif len(fixed) <= 2:
        for column in fixed:
            hits, _, skill = look_up(label.codes, column.codes)
            if skill >= EXACT and label.beyond_chance(_information(column), 100):
                evidence = (
                    f"it sorts the {classes:,} classes of `{label.name}` into {column.distinct:,} "
                    f"groups, which holds in {of_rows(hits, label.rows)}"
                )
                chart = label.chart_by_value(column)
                yield Leak((column.name,), Mechanism.PARTS, evidence, chart, certain=False)


def _information(column: Values) -> float:
    counts = column.counts[column.counts > 0]
    return float(-(counts * np.log(counts / counts.sum())).sum())
