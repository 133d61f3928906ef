"""The rows of other files that go into a model's column, through joins and aggregates."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, SeriesGroupBy

from leakcheck.data.assembly.assembling import AssembledTable
from leakcheck.data.assembly.execution import Executor, Positions
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.assembly.provenance import Line, followed, positions, table_behind
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.rows import Feed


class Pool(NamedTuple):
    """An aggregate's rows, and those of the file that it sums up."""

    groups: Positions  # for each row that is grouped, the row that it goes into
    rows: Positions  # and its row in the next pool's result, or at last in the file
    grouped: Recipe


class Contribution(NamedTuple):
    read: Recipe
    step: Recipe  # the aggregate or the join that takes its rows in
    rows: Positions  # for each of the model's rows, its row in the first pool's result, or the file
    pools: tuple[Pool, ...] = ()

    def latest(self, times: Any) -> Any:
        """For each of the model's rows, the greatest of its rows' times."""
        for groups, rows, _ in reversed(self.pools):
            pooled = np.full(groups.max(initial=0) + 2, np.nan)
            np.fmax.at(pooled, groups, np.append(times, np.nan)[rows])
            times = pooled[:-1]
        return np.append(times, np.nan)[self.rows]


def contributions(table: AssembledTable, feeds: Collection[Feed]) -> Iterator[Contribution]:
    """Raises `Refused`."""
    *_, root = table.base.line
    for feed in _outermost(feeds, [table.base, *table.later]):
        yield from _behind(table.executor, feed, table.line.rows_in(feed.recipe), feeds, root)


def _outermost(feeds: Collection[Feed], ends: Collection[Recipe]) -> list[Feed]:
    """Those that bring values onto these rows: in a join, or in a lookup that is then stored."""
    own = {step for end in ends for step in end.line}
    stored = (step.inputs[1:] for step in own if step.op == recipes.SET)
    values = [*(value for inputs in stored for value in inputs), *ends]
    while values:
        if not own.isdisjoint((value := values.pop()).line) and (value not in own or value in ends):
            own.add(value)
            values += (e for e in value.inputs if e not in own and value.op not in recipes.JOINS)
    return [feed for feed in feeds if feed.recipe in own]


def _behind(
    executor: Executor, feed: Feed, rows: Positions, feeds: Collection[Feed], labels: Recipe
) -> Iterator[Contribution]:
    step, number = feed
    if number is None:
        yield from _pooled(executor, step, rows, labels)
        return
    side, rows = step.inputs[number], followed(rows, positions(executor, step, number))
    side = side.inputs[0] if side.op == "to_dict()" else side
    line, steps = Line(executor, side), list(side.line)
    inner = _outermost(feeds, [side])
    for each in inner:
        yield from _behind(executor, each, followed(rows, line.rows_in(each.recipe)), feeds, labels)
    if not inner:
        there = followed(rows, line.rows_in(steps[-1]))
        yield from _from_root(executor, steps[-1], step, there, labels)


def _from_root(
    executor: Executor, root: Recipe, step: Recipe, rows: Positions, labels: Recipe
) -> Iterator[Contribution]:
    if root.op == recipes.READ:
        yield Contribution(root, step, rows)
    elif root.op == "pandas.concat":
        for number, piece in enumerate(root.inputs):
            *_, start = piece.line
            there = followed(rows, positions(executor, root, number))
            there = followed(there, Line(executor, piece).rows_in(start))
            yield from _from_root(executor, start, step, there, labels)
    else:
        yield from _pooled(executor, root, rows, labels)


def _pooled(
    executor: Executor, aggregate: Recipe, rows: Positions, labels: Recipe
) -> Iterator[Contribution]:
    return iter(_grouped_tables(executor, aggregate, rows, labels)[0])


def describing(table: AssembledTable) -> Iterator[Contribution]:
    """Where the model's rows are groups of events: the other tables that are grouped with those."""
    *_, root = table.base.line
    if root.op not in (recipes.READ, "pandas.concat"):
        for side in _grouped_tables(table.executor, root, table.line.rows_in(root), root)[1:]:
            yield from (each for each in side if len(each.pools) == 1)


def _grouped_tables(
    executor: Executor, aggregate: Recipe, rows: Positions, labels: Recipe
) -> list[list[Contribution]]:
    """First the events, which are the table with the most rows here. The others describe them."""
    grouped, groups = _groups(executor, aggregate)
    line, steps = Line(executor, grouped), list(grouped.line)
    everyone = np.arange(len(groups))
    sides = [_from_root(executor, steps[-1], aggregate, line.rows_in(steps[-1]), labels)]
    for join in (step for step in steps if step.op in recipes.JOINS):
        feed = Feed(join, int(join.primary == join.inputs[0]))
        sides.append(_behind(executor, feed, followed(everyone, line.rows_in(join)), (), labels))
    found = [[each for each in side if each.read != labels] for side in sides]
    found.sort(key=lambda side: -sum(len(np.unique(each.rows)) for each in side))

    def pooled(each: Contribution) -> Contribution:
        pools = Pool(groups, each.rows, grouped), *each.pools
        return Contribution(each.read, each.step if each.pools else aggregate, rows, pools)

    return [list(map(pooled, side)) for side in found]


def _groups(executor: Executor, aggregate: Recipe) -> tuple[Recipe, Positions]:
    """The table that is grouped, and for each of its rows, the aggregate's row."""
    owner = aggregate.inputs[0]
    if aggregate.op == "unstack()" and not aggregate.args[1:] and "level" not in aggregate.kwargs:
        *_, inner = owner.line
        grouped, groups = _groups(executor, inner)
        outer = table_behind(executor, inner).index.droplevel(-1)
        return grouped, followed(groups, table_behind(executor, aggregate).index.get_indexer(outer))
    value, result = executor.result(owner).value, table_behind(executor, aggregate)
    if aggregate.op in ("pivot_table()", "pandas.pivot_table") and "index" in aggregate.kwargs:
        keys = value.set_index(aggregate.kwargs["index"]).index
        return owner, np.asarray(result.index.get_indexer(keys), np.intp)
    if aggregate.op in ("pandas.crosstab", "value_counts()") and isinstance(value, pd.Series):
        return owner, np.asarray(result.index.get_indexer(value), np.intp)
    if not isinstance(value, DataFrameGroupBy | SeriesGroupBy) or len(result) != value.ngroups:
        raise Refused("its rows cannot be traced")
    grouping = next(step for step in owner.line if step.op == "groupby()")
    return grouping.inputs[0], np.asarray(pd.Series(value.ngroup()).fillna(-1), np.intp)
