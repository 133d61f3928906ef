"""The methods of text, which build paths and column names."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress

from leakcheck.flow.operations import learning, operators
from leakcheck.flow.operations.coercion import tables_in
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.plain_data import lifted, plain
from leakcheck.flow.state.strings import HOLE, Loose, Perhaps
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Library,
    LibraryObject,
    Partial,
    Seq,
    Unknown,
    Value,
    is_certain,
    items_of,
    key_of,
    text_of,
)

_SIMPLE_PATTERN = re.compile(r"(\[[^\[\]]+\]|\\.|[\w ])\+?")
_FIELD = re.compile(r"\{(\w*)[^{}]*\}")


@method(
    "text",
    "lower upper strip lstrip rstrip replace split rsplit startswith endswith title capitalize "
    "removeprefix removesuffix partition rpartition isdigit",
)
def _text_method(site: Site) -> Value:
    text = site.text
    if HOLE in text or not all(is_certain(item) for arg in site.args for item in items_of(arg)):
        return Unknown()
    if site.name == "replace" and len(text) * len(str(site.arg(1))) > MAX_ITEMS * 10:
        return Unknown()
    try:
        result = getattr(str(text), site.name)(*map(plain, site.args))
    except (TypeError, ValueError):
        return Unknown()
    if isinstance(text, Loose):  # asked twice, it gives the same, and so the same conditions
        if site.name == "split" and isinstance(result, list) and all(map(str.isdecimal, result)):
            return Seq(map(Loose, result))  # numbers are taken as they are given
        made: Value = Loose(result) if isinstance(result, str) else Unknown()
        return operators.asked_of(text, (site.name, *map(key_of, site.args)), made)
    return (
        Perhaps(result) if isinstance(text, Perhaps) and isinstance(result, str) else lifted(result)
    )


@method("text", "format")
def _format(site: Site) -> Value:
    for value in site.values:
        learning.mention(site, value)
    parts, unnamed = _FIELD.split(site.text), iter(range(len(site.args) + MAX_ITEMS))
    for index in range(1, len(parts), 2):
        field = parts[index]
        position = (
            int(field) if field.isdecimal() and len(field) < 9 else None if field else next(unnamed)
        )
        rows = (each for each in site.spread if isinstance(each, Table) and position is None)
        cell = next((row.holding(row.column(field)) for row in rows), Unknown())
        parts[index] = text_of(site.arg(position, field, default=cell))
    return operators.concatenated(*parts)


@method("text", "join")
def _join(site: Site) -> Value:
    items = site.arg(0)
    if tables := tables_in(items):
        return derived(tables, site).but(kind="row")
    if not isinstance(items, Seq) or items.open:
        return Unknown()
    parts = [part for item in items.items for part in (site.text, text_of(item))]
    return operators.concatenated(*parts[1:])


attribute("Seq", "str")(lambda site: LibraryObject("texts", args=[site.seq]))


@method("texts", "*")
def _each_text(site: Site) -> Value:
    """`table.columns.str.lower()` and the like."""
    names = site.object.args[0]
    if not isinstance(names, Seq):
        return Unknown()
    if site.name == "replace" and site.kwargs.get("regex") is True:
        return each_name(names, Partial(Library("re.sub"), tuple(site.args[:2])), site)
    if site.name not in ("lower", "upper", "strip", "title", "capitalize", "replace"):
        return Unknown()
    changed = (
        site.send(n, site.name, *site.args) if isinstance(n, str) else n for n in names.items
    )
    return Seq(changed, names.kind, names.open)


def each_name(names: Seq, change: Value, site: Site) -> Seq:
    changed = (site.call(change, name) if isinstance(name, str) else name for name in names.items)
    return Seq(changed, names.kind, names.open)


method("Seq", "map")(lambda site: each_name(site.seq, site.arg(0), site))


@function("builtins", "str.*")
def _unbound_text_method(site: Site) -> Value:
    return site.send(site.arg(0), site.short_name, *site.args[1:])


@function("re", "sub")
def _substitute(site: Site) -> Value:
    pattern, new, text = site.arg(0, "pattern"), site.arg(1, "repl"), site.arg(2, "string")
    if isinstance(text, Table):
        return derived([text], site)
    # Only a character class is run: any other pattern from the project might never finish.
    parts = [part for part in (pattern, new, text) if is_certain(part) and isinstance(part, str)]
    if len(parts) == 3:
        pattern, new, text = parts
        if _SIMPLE_PATTERN.fullmatch(pattern) and len(text) * len(new) < MAX_ITEMS:
            with suppress(re.error), warnings.catch_warnings(action="ignore"):
                return re.sub(pattern, new, text)
    return Unknown()
