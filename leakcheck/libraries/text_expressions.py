"""Expressions in text: pandas' `eval` and `query`, and SQL's in Spark and polars."""

from __future__ import annotations

import ast
import re

from leakcheck.flow.operations import access, operators, row_filters
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Deferred, Value, is_certain, items_of, key_of

MAX_LENGTH = 1_000  # of a text that is parsed
_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Eq: "==",
    ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
}  # fmt: skip
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![\w@])([^\W\d]\w*)(\s*\()?""")
_ALIAS = re.compile(r"(?is)(.*)\sas\s+`?(\w+)`?\s*")
_ASSIGNMENT = re.compile(r"\s*`?([\w ]+?)`?\s*=(?!=)(.*)")
_AT_SIGN = re.compile(r"""('[^']*'|"[^"]*")|@""")
_VARIABLE = "_leakcheck_variable_"
_KEYWORDS = frozenset(
    "and or not in is null true false case when then else end like between as div interval "
    "int integer bigint long float double string boolean date timestamp day days".split()
)
_ROW_WISE = frozenset(
    "abs sqrt exp expm1 log log1p log2 log10 ln pow power round floor ceil sign sin cos tanh cast "
    "if ifnull nvl nullif coalesce greatest least isnull isnan length lower upper trim concat "
    "substring year month day dayofweek hour datediff to_date".split()
)


def _exactly(node: ast.expr, table: Table, site: Site) -> Value:
    """The value of plain arithmetic or of one comparison. None for anything else."""
    match node:
        case ast.Name(name) if name.startswith(_VARIABLE):
            return site.run.evaluate(
                ast.copy_location(ast.Name(name.removeprefix(_VARIABLE)), site.node)
            )
        case ast.Name(name):
            return access.get_item(
                table if table.kind == "frame" else table.but(kind="frame"), name, site
            )
        case ast.Constant(str() | int() | float() as constant):
            return constant
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _SYMBOLS:
            a, b = _exactly(left, table, site), _exactly(right, table, site)
            work = operators.compare if isinstance(node, ast.Compare) else operators.binary
            return None if a is None or b is None else work(_SYMBOLS[type(op)], a, b, site)
        case ast.BoolOp(op, [*others, last]):
            first = ast.BoolOp(op, others) if others[1:] else others[0]
            a, b = _exactly(first, table, site), _exactly(last, table, site)
            if isinstance(a, Table) and isinstance(b, Table):
                return operators.binary("&" if isinstance(op, ast.And) else "|", a, b, site)
    return None


def _parsed(text: Value, table: Table, site: Site) -> Value:
    if not is_certain(text) or not isinstance(text, str) or len(text) > MAX_LENGTH:
        return None
    try:
        code = _AT_SIGN.sub(lambda found: found[1] or _VARIABLE, text.strip())
        return _exactly(ast.parse(code, mode="eval").body, table, site)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def evaluated(text: Value, table: Table, site: Site) -> Table:
    """The column that an expression gives. It is marked unless each row gives its own value."""
    if isinstance(exact := _parsed(text, table, site), Table):
        return exact
    is_known, names = is_certain(text), []
    for quoted, word, bracket in _TOKEN.findall(text) if isinstance(text, str) else ():
        if word.lower() in _KEYWORDS or not (quoted or word):
            continue
        if bracket or word.lower() == "over":
            is_known &= word.lower() in _ROW_WISE
        else:
            names.append(quoted or word)
    if is_known and "@" not in str(text):
        return table.holding(lineage.combined([table.column(name) for name in names], site.place))
    reason = "this expression is not known; write it with the library's own functions"
    hidden = table.holding(lineage.obscured(table.every, site.place))
    return hidden.marked(unknown_step(site.place, reason))


@method("frame", "eval")
def _eval(site: Site) -> Value:
    table, text = site.table, site.arg(0, "expr")
    lines = text.strip().splitlines() if isinstance(text, str) else []
    assignments = [_ASSIGNMENT.fullmatch(line[:MAX_LENGTH]) for line in lines if line.strip()]
    if not assignments or not all(assignments):
        return evaluated(text, table, site)
    for found in filter(None, assignments):
        table = table.copy()
        access.set_item(table, found[1], evaluated(found[2], table, site), site)
    return table


@method("table", "query")
def _query(site: Site) -> Value:
    table, text = site.table, site.arg(0, "expr")
    test = _parsed(text, table, site)
    if isinstance(test, Table):
        return access.get_item(table, test, site)
    # A text that names a variable picks other rows as that changes.
    key = site.unique() if "@" in str(text) else key_of(text)
    return row_filters.narrowed(table, row_filters.unknown_filter(key, site))


def _sql(text: Value, site: Site) -> Deferred:
    site = site.having()
    aliased = _ALIAS.fullmatch(text) if is_certain(text) and isinstance(text, str) else None

    def evaluate(table: Table) -> Value:
        if text == "*":
            return table.but()
        made = evaluated(aliased[1] if aliased else text, table, site)
        return made.named([aliased[2]]) if aliased else made

    return Deferred(evaluate)


@function("pyspark", "expr")
@function("polars", "sql_expr")
def _expression(site: Site) -> Value:
    return _sql(site.arg(0, "str", "sql"), site)


@method("spark", "selectExpr")
def _select(site: Site) -> Value:
    texts = (text for value in site.values for text in items_of(value))
    return site.send(site.table, "select", *(_sql(text, site) for text in texts))
