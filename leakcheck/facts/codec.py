"""Facts as JSON, and back.

The document is a list of nodes, each after those that it refers to, and the last is the facts. A
node is a type's name and its parts. A part is a JSON scalar, or an earlier node's number in a
list. So what facts share is written once, and is shared again when they are read.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from leakcheck.core import places
from leakcheck.facts import amounts, recipes, records, rows, scales, terms
from leakcheck.facts.records import Facts

_SCALARS = (str, int, float, bool, type(None))
_BUILDERS: dict[str, Callable[..., object]] = {
    name: kind
    for module in (places, amounts, recipes, records, rows, scales, terms)
    for name, kind in vars(module).items()
    if isinstance(kind, type) and kind.__module__ == module.__name__
} | {
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "frozenset": lambda *items: frozenset(items),
    "dict": lambda *items: dict(zip(items[::2], items[1::2], strict=True)),
    "bytes": bytes.fromhex,
    type(Path()).__name__: Path,
    "Opaque": lambda: terms.OPAQUE,
}


def to_json(facts: Facts) -> str:
    nodes: list[list[object]] = []
    numbers: dict[int, int] = {}
    pending: list[object] = [facts]  # no recursion: lineage can be very deep
    while pending:
        value = pending[-1]
        parts = list(_parts(value))
        waiting = [p for p in parts if type(p) not in _SCALARS and id(p) not in numbers]
        if waiting:
            pending += waiting
        elif id(pending.pop()) not in numbers:
            numbers[id(value)] = len(nodes)
            written = (p if type(p) in _SCALARS else [numbers[id(p)]] for p in parts)
            nodes.append([type(value).__name__, *written])
    return json.dumps(nodes, separators=(",", ":"))


def from_json(text: str) -> Facts:
    made: list[Any] = []
    for name, *parts in json.loads(text):
        made.append(_BUILDERS[name](*(made[p[0]] if type(p) is list else p for p in parts)))
    facts: Facts = made[-1]
    return facts


def _parts(value: object) -> Iterable[object]:
    if type(value).__name__ not in _BUILDERS:
        raise TypeError(f"a {type(value).__name__} is no fact")
    match value:
        case Enum() | Path():
            return [str(value)]
        case bytes():
            return [value.hex()]
        case dict():
            return (part for item in value.items() for part in item)
        case tuple() | list() | frozenset():
            return value
    return (getattr(value, each.name) for each in fields(value)) if is_dataclass(value) else ()
