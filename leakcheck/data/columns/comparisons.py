"""Classes that say how columns compare: which is the greater, or whether they are equal."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from leakcheck.data.columns.class_leaks import EXACT, NEARLY_EXACT, ROWS_FOR_NOISE
from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.data.columns.cuts import MOST_CLASSES
from leakcheck.data.columns.label import Label, look_up, of_rows
from leakcheck.data.columns.levels import Array, Values

MOST_COMPARED = 60
ROWS_A_CLASS = 60
MOST_PROPOSED = 3


def _probe(label: Label, searched: Array) -> tuple[Array, Array]:
    """A few rows of each of the two largest classes."""
    first, second = np.argsort(-label.sizes, kind="stable")[:2]
    codes = label.codes[searched]
    return searched[codes == first][:ROWS_A_CLASS], searched[codes == second][:ROWS_A_CLASS]


def telling_pairs(
    columns: list[Values], label: Label, searched: Array
) -> Iterator[tuple[Values, Values]]:
    """Pairs whose difference or ratio parts two classes, though each may say nothing alone."""
    columns = columns[:MOST_COMPARED]
    ours, theirs = _probe(label, searched)
    if len(columns) < 2 or min(len(ours), len(theirs)) < ROWS_A_CLASS / 2:
        return
    rows = np.append(ours, theirs)
    table = np.array([column.numbers[rows] for column in columns])
    first, second = np.triu_indices(len(columns), 1)
    for results in (table[first] - table[second], table[first] / table[second]):
        ranks = pd.DataFrame(results).rank(axis=1, pct=True).to_numpy()
        apart = np.abs(np.nanmean(ranks[:, : len(ours)], 1) - np.nanmean(ranks[:, len(ours) :], 1))
        for pair in np.argsort(-apart, kind="stable")[:MOST_PROPOSED]:
            if apart[pair] >= 0.45:  # 0.5 is perfect
                yield columns[first[pair]], columns[second[pair]]


def equality(columns: list[Values], label: Label, searched: Array) -> Leak | None:
    """One class where two columns are equal, and the other where they differ."""
    if len(label.sizes) != 2:
        return None
    columns = [c for c in columns if c.distinct > 1 and c.filled > label.rows / 2][:MOST_COMPARED]
    ours, theirs = _probe(label, searched)
    probed = {column: _cells(column, np.append(ours, theirs)) for column in columns}
    for first, second in combinations(sorted(columns, key=lambda column: column.name), 2):
        if first.ordered != second.ordered:
            continue
        equal = probed[first] == probed[second]
        if abs(equal[: len(ours)].mean() - equal[len(ours) :].mean()) >= 0.85 and (
            leak := _equal_in_one_class(first, second, label)
        ):
            return leak
    return None


def _cells(column: Values, rows: Array) -> Array:
    return np.asarray(np.append(column.levels, np.nan)[column.codes[rows]])


def _equal_in_one_class(first: Values, second: Values, label: Label) -> Leak | None:
    rows = np.flatnonzero(first.present & second.present)
    if len(rows) < label.rows / 2:
        return None
    equal, classes = _cells(first, rows) == _cells(second, rows), label.codes[rows]
    hits, _, skill = look_up(equal.astype(int), classes)
    # Where one of them nearly always has one value, the other alone is the route.
    singles = (look_up(c.binned()[rows], classes).skill for c in (first, second))
    if not is_definition(skill, label) or max(singles) > 0.8:
        return None
    level = int(np.bincount(classes[equal]).argmax())
    names = (first.name, second.name)
    evidence = (
        f"`{label.name}` is {label.shown(level)} exactly when `{first.name}` equals "
        f"`{second.name}`, which holds in {of_rows(hits, len(rows))}"
    )
    same = np.isin(np.arange(label.rows), rows[equal])
    chart = label.chart("the two columns", {"equal": same, "the rest": ~same}, level)
    return Leak(names, Mechanism.COMPARISON, evidence, chart, needed=names)


def is_definition(skill: float, label: Label) -> bool:
    """Whether a rule over several columns is too exact to be a mere prediction."""
    least = NEARLY_EXACT if label.rows >= ROWS_FOR_NOISE else EXACT
    return skill >= least and label.beyond_chance(label.information, 40)


def greatest(columns: list[Values], label: Label) -> Leak | None:
    """Each class has a column, such as its probability, which is the greatest in its rows."""
    classes = len(label.sizes)
    columns = [c for c in columns if c.kind is Kind.NUMBER and c.filled == label.rows]
    if not 2 < classes <= min(MOST_CLASSES, len(columns)):
        return None
    means = np.array([np.bincount(label.codes, c.ranks) for c in columns[:MOST_COMPARED]])
    chosen = [columns[index] for index in means.argmax(axis=0)]
    winners = np.argmax([column.numbers for column in chosen], axis=0)
    hits = int((winners == label.codes).sum())
    skill = 1 - (label.rows - hits) / (label.rows - label.sizes.max())
    if len(set(chosen)) < classes or not is_definition(skill, label):
        return None
    evidence = (
        f"the greatest of them names the class of `{label.name}` in {of_rows(hits, label.rows)}"
    )
    names = tuple(sorted(column.name for column in chosen))
    chart = label.chart_by_rank(chosen[int(label.sizes.argmax())])
    return Leak(names, Mechanism.COMPARISON, evidence, chart, bool(skill >= EXACT))
