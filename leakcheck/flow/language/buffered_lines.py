"""Loops that collect lines in a buffer, and keep the buffer as one example whenever it is full."""

from __future__ import annotations

import ast
from functools import lru_cache


@lru_cache(1024)
def flushes(loop: ast.stmt) -> tuple[tuple[ast.Name, ast.Name, ast.Call], ...]:
    """Each `if buffer: examples.append(... buffer ...)`, as the two names and the call.

    A first pass finds the buffer empty, and so never gets there.
    """
    found = []
    for branch in (node for node in ast.walk(loop) if isinstance(node, ast.If)):
        tested = {node.id for node in ast.walk(branch.test) if isinstance(node, ast.Name)}
        for line in branch.body:
            match line:
                case ast.Expr(
                    ast.Call(ast.Attribute(ast.Name() as kept, "append"), [item]) as call
                ):
                    names = (node for node in ast.walk(item) if isinstance(node, ast.Name))
                    found += [(name, kept, call) for name in names if name.id in tested][:1]
    return tuple(found)
