"""Arithmetic and functions on values that are worked out, where SQL's rules are not pandas'."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import reduce

from sqlglot import exp

from leakcheck.flow.operations import operators
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import MISSING, Library, Unknown, Value, is_certain
from leakcheck.libraries.sql.lowering.pandas_steps import (
    combination,
    dtype_of,
    inexact,
    made,
    send,
    table_of,
    typed,
    via,
)

NUMBERS = ("int", "float", "bool")
_NUMPY: dict[type, str] = {
    exp.Abs: "abs", exp.Ln: "log", exp.Exp: "exp", exp.Sqrt: "sqrt", exp.Floor: "floor",
    exp.Ceil: "ceil", exp.Sign: "sign",
}  # fmt: skip
_SIMPLE_PATTERN = re.compile(r"(%?)([A-Za-z0-9 -]+)(%?)")


def applied(node: exp.Expr, given: Sequence[Value], dialect: str, site: Site) -> Value:
    """`MISSING` for a function of which it is known only that it works row by row."""
    first, kind = given[0] if given else None, type(node)
    if isinstance(node, exp.Cast):
        return _cast(first, node.to, site)
    if isinstance(node, exp.Div | exp.SafeDivide) and len(given) == 2:
        return _divided(node, first, given[1], site)
    if isinstance(node, exp.Coalesce) and given:
        return reduce(lambda a, b: filled_with(a, b, site), given)
    if not isinstance(first, Table):
        return MISSING
    if kind in _NUMPY and len(given) == 1:
        result = table_of(site.call(Library(f"numpy.{_NUMPY[kind]}"), first))
        if kind is exp.Ln and first.recipe:  # of zero, it is NULL
            result = made(result, "where()", site, result, via(">", site, first, 0))
        is_whole = kind in (exp.Abs, exp.Sign) and dtype_of(first) == "int"
        return typed(result, "int" if is_whole else None)
    if isinstance(node, exp.Nullif):
        return made(first, "mask()", site, first, operators.compare("==", first, given[1], site))
    if isinstance(node, exp.Round):
        return _rounded(first, given[1] if given[1:] else 0, dialect, site)
    if isinstance(node, exp.Lower | exp.Upper | exp.Trim):
        return inexact(first)  # letter case and blanks go by other rules in pandas
    if isinstance(node, exp.Mod):
        return _remainder(first, given[1], site)
    return MISSING


def _rounded(value: Table, digits: Value, dialect: str, site: Site) -> Table:
    """Halves go away from zero. At a later decimal, databases differ on what a half is."""
    if digits != 0:
        return inexact(value)
    whole = via("numpy.floor", site, via("+", site, via("abs()", site, value), 0.5))
    result = made(value, "*", site, whole, via("numpy.sign", site, value))
    return typed(result, "float" if dialect == "sqlite" else dtype_of(value))


def _remainder(value: Table, divisor: Value, site: Site) -> Table:
    """It has the sign of what is divided."""
    facts = table_of(operators.binary("%", value.but(), divisor, site))
    if dtype_of(value) != "int" or type(divisor) is not int or divisor <= 0:
        return inexact(facts)
    size = via("%", site, via("abs()", site, value), divisor)
    return typed(made(facts, "*", site, size, via("numpy.sign", site, value)), "int")


def matching(text: Table, pattern: Value, folds: bool, site: Site) -> Table:
    """`LIKE`. It is carried out for a text's start or end, or for a part of it."""
    facts = combination([text, pattern], text, site)
    found = _SIMPLE_PATTERN.fullmatch(pattern) if isinstance(pattern, str) else None
    if not found or dtype_of(text) != "text":
        return facts
    start, word, end = found.groups()
    regex = f"{'' if start else '^'}{word}{'' if end else '$'}"
    return made(facts, "contains()", site, via("str", site, text), regex, case=not folds, na=False)


def calculated(op: str, left: Value, right: Value, site: Site) -> Value:
    if left is None or right is None:
        return None
    if isinstance(left, str) or isinstance(right, str):
        table = next((each for each in (left, right) if isinstance(each, Table)), None)
        return combination([left, right], table, site) if table else Unknown()
    result = operators.binary(op, left, right, site)
    if not isinstance(result, Table):
        return result
    kinds = {dtype_of(left), dtype_of(right)}
    if "text" in kinds or "date" in kinds:
        return typed(inexact(result), None)
    is_real = "float" in kinds or op in ("/", "**")
    return typed(result, "float" if is_real else "int" if kinds == {"int"} else None)


def _truncated(value: Table, site: Site) -> Table:
    whole = via("numpy.floor", site, via("abs()", site, value))
    return typed(made(value, "*", site, whole, via("numpy.sign", site, value)), "int")


def _divided(node: exp.Expr, left: Value, right: Value, site: Site) -> Value:
    kinds = {dtype_of(left), dtype_of(right)}
    gives_null = node.args.get("safe") or isinstance(node, exp.SafeDivide)
    if isinstance(right, Table) and gives_null and right.recipe:
        right = made(right, "mask()", site, right, operators.compare("==", right, 0, site))
    result = calculated("/", left, right, site)
    may_be_whole = node.args.get("typed") and "float" not in kinds
    if not isinstance(result, Table):
        return int(result) if may_be_whole and isinstance(result, float) else result
    if right == 0 or (may_be_whole and kinds != {"int"}):
        return typed(inexact(result), None)
    return _truncated(result, site) if may_be_whole else result


def _cast(value: Value, to: exp.DataType, site: Site) -> Value:
    is_real = to.is_type(*exp.DataType.FLOAT_TYPES)
    is_whole = to.is_type(*exp.DataType.INTEGER_TYPES)
    if not isinstance(value, Table):
        return float(value) if is_real and type(value) is int else value
    if is_real and dtype_of(value) in NUMBERS:
        return send(value, "astype", site, Library("builtins.float"))
    if is_whole and dtype_of(value) == "int":
        return value
    return typed(inexact(value), "float" if is_real else "int" if is_whole else None)


def shared_dtype(values: Sequence[Value]) -> str | None:
    """Zero divides alike, whether or not it is a whole number."""
    kinds = {dtype_of(value) for value in values if value is not None and value != 0} or {"int"}
    return kinds.pop() if len(kinds) == 1 else None


def filled_with(value: Value, fill: Value, site: Site) -> Value:
    if not isinstance(value, Table) or fill is None:
        return fill if value is None else value
    facts = send(value.but(), "fillna", site, fill)
    facts = typed(facts, shared_dtype([value, fill]))
    if is_certain(fill) and value.only and value.only.name:
        return typed(send(value, "fillna", site, fill), dtype_of(facts))
    if isinstance(fill, Table) and fill.only and fill.only.future:
        facts = facts.each(lambda c: c._replace(future=fill.merged(site.place).future))
    return made(facts, "fillna()", site, value, fill)
