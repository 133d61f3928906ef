"""Parse a text, and carry out its statements."""

from __future__ import annotations

import logging
from dataclasses import replace

import sqlglot
from sqlglot import exp

from leakcheck.facts import algebra
from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.rows import Where
from leakcheck.flow.operations import storage
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Map, Value
from leakcheck.libraries.sql.databases import Database, not_known, unread_query
from leakcheck.libraries.sql.lowering.pandas_steps import retouched, send
from leakcheck.libraries.sql.lowering.relations import Lowering, NotUnderstood, QueryRows
from leakcheck.libraries.sql.lowering.scalars import column_of, test_of
from leakcheck.libraries.sql.lowering.selects import Queries
from leakcheck.libraries.sql.lowering.sql_sources import filled_in, table_named
from leakcheck.libraries.sql.query_text import QueryText

logging.getLogger("sqlglot").disabled = True  # its warnings quote the query
_LIKELY_DIALECTS = ("", "postgres", "snowflake", "bigquery", "mysql", "tsql", "duckdb")
_CHANGES = (exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Alter)


def _parsed(text: str, dialect: str) -> list[exp.Expr] | None:
    for each in [dialect] if dialect else _LIKELY_DIALECTS:
        try:
            return [statement for statement in sqlglot.parse(text, read=each) if statement]
        except Exception:  # odd text raises all kinds, and the caller lists it
            continue
    return None


def lowered(query: QueryText, database: Database, site: Site) -> Value:
    statements = _parsed(query.text, database.dialect)
    if statements is None:
        return unread_query(query.text, "this query could not be parsed", site)
    result = None
    for statement in statements:
        lowering = Lowering(query, database, site)
        if isinstance(statement, exp.Query):
            result = _result(statement, lowering)
            if into := statement.args.get("into"):
                database.define(into.this.name, result, site)
        elif not _carried_out(statement, lowering):
            result = result or unread_query(query.text, "this statement is not understood", site)
    return result and _as_fetched(result, query, site)


def _result(node: exp.Expr, lowering: Lowering) -> Table:
    try:
        table = Queries(lowering).query(node)
    except NotUnderstood as error:
        why, at = f"{error} is not understood", lowering.at(error.node)
        return unread_query(lowering.query.text, why, lowering.call, at)
    except RecursionError:
        return unread_query(lowering.query.text, "this query is nested too deeply", lowering.call)
    return _by_units(table, lowering)


def _by_units(table: Table, lowering: Lowering) -> Table:
    """Where a unit has one row, a statistic of that unit's rows has seen no other row's."""
    distinct = [each.columns for each in table.rows.cleaning if each.name == "drop_duplicates"]
    units = [lowering.units.get(event) for event in table.rows.events(Where)]
    units += map(frozenset, distinct)

    def of_own_unit(step: Step) -> Step:
        if not step.learns or not step.within or not algebra.covers(step.rows, table.rows):
            return step
        if any(unit and unit <= step.within for unit in units):
            return replace(step, kind=StepKind.STATELESS)
        if any(step.within.intersection(columns[:1]) for columns in distinct):
            why = (
                "could not tell whether `DISTINCT` leaves one row for each group of this aggregate"
            )
            return unknown_step(step.place, f"{why}; use `GROUP BY`")
        return step

    return retouched(table, lambda c: c._replace(steps=tuple(map(of_own_unit, c.steps))))


def _carried_out(statement: exp.Expr, lowering: Lowering) -> bool:
    """Whether it is known what it does to the tables."""
    database, site, target = lowering.database, lowering.call, statement.find(exp.Table)
    if isinstance(statement, exp.Copy) and not statement.args.get("kind"):
        given = statement.this
        table = (
            table_named(given, lowering)
            if isinstance(given, exp.Table)
            else _result(given, lowering)
        )
        for file in statement.args.get("files") or ():
            storage.save(filled_in(file.name, lowering), table, site)
    elif target and isinstance(statement, exp.Create | exp.Drop):
        if isinstance(statement.expression, exp.Query):
            name = statement.this.find(exp.Table).name
            database.define(name, _result(statement.expression, lowering), site)
        elif isinstance(statement, exp.Drop) or not statement.args.get("exists"):
            database.define(target.name, None, site)
    elif isinstance(statement, _CHANGES) and (target := statement.this.find(exp.Table)):
        is_loaded = isinstance(statement.args.get("expression"), exp.Values)
        if not is_loaded:
            why = "this statement changes a table in a way that is not followed"
            changed = database.table(target.name, site)
            database.define(target.name, not_known(changed, why, lowering.at(statement)), site)
    else:
        return False
    return True


def _as_fetched(table: Table, query: QueryText, site: Site) -> Table:
    if table.recipe:
        return send(table, "reset_index", site, drop=True) if table.recipe.inputs else table.copy()
    names = {key: query.as_the_code_spells(key) for key in table.columns if isinstance(key, str)}
    changed = {old: new for old, new in names.items() if new not in table.columns}
    return send(table, "rename", site, columns=Map(dict(changed))) if changed else table.but()


def lowered_expression(
    query: QueryText, table: Table, database: Database, site: Site, is_test: bool
) -> Value:
    statements = _parsed(f"SELECT {query.text}", database.dialect) or []
    items = statements[0].expressions if len(statements) == 1 else []
    if len(items) == 1 and isinstance(items[0], exp.Star):
        return table.but()
    lowering = Lowering(query, database, site)
    try:
        if len(items) == 1:
            rows = Queries(lowering).prepared(
                items, QueryRows.of(table.but(dialect=""), "", lowering)
            )
            if is_test:
                return test_of(items[0], rows)
            column = column_of(items[0], rows).but(dialect=table.dialect)
            return column.named([items[0].alias]) if items[0].alias else column
    except (NotUnderstood, RecursionError):
        pass
    hidden = table.holding(lineage.obscured(table.every, site.place))
    hidden = hidden.named([items[0].alias]) if items and items[0].alias else hidden
    return not_known(hidden, "this expression is not understood", site)
