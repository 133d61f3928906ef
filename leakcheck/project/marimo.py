"""A marimo app as the plain top-level code that it runs."""

from __future__ import annotations

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef


def flatten(tree: ast.Module) -> list[int]:
    """Put the cells' bodies in dependency order. Returns the lines of cells saved as broken."""
    app = next(filter(None, map(_app_name, tree.body)), None)
    if app is None:
        return []
    body: list[ast.stmt] = []
    cells: list[Function] = []
    broken = []
    for node in tree.body:
        match node:
            case ast.With(items=[item]) if _member(item.context_expr, app) == "setup":
                body += node.body
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                members = [_member(decorator, app) for decorator in node.decorator_list]
                if "cell" in members and not isinstance(node, ast.ClassDef):
                    cells.append(node)
                else:
                    decorators = zip(node.decorator_list, members, strict=True)
                    node.decorator_list = [other for other, member in decorators if not member]
                    body.append(node)
            case ast.Expr(value=call) if _member(call, app) == "_unparsable_cell":
                broken.append(node.lineno)
            case ast.If(body=[ast.Expr(value=call)]) if _member(call, app) == "run":
                pass
            case _:
                body.append(node)
    for cell in _in_dependency_order(cells):
        _make_private(cell)
        body += (node for node in cell.body if not isinstance(node, ast.Return))
    tree.body = body
    return broken


def _make_private(cell: Function) -> None:
    """A name that starts with one underscore belongs to its cell alone."""

    def own(name: str) -> str:
        return f"{name}_{cell.lineno}" if name[0] == "_" and name[1:2] != "_" else name

    members: set[ast.AST] = {
        m for c in ast.walk(cell) if isinstance(c, ast.ClassDef) for m in c.body
    }
    members |= {t for m in members if isinstance(m, ast.Assign) for t in ast.walk(m)}
    nodes = [node for statement in cell.body for node in ast.walk(statement)]
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Name) and node.id not in parameters and node not in members:
            node.id = own(node.id)
        elif isinstance(node, Function | ast.ClassDef) and node not in members:
            node.name = own(node.name)
        elif isinstance(node, ast.alias) and (name := node.asname or node.name) != own(name):
            node.asname = own(name)


def _app_name(node: ast.stmt) -> str | None:
    match node:
        case ast.Assign(
            [ast.Name(name)], ast.Call(ast.Attribute(ast.Name("marimo" | "mo"), "App"))
        ):
            return name
    return None


def _member(node: ast.expr, app: str) -> str | None:
    """`cell` for `app.cell` and `app.cell(...)`."""
    match node:
        case ast.Attribute(ast.Name(name), member) | ast.Call(
            ast.Attribute(ast.Name(name), member)
        ):
            return member if name == app else None
    return None


def _exports(cell: Function) -> list[str]:
    match cell.body[-1]:
        case ast.Return(ast.expr() as value):
            return [node.id for node in ast.walk(value) if isinstance(node, ast.Name)]
    return []


def _in_dependency_order(cells: list[Function]) -> Iterator[Function]:
    """File order, except that a cell follows those whose names it takes. Cycles are cut."""
    makers = {name: cell for cell in cells for name in _exports(cell)}
    seen: set[Function] = set()
    pending = [(cell, False) for cell in reversed(cells)]
    while pending:
        cell, is_ready = pending.pop()
        if is_ready:
            yield cell
        elif cell not in seen:
            seen.add(cell)
            needed = {makers[name.arg] for name in cell.args.args if name.arg in makers}
            pending.append((cell, True))
            pending += ((other, False) for other in sorted(needed, key=lambda c: -c.lineno))
