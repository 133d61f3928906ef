"""The list of roles, and the arguments that a role works on."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from leakcheck.flow.running.handlers import H
from leakcheck.flow.running.run import Handler, Site
from leakcheck.flow.state.values import Unknown, Value


class Role(NamedTuple):
    handler: Handler
    traits: tuple[str, ...]  # the keys that its declarations may have
    returns: tuple[str, ...]  # the values of that key
    is_public: bool  # a project's settings may use it
    makes_object: bool


ROLES: dict[str, Role] = {}


def role(
    name: str, traits: str = "", returns: str = "", public: bool = False, makes_object: bool = False
) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        keys = (*traits.split(), *(["returns"] if returns else []))
        ROLES[name] = Role(handler, keys, tuple(returns.split()), public, makes_object)
        return handler

    return declare


def operand(site: Site, position: int = 0) -> Value:
    """An argument, where a method's receiver counts as its first."""
    given = [site.receiver, *site.args] if site.declaration.on else site.args
    if not site.declaration.parameters:
        given = [*given, *site.kwargs.values()]
    if position < len(given):
        return given[position]
    return Unknown() if site.spread else None
