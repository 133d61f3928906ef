"""`GROUP BY` and its aggregates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from leakcheck.facts import algebra
from leakcheck.facts.records import Column, StepKind
from leakcheck.flow.operations import operators, recording, statistics
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Columns, Table
from leakcheck.flow.state.values import Seq, Value, pair
from leakcheck.libraries.sql.databases import not_known
from leakcheck.libraries.sql.lowering.pandas_steps import get, made, put, send, table_of, via
from leakcheck.libraries.sql.lowering.relations import QueryRows, outermost
from leakcheck.libraries.sql.lowering.scalars import keyed

OTHER = "aggregate"  # pandas has none that does the same
_FUNCTIONS: dict[type, str] = {
    exp.Sum: "sum", exp.Avg: "mean", exp.Min: "min", exp.Max: "max", exp.Count: "count",
    exp.Median: "median", exp.Stddev: "std", exp.StddevSamp: "std", exp.Variance: "var",
}  # fmt: skip
_PICKS = (exp.AnyValue, exp.First, exp.Last, exp.ArgMax, exp.ArgMin, exp.Column)
_ONE = exp.Literal.number(1)


class Summary(NamedTuple):
    function: str  # as pandas names it
    argument: exp.Expr

    def dtype(self, given: Column) -> str | None:
        if self.function in ("count", "nunique"):
            return "int"
        return "float" if self.function in ("mean", "std", "var") else given.dtype


def is_aggregate(node: exp.Expr) -> bool:
    wrappers = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
    is_total = isinstance(node, exp.Anonymous) and node.name.lower() == "total"
    return is_total or isinstance(node, (exp.AggFunc, *wrappers))


def aggregates_in(node: exp.Expr) -> list[exp.Expr]:
    """A window's own function is none, though its arguments may hold some."""

    def is_plain(part: exp.Expr) -> bool:
        owner = part
        while owner.arg_key == "this" and owner.parent and is_aggregate(owner.parent):
            if isinstance(owner := owner.parent, exp.AggFunc):
                return is_aggregate(part)
        return is_aggregate(part) and not isinstance(owner.parent, exp.Window)

    return outermost(node, is_plain)


def summary_of(node: exp.Expr) -> Summary:
    if isinstance(node, exp.Filter):
        inner, test = summary_of(node.this), node.expression.this.copy()
        return Summary(inner.function, exp.If(this=test, true=inner.argument.copy()))
    if isinstance(node, exp.CountIf):
        return Summary("count", exp.If(this=node.this.copy(), true=_ONE.copy()))
    if isinstance(node, exp.IgnoreNulls | exp.RespectNulls):
        return summary_of(node.this)
    if isinstance(node, _PICKS):
        return Summary("first", node if isinstance(node, exp.Column) else node.this)
    function, argument = _FUNCTIONS.get(type(node), OTHER), node.args.get("this")
    if isinstance(argument, exp.Distinct) and len(argument.expressions) == 1:
        return Summary("nunique" if function == "count" else OTHER, argument.expressions[0])
    if function == "count" and (argument is None or argument.is_star):
        return Summary(function, _ONE.copy())
    if function == OTHER or argument is None or isinstance(argument, exp.Distinct):
        columns = [column.copy() for column in node.find_all(exp.Column)]
        return Summary(OTHER, columns[0] if len(columns) == 1 else exp.Tuple(expressions=columns))
    return Summary(function, argument)


def summarised(
    summary: Summary, key: str, keys: Sequence[str], rows: QueryRows, site: Site
) -> Column:
    """A statistic of each group. It is learned from the rows of the table whose column it takes."""
    frame, column = rows.table, rows.table.column(key)
    owners = rows.owners_of(summary.argument)
    owner = rows.members.get(owners.pop() or "") if len(owners) == 1 else None
    roles = {member.role for member in rows.members.values()}
    is_counted = summary.function in ("count", "nunique")
    if "window" in roles and (not owner or owner.role):
        columns = [] if is_counted else [column]
        return lineage.combined(columns, site.place)._replace(
            past=column.past, future=column.future
        )
    # A join repeats a row for each of its events. To gather those again learns nothing.
    gathers = not rows.join_keys.isdisjoint(keys) and (
        not owner or summary.function in ("min", "max")
    )
    is_lookup = gathers or summary.function in ("first", "nunique")
    is_of_values = not is_counted or not isinstance(summary.argument, exp.Column)
    taken = frame.holding(column if is_of_values else lineage.fresh())
    if owner and len(rows.members) > 1:
        is_by_key = not rows.join_keys.isdisjoint(keys)
        taken.rows = algebra.union([owner.table.rows, *([] if is_by_key else [frame.rows])])
    kind = StepKind.STATELESS if is_lookup else StepKind.STATISTIC
    within, momentary = statistics.grouping(frame, keys)
    step = statistics.learned(taken, summary.function, site, kind)
    result = lineage.obscured([column], site.place)._replace(past=None, future=column.future)
    result = lineage.with_steps(result, (replace(step, within=within, momentary=momentary),))
    if "unclear" in roles and (not owner or owner.role):
        why = "it is not known which of a table's own rows this aggregate takes in"
        unlearned = frame.holding(lineage.obscured([column], site.place))
        return not_known(unlearned, why, site).merged(site.place)
    return result._replace(dtype=summary.dtype(column))


