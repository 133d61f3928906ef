"""Expressions that give a value, or a test, for each row."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import reduce

from sqlglot import exp

from leakcheck.facts.rows import Where
from leakcheck.facts.terms import Token
from leakcheck.flow.operations import arithmetic, operators
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Library,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
    key_of,
)
from leakcheck.libraries.sql.databases import not_known
from leakcheck.libraries.sql.lowering import sql_dates, sql_functions
from leakcheck.libraries.sql.lowering.pandas_steps import (
    as_column,
    combination,
    dtype_of,
    get,
    inexact,
    made,
    retouched,
    send,
    table_of,
    typed,
    via,
)
from leakcheck.libraries.sql.lowering.relations import NotUnderstood, QueryRows
from leakcheck.libraries.sql.lowering.sql_functions import NUMBERS, calculated, shared_dtype
from leakcheck.libraries.sql.query_text import SLOT

COMPARED: dict[type, str] = {
    exp.EQ: "==", exp.NEQ: "!=", exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=",
}  # fmt: skip
_OPPOSITE = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
_ARITHMETIC: dict[type, str] = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Pow: "**"}
_TESTS = (*COMPARED, exp.And, exp.Or, exp.Not, exp.Is, exp.In, exp.Between, exp.Like, exp.ILike)
_TAKE_VALUES = (exp.Predicate, exp.Interval, exp.Limit, exp.Offset, exp.WindowSpec)
_ROW_WISE = frozenset("hash xxhash64 crc32 hashtext age date datetime julianday strftime".split())


def value_of(node: exp.Expr, rows: QueryRows) -> Value:
    site = rows.lowering.at(node)
    site.run.spend()
    if node in rows.computed and not isinstance(node, exp.Literal):
        return get(rows.table, rows.computed[node], site)
    value = _value(node, rows, site)
    if isinstance(value, Table) and not value.recipe and not isinstance(node, exp.Column):
        return repeatable(value, node, rows)
    return value


def column_of(node: exp.Expr, rows: QueryRows) -> Table:
    return as_column(value_of(node, rows), rows.table, rows.lowering.at(node))


def keyed(node: exp.Expr, rows: QueryRows) -> tuple[str, QueryRows]:
    """The key of a column that holds it, which is added if need be."""
    found = rows.find(node) if isinstance(node, exp.Column) and not _has_slot(node) else None
    if found:
        return found.key, rows
    rows = rows if node in rows.computed else rows.noting(node, value_of(node, rows))
    return rows.computed[node], rows


def repeatable(value: Table, node: exp.Expr, rows: QueryRows) -> Table:
    """One function of the same columns is one column, so two filters on it can be compared."""

    def term(part: exp.Expr) -> Hashable:
        if isinstance(part, exp.Column) and (found := rows.find(part)) and not _has_slot(part):
            return rows.table.column(found.key).identity
        if isinstance(part, exp.Literal | exp.Column):
            return key_of(_filled(part.name, rows))
        return part.key, None if any(part.iter_expressions()) else part.sql()

    is_new = value.only and type(value.only.identity) is Token
    if not is_new or node.find(exp.Rand, exp.Uuid, exp.Query):
        return value
    parts = node.walk(prune=lambda part: isinstance(part, exp.Column))
    identity = ("sql", hash(tuple(map(term, parts))))
    return retouched(value, lambda c: c._replace(identity=identity, inputs=c.inputs | {identity}))


def _has_slot(node: exp.Expr) -> bool:
    return bool(SLOT.search(node.name))


def _filled(text: str, rows: QueryRows) -> Value:
    slots = rows.lowering.query.slots
    parts: list[Value] = list(SLOT.split(text))
    numbers = [int(str(number)[:9]) for number in parts[1::2]]
    if not numbers or max(numbers) >= len(slots):
        return text
    if parts[::2] == ["", ""]:
        return slots[numbers[0]]
    parts[1::2] = [id(slots[number]) for number in numbers]
    return rows.lowering.call.run.variable(repr(parts))


def _value(node: exp.Expr, rows: QueryRows, site: Site) -> Value:
    match node:
        case exp.Paren() | exp.Alias() | exp.Ordered():
            return value_of(node.this, rows)
        case exp.Column():
            return _column(node, rows, site)
        case exp.Literal():
            return _filled(node.name, rows) if node.is_string else _number(node)
        case exp.Boolean():
            return bool(node.this)
        case exp.Null():
            return None
        case exp.Neg():
            return calculated("*", value_of(node.this, rows), -1, site)
        case exp.Case() | exp.If():
            return _case(node, rows, site)
        case exp.Query() | exp.Window() | exp.AggFunc() | exp.UDTF() | exp.Explode() | exp.Star():
            raise NotUnderstood("this use of a subquery, an aggregate or a table function", node)
    if isinstance(node, _TESTS):
        return _as_number(node, rows, site)
    if (dated := sql_dates.dated(node, lambda part: value_of(part, rows), site)) is not None:
        return dated
    nodes = [part for part in node.iter_expressions() if not isinstance(part, exp.Var)]
    if isinstance(node, exp.Binary):
        nodes = [node.this, node.expression]
    given = [value_of(n, rows) for n in nodes if not isinstance(n, exp.DataType | exp.Identifier)]
    return _applied(node, given, rows, site)


def _number(node: exp.Literal) -> Value:
    try:
        return int(node.name) if node.name.isdecimal() else float(node.name)
    except ValueError:
        return Unknown()


def _column(node: exp.Column, rows: QueryRows, site: Site) -> Value:
    if _has_slot(node):
        value, query = _filled(node.name, rows), rows.lowering.query
        is_bound = any(value is each for each in query.slots[query.pasted :])
        if isinstance(value, Unknown) and not is_bound and not node.find_ancestor(*_TAKE_VALUES):
            if node.arg_key not in ("offset", "default"):
                return _hidden(rows, "a part of this query could not be worked out", site)
        return value
    is_compared = type(node.parent) in COMPARED and node.arg_key == "expression"
    is_quoted = isinstance(node.this, exp.Identifier) and node.this.quoted and not node.table
    if is_compared and is_quoted and rows.lowering.database.dialect in ("", "sqlite"):
        if not rows.listed(node):  # SQLite and MySQL take it for text
            return node.name
    if found := rows.find(node):
        return get(rows.table, found.key, site)
    return _hidden(rows, "the query names a column that was not found in its tables", site)


def _hidden(rows: QueryRows, why: str, site: Site) -> Table:
    return not_known(rows.table.holding(lineage.obscured(rows.table.every, site.place)), why, site)


def _applied(node: exp.Expr, given: list[Value], rows: QueryRows, site: Site) -> Value:
    kind, dialect = type(node), rows.lowering.database.dialect
    if kind in _ARITHMETIC and len(given) == 2:
        value = calculated(_ARITHMETIC[kind], given[0], given[1], site)
        if isinstance(value, Table) and _takes_own_value_out(node):
            return retouched(value, lambda c: c._replace(inputs=frozenset((c.identity,))))
        return value
    if (known := sql_functions.applied(node, given, dialect, site)) is not MISSING:
        return known
    is_constant = not isinstance(node, exp.Rand) and not any(isinstance(v, Table) for v in given)
    if is_constant:
        return site.run.variable(repr((node.key, node.name, *map(key_of, given))))
    result = combination(given, rows.table, site)
    if isinstance(node, exp.Anonymous) and node.name.lower() not in _ROW_WISE:
        return not_known(result, "the query calls a function that is not known", site)
    return result


def _takes_own_value_out(node: exp.Expr) -> bool:
    """As `SUM(x) OVER (...) - x` does."""
    window = node.this.unnest()
    total = window.this if isinstance(node, exp.Sub) and isinstance(window, exp.Window) else None
    return isinstance(total, exp.Sum) and total.this.unnest() == node.expression.unnest()


def _case(node: exp.Expr, rows: QueryRows, site: Site) -> Value:
    branches: Sequence[exp.Expr] = node.args["ifs"] if isinstance(node, exp.Case) else [node]
    subject = node.this if isinstance(node, exp.Case) else None
    conditions = [
        exp.EQ(this=subject.copy(), expression=each.this.copy()) if subject else each.this
        for each in branches
    ]
    tests = [test_of(condition, rows) for condition in conditions]
    outcomes = [value_of(each.args["true"], rows) for each in branches]
    otherwise = node.args.get("default") or node.args.get("false")
    outcomes.append(value_of(otherwise, rows) if otherwise else None)
    facts = arithmetic.conditional(tests, outcomes, site)
    if facts is None:
        return blend(*outcomes)
    facts = typed(facts, shared_dtype(outcomes))
    if facts.only and facts.only.formula and not rows.table.recipe:
        return facts
    result = as_column(outcomes[-1], rows.table, site)
    for test, outcome in zip(tests[::-1], outcomes[-2::-1], strict=True):
        result = made(facts, "mask()", site, result, test, *([] if outcome is None else [outcome]))
    return result


def _as_number(node: exp.Expr, rows: QueryRows, site: Site) -> Value:
    """A test is 1, 0 or NULL."""
    holds = test_of(node, rows)
    if not isinstance(holds, Table) or not holds.recipe:
        return holds
    is_decided = operators.binary("|", holds, test_of(node, rows, False), site)
    numbers = via("astype()", site, holds, Library("builtins.float"))
    return typed(made(holds, "where()", site, numbers, is_decided), "int")


def test_of(node: exp.Expr, rows: QueryRows, wanted: bool = True) -> Value:
    """Where it is true or, if that is not `wanted`, false. Where it is NULL, it is neither."""
    site = rows.lowering.at(node)
    site.run.spend()
    if node in rows.computed or not isinstance(node, (*_TESTS, exp.Paren)):
        return _is_true(value_of(node, rows), wanted, site)
    wanted = wanted != bool(node.args.get("negate"))
    if isinstance(node, exp.Paren | exp.Not):
        return test_of(node.this, rows, wanted != isinstance(node, exp.Not))
    if isinstance(node, exp.And | exp.Or):
        tests = [test_of(part, rows, wanted) for part in node.flatten()]
        return _connected(tests, isinstance(node, exp.And) == wanted, site)
    subject = value_of(node.this, rows)
    if isinstance(node, exp.Between):
        bounds = zip((">=", "<="), (node.args["low"], node.args["high"]), strict=True)
        tests = [_compared(op, wanted, subject, value_of(b, rows), rows, site) for op, b in bounds]
        return _connected(tests, wanted, site)
    if isinstance(node, exp.In):
        return _among(node, subject, wanted, rows, site)
    other = value_of(node.expression, rows)
    if isinstance(node, exp.Like | exp.ILike) and isinstance(subject, Table):
        folds = isinstance(node, exp.ILike) or rows.lowering.database.dialect == "sqlite"
        like = sql_functions.matching(subject, other, folds, site)
        like = like if like.recipe else repeatable(like, node, rows)
        return like if wanted else _not_null(operators.unary("~", like, site), [subject], site)
    if type(node) in COMPARED:
        return _compared(COMPARED[type(node)], wanted, subject, other, rows, site)
    if not isinstance(subject, Table):
        return Unknown()
    if other is None:
        missing = send(subject, "isna", site)
        return missing if wanted else operators.unary("~", missing, site)
    equal = _compared("==", True, subject, other, rows, site)
    return equal if wanted else operators.unary("~", equal, site)


def _is_true(value: Value, wanted: bool, site: Site) -> Value:
    if not isinstance(value, Table):
        return value if wanted else operators.unary("not", value, site)
    if value.mask and not value.recipe:
        return value if wanted else operators.unary("~", value, site)
    return _not_null(operators.compare("!=" if wanted else "==", value, 0, site), [value], site)


def _connected(tests: Sequence[Value], is_all: bool, site: Site) -> Value:
    open_tests = [test for test in tests if test is not is_all]
    tables = [test for test in open_tests if isinstance(test, Table)]
    if not tables or any(test is (not is_all) for test in open_tests):
        return is_all if not open_tests else Unknown()
    op = "&" if is_all else "|"
    result = reduce(lambda a, b: table_of(operators.binary(op, a, b, site)), tables)
    if len(tables) < len(open_tests):  # a part is decided by a parameter
        return combination(open_tests, result, site)
    return result if is_all or not tables[1:] else result.copy()  # its formula is its mask


def _not_null(test: Value, operands: Sequence[Value], site: Site) -> Value:
    """In pandas, a missing value differs from every other."""
    if not isinstance(test, Table) or not test.recipe:
        return test
    present = [send(each, "notna", site) for each in operands if isinstance(each, Table)]
    return _connected([test, *present], True, site)


def _are_alike(left: Value, right: Value, op: str, rows: QueryRows) -> bool:
    """Whether pandas compares them as the database does."""
    kinds = {"int" if kind in NUMBERS else kind for kind in map(dtype_of, (left, right))}
    if "date" in kinds and rows.lowering.database.dialect == "sqlite":
        return sql_dates.sort_as_text(left, right, op, rows.lowering)
    is_written_date = "date" in kinds and (isinstance(left, str) or isinstance(right, str))
    return len(kinds - {None}) < 2 or is_written_date


def _compared(
    op: str, wanted: bool, left: Value, right: Value, rows: QueryRows, site: Site
) -> Value:
    op = op if wanted else _OPPOSITE[op]
    if left is None or right is None:
        return False
    test = operators.compare(op, left, right, site)
    if op in ("==", "<=") and right == 1 and isinstance(left, Table) and left.only:
        if (unit := rows.lowering.numberings.get(left.only.identity)) and isinstance(test, Table):
            rows.lowering.units |= dict.fromkeys(test.mask or (), unit)
    if isinstance(test, Table) and test.recipe and not _are_alike(left, right, op, rows):
        mask = test.mask and tuple(_unevaluated(event) for event in test.mask)
        return inexact(test).but(mask=mask)
    return _not_null(test, [left, right], site) if op == "!=" else test


def _unevaluated(event: object) -> Where:
    assert isinstance(event, Where)
    return Where(event.subject, event.op, event.value, event.place, None, event.columns)


def _among(node: exp.In, subject: Value, wanted: bool, rows: QueryRows, site: Site) -> Value:
    listed = node.expressions or [node.args[k] for k in ("field", "unnest") if node.args.get(k)]
    if node.args.get("query") or not isinstance(subject, Table):
        return Unknown()
    nodes = [part for n in listed for part in (n.expressions if isinstance(n, exp.Unnest) else [n])]
    members = [value_of(each, rows) for each in nodes]
    if len(members) == 1 and isinstance(members[0], Seq) and not members[0].open:
        members = list(members[0].items)
    is_plain = all(is_certain(each) and each is not None for each in members)
    if len(members) == 1 and is_plain:
        return _compared("==", wanted, subject, members[0], rows, site)
    test = send(subject, "isin", site, Seq(members, "tuple"))
    is_alike = all(_are_alike(subject, each, "==", rows) for each in members)
    if not is_plain or not is_alike or dtype_of(subject) == "date":
        test = combination([subject, *members], test, site)
        test = repeatable(test, node, rows)
    return test if wanted else _not_null(operators.unary("~", test, site), [subject], site)
