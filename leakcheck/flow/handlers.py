"""Where library knowledge is declared.

A function or class is known by its package and its own name, so that `sklearn.train_test_split`
holds whichever module it is imported from. A full dotted name wins over that.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TypeVar

from leakcheck.flow.run import Site
from leakcheck.flow.values import LibraryObject, Value, blend

Handler = Callable[[Site], Value]
H = TypeVar("H", bound=Handler)

FUNCTIONS: dict[str, Handler] = {}
MODULES: dict[str, Handler] = {}  # for whatever a module holds that is not declared by name
METHODS: dict[tuple[str, str], Handler] = {}  # by the receiver's kind; `*` is any other method
PROPERTIES: dict[tuple[str, str], Handler] = {}
PARENTS: dict[str, str] = {}  # a kind takes the methods that it lacks from its parent


def function(package: str, names: str) -> Callable[[H], H]:
    """Declare what calling these functions or classes of a package gives."""

    def declare(handler: H) -> H:
        FUNCTIONS.update((f"{package}.{name}", handler) for name in names.split())
        return handler

    return declare


def module(names: str) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        MODULES.update((name, handler) for name in names.split())
        return handler

    return declare


def _member(table: dict[tuple[str, str], Handler], kinds: str, names: str) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        table.update(((kind, name), handler) for kind in kinds.split() for name in names.split())
        return handler

    return declare


def method(kinds: str, names: str) -> Callable[[H], H]:
    return _member(METHODS, kinds, names)


def attribute(kinds: str, names: str) -> Callable[[H], H]:
    return _member(PROPERTIES, kinds, names)


def is_declared_package(package: str) -> bool:
    return package in _packages(len(FUNCTIONS), len(MODULES))


@lru_cache(1)
def _packages(*sizes: int) -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in (*FUNCTIONS, *MODULES))


def construct(site: Site, kind: str, **attrs: Value) -> LibraryObject:
    made = LibraryObject(kind, site.name, site.args, site.kwargs)
    made.attrs.update(attrs)
    if site.spread:
        made.choices = blend(*site.spread).choices
        made.attrs["has unknown options"] = True
    return made


def classes(package: str, names: str, kind: str, **attrs: Value) -> None:
    """Declare classes whose instances have the methods of this kind."""
    function(package, names)(lambda site: construct(site, kind, **attrs))


def first_argument(site: Site) -> Value:
    return site.values[0] if site.values else None


def receiver(site: Site) -> Value:
    return site.receiver
