"""What each known call means, whether a handler or a declaration says so.

A function or class is known by its package and its own name, so that `sklearn.train_test_split`
holds whichever module it is imported from. A longer name, such as `os.environ.get`, wins over that.
"""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import TypeGuard, TypeVar

from leakcheck.flow.running.run import Handler, Meaning, Site
from leakcheck.flow.state.declarations import UNDECLARED, Declaration, endings, package_of
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, blend

H = TypeVar("H", bound=Handler)


Members = dict[tuple[str, str], Meaning]  # by the receiver's kind, then by name; `*` is any other

# By package, then by the rest of the name. `nn.*` is whatever else that module holds.
FUNCTIONS: defaultdict[str, dict[str, Meaning]] = defaultdict(dict)
UNREAD: dict[str, Callable[[], None]] = {}  # each reads the declarations of one package
LOADING = threading.RLock()
METHODS: Members = {}
PROPERTIES: Members = {}
PARENTS: dict[str, str] = {}  # a kind takes the methods that it lacks from its parent
STARTERS: list[Handler] = []  # each may run what an entry has defined; its module is the receiver
FORWARDING: set[str] = set()  # kinds whose calls hand their arguments on, alternatives and all
FINISHERS: dict[str, Handler] = {}  # by `base`; each gets a new instance of a project's subclass
ALIASES: dict[str, str] = {}
CONSTANTS: dict[str, Value] = {}
DEFAULTS: dict[str, str] = {}  # what is assumed of a package's calls that nothing declares


def function(package: str, names: str) -> Callable[[H], H]:
    """Declare what calling these functions or classes of a package gives."""

    def declare(handler: H) -> H:
        FUNCTIONS[package].update(dict.fromkeys(names.split(), Meaning(handler)))
        return handler

    return declare


def _member(table: Members, kinds: str, names: str) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        keys = ((kind, name) for kind in kinds.split() for name in names.split())
        table.update(dict.fromkeys(keys, Meaning(handler)))
        return handler

    return declare


def method(kinds: str, names: str) -> Callable[[H], H]:
    return _member(METHODS, kinds, names)


def attribute(kinds: str, names: str) -> Callable[[H], H]:
    return _member(PROPERTIES, kinds, names)


def is_declared_package(package: str) -> bool:
    return package in FUNCTIONS or package in UNREAD


def is_foreign(value: Value) -> TypeGuard[Unknown]:
    """Whether a package of which nothing is known has made it."""
    if not isinstance(value, Unknown) or value.is_name or "." not in value.maker:
        return False
    package = package_of(value.maker)
    return bool(package) and not is_declared_package(package) and package not in DEFAULTS


def functions_of(package: str) -> dict[str, Meaning]:
    with LOADING:
        if read := UNREAD.pop(package, None):
            read()
    return FUNCTIONS.get(package, {})


def function_named(name: str) -> Meaning | None:
    known = functions_of(package_of(name))
    return next((known[ending] for ending in endings(name) if ending in known), None)


def declaration_of(name: str) -> Declaration:
    meaning = function_named(name)
    return meaning.declaration if meaning else UNDECLARED


def construct(site: Site, kind: str) -> LibraryObject:
    made = LibraryObject(kind, site.name, site.args, site.kwargs)
    made.declaration, made.made_at = site.declaration, site.place
    if site.spread:
        made.spread, made.choices = site.spread, blend(*site.spread).choices
    return made


def first_argument(site: Site) -> Value:
    return site.values[0] if site.values else None
