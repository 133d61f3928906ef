"""Parse Python as people save it. Every line keeps its number."""

from __future__ import annotations

import ast
import re
import warnings

MAX_SOURCE_CHARACTERS = 5_000_000
_FIRST_INDENT = re.compile(r"(?:[ \t]*(?:#.*|%%.*)?\n)*+([ \t]*)")


class Unparsable(Exception):
    def __init__(self, reason: str, line: int | None = None) -> None:
        super().__init__(reason)
        self.reason = reason
        self.line = line


def parse(source: str) -> ast.Module:
    """Take IPython's syntax, Python 2 and newer Python too. Raises `Unparsable`."""
    if len(source) > MAX_SOURCE_CHARACTERS:
        raise Unparsable(f"it has more than {MAX_SOURCE_CHARACTERS:,} characters")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            try:
                return ast.parse(source)
            except SyntaxError:
                return _parse_respelled(source)
        except SyntaxError as error:
            line = error.lineno and min(error.lineno, source.count("\n") + 1)
            raise Unparsable(f"syntax error: {error.msg}", line) from error
        except ValueError as error:
            raise Unparsable(str(error)) from error
        except (RecursionError, MemoryError) as error:
            raise Unparsable("it is nested too deeply for Python's parser") from error


def parses(source: str) -> bool:
    """Whether it is plain Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError):
        return False
    return True


def _parse_respelled(source: str) -> ast.Module:
    from leakcheck.project import magics
    from leakcheck.project.logical_lines import statements

    source, shifts = _dedented(magics.without_prompts(source))
    lines = list(statements(source))
    texts = [
        magics.as_python(line, parses) if line.escape else magics.without_help(line) or line.text
        for line in lines
    ]
    try:
        tree = ast.parse("\n".join(texts))
    except SyntaxError:
        from leakcheck.project.dialects import respell

        source = "\n".join(
            respell(line, parses) if text == line.text else text
            for line, text in zip(lines, texts, strict=True)
        )
        try:
            tree = ast.parse(source)
        except IndentationError:  # Python 2 let tabs and spaces mix
            tree = ast.parse(re.sub(r"(?m)^[ \t]+", lambda run: run[0].expandtabs(), source))
    return shifted(tree, columns=shifts) if shifts else tree


def _dedented(source: str) -> tuple[str, dict[int, int]]:
    """As IPython does, take the first line's indent from every line that has it."""
    found = _FIRST_INDENT.match(source)
    if not found or not (indent := found[1]):
        return source, {}
    lines = source.split("\n")
    shifts = {n: len(indent) for n, line in enumerate(lines, 1) if line.startswith(indent)}
    return "\n".join(line.removeprefix(indent) for line in lines), shifts


def shifted(tree: ast.Module, columns: dict[int, int]) -> ast.Module:
    """Move nodes right by what was taken from the start of their lines."""
    for node in ast.walk(tree):
        if isinstance(node, ast.stmt | ast.expr | ast.keyword | ast.arg):
            node.col_offset += columns.get(node.lineno, 0)
            if node.end_lineno is not None and node.end_col_offset is not None:
                node.end_col_offset += columns.get(node.end_lineno, 0)
    return tree
