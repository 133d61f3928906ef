"""Small questions about a node. Code that is not of the expected form raises `NoFix`."""

from __future__ import annotations

import ast
from typing import TypeVar

N = TypeVar("N", bound=ast.AST)
Written = ast.expr | ast.stmt | ast.keyword | ast.alias | ast.arg
Definition = ast.FunctionDef | ast.AsyncFunctionDef


class NoFix(Exception):
    """The code is not of a shape that can be changed safely."""


def need(condition: object) -> None:
    if not condition:
        raise NoFix


def required(kind: type[N], node: ast.AST | None) -> N:
    if not isinstance(node, kind):
        raise NoFix
    return node


def variable(node: ast.AST | None) -> str:
    """Such as `X` or `self.scaler`. Empty for any other expression."""
    if isinstance(node, ast.Attribute):
        return f"{owner}.{node.attr}" if (owner := variable(node.value)) else ""
    return node.id if isinstance(node, ast.Name) else ""


def variables(*nodes: ast.AST) -> set[str]:
    return {variable(inner) for node in nodes for inner in ast.walk(node)} - {""}


def method(node: ast.AST | None) -> str:
    """The name after the last dot of a call."""
    is_method = isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    return required(ast.Attribute, required(ast.Call, node).func).attr if is_method else ""


def receiver(call: ast.AST) -> ast.expr:
    return required(ast.Attribute, required(ast.Call, call).func).value


def argument(call: ast.Call, position: int | None, *names: str) -> ast.expr | None:
    """Raises `NoFix` where `*` or `**` may hide it."""
    for keyword in call.keywords:
        if keyword.arg in names:
            return keyword.value
    need(not any(isinstance(given, ast.Starred) for given in call.args))
    if position is not None and position < len(call.args):
        return call.args[position]
    need(all(keyword.arg for keyword in call.keywords))
    return None


def is_constant(node: ast.AST | None, *values: object) -> bool:
    return isinstance(node, ast.Constant) and node.value in values


def changed_by(statement: ast.AST) -> set[str]:
    """The variables that it binds, or visibly changes in place."""
    found = set()
    for node in ast.walk(statement):
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            found.add(variable(_table_of(node)))
        elif isinstance(node, ast.Call) and method(node):
            if method(node) in ("pop", "insert", "fit") or any(
                k.arg == "inplace" for k in node.keywords
            ):
                found.add(variable(_table_of(receiver(node))))
    return found - {""}


def _table_of(node: ast.AST) -> ast.AST:
    match node:
        case ast.Subscript(inner) | ast.Attribute(inner, "loc" | "iloc"):
            return _table_of(inner)
    return node


def is_bound(node: ast.AST) -> bool:
    return isinstance(getattr(node, "ctx", None), ast.Store)


def parts_of(node: ast.expr) -> list[ast.expr]:
    return node.elts if isinstance(node, ast.Tuple) else [node]
