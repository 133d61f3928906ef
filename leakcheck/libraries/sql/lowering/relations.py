"""The rows that a clause works on, and what the names in it refer to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from sqlglot import exp

from leakcheck.facts.rows import Event
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Value
from leakcheck.libraries.sql.databases import Database
from leakcheck.libraries.sql.lowering.pandas_steps import put
from leakcheck.libraries.sql.query_text import QueryText


class NotUnderstood(Exception):
    """Its message names a kind of syntax, and holds nothing of the query's text."""

    def __init__(self, what: str, node: exp.Expr) -> None:
        super().__init__(what)
        self.node = node


@dataclass
class Lowering:
    """One run of one text."""

    query: QueryText
    database: Database
    call: Site
    # Filters that leave one row for each value of these source columns.
    units: dict[Event, frozenset[str]] = field(default_factory=dict)
    numberings: dict[Hashable, frozenset[str]] = field(default_factory=dict)  # their partitions

    def at(self, node: exp.Expr) -> Site:
        lines = (part.meta.get("line") for part in node.walk(bfs=False))
        line = next(filter(None, lines), None)
        return self.at(node.parent) if node.parent and not line else self.query.site_at(line)


class NamedColumn(NamedTuple):
    owner: str  # the alias of its table, in lower case
    name: str
    key: str  # in the table that joins have made


class JoinedTable(NamedTuple):
    """One of the joined tables."""

    table: Table  # before any join
    is_open: bool = False  # it may have columns that are not listed
    # If it is joined to itself by order, it is a `window`. By any other test, `unclear`.
    role: str = ""


@dataclass(frozen=True)
class QueryRows:
    lowering: Lowering
    table: Table
    fields: tuple[NamedColumn, ...]
    members: Mapping[str, JoinedTable]
    join_keys: frozenset[str] = frozenset()
    merged: frozenset[str] = frozenset()  # keys that `USING` leaves out of `*`
    computed: Mapping[exp.Expr, str] = field(default_factory=dict)  # keys of whole expressions

    @staticmethod
    def of(table: Table, alias: str, lowering: Lowering) -> QueryRows:
        fields = (NamedColumn(alias, key, key) for key in table.columns if isinstance(key, str))
        is_open = bool(table.rest) or not all(c.name and not c.one_hot for c in table.every)
        return QueryRows(lowering, table, tuple(fields), {alias: JoinedTable(table, is_open)})

    def having(self, table: Table) -> QueryRows:
        return replace(self, table=table)

    def listed(self, column: exp.Column) -> NamedColumn | None:
        owner, name = column.table.lower(), column.name.lower()
        found = (each for each in self.fields if each.name.lower() == name)
        return next((each for each in found if owner in ("", each.owner)), None)

    def find(self, column: exp.Column) -> NamedColumn | None:
        """Where several tables may have it, its owner is empty."""
        if found := self.listed(column):
            return found
        owners = [owner for owner, member in self.members.items() if member.is_open]
        owners = [owner for owner in owners if column.table.lower() in ("", owner)]
        if not owners:
            return None
        return NamedColumn("" if owners[1:] else owners[0], column.name, column.name)

    def owners_of(self, node: exp.Expr) -> set[str | None]:
        """None stands for a name that is not found."""
        found = map(self.find, node.find_all(exp.Column))
        return {each.owner if each else None for each in found}

    def spare_key(self, node: exp.Expr) -> str:
        """A name that no column has. It may be shown, so it is an alias or says nothing."""
        alias = node.parent.alias if isinstance(node.parent, exp.Alias) else ""
        if alias and not self.table.rest and alias not in self.table.columns:
            return alias
        keys = (f"({node.key} {number})" for number in count(1))
        return next(key for key in keys if key not in self.table.columns)

    def noting(self, node: exp.Expr, value: Value) -> QueryRows:
        """With a column that stands for this expression from now on."""
        key = self.spare_key(node)
        table = put(self.table, key, value, self.lowering.at(node))
        return replace(self, table=table, computed={**self.computed, node: key})


Selecting = Callable[[exp.Expr], Table]


def conjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    if node is None:
        return []
    node = (node.this if isinstance(node, exp.Where | exp.Having | exp.Qualify) else node).unnest()
    if isinstance(node, exp.And):
        return [part for each in node.flatten() for part in conjuncts(each)]
    if isinstance(node, exp.Between):
        low = exp.GTE(this=node.this.copy(), expression=node.args["low"].copy())
        return [low, exp.LTE(this=node.this.copy(), expression=node.args["high"].copy())]
    return [] if node == exp.true() else [node]


def outermost(node: exp.Expr, is_wanted: Callable[[exp.Expr], bool]) -> list[exp.Expr]:
    """Those parts of it that are inside no other such part, and inside no subquery."""
    stops = node.walk(prune=lambda part: is_wanted(part) or isinstance(part, exp.Query))
    return [part for part in stops if is_wanted(part)]
