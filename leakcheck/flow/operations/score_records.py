"""Tuples, dicts and objects that hold scores. Ranking them by one field leaves the others alone."""

from __future__ import annotations

from collections.abc import Sequence

from leakcheck.flow.operations import learning
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.conditions import ends
from leakcheck.flow.state.paths import any_of, current
from leakcheck.flow.state.values import (
    MISSING,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    is_certain,
    items_of,
)

_MAX_RANKED = 8  # items; the rest are more of the same


def _fields(record: Value) -> dict[object, Value]:
    if isinstance(record, Seq) and not record.open:
        return dict(enumerate(record.items)) | dict(enumerate(record.items, -len(record.items)))
    if isinstance(record, Instance) and not record.core.model:
        return dict(record.attrs.items())
    return dict(record.items) if isinstance(record, Map) else {}


def _on_any_path(values: Sequence[Value]) -> list[Value]:
    return [end for value in values for end in ends(current(value))]


def _blended(values: Sequence[Value]) -> Unknown:
    held = (v for each in values if isinstance(each, Instance) for v in _fields(each).values())
    return blend(*values, *held)


def tabulated(values: Sequence[Value]) -> Unknown:
    """An array or a frame of these values, which remembers them if they are records of scores."""
    values = _on_any_path(values)
    made = _blended(values)
    if made.scores and all(isinstance(each, Seq | Map | Instance) for each in values):
        made.records = tuple(values)
    return made


def as_frame(data: Value, names: Value) -> Unknown:
    """`data` lists the rows."""
    records = _on_any_path(items_of(data))
    if isinstance(names, Seq) and not names.open and all(map(is_certain, names.items)):
        records = [
            Map(dict(zip(names.items, r.items, strict=False))) if isinstance(r, Seq) else r
            for r in records
        ]
    return tabulated(records)


def _one_of(values: Sequence[Value], whole: Unknown, site: Site, is_picked: bool = True) -> Value:
    """Those among which the choices behind `whole` have picked."""
    values = _on_any_path(values)
    learners = [v for v in values if isinstance(v, LibraryObject | Instance) and not _fields(v)]
    learners += (v for v in values if isinstance(v, Instance) and v.core.model is not None)
    if is_picked and whole.choices and learners:
        options = list(dict.fromkeys(learners))[:_MAX_RANKED]
        return any_of([learning.picked(site.run, each, whole.choices) for each in options])
    made = tabulated(values)
    made.choices, made.is_record = joined(made.choices, whole.choices), is_picked
    return made


def has_field(whole: Unknown, name: str) -> bool:
    return any(name in _fields(each) for each in whole.records)


def field_of(whole: Unknown, key: Value, site: Site) -> Value:
    """One record's field, or a table's column."""
    found = [_fields(each).get(key, MISSING) for each in whole.records] if is_certain(key) else []
    if not (values := [value for value in found if value is not MISSING]):
        return blend(whole, key)
    return _one_of(values, whole, site, whole.is_record)


def inner_table(whole: Unknown) -> Unknown | None:
    """One item of an array of three dimensions, as of runs, epochs and sides."""
    lists = [record.items for record in whole.records if isinstance(record, Seq)]
    inner = tabulated([item for items in lists for item in items])
    return inner if inner.records and not whole.is_record else None


def item_of(whole: Unknown, key: Value, site: Site) -> Value:
    if whole.is_record or isinstance(key, str):
        return field_of(whole, key, site)
    if isinstance(key, Seq) and key.kind == "tuple" and len(key.items) == 2:
        part = item_of(whole, key.items[0], site)
        return field_of(part, key.items[1], site) if isinstance(part, Unknown) else Unknown()
    part, is_one = blend(whole, key), not isinstance(key, Slice | Seq)
    if is_one and (inner := inner_table(whole)):
        part.records = inner.records
    elif is_one:
        return _one_of(whole.records, part, site)
    else:
        part.records = whole.records
    return part


def ranked(items: Sequence[Value], key: Value, site: Site) -> Unknown | None:
    """The items in the order of this key function, if scores decide that."""
    items = _on_any_path(items)
    if not _may_be_ranked(items, key):
        return None
    if key is not None:
        ranks = [site.call(key, item) for item in items[:_MAX_RANKED]]
    else:  # later fields only break ties
        ranks = [_fields(item).get(0, item) if isinstance(item, Seq) else item for item in items]
    if not blend(*ranks).scores:
        return None
    result = blend(_blended(items), learning.choose(site, blend(*ranks)))
    if all(isinstance(item, Seq | Map | Instance | LibraryObject) for item in items):
        result.records = tuple(items)
    return result


def _may_be_ranked(items: Sequence[Value], key: Value) -> bool:
    """Whether they hold scores or models, or the key function may look their scores up."""
    are_names = key is not None and all(isinstance(item, str) for item in items)
    return are_names or bool(_blended(items).scores) or any(map(learning.model_of, items))


def sorted_by(whole: Unknown, names: Value, site: Site) -> Unknown:
    """A frame in the order of the first of these columns."""
    result = blend(whole)
    if (ranks := blend(field_of(whole, next(iter(items_of(names)), None), site))).scores:
        result.choices = joined(result.choices, learning.choose(site, ranks).choices)
    result.records = whole.records
    return result
