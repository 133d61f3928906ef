"""One query, clause by clause, in the order in which a database works."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from sqlglot import exp

from leakcheck.facts import algebra
from leakcheck.flow.operations import operators, row_filters, statistics
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Columns, Table
from leakcheck.flow.state.values import Library, Seq, Slice, Value
from leakcheck.libraries.sql.lowering.join_clauses import spell_out_using, with_join
from leakcheck.libraries.sql.lowering.pandas_steps import get, put, send, table_of, via
from leakcheck.libraries.sql.lowering.relations import (
    Lowering,
    NamedColumn,
    NotUnderstood,
    QueryRows,
    conjuncts,
    outermost,
)
from leakcheck.libraries.sql.lowering.scalars import value_of
from leakcheck.libraries.sql.lowering.select_lists import SelectList
from leakcheck.libraries.sql.lowering.sql_aggregates import grouped, on_first_table
from leakcheck.libraries.sql.lowering.sql_joins import filtered
from leakcheck.libraries.sql.lowering.sql_sources import table_named
from leakcheck.libraries.sql.lowering.sql_subqueries import with_subqueries
from leakcheck.libraries.sql.lowering.sql_windows import Ordering, with_window
from leakcheck.libraries.sql.query_text import SLOT

_UNDERSTOOD = frozenset(
    "with_ kind expressions hint distinct into from_ joins where group having qualify windows "
    "distribute cluster sort order limit offset locks sample".split()
)


class Queries:
    """`named` are the results of `WITH` that are in sight."""

    def __init__(self, lowering: Lowering, named: Mapping[str, Table] = {}) -> None:
        self.lowering, self.named = lowering, named

    def query(self, node: exp.Expr) -> Table:
        queries = self
        for each in node.ctes if isinstance(node, exp.Query) else ():
            if each.parent and each.parent.args.get("recursive") and _reads_itself(each):
                raise NotUnderstood("a recursive query", each)
            table = self._with_names(queries.query(each.this), each.alias_column_names, each)
            queries = Queries(self.lowering, {**queries.named, each.alias.lower(): table})
        if isinstance(node, exp.Subquery):
            return queries.query(node.this)
        if isinstance(node, exp.SetOperation):
            return queries._combined(node)
        if not isinstance(node, exp.Select) or not node.args.get("from_"):
            raise NotUnderstood("a query that reads no table", node)
        return queries._select(node)

    def _with_names(self, table: Table, names: Sequence[str], node: exp.Expr) -> Table:
        if not names or list(names) == list(table.columns):
            return table
        if table.rest or len(names) != len(table.columns):
            raise NotUnderstood("matching unknown columns by position", node)
        renamed = table.but(ordered=True).named(names)
        recipe = via("set_axis()", self.lowering.at(node), table, Seq(names), axis=1).recipe
        return renamed.but(recipe=recipe)

    def _combined(self, node: exp.SetOperation) -> Table:
        site = self.lowering.at(node.expression)
        first, second = self.query(node.this), self.query(node.expression)
        if not isinstance(node, exp.Union):
            key = (node.key, second.rows)
            return row_filters.narrowed(first, row_filters.unknown_filter(key, site))
        if not node.args.get("by_name") and not first.rest:
            second = self._with_names(second, list(map(str, first.columns)), node.expression)
        identities = [[column.identity for column in t.columns.values()] for t in (first, second)]
        is_repeat = identities[0] == identities[1] and not node.args.get("distinct")
        if algebra.covers(first.rows, second.rows) and not is_repeat:  # they are no copies
            other = row_filters.unknown_filter(site.unique(), site)
            first = row_filters.narrowed(first, other).but(recipe=first.recipe)
        pieces = Seq([first, second])
        table = table_of(site.call(Library("pandas.concat"), pieces, ignore_index=True))
        table = send(table, "drop_duplicates", site) if node.args.get("distinct") else table
        rows = self._sorted(node, QueryRows.of(table, "", self.lowering))
        table = get(rows.table, Seq(map(str, table.columns)), site) if rows.computed else rows.table
        return self._limited(node, rows, table)

    def _member(self, node: exp.Expr, select: exp.Select, position: int) -> QueryRows:
        if isinstance(node, exp.Table) and not node.db and node.name.lower() in self.named:
            table = self.named[node.name.lower()]
        elif isinstance(node, exp.Table):
            table = table_named(node, self.lowering)
        elif isinstance(node, exp.Subquery) and isinstance(node.unnest(), exp.Query):
            table = self.query(node)
        else:
            raise NotUnderstood("this kind of table", node)
        if node.args.get("pivots") or node.args.get("joins"):
            raise NotUnderstood("a pivot or a nested join", node)
        if SLOT.search(node.alias):
            raise NotUnderstood("a clause that could not be worked out", node)
        table = self._sampled(node, self._with_names(table, node.alias_column_names, node))
        name = node.alias or (node.name if isinstance(node, exp.Table) else "")
        alias = name.lower() or f"({position})"
        for column in select.find_all(exp.Column) if table.rest else ():
            is_new = column.name.lower() not in (str(key).lower() for key in table.columns)
            if column.table.lower() == alias and is_new and not column.is_star:
                table = table.but(columns={**table.columns, column.name: table.column(column.name)})
        return QueryRows.of(table, alias, self.lowering)

    def _sampled(self, node: exp.Expr, table: Table) -> Table:
        if not node.args.get("sample"):
            return table
        site = self.lowering.at(node)
        return row_filters.narrowed(table, row_filters.unknown_filter(site.unique(), site))

    def source_rows(self, node: exp.Select) -> tuple[QueryRows, list[exp.Expr]]:
        """Its tables, joined, and the tests of `WHERE` that are still to be made."""
        spell_out_using(node)
        rows = self._member(node.args["from_"].this, node, 0)
        tests = conjuncts(node.args.get("where"))
        for position, join in enumerate(node.args.get("joins") or (), 1):
            rows, tests = with_join(
                node, join, rows, self._member(join.this, node, position), tests
            )
        return rows, tests

    def _select(self, node: exp.Select) -> Table:
        for name, clause in node.args.items():
            if clause and name not in _UNDERSTOOD:
                raise NotUnderstood("a clause of this query", node)
        site, (rows, tests) = self.lowering.at(node), self.source_rows(node)
        items = SelectList(node, rows)
        rows = self._filtered(rows.having(self._sampled(node, rows.table)), items.in_rows(tests))
        if items.is_grouped:
            for part in (*items.keys, *items.aggregates):
                rows = with_subqueries(part, rows, self)
            grouping = self.lowering.at(node.args.get("group") or node)
            groups = grouped(rows, items.keys, items.aggregates, grouping)
            rows = on_first_table(rows, groups, items.keys, grouping)
        rows = self._filtered(rows, items.having)
        rows = self.prepared([*items.expressions, *items.qualify], rows)
        rows = self._sorted(node, filtered(rows, items.qualify))
        table = projected(items, rows, site)
        if distinct := node.args.get("distinct"):
            table = self._distinct(table, distinct, node, site)
        return self._limited(node, rows, table)

    def prepared(self, nodes: Sequence[exp.Expr], rows: QueryRows) -> QueryRows:
        """With a column for each of their subqueries and windows."""
        for node in nodes:
            rows = with_subqueries(node, rows, self)
            for window in outermost(node, lambda part: isinstance(part, exp.Window)):
                if isinstance(window, exp.Window) and window not in rows.computed:
                    rows = with_window(window, rows)
        return rows

    def _filtered(self, rows: QueryRows, tests: Sequence[exp.Expr]) -> QueryRows:
        for test in tests:
            rows = filtered(with_subqueries(test, rows, self), [test])
        return rows

    def _distinct(self, table: Table, distinct: exp.Expr, node: exp.Select, site: Site) -> Table:
        if on := distinct.args.get("on"):
            names = [each.name for each in on.expressions or [on]]
            first = row_filters.unknown_filter(hash(on), site)
            self.lowering.units[first], _ = statistics.grouping(table, names)
            return row_filters.narrowed(table, first)
        return send(table, "drop_duplicates", site)

    def _sorted(self, node: exp.Expr, rows: QueryRows) -> QueryRows:
        order = node.args.get("order")
        is_inner = node.find_ancestor(exp.Select, exp.CTE) and not node.args.get("limit")
        if not order or is_inner:  # a database keeps no order of a subquery's
            return rows
        site = self.lowering.at(order)
        if order.find(exp.Rand):
            return rows.having(row_filters.shuffled(rows.table, site))
        ordering, rows = Ordering.of(order, self.prepared(order.expressions, rows))
        table = send(rows.table, "sort_values", site, Seq(ordering.keys), **ordering.options)
        is_exact = len(ordering.nulls_first) == 1 or not node.args.get("limit")
        return rows.having(table if is_exact else table.but())

    def _limited(self, node: exp.Expr, rows: QueryRows, table: Table) -> Table:
        limit, offset = node.args.get("limit"), node.args.get("offset")
        if not limit and not offset:
            return table
        site = self.lowering.at(node)
        count = limit and (limit.expression or limit.args.get("count"))
        if limit and (not count or limit.find(exp.Query) or limit.args.get("limit_options")):
            return row_filters.narrowed(table, row_filters.unknown_filter(site.unique(), site))
        start: Value = value_of(offset.expression, rows) if offset else 0
        size = value_of(count, rows) if count else None
        stop = None if size in (None, -1) else operators.binary("+", start or 0, size, site)
        return get(table, Slice(start, stop), site)


def projected(items: SelectList, rows: QueryRows, site: Site) -> Table:
    table = rows.table
    values = {
        name: item if isinstance(item, NamedColumn) else value_of(item, rows)
        for name, item in items.outputs(rows)
    }
    named = {
        name: get(table, value.key, site) if isinstance(value, NamedColumn) else value
        for name, value in values.items()
    }
    for name, value in named.items():
        if not (isinstance(value, Table) and value.only is table.columns.get(name) and value.only):
            is_in_place = isinstance(value, Table) and value.parent and value.parent[1] == name
            table = (
                table if is_in_place and name in table.columns else put(table, name, value, site)
            )
    if items.keeps_unlisted:
        columns: Columns = {name: table.columns[name] for name in named}
        columns |= {k: c for k, c in table.columns.items() if not isinstance(k, str)}
        gone = frozenset(name for name in table.dropped if "." not in name) | items.left_out
        return table.but(columns=columns, dropped=gone, ordered=False)
    chosen = (
        table
        if list(named) == list(table.columns) and not table.rest
        else get(table, Seq(named), site)
    )
    return chosen.but(recipe=chosen.recipe, picked_at=None)


def _reads_itself(cte: exp.Expr) -> bool:
    return any(table.name.lower() == cte.alias.lower() for table in cte.find_all(exp.Table))
