"""Read a script or a notebook into cells."""

from __future__ import annotations

import ast
import json
from importlib.util import decode_source
from pathlib import Path

from leakcheck.places import InputError, Place, Skipped
from leakcheck.project.code import Cell, CodeFile


def read_code(path: Path) -> CodeFile:
    """Raises `InputError` for a file that gives nothing at all."""
    try:
        if path.suffix != ".ipynb":
            source = decode_source(path.read_bytes())
            return CodeFile(path, [Cell(None, source, ast.parse(source))])
        cells = json.loads(path.read_bytes()).get("cells", [])
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(str(error)) from error
    code = CodeFile(path, [], is_notebook=True)
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "code":
            source = "".join(cell["source"])
            lines = ["" if line.startswith(("%", "!")) else line for line in source.split("\n")]
            try:
                tree = ast.parse("\n".join(lines))
            except SyntaxError as error:
                tree = None
                code.skipped.append(Skipped(Place(path, error.lineno, number), error.msg))
            code.cells.append(Cell(number, source, tree, "", "", cell.get("execution_count")))
    return code
