"""Reading declarations: the libraries' TOML files, and a project's `[tool.leakcheck.calls]`."""

from __future__ import annotations

import importlib
import pkgutil
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache, partial, wraps
from pathlib import Path
from typing import Any

from leakcheck.core.errors import InputError, unknown_name
from leakcheck.flow.operations.dispatch import canonical
from leakcheck.flow.operations.signatures import apply, by_keyword, by_position
from leakcheck.flow.running import handlers
from leakcheck.flow.running.handlers import FUNCTIONS, METHODS, PROPERTIES, UNREAD
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.run import Meaning, Site
from leakcheck.flow.state.declarations import Declaration, package_of
from leakcheck.flow.state.values import Value
from leakcheck.libraries.declaration_checks import parsed
from leakcheck.libraries.roles.catalogue import ROLES

FOLDER = Path(__file__).with_name("declarations")
_ON_DEMAND = f"{__package__}.sql.lowering."  # it holds no handler, and imports sqlglot
_MEMBERS = {"methods": METHODS, "attributes": PROPERTIES}


def load() -> None:
    """Give the interpreter every handler. A package's own file waits until it is first used."""
    with handlers.LOADING:
        _load_once()


@cache
def _load_once() -> None:
    for found in pkgutil.walk_packages([str(FOLDER.parent)], f"{__package__}."):
        if not found.name.startswith(_ON_DEMAND):
            importlib.import_module(found.name)
    UNREAD.update((file.stem, partial(_read, file)) for file in FOLDER.glob("*.toml"))
    for file in sorted(FOLDER.glob("shared/*.toml")):
        _read(file)


def _read(file: Path) -> None:
    document = tomllib.loads(file.read_text(encoding="utf-8"))
    handlers.ALIASES.update(document.get("aliases", {}))
    handlers.CONSTANTS.update(document.get("constants", {}))
    handlers.CONSTANTS.update(dict.fromkeys(document.get("none", ())))
    for default, packages in document.get("undeclared", {}).items():
        handlers.DEFAULTS.update(dict.fromkeys(packages, default))
    for section, name, declaration in declarations_in(document, file.name):
        if section in _MEMBERS:
            table = _MEMBERS[section]
            for kind in declaration.on:
                target = table.get((kind, declaration.like or name))
                table[kind, name] = _meaning(declaration, target)
        else:
            package, _, rest = declaration.name.partition(".")
            known, key = FUNCTIONS[package], rest if name == "*" else name
            like = declaration.like
            target = handlers.function_named(like) if like else known.get(key)
            known[key] = _meaning(declaration, target)


def declarations_in(
    document: Mapping[str, Any], where: str
) -> Iterator[tuple[str, str, Declaration]]:
    """Each with its section, and its name as it is written there."""
    for section in ("calls", *_MEMBERS):
        for group in document.get(section, ()):
            entry = dict(group)
            owner, names, kinds = entry.pop("from", ""), entry.pop("names"), entry.pop("on", ())
            shared = parsed(entry, f"{where}: `{names[0]}`", ROLES)
            for name in names:
                full = f"{owner}.{name}" if owner else name
                yield section, name, shared._replace(name=full, on=tuple(kinds))


def _meaning(declaration: Declaration, target: Meaning | None) -> Meaning:
    """`target` is what it is like or, if it has no role, the handler that it describes."""
    if role := ROLES.get(declaration.role):
        handler, bind = role.handler, by_keyword if role.makes_object else by_position
    elif target is None:
        raise InputError(f"`{declaration.name}` needs a role, a handler or a known `like`")
    elif declaration.like:
        handler, bind = partial(_as_if, declaration.like, target), by_position
        declaration = declaration._replace(base=target.declaration.base)
    elif target.declaration.name:
        raise InputError(f"`{declaration.name}` is declared twice")
    else:
        handler, bind = target.handler, lambda site: by_keyword(site, start=1)
    if not declaration.parameters:
        return Meaning(handler, declaration)
    return Meaning(wraps(handler)(lambda site: handler(bind(site))), declaration)


def _as_if(name: str, target: Meaning, site: Site) -> Value:
    site.name = name
    return apply(target, site)


def own_calls(entries: Mapping[str, object], where: str) -> OwnCalls[Meaning]:
    """A project's declarations, on top of the libraries'."""
    load()
    roles = {name: role for name, role in ROLES.items() if role.is_public}
    meanings = {}
    for name, entry in entries.items():
        about = f"{where}: `{name}`"
        if "." not in name or not all(map(str.isidentifier, name.split("."))):
            raise InputError(f'{about} must be a dotted name in quotes, such as "acme.split"')
        if not isinstance(entry, str | dict):
            raise InputError(f"{about} must be a role, or a table with `role` or `like`")
        declaration = parsed({"role": entry} if isinstance(entry, str) else entry, about, roles)
        if not declaration.role and not declaration.like:
            raise InputError(f"{about} needs `role` or `like`")
        declaration = declaration._replace(name=canonical(name), like=canonical(declaration.like))
        target = handlers.function_named(declaration.like)
        if declaration.like and not target:
            known = _names_near(declaration.like)
            raise InputError(f"{about}: {unknown_name('call', declaration.like, known)}")
        meanings[declaration.name] = _meaning(declaration, target)
    return OwnCalls(meanings)


def _names_near(name: str) -> list[str]:
    own = package_of(name)
    packages = [own] if handlers.is_declared_package(own) else sorted({*FUNCTIONS, *UNREAD})
    return [
        meaning.declaration.name or f"{package}.{key}"
        for package in packages
        for key, meaning in handlers.functions_of(package).items()
        if "*" not in key
    ]
