"""A query's list of results, and the other clauses' references to it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count

from sqlglot import exp

from leakcheck.libraries.sql.lowering.relations import (
    NamedColumn,
    NotUnderstood,
    QueryRows,
    conjuncts,
    outermost,
)
from leakcheck.libraries.sql.lowering.sql_aggregates import aggregates_in
from leakcheck.libraries.sql.query_text import SLOT


class SelectList:
    """It puts expressions in the place of aliases, positions and the names of windows."""

    def __init__(self, node: exp.Select, rows: QueryRows) -> None:
        self._node, self._rows = node, rows
        self._aliases: dict[str, exp.Expr] = {}
        _spell_out_windows(node)
        for item in list(node.expressions):
            if SLOT.search(item.alias_or_name) and isinstance(item, exp.Column | exp.Alias):
                raise NotUnderstood("a list of columns that could not be worked out", item)
            if isinstance(item := self._resolved(item), exp.Alias):
                self._aliases.setdefault(item.alias.lower(), item.this)
        self.expressions = [item for item in node.expressions if not item.is_star]
        self.having = conjuncts(self._clause("having"))
        self.qualify = conjuncts(self._clause("qualify"))
        self.keys = self._keys()
        self._order()
        later = [
            *self.expressions,
            *self.having,
            *self.qualify,
            *filter(None, [node.args.get("order")]),
        ]
        self.aggregates = [each for part in later for each in aggregates_in(part)]
        self.is_grouped = bool(self.keys or self.aggregates)
        if self.is_grouped:
            if len(self.expressions) < len(node.expressions):
                self._expand_stars()
            self.aggregates += (
                each for part in (*later, *self.expressions) for each in self._bare(part)
            )
        stars = [item for item in node.expressions if item.is_star]
        is_open = (m.is_open for s in stars for o, m in rows.members.items() if _covers(s, o))
        self.keeps_unlisted = any(is_open)
        self.left_out = frozenset(c.name for s in stars for c in _star(s).args.get("except_") or ())

    def _clause(self, name: str) -> exp.Expr | None:
        clause = self._node.args.get(name)
        return self._resolved(clause) if clause else None

    def _resolved(self, node: exp.Expr) -> exp.Expr:
        """A table's own column goes before an alias."""
        for column in outermost(node, lambda part: isinstance(part, exp.Column)):
            meant = self._aliases.get(column.name.lower())
            if not meant or not isinstance(column, exp.Column) or column.table:
                continue
            names = {each.name.lower() for each in meant.find_all(exp.Column)}
            if not self._rows.listed(column) and column.name.lower() not in names:
                self._rows.lowering.call.run.spend(sum(1 for _ in meant.walk()))
                is_item = column.parent is self._node
                copy = exp.alias_(meant, column.name) if is_item else meant.copy()
                column.replace(copy)
                node = copy if column is node else node
        return node

    def in_rows(self, tests: Sequence[exp.Expr]) -> list[exp.Expr]:
        """Tests of `WHERE`, which can name no aggregate or window."""
        every = self._aliases
        self._aliases = {n: e for n, e in every.items() if not e.find(exp.AggFunc, exp.Window)}
        resolved = [self._resolved(test) for test in tests]
        self._aliases = every
        return resolved

    def _by_position(self, node: exp.Expr) -> exp.Expr:
        if not node.is_int:
            return node
        if not self.expressions or len(self.expressions) < len(self._node.expressions):
            self._expand_stars()
        items = dict(enumerate(self.expressions, 1))
        meant: exp.Expr = items.get(int(node.name[:9] or 0), node).unalias()
        return meant.copy()

    def _expand_stars(self) -> None:
        if any(member.is_open for member in self._rows.members.values()):
            raise NotUnderstood("grouping or ordering unknown columns", self._node)
        items = (
            exp.alias_(exp.column(i.name, i.owner) if isinstance(i, NamedColumn) else i, name)
            for name, i in self.outputs(self._rows)
        )
        self._node.set("expressions", list(items))
        self.expressions = list(self._node.expressions)

    def _keys(self) -> list[exp.Expr]:
        group = self._node.args.get("group")
        if not group:
            return []
        if group.find(exp.Rollup, exp.Cube, exp.GroupingSets):
            raise NotUnderstood("a grouping set", group)
        if group.args.get("all"):
            plain = (e for e in self.expressions if not aggregates_in(e) and not e.find(exp.Window))
            return [each.unalias().copy() for each in plain]
        return [self._by_position(self._resolved(key)) for key in list(group.expressions)]

    def _order(self) -> None:
        order = self._node.args.get("order")
        for each in list(order.expressions) if order else ():
            key = each.this
            is_alias = isinstance(key, exp.Column) and not key.table
            meant = self._aliases.get(key.name.lower()) if is_alias else None
            if isinstance(key, exp.Var) and order:  # `ALL`
                keys = (exp.Ordered(this=item.unalias().copy()) for item in self.expressions)
                order.set("expressions", list(keys))
            else:
                each.set("this", meant.copy() if meant else self._by_position(self._resolved(key)))

    def _bare(self, node: exp.Expr) -> Iterator[exp.Expr]:
        """Columns that are neither grouped nor aggregated. SQLite and MySQL take any row's."""
        keys = {
            found.key
            for k in self.keys
            if isinstance(k, exp.Column)
            if (found := self._rows.find(k))
        }
        done = {*self.keys, *self.aggregates}
        for part in outermost(node, lambda part: part in done or isinstance(part, exp.Column)):
            found = self._rows.find(part) if isinstance(part, exp.Column) else None
            if found and part not in done and found.key not in keys and not SLOT.search(part.name):
                yield part

    def outputs(self, rows: QueryRows) -> list[tuple[str, exp.Expr | NamedColumn]]:
        """Each column of the result, under a name that no other has."""
        found: dict[str, exp.Expr | NamedColumn] = {}
        for position, item in enumerate(self._node.expressions):
            for name, source in self._columns(item, position, rows):
                names = (f"{name}_{number}" if number else name for number in count())
                found[next(each for each in names if each not in found)] = source
        return list(found.items())

    def _columns(
        self, item: exp.Expr, position: int, rows: QueryRows
    ) -> Iterator[tuple[str, exp.Expr | NamedColumn]]:
        if not item.is_star or isinstance(item, exp.Query):
            listed = rows.listed(item) if isinstance(item, exp.Column) else None
            name = item.alias_or_name if isinstance(item, exp.Alias | exp.Column) else ""
            yield listed.name if listed else name or f"_c{position}", item
            return
        star = _star(item)
        left_out = {each.name.lower() for each in star.args.get("except_") or ()}
        replaced = {each.alias.lower(): each for each in star.args.get("replace") or ()}
        renamed = {each.this.name.lower(): each.alias for each in star.args.get("rename") or ()}
        for each in rows.fields:
            name, is_merged = each.name.lower(), each.key in rows.merged and item is star
            if _covers(item, each.owner) and name not in left_out and not is_merged:
                yield renamed.get(name, each.name), replaced.pop(name, each)
        yield from ((each.alias, each) for each in replaced.values())


def _star(item: exp.Expr) -> exp.Expr:
    return item.find(exp.Star) or item


def _covers(star: exp.Expr, owner: str) -> bool:
    return star.text("table").lower() in ("", owner)


def _spell_out_windows(select: exp.Select) -> None:
    named = {each.name.lower(): each for each in select.args.get("windows") or ()}
    for window in (*named.values(), *select.find_all(exp.Window)) if named else ():
        base = named.get(window.text("alias").lower())
        for part in ("partition_by", "order", "spec") if base else ():
            if base and not window.args.get(part):
                window.set(part, base.copy().args.get(part))
