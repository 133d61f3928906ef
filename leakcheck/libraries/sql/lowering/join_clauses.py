"""What one `JOIN` clause asks for: its kind, and its conditions from `ON`, `USING` and `WHERE`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from leakcheck.flow.operations import row_filters
from leakcheck.libraries.pandas.frame_building import as_of
from leakcheck.libraries.sql.lowering.pandas_steps import table_of
from leakcheck.libraries.sql.lowering.relations import NotUnderstood, QueryRows, conjuncts
from leakcheck.libraries.sql.lowering.sql_joins import Joining, is_across

_HOW = {"": "inner", "LEFT": "left", "RIGHT": "right", "FULL": "outer"}


def spell_out_using(select: exp.Select) -> None:
    """Name the columns of `USING` with their tables, so that unknown headers get them."""
    first = select.args["from_"].this.alias_or_name
    for join in select.args.get("joins") or ():
        names = [each.name for each in join.args.get("using") or ()]
        owners = filter(None, (join.this.alias_or_name, first))
        join.set("hint", exp.Tuple(expressions=[exp.column(n, o) for o in owners for n in names]))


def with_join(
    select: exp.Select, join: exp.Join, left: QueryRows, right: QueryRows, tests: list[exp.Expr]
) -> tuple[QueryRows, list[exp.Expr]]:
    """The joined rows, and those of the `tests` of `WHERE` that the join has not made."""
    if join.method == "POSITIONAL":
        raise NotUnderstood("a positional join", join)
    site, how, [alias] = left.lowering.at(join), _HOW[join.side], right.members
    shared = _shared_names(join, left, right)
    on = [*conjuncts(join.args.get("on")), *conjuncts(join.args.get("match_condition"))]
    on += (_equal(name, left, right) for name in shared)
    if join.kind in ("SEMI", "ANTI"):
        key = hash((right.table.rows, *on))
        partnered = row_filters.unknown_filter(key, site, join.kind == "SEMI")
        return left.having(row_filters.narrowed(left.table, partnered)), tests
    if join.method == "ASOF":
        direction = "forward" if _looks_ahead(on, right) else "backward"
        right = right.having(table_of(as_of(right.table.but(), direction, site)))
    is_untested = all(c.table.lower() != alias for test in tests for c in test.find_all(exp.Column))
    if how == "inner":
        on += (test for test in tests if is_across(test, left, right))
        tests = [test for test in tests if test not in on]
    is_turned = how == "right" and len(left.members) == 1
    if is_turned:
        rows = Joining(right, left, on, site).joined("left", None, is_untested)
        fields = sorted(rows.fields, key=lambda f: (f.owner == alias) != (f.name in shared))
        rows = replace(rows, fields=tuple(fields))
    else:
        kept = _own_names(select, left, right)
        rows = Joining(left, right, on, site).joined(how, kept, is_untested)
    folded = {name.lower() for name in shared}
    hidden = (
        f for f in rows.fields if (f.owner == alias) != is_turned and f.name.lower() in folded
    )
    return replace(rows, merged=rows.merged.union(each.key for each in hidden)), tests


def _shared_names(join: exp.Join, left: QueryRows, right: QueryRows) -> list[str]:
    if join.method != "NATURAL":
        return [each.name for each in join.args.get("using") or ()]
    if left.table.rest or right.table.rest:
        raise NotUnderstood("a natural join of unknown columns", join)
    return [each.name for each in right.fields if left.listed(exp.column(each.name))]


def _equal(name: str, left: QueryRows, right: QueryRows) -> exp.Expr:
    sides = [rows.find(exp.column(name)) for rows in (left, right)]
    ours, theirs = (exp.column(name, found.owner if found else None) for found in sides)
    return exp.EQ(this=ours, expression=theirs)


def _looks_ahead(tests: Sequence[exp.Expr], right: QueryRows) -> bool:
    orders = (test for test in tests if isinstance(test, exp.LT | exp.LTE | exp.GT | exp.GTE))
    return any(
        isinstance(test, exp.GT | exp.GTE) == (None not in right.owners_of(test.this))
        for test in orders
    )


def _own_names(select: exp.Select, left: QueryRows, right: QueryRows) -> set[str] | None:
    """The right side's columns that keep their names. None unless `*` takes unknown left ones."""
    owners = [item.text("table").lower() for item in select.expressions if item.is_star]
    if not left.table.rest or all(owner in right.members for owner in owners):
        return None
    if any(owner in ("", *right.members) for owner in owners):
        return {each.name for each in right.fields}
    columns = ((item.alias_or_name, item.unalias()) for item in select.expressions)
    return {
        name
        for name, column in columns
        if isinstance(column, exp.Column) and column.name == name and right.listed(column)
    }
