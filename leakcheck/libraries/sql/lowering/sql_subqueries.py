"""Subqueries in an expression. Each becomes a column of the rows around it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from sqlglot import exp

from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Seq, pair
from leakcheck.libraries.sql.databases import not_known
from leakcheck.libraries.sql.lowering.pandas_steps import combination, get, made, put, send, via
from leakcheck.libraries.sql.lowering.relations import (
    NotUnderstood,
    QueryRows,
    outermost,
)
from leakcheck.libraries.sql.lowering.scalars import column_of, filled_with, value_of
from leakcheck.libraries.sql.lowering.sql_aggregates import aggregates_in, grouped, summary_of
from leakcheck.libraries.sql.lowering.sql_joins import Joining, filtered, is_across


class Selector(Protocol):
    def query(self, node: exp.Expr) -> Table: ...

    def source_rows(self, node: exp.Select) -> tuple[QueryRows, list[exp.Expr]]: ...


def _is_subquery(node: exp.Expr) -> bool:
    is_list = isinstance(node, exp.In) and node.args.get("query")
    return bool(is_list) or isinstance(node, exp.Query | exp.Exists)


def with_subqueries(node: exp.Expr, rows: QueryRows, selector: Selector) -> QueryRows:
    for part in outermost(node, _is_subquery):
        if part not in rows.computed:
            work: Callable[..., QueryRows] = _among if isinstance(part, exp.In) else _scalar
            rows = work(part, rows, selector)
    return rows


def _among(node: exp.In, rows: QueryRows, selector: Selector) -> QueryRows:
    site, subject = rows.lowering.at(node), column_of(node.this, rows)
    listed = selector.query(node.args["query"])
    members = get(listed, next(iter(listed.columns), None) if listed.only else 0, site)  # type: ignore[arg-type]
    identity = ("sql", hash((subject.merged(site.place).identity, listed.rows)))
    column = lineage.obscured([*subject.every, *members.every], site.place)
    facts = subject.holding(column._replace(identity=identity, inputs=frozenset((identity,))))
    found = via("isin()", site, subject, via("dropna()", site, members))
    # What is not found is NULL, if it is NULL itself or the list holds one.
    is_sure = via(
        "&", site, via("notna()", site, subject), via("all()", site, via("notna()", site, members))
    )
    is_decided = via(
        "|",
        site,
        via("|", site, found, is_sure),
        via("==", site, via("builtins.len", site, members), 0),
    )
    return rows.noting(
        node, made(facts, "where()", site, via("astype()", site, found, "float"), is_decided)
    )


def _scalar(node: exp.Expr, rows: QueryRows, selector: Selector) -> QueryRows:
    """It is worked out for each distinct value of the outer columns that it names."""
    site, select = rows.lowering.at(node), node.this if isinstance(node, exp.Exists) else node
    select = select.unnest()
    if not isinstance(select, exp.Select) or not select.args.get("from_"):
        raise NotUnderstood("this subquery", node)
    counted = exp.GT(this=exp.Count(this=exp.Star()), expression=exp.Literal.number(0))
    item = counted if isinstance(node, exp.Exists) else select.expressions[0].unalias()
    inner, tests = selector.source_rows(select)
    across = [test for test in tests if is_across(test, rows, inner)]
    for test in (test for test in tests if test not in across):
        inner = filtered(with_subqueries(test, inner, selector), [test])
    wanted = aggregates_in(item)
    is_plain = bool(wanted) and not any(select.args.get(k) for k in ("group", "having", "qualify"))
    wanted = (
        wanted if is_plain else [exp.AnyValue(this=c.copy()) for c in item.find_all(exp.Column)]
    )
    named = (c for part in (*across, item) for c in part.find_all(exp.Column))
    is_outer = (c for c in named if not inner.listed(c) and (rows.listed(c) or not inner.find(c)))
    outer = {found.key: c for c in is_outer if (found := rows.find(c))}
    if outer:
        distinct = via("drop_duplicates()", site, get(rows.table, Seq(outer), site))
        inner = Joining(rows.having(distinct), inner, across, site).joined("inner", is_one_row=True)
    groups = grouped(inner, [_outer(c, rows) for c in outer.values()], wanted, site)
    table, computed = groups.table, {}
    for each in wanted:
        computed[each] = rows.having(
            rows.table.but(
                columns=rows.table.columns | dict.fromkeys(computed.values(), lineage.fresh())
            )
        ).spare_key(each)
    table = _picked(
        table, [*outer], {computed[each]: groups.computed[each] for each in computed}, rows
    )
    options = {"how": "left", "on": Seq(outer)} if outer else {"how": "cross"}
    frame = send(rows.table, "merge", site, table, suffixes=pair("", ""), **options)
    frame = frame if frame.recipe else frame.but(rows=rows.table.rows)
    for each, key in computed.items():
        if summary_of(each).function in ("count", "nunique"):
            frame = put(frame, key, filled_with(get(frame, key, site), 0, site), site)
    around = replace(rows, table=frame, computed=computed)
    if is_plain:
        return rows.having(frame).noting(node, value_of(item, around))
    value = combination((get(frame, key, site) for key in computed.values()), frame, site)
    if not outer and (select.args.get("group") or not computed):
        value = not_known(value, "this subquery is not understood", site)
    return rows.having(frame).noting(node, value)


def _outer(column: exp.Column, rows: QueryRows) -> exp.Column:
    found = rows.find(column)
    return exp.column(column.name, found.owner) if found and found.owner else column


def _picked(table: Table, keys: list[str], columns: dict[str, str], rows: QueryRows) -> Table:
    site = rows.lowering.call
    values = {new: get(table, old, site) for new, old in columns.items()}
    for name, value in values.items():
        table = put(table, name, value, site)
    return get(table, Seq([*keys, *columns]), site)
