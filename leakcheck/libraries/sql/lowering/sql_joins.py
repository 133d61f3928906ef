"""Joins, and the filters that choose rows."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace

from sqlglot import exp

from leakcheck.facts import algebra
from leakcheck.facts.records import Column, Mark, Step
from leakcheck.facts.rows import Where
from leakcheck.flow.operations import row_filters
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Map, Seq, Unknown, key_of, pair
from leakcheck.libraries.sql.lowering import sql_dates
from leakcheck.libraries.sql.lowering.pandas_steps import dtype_of, get, retouched, send, via
from leakcheck.libraries.sql.lowering.relations import QueryRows
from leakcheck.libraries.sql.lowering.scalars import COMPARED, keyed, test_of

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def filtered(rows: QueryRows, tests: Sequence[exp.Expr]) -> QueryRows:
    for node in tests:
        test, site = test_of(node, rows), rows.lowering.at(node)
        if isinstance(test, Table):
            rows = rows.having(get(rows.table, _as_mask(test, site), site))
        elif test is not True:
            key = key_of(test) if isinstance(test, Unknown) else site.unique()
            rows = rows.having(
                row_filters.narrowed(rows.table, row_filters.unknown_filter(key, site))
            )
    return rows


def _as_mask(test: Table, site: Site) -> Table:
    return test.but(mask=row_filters.mask_of(test, site), recipe=test.recipe)


def is_across(node: exp.Expr, left: QueryRows, right: QueryRows) -> bool:
    """Whether it names columns of both sides, and of no other table."""
    sides = {_side(column, left, right) for column in node.find_all(exp.Column)}
    return sides == {"left", "right"} and not node.find(exp.Query)


def _side(column: exp.Column, left: QueryRows, right: QueryRows) -> str:
    """A name that both have is the right side's, as in a subquery."""
    for find in (QueryRows.listed, QueryRows.find):
        for side, rows in (("right", right), ("left", left)):
            if find(rows, column):
                return side
    return ""


def _sides(node: exp.Expr, left: QueryRows, right: QueryRows) -> set[str]:
    return {_side(column, left, right) for column in node.find_all(exp.Column)}


def _oriented(
    node: exp.Expr, left: QueryRows, right: QueryRows
) -> tuple[exp.Expr, str, exp.Expr] | None:
    """A comparison, as the right side's part, an operator, and the left side's part."""
    if op := COMPARED.get(type(node)):
        sides = [_sides(part, left, right) for part in (node.this, node.expression)]
        if sides == [{"right"}, {"left"}]:
            return node.this, op, node.expression
        if sides == [{"left"}, {"right"}]:
            return node.expression, _MIRRORED.get(op, op), node.this
    return None


def _offset(node: exp.Expr, rows: QueryRows) -> tuple[Column, int, bool] | None:
    """A column, the sign of what is added to it, and whether that shows it to be a time."""
    node, sign, move = node.unnest(), 0, sql_dates.moved(node.unnest())
    if move:
        node, amount, _, sign = move
    elif isinstance(node, exp.Add | exp.Sub):
        node, amount, sign = node.this, node.expression, 1 if isinstance(node, exp.Add) else -1
    if sign:
        if not isinstance(amount, exp.Literal | exp.Neg):
            return None
        sign *= -1 if isinstance(amount, exp.Neg) or amount.name.startswith("-") else 1
    if not isinstance(node, exp.Column) or not (found := rows.find(node)):
        return None
    column = rows.table.column(found.key)
    return column, sign, bool(move) or column.dtype == "date"


