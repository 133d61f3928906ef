"""What the outputs call a source of rows. A path that was worked out may hold a secret."""

from __future__ import annotations

import ast
import os
from pathlib import Path
from typing import NamedTuple

from leakcheck.core import gate
from leakcheck.flow.run import Site
from leakcheck.flow.values import Value


class SourceName(NamedTuple):
    text: gate.Public
    is_path: bool  # else it is code


def name_of(value: Value, site: Site, file: Path | None) -> SourceName:
    """`value` names the rows, and leads to `file` if the project has that."""
    literals = (node.value for node in ast.walk(site.node) if isinstance(node, ast.Constant))
    if isinstance(value, str) and value and value in literals:
        return SourceName(gate.masked(value), is_path=True)
    if file:
        root = site.run.shared.files.root
        relative = os.path.relpath(file, root) if file.drive == root.drive else file
        return SourceName(gate.as_file(Path(relative)), is_path=True)
    return SourceName(_code_for(value, site), is_path=False)


def _code_for(value: Value, site: Site) -> gate.Public:
    if not isinstance(call := site.node, ast.Call):
        return gate.as_code(call) if isinstance(call, ast.expr) else gate.Public("a file")
    given = list(zip(call.args, site.args, strict=False))
    given += [(each.value, site.kwargs.get(each.arg or "")) for each in call.keywords]
    argument = next((node for node, passed in given if passed is value), None)
    return gate.as_code(argument or ast.Call(call.func, [ast.Constant(...)], []))