def grouped(
    rows: QueryRows, by: Sequence[exp.Expr], wanted: Sequence[exp.Expr], site: Site
) -> QueryRows:
    """A row for each group, with its keys and with the `wanted` aggregates as columns."""
    keys = []
    for node in by or [exp.Literal.number(0)]:
        key, rows = keyed(node, rows)
        keys.append(key)
    keys = list(dict.fromkeys(keys))
    columns: Columns = {key: rows.table.column(key)._replace(formula=None) for key in keys}
    computed = {node: key for node, key in rows.computed.items() if key in keys and by}
    calls: dict[str, Value] = {}
    # Beside `MIN` or `MAX` of its own table, SQLite takes a bare column from that row.
    extremes = (rows.owners_of(each) for each in wanted if isinstance(each, exp.Min | exp.Max))
    bare = [rows.owners_of(each) for each in wanted if isinstance(each, exp.Column)]
    takes_any_row = not any(owners in bare for owners in extremes)
    for node in dict.fromkeys(wanted):
        summary = summary_of(node)
        given, rows = keyed(summary.argument, rows)
        key = rows.having(rows.table.but(columns=rows.table.columns | columns)).spare_key(node)
        column = summarised(summary, given, keys, rows, rows.lowering.at(node))
        is_any = isinstance(node, exp.Column | exp.AnyValue)
        column = rows.table.column(given)._replace(formula=None) if is_any else column
        computed[node], columns[key] = key, column._replace(name=key)
        is_exact = summary.function not in (OTHER, "first") or (is_any and takes_any_row)
        is_exact &= rows.table.column(given).formula is not None
        calls |= {key: pair(given, summary.function)} if is_exact else {}
        if is_exact and summary.function == "sum":
            calls[f"(rows of {key})"] = pair(given, "count")
    table = _aggregated(rows, keys, columns, calls, site)
    fields = tuple(each for each in rows.fields if each.key in keys)
    fields += tuple(found for n in by if isinstance(n, exp.Column) if (found := rows.find(n)))
    members = {owner: member._replace(is_open=False) for owner, member in rows.members.items()}
    return replace(rows, table=table, fields=fields, members=members, computed=computed)


def _aggregated(
    rows: QueryRows, keys: list[str], columns: Columns, calls: dict[str, Value], site: Site
) -> Table:
    frame = rows.table
    calls = calls or {"(rows)": pair(keys[0], "size")}
    group_rows = send(send(frame.but(), "groupby", site, Seq(keys)), "max", site).rows
    known: Columns = {
        key: columns.get(key) or lineage.fresh()._replace(name=key) for key in (*keys, *calls)
    }
    groups = via("groupby()", site, frame, Seq(keys), dropna=False, as_index=False)
    table = table_of(
        recording.recorded("agg()", [groups], calls, site, lambda: Table(group_rows, known))
    )
    for key, column in columns.items():
        if key not in known:
            table = put(table, str(key), table.holding(column), site)
        elif f"(rows of {key})" in calls and table.recipe:  # the sum of nothing is NULL
            is_any = operators.compare(">", get(table, f"(rows of {key})", site), 0, site)
            total = get(table, str(key), site)
            table = put(table, str(key), made(total, "where()", site, total, is_any), site)
    return table


def on_first_table(
    rows: QueryRows, groups: QueryRows, by: Sequence[exp.Expr], site: Site
) -> QueryRows:
    """Where the groups are the first table's rows, with their events summed up, say so.

    That table then keeps its rows and dates, as if the aggregates had been joined to it.
    """
    (alias, first), frame = next(iter(rows.members.items())), rows.table
    bare = [node for node in groups.computed if isinstance(node, exp.Column)]
    found = {node: rows.listed(node) for node in (*by, *bare) if isinstance(node, exp.Column)}
    own: dict[exp.Expr, str] = {n: f.key for n, f in found.items() if f and f.owner == alias}
    keys = list(dict.fromkeys(own.get(node, "") for node in by))
    learned = (step for step in groups.table.steps if step.learns and step not in frame.steps)
    if (
        "" in keys
        or rows.join_keys.isdisjoint(keys)
        or frame.rows.sources != first.table.rows.sources
    ):
        return groups
    if not all(algebra.disjoint(frame.rows, step.rows) for step in learned):
        return groups
    summaries = [key for node, key in groups.computed.items() if node not in own]
    table = first.table.but(
        rows=replace(frame.rows, base=first.table.rows.base), recipe=first.table.recipe
    )
    table = send(table, "drop_duplicates", site, subset=Seq(keys))
    table = via("sort_values()", site, table, Seq(keys))  # the order that groups mostly come in
    totals = get(groups.table, Seq([*keys, *summaries]), site)
    table = send(table, "merge", site, totals, on=Seq(keys), suffixes=pair("", ""))
    return replace(groups, table=table, computed={**groups.computed, **own})