class Joining:
    """`kept` are the right side's columns that the result has under their own names."""

    def __init__(
        self, left: QueryRows, right: QueryRows, tests: Sequence[exp.Expr], site: Site
    ) -> None:
        self.left, self.right, self.site = left, right, site
        self.keys: list[tuple[str, str]] = []
        self.others: list[exp.Expr] = []
        self.reaches: list[tuple[str, int, bool] | None] = []  # of tests on a table's own order
        for node in tests:
            self._add(node)
        ours, theirs = left.table.rows, right.table.rows
        self.is_with_itself = bool(set(ours.sources) & set(theirs.sources))

    def _add(self, node: exp.Expr) -> None:
        oriented = _oriented(node, self.left, self.right)
        if oriented:
            theirs, op, ours = oriented
            a, b = _offset(theirs, self.right), _offset(ours, self.left)
            if a and b and a[0].identity == b[0].identity and not (a[1] and b[1]):
                if op != "==" or a[1] or b[1]:
                    self.reaches.append((op, b[1] - a[1], a[2] or b[2]))
            elif a and b and op != "==" and (op[0] == ">" or b[1] > 0) and not a[1] and b[1] >= 0:
                # Two times of one table: a later event, as after this one's end.
                self.reaches.append((op, b[1], a[2] or b[2]))
            elif op != "==":
                self.reaches.append(None)
            if op == "==":
                our_key, self.left = keyed(ours, self.left)
                their_key, self.right = keyed(theirs, self.right)
                self.keys.append((our_key, their_key))
                return
        elif is_across(node, self.left, self.right):
            self.reaches.append(None)
        self.others.append(node)

    def _placed_in_time(self) -> str:
        """Mark what a self-join takes from earlier or later rows. Gives the right side's role."""
        if not self.is_with_itself or not self.reaches:
            return ""
        if None in self.reaches:
            return "unclear"
        reaches = [each for each in self.reaches if each and each[0] != "!="]
        if not reaches:
            return ""
        ends = [sign if sign or op != "<" else -1 for op, sign, _ in reaches if op[0] != ">"]
        latest, is_time = min(ends, default=1), any(is_time for *_, is_time in reaches)
        what = f"a join to {'later' if latest > 0 else 'earlier'} rows"
        mark = Mark(self.site.place, what, weak=latest > 0 and not is_time)

        def change(column: Column) -> Column:
            if latest == 0:
                return lineage.windowed(column, mark, None)
            return lineage.shifted(column, mark, None, latest > 0)._replace(formula=None)

        self.right = self.right.having(retouched(self.right.table, change))
        return "window"

    def _told_apart(self, kept: Collection[str] | None) -> None:
        """A column is known by its name, so one that both sides have needs another identity."""
        left, right = self.left.table, self.right.table
        taken = {identity for column in left.columns.values() for identity in column.inputs}
        position = len(self.left.members)

        def apart(identity: Hashable) -> Hashable:
            may_be_taken = kept is not None and isinstance(identity, str) and identity not in kept
            return ("joined", position, identity) if may_be_taken or identity in taken else identity

        def change(column: Column) -> Column:
            inputs = frozenset(map(apart, column.inputs))
            identity = apart(column.identity)
            return column._replace(identity=identity, inputs=inputs, origin=None, formula=None)

        columns = {key: change(column) for key, column in right.columns.items()}
        self.right = self.right.having(right.but(columns=columns, recipe=right.recipe))

    def _learned_from_partners(self) -> None:
        """A statistic of a table that is already joined on has seen a part of each of our rows."""
        first, *others = (member.table.rows for member in self.left.members.values())

        def widened(step: Step) -> Step:
            is_ours = step.learns and any(algebra.covers(step.rows, rows) for rows in others)
            return replace(step, rows=algebra.union([step.rows, first])) if is_ours else step

        table = retouched(self.right.table, lambda c: c._replace(steps=(*map(widened, c.steps),)))
        self.right = self.right.having(table)

    def _renamed(self) -> None:
        left, right, alias = self.left.table, self.right.table, next(iter(self.right.members))
        taken = {str(key).lower() for key in left.columns}
        keys = (key for key in right.columns if isinstance(key, str))
        names = {key: f"{alias}.{key}" for key in keys if key.lower() in taken or left.rest}
        if names:
            table = send(right, "rename", self.site, columns=Map(dict(names)))
            fields = (f._replace(key=names.get(f.key, f.key)) for f in self.right.fields)
            self.right = replace(self.right, table=table, fields=tuple(fields))
            self.keys = [(ours, names.get(theirs, theirs)) for ours, theirs in self.keys]

    def joined(
        self, how: str, kept: Collection[str] | None = None, is_one_row: bool = False
    ) -> QueryRows:
        """`how` is pandas'. `kept` is None unless the left side's unknown columns are selected.

        `is_one_row`: equal keys may bring a row together with itself.
        """
        if how != "inner":
            own = [node for node in self.others if _sides(node, self.left, self.right) <= {"right"}]
            self.right = filtered(self.right, own if how == "left" else [])
            self.others = [node for node in self.others if node not in own]
        ours, theirs = self.left.table.rows, self.right.table.rows
        role = self._placed_in_time()
        is_same = is_one_row and not self.reaches and algebra.covers(theirs, ours)
        is_same &= all(
            self.left.table.column(a).identity == self.right.table.column(b).identity
            for a, b in self.keys
        )
        if role != "window" and not is_same:
            self._told_apart(kept)
        self._learned_from_partners()
        self._renamed()
        left, right = self.left, self.right
        members = {alias: m._replace(role=role) for alias, m in right.members.items()}
        both = replace(
            left,
            fields=left.fields + right.fields,
            members={**left.members, **members},
            join_keys=left.join_keys.union(*self.keys),
        )
        if how == "inner":
            return filtered(both.having(self._merged(self._matched(), how)), self.others)
        if how == "left" and self.others and left.table.recipe and right.table.recipe:
            return both.having(self._left_join(both))
        table = self._merged(left.table, how)
        return both.having(table if how == "left" and not self.others else table.but())

    def _matched(self) -> Table:
        """The left side, with what is known of the rows that find a partner."""
        left, right = self.left.table, self.right.table
        if not self.keys or algebra.covers(right.rows, left.rows):
            return left
        events = [
            Where(
                ("joined", event.subject), event.op, event.value, event.place, None, event.columns
            )
            if isinstance(event, Where)
            else row_filters.unknown_filter(event, self.site)
            for part in right.rows.parts[:1]
            for event in part.history
        ]
        keys = (left.column(key).identity for key, _ in self.keys)
        partnered = row_filters.unknown_filter((*right.rows.sources, *keys), self.site)
        return row_filters.narrowed(left, partnered, *events).but(recipe=left.recipe)

    def _merged(self, left: Table, how: str) -> Table:
        right, site = self.right.table, self.site
        ours, theirs = (
            (Seq(side) for side in zip(*self.keys, strict=True)) if self.keys else (None, None)
        )
        if ours is None or theirs is None:
            table = send(left, "merge", site, right, how="cross", suffixes=pair("", ""))
            return table if how == "inner" else table.but()
        for our_key, key in self.keys if left.recipe and right.recipe else ():
            kinds = {dtype_of(left.holding(left.column(our_key))), dtype_of(get(right, key, site))}
            if "text" in kinds and len(kinds - {None}) > 1:
                right = right.but()
            right = via("dropna()", site, right, subset=Seq([key]))  # in pandas, NULL meets NULL
        return send(
            left,
            "merge",
            site,
            right,
            how=how,
            left_on=ours,
            right_on=theirs,
            suffixes=pair("", ""),
        )

    def _left_join(self, both: QueryRows) -> Table:
        """Find the partners of each distinct left part of the condition, and join those."""
        left, site = self.left, self.site
        columns = (c for node in self.others for c in node.find_all(exp.Column))
        named = (left.find(c) for c in columns if _side(c, left, self.right) == "left")
        needed = Seq(dict.fromkeys([*(key for key, _ in self.keys), *(f.key for f in named if f)]))
        distinct = via("drop_duplicates()", site, get(left.table, needed, site))
        pairs = filtered(both.having(self._merged(distinct, "inner")), self.others).table
        return send(left.table, "merge", site, pairs, how="left", on=needed)
