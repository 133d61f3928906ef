"""Parts of a network or of a chain of transforms whose output varies from one call to the next."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from leakcheck.facts.records import Effect, Variation
from leakcheck.flow.running.handlers import declaration_of
from leakcheck.flow.state.conditions import Either, ends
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
_HOLDERS = (Either, Instance, LibraryObject, Seq, Map)


def parts_in_use(whole: Value, idle_too: bool = False) -> Iterator[LibraryObject]:
    """It and all that it holds, on any path, but for members that its methods may never read."""
    pending, seen = [whole], set[int]()
    while pending and len(seen) < MAX_PARTS:
        if not isinstance(held := pending.pop(), _HOLDERS):
            continue
        for value in ends(current(held)):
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
        read = set[str]().union(*(code.attributes for _, code in sure_to_run(own)))
        members += (member for name, member in own.attrs.items() if idle_too or name in read)
    return members


class FlaggedCode(NamedTuple):
    """The part of a method that runs if certain members are set."""

    attributes: set[str]
    scales: set[str]  # those that it subtracts or divides by
    varying_calls: list[ast.Call]  # those named as PyTorch's dropout and batch norm are


def sure_to_run(instance: Instance) -> Iterator[tuple[Function, FlaggedCode]]:
    """The code in its methods that is under no `if`, but for tests of a member that is set."""
    for cls in instance.cls.lineage:
        for name, method in cls.attrs.items():
            if isinstance(method, Function) and name != "__init__":
                for flags, code in _by_flags(method.node).items():
                    if all(_is_set(instance.attrs.get(flag)) for flag in flags):
                        yield method, code


def _is_set(value: Value) -> bool:
    value = current(value)
    value = value.default if isinstance(value, Unknown) else value
    return isinstance(value, LibraryObject | Instance) or (is_certain(value) and bool(value))


@lru_cache(1024)
def _by_flags(function: ast.AST) -> dict[tuple[str, ...], FlaggedCode]:
    found: dict[tuple[str, ...], FlaggedCode] = {}
    pending: list[tuple[ast.AST, tuple[str, ...]]] = [(function, ())]
    while pending:
        node, flags = pending.pop()
        inner = list(ast.iter_child_nodes(node))
        code = found.setdefault(flags, FlaggedCode(set(), set(), []))
        match node:
            case ast.Attribute(attr=name):
                code.attributes.add(name)
            case ast.Call(ast.Attribute(attr=name) | ast.Name(name)):
                if declaration_of(f"torch.{name}").varies:
                    code.varying_calls.append(node)
            case ast.BinOp(_, ast.Sub() | ast.Div(), right):
                code.scales.update(n.attr for n in ast.walk(right) if type(n) is ast.Attribute)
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
