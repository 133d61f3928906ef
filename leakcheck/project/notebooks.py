"""Read a Jupyter notebook, nbformat 3 or 4, with its stored outputs."""

from __future__ import annotations

import ast
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.project.code import Cell, CodeFile
from leakcheck.project.imports import importable_name
from leakcheck.project.syntax import Unparsable, parse

MAX_OUTPUT_CHARACTERS = 200_000  # a cell's; the middle of a longer one is left out
_PYTHONS = ("python", "ipython", "pyspark", "pypy", "sage")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_SOURCE_KEY = re.compile(r'"(?:source|input)"\s*:\s*')
_NEXT_ITEM = re.compile(r"[\s,]*")

Json = dict[str, Any]


def read_notebook(path: Path, data: bytes) -> CodeFile:
    notebook = _load(data)
    code = CodeFile(path, [], is_notebook=True)
    language = _language(notebook)
    if not language.lower().startswith(_PYTHONS):
        code.skipped.append(
            Skipped("code", Place(path), f"the notebook is in {language}, not Python")
        )
        return code
    for number, stored in _code_cells(notebook):
        count = stored.get("execution_count", stored.get("prompt_number"))
        cell = Cell(number, _source(stored), None)
        cell.execution_count = count if type(count) is int else None
        cell.output, cell.html = _outputs(stored)
        try:
            cell.tree = _parse_cell(cell.source, path)
        except Unparsable as error:
            code.skipped.append(Skipped("code", Place(path, error.line or 1, number), error.reason))
        code.cells.append(cell)
    return code


def code_of(data: bytes) -> str:
    """The text of all code cells, unparsed."""
    return "\n".join(_source(stored) for _, stored in _code_cells(_load(data)))


def with_cells(sources: Sequence[str | None], data: bytes = b'{"cells": []}') -> bytes:
    """A notebook of these cells, of which None is no code. One that `data` has keeps its output."""
    saved = defaultdict(list)
    for _, stored in _code_cells(_load(data)):
        saved[_source(stored)].append(stored)

    def cell(source: str) -> Json:
        same = saved[_source({"source": source})]
        return same.pop(0) if same else {"cell_type": "code", "source": source}

    cells = [{"cell_type": "raw"} if source is None else cell(source) for source in sources]
    return json.dumps({"cells": cells}).encode()


def _load(data: bytes) -> Json:
    try:
        notebook = json.loads(data, strict=False)
    except json.JSONDecodeError as error:
        if not data.strip():
            raise InputError("the notebook is empty") from error
        if b"\n<<<<<<< " in data:
            raise InputError("the notebook holds an unresolved merge conflict") from error
        cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}"
        raise InputError(f"the notebook is not valid JSON: {cause}") from error
    except RecursionError as error:
        raise InputError("the notebook's JSON is nested too deeply") from error
    except ValueError as error:
        raise InputError(f"the notebook is not valid JSON: {error}") from error
    if not any(isinstance(_field(notebook, key), list) for key in ("cells", "worksheets")):
        raise InputError("it is JSON, but not a notebook: it has no cells")
    return dict(notebook)


