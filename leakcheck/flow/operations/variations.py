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


def parts_in_use(whole: Value, idle_too: bool = False) -> Iterator[LibraryObject]:
    """It and all that it holds, on any path, but for members that its methods may never read."""
    pending, seen = [whole], set[int]()
    while pending and len(seen) < MAX_PARTS:
        for value in ends(current(pending.pop())):
            value = value.core if isinstance(value, Instance) else value
            if not isinstance(value, LibraryObject | Seq | Map) or id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, LibraryObject):
                yield value
            pending += reversed(_members(value, idle_too))


def _members(value: LibraryObject | Seq | Map, idle_too: bool) -> list[Value]:
    if isinstance(value, Seq):
        return list(value.items)
    if isinstance(value, Map):
        return list(value.items.values())
    members = [*value.args, *value.kwargs.values(), *value.spread, *value.attrs.values()]
    if (own := value.instance) and value.kind == "network":
        read = {node.attr for _, node in sure_to_run(own) if isinstance(node, ast.Attribute)}
        members += (member for name, member in own.attrs.items() if idle_too or name in read)
    return members


def sure_to_run(instance: Instance) -> Iterator[tuple[Function, ast.Attribute | ast.Call]]:
    """The calls and attributes in its methods, under no `if` but of a member that is set."""
    for cls in instance.cls.lineage:
        for name, method in cls.attrs.items():
            if isinstance(method, Function) and name != "__init__":
                for node, flags in _with_flags(method.node):
                    if all(_is_set(instance.attrs.get(flag)) for flag in flags):
                        yield method, node


def _is_set(value: Value) -> bool:
    value = current(value)
    value = value.default if isinstance(value, Unknown) else value
    return isinstance(value, LibraryObject | Instance) or (is_certain(value) and bool(value))


@lru_cache(1024)
def _with_flags(function: ast.AST) -> list[tuple[ast.Attribute | ast.Call, tuple[str, ...]]]:
    found = []
    pending: list[tuple[ast.AST, tuple[str, ...]]] = [(function, ())]
    while pending:
        node, flags = pending.pop()
        inner = list(ast.iter_child_nodes(node))
        match node:
            case ast.Attribute() | ast.Call():
                found.append((node, flags))
            case ast.If(ast.Attribute(attr=flag), body):
                inner, flags = list(body), (*flags, flag)
            case ast.If() | ast.IfExp():
                inner = []
        pending += ((each, flags) for each in reversed(inner))
    return found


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
