"""Expressions in text: pandas' `eval` and `query`."""

from __future__ import annotations

import ast
import re

from leakcheck.facts.terms import COMPARISONS
from leakcheck.flow.operations import access, operators, row_filters
from leakcheck.flow.operations.recorded_functions import SYMBOLS
from leakcheck.flow.running.handlers import method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Value, is_certain, key_of, values_in_holes

MAX_LENGTH = 1_000  # of a text that is parsed
_EXACT = {"+", "-", "*", "/", "**", *COMPARISONS}
_ASSIGNMENT = re.compile(r"\s*`?([\w ]+?)`?\s*=(?!=)(.*)")
_AT_SIGN = re.compile(r"""('[^']*'|"[^"]*")|@""")
_VARIABLE = "_leakcheck_variable_"
_QUOTED_NAME = re.compile(r"""('[^']*'|"[^"]*")|`([^`]+)`|""" + f"({HOLE}[0-9]+{HOLE})")
_ROW_WISE = frozenset("abs sqrt exp expm1 log log1p log10 floor ceil sin cos tanh".split())


def _exactly(node: ast.expr, table: Table, site: Site) -> Value:
    """The value of plain arithmetic or of one comparison. None for anything else."""
    match node:
        case ast.Name(name) if name.startswith(_VARIABLE):
            return site.run.evaluate(
                ast.copy_location(ast.Name(name.removeprefix(_VARIABLE)), site.node)
            )
        case ast.Name(name) if HOLE in name:
            return next(iter(values_in_holes(name)), None)
        case ast.Attribute(ast.Name(name) as owner, member) if name.startswith(_VARIABLE):
            return site.run.attribute(_exactly(owner, table, site), member, site.having())
        case ast.Name(name):
            return access.get_item(
                table if table.kind == "frame" else table.but(kind="frame"), name, site
            )
        case ast.Constant(str() | int() | float() as constant):
            return constant
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
            SYMBOLS[type(op)] in _EXACT
        ):
            a, b = _exactly(left, table, site), _exactly(right, table, site)
            work = operators.compare if isinstance(node, ast.Compare) else operators.binary
            return None if a is None or b is None else work(SYMBOLS[type(op)], a, b, site)
        case ast.BoolOp(op, [*others, last]):
            first = ast.BoolOp(op, others) if others[1:] else others[0]
            a, b = _exactly(first, table, site), _exactly(last, table, site)
            if isinstance(a, Table) and isinstance(b, Table):
                return operators.binary("&" if isinstance(op, ast.And) else "|", a, b, site)
    return None


def _parsed(text: Value) -> ast.expr | None:
    is_known = is_certain(text) or (isinstance(text, str) and HOLE in text)
    if not is_known or not isinstance(text, str) or len(text) > MAX_LENGTH:
        return None
    code = _AT_SIGN.sub(lambda found: found[1] or _VARIABLE, text.strip())
    names: dict[str, str] = {}

    def as_word(found: re.Match[str]) -> str:
        return found[1] or names.setdefault(found[2] or found[3], f"_leakcheck_name_{len(names)}")

    try:
        tree = ast.parse(_QUOTED_NAME.sub(as_word, code), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    meant = {word: name for name, word in names.items()}
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = meant.get(node.id, node.id)
    return tree


def evaluated(text: Value, table: Table, site: Site) -> Table:
    """The column that an expression gives. It is marked unless each row gives its own value."""
    tree = _parsed(text)
    if tree and isinstance(exact := _exactly(tree, table, site), Table):
        return exact
    nodes = list(ast.walk(tree)) if tree else []
    called = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = [node.id for node in nodes if isinstance(node, ast.Name) and node not in called]
    is_row_wise = all(getattr(function, "id", "") in _ROW_WISE for function in called)
    if tree and is_row_wise and not any(name.startswith(_VARIABLE) for name in names):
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
    test = (tree := _parsed(text)) and _exactly(tree, table, site)
    if isinstance(test, Table):
        return access.get_item(table, test, site)
    # A text that names a variable picks other rows as that changes.
    key = site.unique() if "@" in str(text) else key_of(text)
    return row_filters.narrowed(table, row_filters.unknown_filter(key, site))
