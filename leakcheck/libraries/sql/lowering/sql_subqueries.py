"""Subqueries in an expression. Each becomes a column of the rows around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from sqlglot import exp

from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Seq, Value, pair
from leakcheck.libraries.sql.lowering.pandas_steps import combination, get, made, put, send, via
from leakcheck.libraries.sql.lowering.relations import NotUnderstood, QueryRows, outermost
from leakcheck.libraries.sql.lowering.scalars import column_of, value_of
from leakcheck.libraries.sql.lowering.sql_aggregates import aggregates_in, grouped, summary_of
from leakcheck.libraries.sql.lowering.sql_functions import filled_with
from leakcheck.libraries.sql.lowering.sql_joins import Joining, filtered, is_across


class InnerQueries(Protocol):
    def query(self, node: exp.Expr) -> Table: ...

    def source_rows(self, node: exp.Select) -> tuple[QueryRows, list[exp.Expr]]: ...


def _is_subquery(node: exp.Expr) -> bool:
    is_list = isinstance(node, exp.In) and node.args.get("query")
    return bool(is_list) or isinstance(node, exp.Query | exp.Exists)


def with_subqueries(node: exp.Expr, rows: QueryRows, queries: InnerQueries) -> QueryRows:
    for part in outermost(node, _is_subquery):
        if part not in rows.computed:
            rows = (_among if isinstance(part, exp.In) else _scalar)(part, rows, queries)
    return rows


def _among(node: exp.Expr, rows: QueryRows, queries: InnerQueries) -> QueryRows:
    site, subject = rows.lowering.at(node), column_of(node.this, rows)
    listed = queries.query(node.args["query"])
    column = lineage.obscured([*subject.every, *listed.every], site.place)
    identity = ("sql", hash((subject.merged(site.place).identity, listed.rows)))
    facts = subject.holding(column._replace(identity=identity, inputs=frozenset((identity,))))
    if not listed.only:
        return rows.noting(node, facts)
    members = get(listed, str(next(iter(listed.columns))), site)
    found = via("isin()", site, subject, via("dropna()", site, members))
    # What is not found is NULL if it is NULL itself, or if the list holds one.
    is_complete = via("all()", site, via("notna()", site, members))
    is_sure = via("&", site, via("notna()", site, subject), is_complete)
    is_empty = via("==", site, via("builtins.len", site, members), 0)
    is_decided = via("|", site, via("|", site, found, is_sure), is_empty)
    numbers = via("astype()", site, found, "float")
    return rows.noting(node, made(facts, "where()", site, numbers, is_decided))


def _scalar(node: exp.Expr, rows: QueryRows, queries: InnerQueries) -> QueryRows:
    """Unless it is an aggregate, it is taken to be a lookup of one of its rows."""
    site = rows.lowering.at(node)
    select = (node.this if isinstance(node, exp.Exists) else node).unnest()
    is_plain = select.args.get("from_") and select.expressions
    has_more = any(select.args.get(name) for name in ("having", "qualify", "with_"))
    if not isinstance(select, exp.Select) or not is_plain or has_more:
        raise NotUnderstood("this subquery", node)
    counted = exp.GT(this=exp.Count(this=exp.Star()), expression=exp.Literal.number(0))
    item = counted if isinstance(node, exp.Exists) else select.expressions[0].unalias()
    inner, tests = queries.source_rows(select)
    across = [test for test in tests if is_across(test, rows, inner)]
    for test in (test for test in tests if test not in across):
        inner = filtered(with_subqueries(test, inner, queries), [test])
    aggregates = aggregates_in(item)
    wanted = aggregates or [exp.AnyValue(this=c.copy()) for c in item.find_all(exp.Column)]
    around = _for_each_row(rows, inner, across, wanted, site)
    if aggregates and not select.args.get("group"):
        value = value_of(item, around)
    else:
        value = combination((value_of(each, around) for each in wanted), around.table, site)
    return rows.having(around.table).noting(node, value)


def _for_each_row(
    rows: QueryRows,
    inner: QueryRows,
    tests: Sequence[exp.Expr],
    wanted: Sequence[exp.Expr],
    site: Site,
) -> QueryRows:
    """The aggregates are worked out for each distinct value of the outer columns, and joined."""
    named = (column for part in (*tests, *wanted) for column in part.find_all(exp.Column))
    others = (c for c in named if not inner.listed(c) and (rows.listed(c) or not inner.find(c)))
    outer = {f.key: exp.column(f.name, f.owner or None) for f in map(rows.find, others) if f}
    if outer:
        distinct = via("drop_duplicates()", site, get(rows.table, Seq(outer), site))
        inner = Joining(rows.having(distinct), inner, tests, site).joined("inner", is_one_row=True)
    groups = grouped(inner, list(outer.values()), wanted, site)
    table, first = groups.table, len(rows.table.columns)
    keys = {each: f"(subquery {number})" for number, each in enumerate(wanted, first)}
    for each, key in keys.items():
        table = put(table, key, value_of(each, groups), site)
    table = get(table, Seq([*outer, *keys.values()]), site)
    how: dict[str, Value] = {"how": "left", "on": Seq(outer)} if outer else {"how": "cross"}
    frame = send(rows.table, "merge", site, table, suffixes=pair("", ""), **how)
    for each, key in keys.items():
        if summary_of(each).function in ("count", "nunique"):
            frame = put(frame, key, filled_with(get(frame, key, site), 0, site), site)
    return replace(rows, table=frame, computed=keys)
