"""Between the interpreter's values and plain data: settings files in, a call's arguments out."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from leakcheck.facts.rows import Source
from leakcheck.facts.terms import OPAQUE, Call, Reference
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.values import CONSTANTS, Library, LibraryObject, Map, Seq, Unknown, Value


def lifted(data: Any, depth: int = 0, document: Source | None = None) -> Value:
    """Plain data, such as a settings file holds, as a value."""
    if isinstance(data, CONSTANTS):
        return data
    made: Map | Seq
    if depth < 12 and isinstance(data, dict) and len(data) <= MAX_ITEMS:
        made = Map({key: lifted(item, depth + 1, document) for key, item in data.items()})
    elif depth < 12 and isinstance(data, list | tuple) and len(data) <= MAX_ITEMS:
        kind = "tuple" if isinstance(data, tuple) else "list"
        made = Seq((lifted(item, depth + 1, document) for item in data), kind)
    else:
        unknown = Unknown()
        unknown.source = document
        return unknown
    made.document = document
    return made


def plain(value: Value, depth: int = 0) -> Any:
    """A value as an argument of a `Call`."""
    if isinstance(value, str):
        return OPAQUE if HOLE in value else str(value)
    if isinstance(value, CONSTANTS):
        return value
    if depth > 7 or (depth > 1 and isinstance(value, Seq | Map) and _is_bulky(value)):
        return OPAQUE
    if isinstance(value, Seq) and not value.open and not value.table:
        items = [plain(item, depth + 1) for item in value.items]
        return tuple(items) if value.kind == "tuple" else items
    if isinstance(value, Map) and not value.open:
        if all(isinstance(key, CONSTANTS) for key in value.items):
            return {plain(key): plain(item, depth + 1) for key, item in value.items.items()}
    elif isinstance(value, LibraryObject):
        return call_of(value.name, value.args, value.kwargs, depth + 1)
    elif isinstance(value, Library):
        return Reference(value.name)
    return OPAQUE


def _is_bulky(value: Seq | Map) -> bool:
    items = value.items if isinstance(value, Seq) else value.items.values()
    return sum(not isinstance(item, CONSTANTS) for item in items) > 12


def call_of(name: str, args: Iterable[Value], kwargs: Mapping[str, Value], depth: int = 0) -> Call:
    return Call(
        name,
        tuple(plain(arg, depth) for arg in args),
        {key: plain(value, depth) for key, value in kwargs.items()},
    )
