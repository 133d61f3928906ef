"""Window functions: which rows each takes in, counted from its own."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

from sqlglot import exp

from leakcheck.facts.recipes import GET, Recipe, in_order
from leakcheck.facts.records import Column, Mark
from leakcheck.flow.operations import operators, statistics
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Seq, Slice, Value, is_number
from leakcheck.libraries.sql.databases import not_known
from leakcheck.libraries.sql.lowering.pandas_steps import get, made, put, retouched, via
from leakcheck.libraries.sql.lowering.relations import QueryRows
from leakcheck.libraries.sql.lowering.scalars import keyed, repeatable, value_of
from leakcheck.libraries.sql.lowering.sql_aggregates import summarised, summary_of

_NUMBERINGS = (exp.RowNumber, exp.Rank, exp.DenseRank)
_SHARES = (exp.Ntile, exp.PercentRank, exp.CumeDist)
_MOVING = ("sum", "mean", "min", "max", "count", "median", "std", "var")


class Ordering(NamedTuple):
    keys: list[str]
    ascending: list[bool]
    nulls_first: set[bool]

    @staticmethod
    def of(order: exp.Expr | None, rows: QueryRows) -> tuple[Ordering, QueryRows]:
        made = Ordering([], [], set())
        for each in order.expressions if order else ():
            key, rows = keyed(each.this, rows)
            if key not in made.keys:
                made.keys.append(key)
                made.ascending.append(not each.args.get("desc"))
                made.nulls_first.add(bool(each.args.get("nulls_first")))
        return made, rows

    @property
    def options(self) -> dict[str, Value]:
        """Of `sort_values`, which puts the missing values of every key at one end."""
        position = "first" if True in self.nulls_first else "last"
        return {"ascending": Seq(self.ascending), "na_position": position, "kind": "stable"}


class _Window:
    def __init__(self, node: exp.Window, rows: QueryRows) -> None:
        self.node, self.site = node, rows.lowering.at(node)
        self.partition: list[str] = []
        for each in node.args.get("partition_by") or [exp.Literal.number(0)]:
            key, rows = keyed(each, rows)
            self.partition += [key] * (key not in self.partition)
        self.order, self.rows = Ordering.of(node.args.get("order"), rows)
        self.is_backwards = self.order.ascending[:1] == [False]

    def key(self, node: exp.Expr) -> str:
        key, self.rows = keyed(node, self.rows)
        return key

    def sorted(self) -> Table:
        frame, order = self.rows.table, self.order
        if len(order.nulls_first) > 1:
            return frame.but()
        return (
            via("sort_values()", self.site, frame, Seq(order.keys), **order.options)
            if order.keys
            else frame
        )

    def groups(self, frame: Table, key: str, keys: Sequence[str] = ()) -> Table:
        groups = via("groupby()", self.site, frame, Seq(keys or self.partition), dropna=False)
        return via(GET, self.site, groups, key)

    def column(self) -> Table:
        function = self.node.this
        skips_nulls = isinstance(function, exp.IgnoreNulls)
        function = (
            function.this if isinstance(function, exp.IgnoreNulls | exp.RespectNulls) else function
        )
        if isinstance(function, exp.Lag | exp.Lead):
            neighbour = self._neighbour(function)
            return neighbour.each(lambda c: c._replace(formula=None)) if skips_nulls else neighbour
        if isinstance(function, (*_NUMBERINGS, *_SHARES)):
            return self._ranks(function)
        return self._over_frame(function)

    def _neighbour(self, function: exp.Expr) -> Table:
        key, site = self.key(function.this), self.site
        given, default = function.args.get("offset"), function.args.get("default")
        offset = value_of(given, self.rows) if given else 1
        count = offset if isinstance(offset, int) else None
        if count == 0:
            return get(self.rows.table, key, site)
        is_lead = isinstance(function, exp.Lead) != (count is not None and count < 0)
        ahead = is_lead != self.is_backwards
        name = "`LEAD`" if isinstance(function, exp.Lead) else "`LAG`"
        mark = Mark(site.place, name + " in descending order" * self.is_backwards)
        in_time = count and (-abs(count) if ahead else abs(count))
        frame = self.rows.table
        facts = frame.holding(lineage.shifted(frame.column(key), mark, in_time, ahead))
        periods = operators.binary("*", offset, -1 if isinstance(function, exp.Lead) else 1, site)
        result = made(facts, "shift()", site, self.groups(self.sorted(), key), periods)
        if default is None:
            return result
        counts = via("cumcount()", site, self.groups(self.sorted(), key), ascending=not is_lead)
        is_edge = via("<", site, counts, abs(count) if count else offset)
        return made(facts, "mask()", site, result, is_edge, value_of(default, self.rows))

    def _ranks(self, function: exp.Expr) -> Table:
        frame, site = self.rows.table, self.site
        keys = [frame.column(key) for key in self.order.keys]
        facts = frame.holding(lineage.combined(keys, site.place)._replace(dtype="int"))
        if isinstance(function, _SHARES):
            step = statistics.learned(frame.keeping(self.order.keys), "rank", site)
            return statistics.within_groups(facts.with_steps((step,)), frame, self.partition)
        counts = via("cumcount()", site, self.groups(self.sorted(), self.partition[0]))
        numbers = made(facts, "+", site, counts, 1)
        if not isinstance(function, exp.Rank):
            return numbers if isinstance(function, exp.RowNumber) else facts
        return self._among_peers(facts, numbers, self.sorted(), "min")

    def _among_peers(self, facts: Table, values: Table, frame: Table, function: str) -> Table:
        """One value for all the rows that tie in the window's order."""
        peers = list(dict.fromkeys((*self.partition, *self.order.keys)))
        groups = self.groups(put(frame, "(own)", values, self.site), "(own)", peers)
        return made(facts, "transform()", self.site, groups, function)

    def _bound(self, end: str, default: float) -> float:
        """In the window's order. Where only its sign is known, it is a half."""
        spec = self.node.args.get("spec")
        bound = spec.args.get(end) if spec else None
        if spec is None or bound is None:
            return default
        sign = -1 if spec.text(f"{end}_side").lower() == "preceding" else 1
        if isinstance(bound, str):
            return sign * inf if bound.upper() == "UNBOUNDED" else 0
        amount = value_of(bound.this if isinstance(bound, exp.Interval) else bound, self.rows)
        return 0 if amount in (0, "0") else sign * (amount if is_number(amount) else 0.5)

    def _over_frame(self, function: exp.Expr) -> Table:
        is_pick = isinstance(function, exp.FirstValue | exp.LastValue | exp.NthValue)
        summary = summary_of(exp.AnyValue(this=function.this.copy()) if is_pick else function)
        key, site = self.key(summary.argument), self.site
        frame, spec = self.rows.table, self.node.args.get("spec")
        column = frame.column(key)
        is_ordered = bool(self.order.keys)
        start, end = (
            self._bound("start", -inf),
            self._bound("end", 0 if is_ordered or spec else inf),
        )
        excluded = spec.text("exclude").upper() if spec else ""
        if excluded not in ("", "NO OTHERS"):
            if end != 0 or excluded == "TIES":
                hidden = frame.holding(lineage.obscured([column], site.place))
                return not_known(hidden, "this window's `EXCLUDE` is not understood", site)
            end = -0.5
        if (start, end) == (-inf, inf) and not (is_pick and is_ordered):
            alone = replace(self.rows, join_keys=frozenset())
            facts = frame.holding(summarised(summary, key, self.partition, alone, site))
            if summary.function not in (*_MOVING, "nunique"):
                return facts
            options: dict[str, Value] = {"min_count": 1} if summary.function == "sum" else {}
            return made(
                facts, "transform()", site, self.groups(frame, key), summary.function, **options
            )
        reach = (start, end)
        if isinstance(function, exp.FirstValue | exp.LastValue):
            reach = (start, start) if isinstance(function, exp.FirstValue) else (end, end)
        is_counted = summary.function == "count" and isinstance(summary.argument, exp.Column)
        taken = lineage.obscured([column], site.place) if is_counted else column
        moving = self._moving_facts(taken, *reach)._replace(dtype=summary.dtype(column))
        return self._moving(frame.holding(moving), key, summary.function, start, end)

    def _moving_facts(self, column: Column, start: float, end: float) -> Column:
        first = self.rows.table.column(self.order.keys[0]) if self.order.keys else None
        # A running total from the largest amount down is a ranking, not a matter of time.
        is_ranked = first is not None and (
            first.dtype == "float" or first.identity == column.identity
        )
        latest = -start if self.is_backwards and not is_ranked else end
        what = "a window that ends after its row" if latest > 0 else "a window"
        mark = Mark(self.site.place, what + " in descending order" * self.is_backwards)
        result = lineage.windowed(column, mark, None)
        if latest < 0 or start > 0 or end < 0:
            return lineage.shifted(result, mark, 1 if latest < 0 else None, latest > 0)
        return result._replace(future=result.future or (mark if latest > 0 else None))

    def _moving(self, facts: Table, key: str, function: str, start: float, end: float) -> Table:
        spec, site = self.node.args.get("spec"), self.site
        by_rows = spec is not None and spec.text("kind").lower() == "rows"
        is_whole = all(bound in (inf, -inf) or bound == int(bound) for bound in (start, end))
        is_exact = is_whole and start <= end and (by_rows or (start, end) == (-inf, 0))
        if function not in _MOVING or not is_exact or start < 0 < end:
            return facts
        frame = self.sorted()
        if frame.recipe and any(map(_may_be_infinite, in_order([frame.recipe]))):
            return facts
        if end > 0:
            frame = via(GET, site, via("iloc", site, frame), Slice(None, None, -1))
            start, end = -end, -start
        if end < 0:
            earlier = via("shift()", site, self.groups(frame, key), int(-end))
            frame, key = put(frame, "(earlier)", earlier, site), "(earlier)"
        size = [] if start == -inf else [int(end - start) + 1]
        least = 0 if function == "count" else 1
        op = "rolling()" if size else "expanding()"
        window = via(op, site, self.groups(frame, key), *size, min_periods=least)
        levels = Seq(range(len(self.partition)))
        result = made(facts, "droplevel()", site, via(f"{function}()", site, window), levels)
        return result if by_rows else self._among_peers(facts, result, frame, "last")


def _may_be_infinite(step: Recipe) -> bool:
    """DuckDB divides by zero, and pandas' windows pass over the infinite result."""
    return step.op == "/" and isinstance(step.args[1], Recipe) and step.args[1].op != "mask()"


def with_window(node: exp.Window, rows: QueryRows) -> QueryRows:
    window = _Window(node, rows)
    column = window.column()
    rows = window.rows
    column = column if column.recipe else repeatable(column, node, rows)
    column = retouched(column, lambda each: each._replace(origin=None))
    if isinstance(node.this, exp.RowNumber) and column.only:
        unit, _ = statistics.grouping(rows.table, window.partition)
        rows.lowering.numberings[column.only.identity] = unit
    return rows.noting(node, column)
