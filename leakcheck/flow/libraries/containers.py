"""The methods of text, lists and dicts."""

from __future__ import annotations

import re
import warnings
from contextlib import suppress

from leakcheck.flow import access, algebra, arithmetic, indexing, learning, operators
from leakcheck.flow.coercion import known_table, map_tables, row_table, tables_in
from leakcheck.flow.libraries.dispatch import derived
from leakcheck.flow.libraries.registry import attribute, function, method, module
from leakcheck.flow.rows import Event
from leakcheck.flow.run import Site
from leakcheck.flow.selection import copied, inverse, mask_of, narrowed, somehow
from leakcheck.flow.table import Table, stacked
from leakcheck.flow.values import (
    HOLE,
    MAX_ITEMS,
    MISSING,
    Library,
    Loose,
    Map,
    Partial,
    Perhaps,
    Seq,
    Thing,
    Unknown,
    Value,
    blend,
    is_certain,
    items_of,
    key_of,
    lifted,
    pair,
    plain,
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
    text = site.receiver
    if HOLE in text or not all(is_certain(item) for arg in site.args for item in items_of(arg)):
        return Unknown()
    if site.name == "replace" and len(text) * len(str(site.arg(1))) > MAX_ITEMS * 10:
        return Unknown()
    try:
        result = getattr(str(text), site.name)(*map(plain, site.args))
    except (TypeError, ValueError):
        return Unknown()
    if isinstance(text, Loose):
        return Loose(result) if isinstance(result, str) else Unknown()
    return (
        Perhaps(result) if isinstance(text, Perhaps) and isinstance(result, str) else lifted(result)
    )


@method("text", "format")
def _format(site: Site) -> Value:
    for value in site.values:
        learning.mention(site, value)
    parts, unnamed = _FIELD.split(site.receiver), iter(range(len(site.args) + MAX_ITEMS))
    for index in range(1, len(parts), 2):
        field = parts[index]
        position = (
            int(field) if field.isdecimal() and len(field) < 9 else None if field else next(unnamed)
        )
        parts[index] = text_of(site.arg(position, field, default=Unknown()))
    return operators.concatenated(*parts)


@method("text", "join")
def _join(site: Site) -> Value:
    items = site.arg(0)
    if tables := tables_in(items):
        return derived(tables, site).but(kind="row")
    if not isinstance(items, Seq) or items.open:
        return Unknown()
    parts = [part for item in items.items for part in (site.receiver, text_of(item))]
    return operators.concatenated(*parts[1:])


def _kept(value: Value, site: Site) -> Value:
    """A value as it enters a list, given the conditions that let it in."""
    guards = site.run.loop_guards()
    if choices := learning.active_choices(site.run):
        value = learning.picked(site.run, value, choices) if not tables_in(value) else value
    if not guards:
        return value
    if isinstance(value, str | int | float):
        rows = [g.test for g in guards if isinstance(g.test, Table) and g.test.kind == "row"]
        value = arithmetic.conditional(rows, [value], site) or value
        return Perhaps(value) if isinstance(value, str) else value
    events: list[Event] = []
    for guard in guards:
        test = guard.test
        mask = mask_of(test, site) if isinstance(test, Table) else (somehow(key_of(test), site),)
        events += mask if guard.holds else inverse(mask, site)
    return map_tables(value, lambda t: narrowed(t, *events) if t.kind == "row" else t)


@method("Seq", "append add extend update insert")
def _append(site: Site) -> None:
    seq: Seq = site.receiver
    if not site.args or len(seq.items) > MAX_ITEMS:
        return
    run, value = site.run, site.args[-1]
    items, exact = [value], True
    if site.name in ("extend", "update"):
        items, exact = access.iterate(value, site)
        seq.shaped_by = blend(seq.shaped_by, getattr(value, "shaped_by", None))
    items = [_kept(item, site) for item in items]
    tables = [table for item in items for table in tables_in(item)]
    repeats = not exact or run.repeating() not in (None, seq.loop)
    if repeats and tables and all(table.kind == "row" for table in tables) and not seq.items:
        seq.table = stacked([row_table(item, site) for item in items if tables_in(item)])
        seq.table.detail = (run.repeating(), site.node)
    guards = run.loop_guards()
    seq.open |= repeats or site.name == "insert" or bool(guards)
    if guards:
        seq.shaped_by = blend(seq.shaped_by, *(guard.test for guard in guards))
    seq.items += items


@method("list", "append extend")
def _append_rows(site: Site) -> None:
    if new := known_table(_kept(site.arg(0), site), site):
        rows, filling = site.receiver, (site.run.repeating(), site.node)
        # A second statement that adds the loop's own row again adds a copy of it.
        again = rows.detail and rows.detail[0] is filling[0] and rows.detail[1] is not filling[1]
        if (
            again
            and new.kind == "row"
            and not new.predictions
            and algebra.covers(rows.rows, new.rows)
        ):
            new = copied(new, site)
        indexing.update(rows, stacked([rows, new]).but(detail=filling))


@method("Seq", "remove discard")
def _remove(site: Site) -> None:
    seq = site.receiver
    seq.items = operators.difference(seq, Seq(site.args)).items


@method("Seq", "pop")
def _pop(site: Site) -> Value:
    seq, index = site.receiver, site.arg(0, default=-1)
    if not seq.open and isinstance(index, int) and -len(seq.items) <= index < len(seq.items):
        return seq.items.pop(index)
    seq.items = [Perhaps(item) if isinstance(item, str) else item for item in seq.items]
    seq.open = True
    return blend(seq)


@method("Seq", "astype")
def _as_text(site: Site) -> Value:
    seq = site.receiver
    numbered = seq.kind == "names" and any(isinstance(item, int) for item in seq.items)
    return Seq(map(text_of, seq.items), seq.kind, seq.open) if numbered and not seq.open else seq


@method("Seq", "copy tolist to_list unique to_numpy ravel flatten")
def _copy(site: Site) -> Value:
    seq = site.receiver
    made = Seq(seq.items, "list", seq.open)
    made.shaped_by = seq.shaped_by
    return made


@method("Seq", "drop difference intersection")
def _difference(site: Site) -> Value:
    others = site.arg(0, "labels")
    others = others if isinstance(others, Seq) else Seq([others])
    made = operators.difference(site.receiver, others, keep=site.name == "intersection")
    made.open |= site.name == "difference"  # it sorts
    return made


attribute("Seq", "str")(lambda site: Thing("texts", args=[site.receiver]))


@method("texts", "*")
def _each_text(site: Site) -> Value:
    """`table.columns.str.lower()` and the like."""
    names = site.receiver.args[0]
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


method("Seq", "map")(lambda site: each_name(site.receiver, site.arg(0), site))


@module("builtins.str")
def _unbound_text_method(site: Site) -> Value:
    return site.send(site.arg(0), site.short_name, *site.args[1:])


@function("re", "sub")
def _substitute(site: Site) -> Value:
    pattern, new, text = site.arg(0, "pattern"), site.arg(1, "repl"), site.arg(2, "string")
    if isinstance(text, Table):
        return derived([text], site)
    # Only a character class is run: any other pattern from the project might never finish.
    if all(isinstance(part, str) and is_certain(part) for part in (pattern, new, text)):
        if _SIMPLE_PATTERN.fullmatch(pattern) and len(text) * len(new) < MAX_ITEMS:
            with suppress(re.error), warnings.catch_warnings(action="ignore"):
                return re.sub(pattern, new, text)
    return Unknown()


@method("Seq", "index")
def _index(site: Site) -> Value:
    seq, item = site.receiver, site.arg(0)
    if not seq.open and operators.contains(seq, item):
        return next(i for i, found in enumerate(seq.items) if is_certain(found) and found == item)
    return blend(item)


@method("Seq", "sort")
def _sort(site: Site) -> None:
    seq = site.receiver
    seq.open = True
    if blend(seq).scores:
        seq.items = [learning.choose(site, seq)]


@method("Map", "get pop setdefault")
def _get(site: Site) -> Value:
    mapping, key = site.receiver, site.arg(0)
    if isinstance(key, str | int) and not mapping.open and key not in mapping.items:
        if site.name == "setdefault":
            mapping.items[key] = site.arg(1)
        return site.arg(1, "default") if is_certain(key) else access.get_item(mapping, key, site)
    found = access.get_item(mapping, key, site)
    if site.name == "pop":
        mapping.items.pop(key_of(key), MISSING)
    return found


@method("Map", "items keys values")
def _entries(site: Site) -> Value:
    mapping = site.receiver
    keys = [Seq(key, "tuple") if type(key) is tuple else key for key in mapping.items]
    values = list(mapping.items.values())
    items = {"keys": keys, "values": values}.get(site.name) or map(pair, keys, values)
    return Seq(items, open=mapping.open)


@method("Map", "update")
def _update(site: Site) -> None:
    mapping, other = site.receiver, site.arg(0, default=Map())
    mapping.items.update(other.items if isinstance(other, Map) else {key_of(other): other})
    mapping.items.update(site.kwargs)
    mapping.open |= not isinstance(other, Map) or other.open


@method("Map", "copy to_dict")
def _copy_dict(site: Site) -> Value:
    return Map(dict(site.receiver.items), site.receiver.open)


@method("Unknown", "idxmax idxmin argmax argmin sort_values nlargest nsmallest argsort")
def _best(site: Site) -> Value:
    value = site.receiver
    return learning.choose(site, value) if value.scores else blend(value)


@method("Unknown", "append extend add update")
def _collect(site: Site) -> Value:
    """Scores that are gathered in an unknown container stay attached to it."""
    value, gathered = site.receiver, blend(site.receiver, *site.args)
    if tables := [table for table in tables_in(site.arg(0)) if table.kind == "frame"]:
        return tables[0]
    value.scores = gathered.scores
    return gathered
