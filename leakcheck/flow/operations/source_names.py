"""What the outputs call a source of rows. A path that was worked out may hold a secret."""

from __future__ import annotations

import ast
from dataclasses import replace
from pathlib import Path

from leakcheck.core import gate
from leakcheck.core.places import Located
from leakcheck.core.store_paths import relative_name
from leakcheck.facts.rows import Source
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Value


def named(source: Source, value: Value, located: Located | None, site: Site) -> Source:
    """By `value`, which leads to `located`, if the call spells it out or the project has it."""
    if isinstance(value, str) and is_spelt_out(value, site):
        return replace(source, name=gate.masked(value), is_path=True, shown_path=source.path)
    if located and (file := _project_file(located, site)):
        relative = relative_name(file, site.run.shared.files.root)
        return replace(source, name=gate.as_file(relative), is_path=True, shown_path=file)
    code = _code_for(value, site)
    return replace(source, name=gate.as_code(code)) if code else source


def is_spelt_out(text: str, site: Site) -> bool:
    literals = (node.value for node in ast.walk(site.node) if isinstance(node, ast.Constant))
    return bool(text) and text in literals


def _project_file(located: Located, site: Site) -> Path | None:
    """One that is there, or that a DVC pointer or the profile stands in for."""
    if located.exists:
        return located.path
    shared = site.run.shared
    pointer = shared.files.locate(f"{located.path}.dvc", site.run.entry)
    return located.path if pointer and pointer.exists else shared.profiled(located.path)


def _code_for(value: Value, site: Site) -> ast.expr | None:
    if not isinstance(call := site.node, ast.Call):
        return call if isinstance(call, ast.expr) else None
    given = list(zip(call.args, site.args, strict=False))
    given += [(each.value, site.parameter(each.arg or "")) for each in call.keywords]
    argument = next((node for node, passed in given if passed is value), None)
    return argument or ast.Call(call.func, [ast.Constant(...)], [])
