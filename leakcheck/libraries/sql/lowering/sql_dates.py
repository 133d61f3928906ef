"""Dates: written out, moved by an interval, taken apart, and subtracted."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta

from sqlglot import exp

from leakcheck.facts.recipes import READ, in_order
from leakcheck.flow.operations import operators
from leakcheck.flow.operations.written_dates import DAYS, MONTHS, date_moved
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Library, Unknown, Value, is_number
from leakcheck.libraries.sql.lowering.pandas_steps import (
    combination,
    dtype_of,
    inexact,
    made,
    table_of,
    typed,
    via,
)
from leakcheck.libraries.sql.lowering.relations import Lowering

Evaluate = Callable[[exp.Expr], Value]
_ADDS = (exp.DateAdd, exp.TsOrDsAdd, exp.DatetimeAdd, exp.TimestampAdd)
_SUBTRACTS = (exp.DateSub, exp.DatetimeSub, exp.TimestampSub)
_DIFFERENCES = (exp.DateDiff, exp.DatetimeDiff, exp.TimestampDiff)
_PARTS: dict[type, str] = {exp.Year: "year", exp.Month: "month", exp.Day: "day", exp.Hour: "hour"}
_MODIFIER = re.compile(r"([-+]?\d{1,6}) (\w+)")
_DAY_ZERO, _ITS_JULIAN_DAY = "2000-01-01", 2_451_544.5


def moved(node: exp.Expr) -> tuple[exp.Expr, exp.Expr, str, int] | None:
    """For a date that is moved: the date, by how much, the unit, and 1 or -1."""
    sign = -1 if isinstance(node, (exp.Sub, *_SUBTRACTS)) else 1
    amount = node.args.get("expression")
    if isinstance(node, (exp.Add, exp.Sub, *_ADDS, *_SUBTRACTS)):
        if isinstance(amount, exp.Interval) and amount.this:
            return node.this, amount.this, _unit(amount), sign
        if amount and not isinstance(node, exp.Add | exp.Sub):
            return node.this, amount, _unit(node), sign
    if isinstance(node, exp.AddMonths):
        return node.this, node.expression, "month", 1
    if _is_named(node, "date", "datetime") and len(node.expressions) == 2:
        if found := _MODIFIER.fullmatch(node.expressions[1].name):
            unit = found[2].lower().removesuffix("s")
            return node.expressions[0], exp.Literal.number(found[1]), unit, 1
    return None


def _unit(node: exp.Expr) -> str:
    return node.text("unit").lower().removesuffix("s") or "day"


def _is_named(node: exp.Expr, *names: str) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in names


def dated(node: exp.Expr, evaluate: Evaluate, site: Site) -> Value:
    """None if it is no operation on dates."""
    if isinstance(node, exp.CurrentDate | exp.CurrentTimestamp) or _is_named(node, "now"):
        return site.run.variable("\0the present")
    if move := moved(node):
        start, amount, unit, sign = move
        result = _moved(evaluate(start), evaluate(amount), unit, sign, site)
        if _is_named(node, "date", "datetime") and unit in MONTHS:  # SQLite runs over a month's end
            return inexact(result) if isinstance(result, Table) else result
        return _at_midnight(result, site) if _is_named(node, "date") else result
    is_cast = isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES)
    is_day = (
        isinstance(node, exp.Date | exp.TsOrDsToDate) and len(list(node.iter_expressions())) == 1
    )
    if is_day or (isinstance(node, exp.Cast) and node.to.is_type("date")):
        return _at_midnight(evaluate(node.this), site)
    if is_cast or (isinstance(node, exp.Timestamp | exp.TsOrDsToTimestamp) and node.this):
        return _if_date(evaluate(node.this))
    if _is_named(node, "julianday") and len(node.expressions) == 1:
        days = _days_between(evaluate(node.expressions[0]), _DAY_ZERO, site)
        return operators.binary("+", days, _ITS_JULIAN_DAY, site)
    if isinstance(node, _DIFFERENCES) and _unit(node) == "day":
        late, early = (_at_midnight(evaluate(part), site) for part in (node.this, node.expression))
        days = _days_between(late, early, site)
        return typed(days, "int") if isinstance(days, Table) else days
    is_extract = isinstance(node, exp.Extract)
    part = node.name.lower() if is_extract else _PARTS.get(type(node))
    if part in _PARTS.values():
        date = _if_date(evaluate(node.expression if is_extract else node.this))
        if isinstance(date, Table):
            facts = site.run.attribute(date.but(view="str"), str(part), site.having())
            return typed(made(table_of(facts), str(part), site, via("dt", site, date)), "int")
    return None


def _if_date(value: Value) -> Value:
    is_other = isinstance(value, Table) and value.recipe and dtype_of(value) != "date"
    return inexact(value) if is_other and isinstance(value, Table) else value


def _at_midnight(value: Value, site: Site) -> Value:
    if isinstance(value, str):
        return site.run.variable("\0the present") if value == "now" else value[:10]
    if not isinstance(value := _if_date(value), Table) or not value.recipe:
        return value
    return made(value, "normalize()", site, via("dt", site, value))


def _moved(start: Value, amount: Value, unit: str, sign: int, site: Site) -> Value:
    if isinstance(amount, str):
        amount = int(amount) if re.fullmatch(r"-?\d{1,6}", amount) else Unknown()
    is_known = type(amount) is int and abs(amount) < 10**6 and unit in DAYS | MONTHS
    count = sign * amount if is_known and is_number(amount) else 0
    if isinstance(start, Table):
        facts = typed(combination([start, amount], start, site), "date")
        if not is_known:
            return facts
        offset = site.call(Library("pandas.DateOffset"), **{f"{unit}s": count})
        return made(facts, "+", site, _if_date(start), offset)
    if not is_known:
        return site.run.variable(repr((start, amount, unit, sign)))
    if isinstance(start, str) and start != "now":
        return date_moved(start, {unit: count}) or Unknown()
    days = count * (DAYS.get(unit) or MONTHS[unit] * 365.25 / 12)
    return operators.binary("+", _at_midnight(start, site), days, site)


def _days_between(late: Value, early: Value, site: Site) -> Value:
    column = next((each for each in (late, early) if isinstance(each, Table)), None)
    if column is None:
        with suppress(ValueError, TypeError):
            ends = [datetime.fromisoformat(str(each)) for each in (late, early)]
            return (ends[0] - ends[1]) / timedelta(days=1)
        return site.run.variable(repr((late, early)))
    facts = typed(combination([late, early], column, site), "float")
    span = made(facts, "-", site, _if_date(late), _if_date(early))
    return made(facts, "/", site, via("total_seconds()", site, via("dt", site, span)), 86_400)


def sort_as_text(left: Value, right: Value, op: str, lowering: Lowering) -> bool:
    """Whether SQLite, which compares dates as text, agrees with the calendar.

    To it, `2024-01-01 00:00:00` is later than `2024-01-01`.
    """
    timed = [_has_clock(each, lowering) for each in (left, right)]
    if None in timed:
        return False
    return timed[0] == timed[1] or op in (("<", ">=") if timed[0] else (">", "<="))


def _has_clock(value: Value, lowering: Lowering) -> bool | None:
    if isinstance(value, str):
        found = re.fullmatch(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", value)
        return bool(found[1]) if found else None
    if not isinstance(value, Table) or not value.recipe or dtype_of(value) != "date":
        return None
    if value.recipe.op in ("normalize()", "+"):  # `date(...)`, and `datetime(...)`
        return value.recipe.op == "+"
    headers, name = lowering.call.run.shared.headers, str(value.every[0].name).rpartition(".")[2]
    clocks: list[tuple[str, bool]] = []
    for read in (step for step in in_order([value.recipe]) if step.op == READ):
        timed = dict(headers(read.args[0], {**read.kwargs, "timed": True}) or ())
        dates = (n for n, dtype in headers(read.args[0], read.kwargs) or () if dtype == "date")
        clocks += ((each, each in timed) for each in dates)
    answers = {has for each, has in clocks if each == name} or {has for _, has in clocks}
    return answers.pop() if len(answers) == 1 else None