def _field(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _items(value: Any, key: str) -> list[Any]:
    items = _field(value, key)
    return items if isinstance(items, list) else []


def _text(value: Any) -> str:
    """Text is stored whole, or as a list of lines."""
    if isinstance(value, list):
        value = "".join(line for line in value if isinstance(line, str))
    if not isinstance(value, str):
        return ""
    # JSON can hold half of a surrogate pair, which nothing can print.
    return value if value.isascii() else value.encode(errors="replace").decode()


def _language(notebook: Json) -> str:
    for keys in (("language_info", "name"), ("kernelspec", "language"), ("language",)):
        if name := _text(_field(notebook, "metadata", *keys)).strip():
            return name[:40]
    return "R" if _field(notebook, "metadata", "kernelspec", "name") == "ir" else "python"


def _code_cells(notebook: Json) -> Iterator[tuple[int, Json]]:
    sheets = [notebook, *_items(notebook, "worksheets")]
    for number, cell in enumerate((cell for s in sheets for cell in _items(s, "cells")), 1):
        if _field(cell, "cell_type") == "code":
            yield number, cell


def _source(cell: Json) -> str:
    stored = cell.get("source", cell.get("input"))
    source = _text(stored)
    if isinstance(stored, list) and "\n" not in source and "\r" not in source:
        source = "\n".join(map(_text, stored))  # early versions stored lines without their breaks
    return source.replace("\r\n", "\n").replace("\r", "\n")


def _parse_cell(source: str, notebook: Path) -> ast.Module:
    if "%" not in source:
        return parse(source)
    from leakcheck.project import magics

    magic = magics.cell_magic(source)
    if magic is None or magic.name in magics.RUNNING:
        return parse(source)
    tree = ast.Module([], [])
    script = magic.written_file
    if script is not None:
        if script.endswith(".py") and not os.path.exists(notebook.parent / script):
            # It is a program of its own, so it gets a scope of its own, which nothing calls.
            tree = ast.parse("def script(): pass")
            function = tree.body[0]
            assert isinstance(function, ast.FunctionDef)
            function.name = importable_name(script)
            function.body = parse(source).body or function.body
            function.end_lineno = source.count("\n") + 1
        return tree
    try:
        return tree if magic.is_foreign else parse(source)
    except Unparsable as error:
        raise Unparsable(f"the body of `%%{magic.name}` is not Python") from error


def _outputs(cell: Json) -> tuple[str, str]:
    """A cell's stored text, and its HTML tables."""
    texts: list[str] = []
    tables = []
    was_stream = False
    for output in _items(cell, "outputs"):
        text = _text(_field(output, "text") or _field(output, "data", "text/plain"))
        is_stream = _field(output, "output_type") == "stream"
        # One printed line can be stored in several pieces.
        if texts and not texts[-1].endswith("\n") and not (is_stream and was_stream):
            texts.append("\n")
        if text:
            texts.append(text)
            was_stream = is_stream
        html = _text(_field(output, "html") or _field(output, "data", "text/html"))
        start, end = html.find("<table"), html.rfind("</table>")
        if 0 <= start < end <= start + MAX_OUTPUT_CHARACTERS:
            tables.append(html[start:end] + "</table>")
    text = "".join(texts)
    if len(text) > MAX_OUTPUT_CHARACTERS:
        half = MAX_OUTPUT_CHARACTERS // 2
        text = text[:half].rpartition("\n")[0] + "\n\n" + text[-half:].partition("\n")[2]
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    if "\r" in text:  # a progress bar overwrites its line
        text = "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in text.split("\n"))
    return text, "\n".join(tables)


class StoredPiece(NamedTuple):
    """One JSON string, and where it stands in the notebook's text."""

    start: int
    end: int
    text: str


class StoredSource(NamedTuple):
    cell: Cell
    pieces: list[StoredPiece]
    is_list: bool


def stored_sources(text: str, cells: list[Cell]) -> Iterator[StoredSource]:
    """Where the notebook's text holds the source of each of its code cells."""
    decoder = json.JSONDecoder(strict=False)
    keys = _SOURCE_KEY.finditer(text)
    for cell in cells:
        for key in keys:
            try:
                stored = decoder.raw_decode(text, key.end())[0]
            except ValueError:  # it was no key, but the end of some text
                continue
            if not isinstance(stored, str | list) or _source({"source": stored}) != cell.source:
                continue  # another kind of cell, or metadata
            pieces, end = [], key.end() + isinstance(stored, list)
            for _ in stored if isinstance(stored, list) else [stored]:
                gap = _NEXT_ITEM.match(text, end)
                assert gap
                piece, end = decoder.raw_decode(text, gap.end())
                pieces.append(StoredPiece(gap.end(), end, _text(piece)))
            yield StoredSource(cell, pieces, isinstance(stored, list))
            break


def lines_in_file(data: bytes, cells: list[Cell]) -> dict[int | None, list[int]]:
    """For each cell's number, the line of the JSON text on which each of its lines stands."""
    text = data.decode(json.detect_encoding(data), "replace")
    found: dict[int | None, list[int]] = {}
    position, line = 0, 1
    for cell, pieces, _ in stored_sources(text, cells):
        lines = []
        for piece in pieces:
            line += text.count("\n", position, piece.start)
            position = piece.start
            lines += [line] * max(1, piece.text.count("\n"))
        found[cell.number] = lines or [line]
    return found
