"""Parts of a network or of a chain of transforms whose output varies from one call to the next."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from leakcheck.facts.records import Effect, Variation
from leakcheck.flow.state.conditions import ends
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.values import (
    MISSING,
    Class,
    Function,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    is_certain,
)

MAX_PARTS = 2000


def parts_in_use(whole: Value) -> Iterator[LibraryObject]:
    """It and all that it holds, on any path, but for the members that its methods never read."""
    pending, seen = [whole], set[int]()
    while pending and len(seen) < MAX_PARTS:
        for value in ends(current(pending.pop())):
            value = value.core if isinstance(value, Instance) else value
            if not isinstance(value, LibraryObject | Seq | Map) or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, LibraryObject):
                yield value
            pending += reversed(_members(value))


def _members(value: LibraryObject | Seq | Map) -> list[Value]:
    if isinstance(value, Seq):
        return list(value.items)
    if isinstance(value, Map):
        return list(value.items.values())
    members = [*value.args, *value.kwargs.values(), *value.spread, *value.attrs.values()]
    if (own := value.instance) and value.kind == "network":
        read = {name for method in methods_of(own.cls) for name in attributes_read(method.node)}
        members += (member for name, member in own.attrs.items() if name in read)
    return members


def methods_of(cls: Class) -> Iterator[Function]:
    """Those that can run once an instance is built."""
    members = (item for ancestor in cls.lineage for item in ancestor.attrs.items())
    return (m for name, m in members if isinstance(m, Function) and name != "__init__")


@lru_cache(1024)
def attributes_read(function: ast.AST) -> frozenset[str]:
    return frozenset(node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute))


def variation_of(part: LibraryObject, *effects: Effect) -> Variation | None:
    """If it has one of these effects, with the arguments that it was given."""
    how = part.declaration
    if not how.varies or how.varies not in effects or not part.made_at:
        return None
    if _is_given(part, how.fixed_if) or (how.varies_if and not _is_given(part, how.varies_if)):
        return None
    return Variation(how.varies, part.short_name, part.made_at)


def _is_given(part: LibraryObject, wanted: Mapping[str, tuple[object, ...]]) -> bool:
    """Whether any of these arguments has one of its values. An option counts by its default."""
    for name, values in wanted.items():
        given = current(part.option(part.declaration.position(name), name, default=MISSING))
        given = given.default if isinstance(given, Unknown) and given.default is not None else given
        if given is MISSING:
            matches = "default" in values
        elif not values:
            matches = not is_certain(given) or bool(given)
        elif isinstance(given, str):
            matches = any(fnmatchcase(given.lower(), str(pattern)) for pattern in values)
        else:
            matches = is_certain(given) and given in values
        if matches:
            return True
    return False
