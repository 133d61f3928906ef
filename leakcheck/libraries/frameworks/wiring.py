"""What the adapters share."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence

from leakcheck.core.places import Skipped
from leakcheck.facts.records import Gap
from leakcheck.flow.operations import learning
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.conditions import Either
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Function,
    LibraryObject,
    Map,
    Module,
    Partial,
    Seq,
    Unknown,
    Value,
    items_of,
)

MAX_COPIED_DEPTH = 2


def lost(site: Site, reason: str) -> Unknown:
    """A value that the adapter cannot tell. A model that it reaches is listed."""
    value = Unknown()
    value.steps, value.place = (unknown_step(site.place, reason),), site.place
    return value


def list_model(site: Site, reason: str) -> None:
    learning.suspect(site, Gap(site.place, reason), None)


def list_code(site: Site, reason: str) -> None:
    site.run.drafts.skipped.append(Skipped("code", site.place, reason))


def keywords(value: Value) -> dict[str, Value]:
    items = value.items if isinstance(value, Map) else {}
    return {str(key): current(item) for key, item in items.items() if isinstance(key, str)}


def listed(value: Value) -> Sequence[Value]:
    return () if value is None else items_of(value)


def handed(value: Value, depth: int = 0) -> Value:
    """A value goes from task to task as a copy, so that a change in place stays in its task."""
    value = current(value)
    if isinstance(value, Either):
        return Either(value.test, handed(value.yes, depth), handed(value.no, depth))
    if isinstance(value, Table):
        return value.twin(value.__dict__)
    if isinstance(value, LibraryObject) and not value.paths:
        return value.copy()
    if depth < MAX_COPIED_DEPTH and isinstance(value, Seq) and not value.paths:
        items = [handed(item, depth + 1) for item in value.items]
        return value.twin({**value.__dict__, "items": items})
    if depth < MAX_COPIED_DEPTH and isinstance(value, Map) and not value.factory:
        return Map({key: handed(item, depth + 1) for key, item in value.items.items()}, value.open)
    return value


def run_task(
    function: Value, site: Site, args: Sequence[Value], kwargs: Mapping[str, Value]
) -> Value:
    call = site.having(*map(handed, args))
    call.kwargs = {name: handed(value) for name, value in kwargs.items()}
    call.spread = site.spread
    site.run.attend()
    return site.run.call(function, call)


def function_in(value: Value) -> Function | None:
    """The project's function under any decorators."""
    if isinstance(value, LibraryObject) and value.args:
        return function_in(value.args[0])
    if isinstance(value, Unknown | Partial):
        return function_in(value.wraps if isinstance(value, Unknown) else value.function)
    if isinstance(value, Function):
        return function_in(value.attrs.get("__wrapped__")) or value
    return None


def name_of(value: Value) -> str:
    function = function_in(value)
    return getattr(function.node, "name", "") if function else ""


def parameters_of(value: Value) -> dict[str, ast.expr | None]:
    """With their annotations."""
    function = function_in(value)
    spec = function.node.args if function else None
    return {arg.arg: arg.annotation for arg in (*spec.args, *spec.kwonlyargs)} if spec else {}


def imported(name: Value, site: Site) -> Value:
    """What a dotted name in a settings file stands for."""
    if not isinstance(name, str):
        return name if name is not None else Unknown()
    parts = name.split(".")
    if HOLE in name or not all(map(str.isidentifier, parts)):
        return lost(site, "the class that the settings name is not known")
    run, size = site.run, len(parts) - 1
    while size > 1 and not run.shared.files.module(".".join(parts[:size]), run.frame.module.path):
        size -= 1
    found = run.import_module(".".join(parts[:size]) or "builtins")
    if parts[0] == "__main__":
        found = run.frame.module
    for part in parts[size:]:
        found = run.attribute(found, part, site.having())
    return found


def defined_in(module: Value) -> list[Value]:
    return list(map(current, module.scope.names.values())) if isinstance(module, Module) else []
