"""Read a script, which may be a notebook in disguise: jupytext, marimo, or an export."""

from __future__ import annotations

import ast
import re
from importlib.util import decode_source
from itertools import pairwise
from pathlib import Path

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.project.code import Cell, CodeFile
from leakcheck.project.syntax import MAX_SOURCE_CHARACTERS, Unparsable, parse, shifted

_CELL_MARK = r"(?m)^#[ ]?(?:%%(?!\w)|In\[[ \d]*\]:|\+(?: |$)|COMMAND -{5})"
# Colab comments out the whole of a cell that starts with a magic, and jupytext each magic's line.
_COLAB_CELL = r"(?m)(?<=Python compatibility\.\n)(?:#.*\n)*?# %%(?:time|capture).*\n(?:#.*\n?)*"
_COMMENTED_MAGIC = r"(?m)^([ \t]*)# (?=%(?:time|run) )"


def script_text(data: bytes) -> str:
    try:
        return decode_source(data)
    except (SyntaxError, ValueError, LookupError) as error:
        cause = "it is not UTF-8 text, and declares no other encoding that fits"
        raise InputError(f"{cause}: save it as UTF-8") from error


def read_script(path: Path, data: bytes) -> CodeFile:
    source, code = script_text(data), CodeFile(path, [])
    runnable, shifts = _with_magics_restored(source)
    try:
        tree = parse(runnable)
    except Unparsable as error:
        if len(source) > MAX_SOURCE_CHARACTERS or not re.search(_CELL_MARK, source):
            where = f" (line {error.line})" if error.line else ""
            raise InputError(error.reason + where) from error
        tree = _parse_by_cell(runnable, code)
    if shifts:
        shifted(tree, shifts)
    if "get_ipython()" in source:
        tree.body = [inner for node in tree.body for inner in _unwrapped(node)]
    if "marimo" in source:
        from leakcheck.project.marimo import flatten

        for line in flatten(tree):
            code.skipped.append(
                Skipped("code", Place(path, line), "marimo saved this cell as unparsable")
            )
    code.cells.append(Cell(None, source, tree))
    return code


def _with_magics_restored(source: str) -> tuple[str, dict[int, int]]:
    """The source with its exporter's comment marks gone, and the width that each line lost."""
    if "# %" not in source and "# MAGIC %run" not in source:
        return source, {}
    restored = re.sub(_COLAB_CELL, lambda cell: re.sub(r"(?m)^# ?", "", cell[0]), source)
    if "jupytext:" in source or "Commented out IPython magic" in source:
        restored = re.sub(_COMMENTED_MAGIC, r"\1", restored)
    restored = re.sub(r"(?m)^# MAGIC (?=%run )", "", restored)  # as Databricks exports it
    if restored == source:
        return source, {}
    try:
        parse(restored)
    except Unparsable:
        return source, {}
    pairs = enumerate(zip(source.split("\n"), restored.split("\n"), strict=True), 1)
    return restored, {number: len(old) - len(new) for number, (old, new) in pairs if old != new}


def _parse_by_cell(source: str, code: CodeFile) -> ast.Module:
    starts = [0, *(mark.start() for mark in re.finditer(_CELL_MARK, source)), len(source)]
    tree, lines_above = ast.Module([], []), 0
    for start, end in pairwise(starts):
        try:
            tree.body += ast.increment_lineno(parse(source[start:end]), lines_above).body
        except Unparsable as error:
            place = Place(code.path, lines_above + (error.line or 1))
            code.skipped.append(Skipped("code", place, error.reason))
        lines_above += source.count("\n", start, end)
    return tree


def _unwrapped(node: ast.stmt) -> list[ast.stmt]:
    """nbconvert turns the code under `%%time` into a string. Its statements take that place."""
    from leakcheck.project.magics import RUNNING

    match node:
        case ast.Expr(
            ast.Call(
                ast.Attribute(
                    ast.Call(ast.Name("get_ipython")), "run_cell_magic" | "run_line_magic" | "magic"
                ),
                [ast.Constant(str(first)), *rest],
            )
        ):
            name, _, body = first.partition(" ")
            if rest and isinstance(rest[-1], ast.Constant):
                body = str(rest[-1].value)
        case _:
            return [node]
    try:
        tree = parse(body) if name in RUNNING else None
    except Unparsable:
        return [node]
    if tree is None:
        return [node]
    # Distinct columns keep two steps of one cell apart.
    for inner in ast.walk(tree):
        if isinstance(inner, ast.stmt | ast.expr | ast.keyword | ast.arg):
            inner.col_offset += sum(len(line) + 2 for line in body.split("\n")[: inner.lineno - 1])
            inner.lineno = inner.end_lineno = node.lineno
            inner.end_col_offset = max(node.end_col_offset or 0, inner.col_offset)
    return tree.body
