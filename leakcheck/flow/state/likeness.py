"""Which alternatives of a value differ in nothing that decides a score, such as a device."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from leakcheck.facts.amounts import Amount
from leakcheck.facts.rows import Event, Part, Rows, Span
from leakcheck.flow.state.conditions import Assumptions, Either, Test, ends
from leakcheck.flow.state.drafts import ModelDraft
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    revealed,
)

MAX_DEPTH = 3
MAX_MEMBERS = 16


def regrouped(
    value: Value, merge: Callable[[list[Value]], Value], key_of: Callable[[Value], Hashable]
) -> Value:
    """Merge the alternatives with equal keys. Those that are left keep their conditions."""
    keys = {id(end): key_of(end) for end in ends(value)}
    groups: dict[Hashable, list[Value]] = {}
    for end in ends(value):
        groups.setdefault(keys[id(end)], []).append(end)
    merged = {
        key: alike[0] if all(end is alike[0] for end in alike) else merge(alike)
        for key, alike in groups.items()
    }
    forks: dict[Hashable, Either] = {}

    def rebuilt(part: Value) -> Value:
        if type(part) is not Either:
            return merged[keys[id(part)]]
        yes, no = rebuilt(part.yes), rebuilt(part.no)
        if yes is no or _are_same(yes, _given(part.test, no)):
            return no
        return forks.setdefault((part.test, id(yes), id(no)), Either(part.test, yes, no))

    return rebuilt(value)


def _given(test: Test, value: Value) -> object:
    """What is left of it where the test holds, as `mode == "a"` rules out `mode == "b"`."""
    assumed = Assumptions()
    assumed.assume(test, True)
    return assumed.narrowed(value)


def _are_same(a: object, b: object) -> bool:
    if type(a) is not Either or type(b) is not Either:
        return a is b
    return a.test == b.test and _are_same(a.yes, b.yes) and _are_same(a.no, b.no)


def likeness(value: Value, by_columns: bool, depth: int = 0) -> Hashable:
    """Equal for values that hold the same rows, or have learned from the same rows."""
    value = revealed(value)
    if depth > MAX_DEPTH or getattr(value, "paths", None):
        return id(value)
    if isinstance(value, Table):
        columns = [(c.name, c.future) for c in value.every if c.name or c.future] * by_columns
        traits = bool(value.predictions), value.dialect, value.mask, value.error
        return whole_rows(value), *traits, *columns
    if isinstance(value, Bundle):
        return Bundle, likeness(value.item, by_columns, depth + 1)
    if isinstance(value, Seq) and value.kind == "tuple" and len(value.items) <= MAX_MEMBERS:
        return Seq, *(likeness(item, by_columns, depth + 1) for item in value.items)
    if isinstance(value, Map) and len(value.items) <= MAX_MEMBERS:
        return Map, *(
            (key, likeness(item, by_columns, depth + 1))
            for key, item in value.items.items()
            if not isinstance(item, Amount | Unknown) or getattr(item, "model", None)
        )
    if getattr(value.core if isinstance(value, Instance) else value, "kind", "") == "sampling":
        return "sampling"  # each draws from all of the rows
    if not by_columns and (network := _network_in(value)) and not network.paths:
        return _learning_of(network)  # its architecture is the least of what sets paths apart
    if isinstance(value, LibraryObject) and (value.model or value.kind in ("network", "weights")):
        return value.name, _learning_of(value)
    if isinstance(value, Instance) and value.core.kind == "network" and not value.core.model:
        return value.cls, likeness(value.core, by_columns, depth + 1)
    return id(value)


def _network_in(value: Value) -> LibraryObject | None:
    core = value.core if isinstance(value, Instance) else value
    return core if isinstance(core, LibraryObject) and core.kind == "network" else None


def _learning_of(learner: LibraryObject) -> Hashable:
    chosen = frozenset(pick.choice.rows for pick in learner.choices)
    return learner.kind, learner.model and training_of(learner.model), learner.step, chosen


def training_of(model: ModelDraft) -> Hashable:
    """All that the rules ask of a fit once it is scored."""
    steps = frozenset(step for step in model.features.steps if step.learns)
    names = frozenset(column.name for column in model.features.columns)
    choices = frozenset((choice.place, choice.rows) for choice in model.choices)
    return model.rows, steps, names, choices


def whole_rows(table: Table) -> Rows:
    """Its rows. A lone index into a network's output picks one of its outputs, and not a row."""

    def is_one(event: Event) -> bool:
        if not isinstance(event, Span) or event.stop is None:
            return False
        width = event.stop.minus(event.start) if event.start else event.stop
        return not width.terms and width.constant == 1

    if not table.predictions:
        return table.rows
    parts = (Part(p.source, tuple(e for e in p.history if not is_one(e))) for p in table.rows.parts)
    return Rows(tuple(parts), table.rows.cleaning)
