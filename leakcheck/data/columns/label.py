"""The label, and how much a grouping of the rows says about it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leakcheck.core import gate
from leakcheck.data.columns.levels import Array, Values
from leakcheck.facts.findings import Bar, Chart

DENSE_CELLS = 400_000
FIFTHS = ("lowest fifth", "second fifth", "middle fifth", "fourth fifth", "highest fifth")
MOST_BARS = 8


class Strength(NamedTuple):
    share: float  # of the label's variation, beyond what as many random groups would explain
    sigmas: float  # how far that is from chance


@dataclass(eq=False)
class Label:
    """A label with no missing values."""

    values: Values
    has_classes: bool
    columns_tried: int
    independence: float = 1.0  # the share of rows that are no mere copy of another
    cluster: float = 1.0  # how many rows of one entity are worth one independent row

    @property
    def name(self) -> str:
        return self.values.name

    @property
    def codes(self) -> Array:
        return self.values.codes

    @property
    def rows(self) -> int:
        return len(self.codes)

    @property
    def sizes(self) -> Array:
        return self.values.counts[:-1]

    @cached_property
    def shares(self) -> Array:
        return self.sizes / self.rows

    @cached_property
    def information(self) -> float:
        """The surprise, in nats, of guessing every row's label."""
        return float(-(self.sizes * np.log(self.shares)).sum())

    def beyond_chance(self, surprise: float, margin: float = 0) -> bool:
        """Whether luck would do this in under one table in a million, whatever its width."""
        return surprise * self.independence >= 14 + math.log(self.columns_tried) + margin

    def beyond_clusters(self, surprise: float) -> bool:
        """For a pure corner of a column, which a few patients with many rows each make by luck."""
        return self.beyond_chance(surprise / self.cluster, 8)

    def table(self, groups: Array, count: int) -> Array:
        """Rows by group and class."""
        classes = len(self.sizes)
        cells = np.bincount(groups * classes + self.codes, minlength=count * classes)
        return cells.reshape(count, classes)

    def strength(self, groups: Array, rows: Array | None = None) -> Strength:
        """A one-way analysis of variance: of the classes' indicators, or of the label's ranks."""
        outcome = self.codes if self.has_classes else self.values.ranks
        if rows is not None:
            groups, outcome = groups[rows], outcome[rows]
        sizes = np.bincount(groups)
        total, count = len(groups), int(np.count_nonzero(sizes))
        if count < 2 or total - count < 2:
            return Strength(0.0, 0.0)
        if self.has_classes:
            group, _, cells = pair_counts(groups, outcome)
            within = total - (cells**2 / sizes[group]).sum()
            overall = total - (np.bincount(outcome) ** 2).sum() / total
        else:
            squares = outcome @ outcome
            within = squares - (np.bincount(groups, outcome) ** 2 / np.maximum(sizes, 1)).sum()
            overall = squares - outcome.sum() ** 2 / total
        if overall < 1e-9:
            return Strength(0.0, 0.0)
        share = float(1 - (within / (total - count)) / (overall / (total - 1)))
        return Strength(share, share / math.sqrt(2 * (count - 1) / ((total - count) * (total - 1))))

    def shown(self, level: int) -> str:
        return self.values.shown(level, "a rare class")

    def chart(self, by: str, groups: dict[str, Array], level: int | None = None) -> Chart:
        """The share of one class, or the mean label, among each group's rows."""
        if self.has_classes:
            if level is None:
                level = int(self.sizes.argmin() if len(self.sizes) == 2 else self.sizes.argmax())
            title, outcome = (
                f"Share of rows with `{self.name}` {self.shown(level)}",
                self.codes == level,
            )
        else:
            title, outcome = f"Mean `{self.name}`", self.values.numbers
        bars = tuple(
            Bar(text, float(f"{np.nan_to_num(np.nanmean(outcome[rows])):.4g}"), int(rows.sum()))
            for text, rows in groups.items()
            if rows.sum() >= gate.FEWEST_ROWS_NAMED
        )
        return Chart(f"{title}, by {by}", bars, shares=self.has_classes)

    def chart_by_value(self, column: Values) -> Chart:
        if column.ordered and column.distinct > MOST_BARS:
            return self.chart_by_rank(column)
        commonest = np.sort(np.argsort(-column.counts, kind="stable")[:MOST_BARS])
        groups = {column.shown(level): column.codes == level for level in commonest}
        return self.chart(f"`{column.name}`", groups)

    def chart_by_rank(self, column: Values, by: str | None = None) -> Chart:
        """Names none of the column's values."""
        groups = {text: column.ranks * 5 // 1 == fifth for fifth, text in enumerate(FIFTHS)}
        return self.chart(by or f"`{column.name}`", {**groups, "missing": ~column.present})


def pair_counts(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """The pairs of codes that occur, sorted, and the rows that hold each."""
    width = int(second.max()) + 1
    keys = first * width + second
    if (int(first.max()) + 1) * width > DENSE_CELLS:
        pairs, counts = np.unique(keys, return_counts=True)
    else:
        cells = np.bincount(keys)
        pairs = np.flatnonzero(cells)
        counts = cells[pairs]
    return pairs // width, pairs % width, counts


class Lookup(NamedTuple):
    """How well each key's commonest outcome stands for all of that key's rows."""

    hits: int
    keys: int
    skill: float  # 1 is perfect and 0 is a constant guess; a key's first row earns nothing


def look_up(keys: Array, outcomes: Array) -> Lookup:
    key, _, counts = pair_counts(keys, outcomes)
    starts = np.flatnonzero(np.diff(key, prepend=-1))
    hits, rows = int(np.maximum.reduceat(counts, starts).sum()), len(keys)
    constant_misses = 1 - np.bincount(outcomes).max() / rows
    if rows - len(starts) < rows / 3 or not constant_misses:
        return Lookup(hits, len(starts), 0.0)
    misses = (rows - hits) / (rows - len(starts))
    return Lookup(hits, len(starts), float(1 - misses / constant_misses))


def of_rows(count: int, total: int, noun: str = "rows") -> str:
    if count == total:
        return f"all {total:,} {noun}"
    return f"{count:,} of {total:,} {noun}" if count else f"none of {total:,} {noun}"
