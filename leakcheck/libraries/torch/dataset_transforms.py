"""Which dataset's transform a subset, a loader or a copy goes by."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts.records import Column, Step
from leakcheck.flow.operations.augmenting import augmented_table
from leakcheck.flow.operations.coercion import map_tables, tables_in
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.augmented import Transformed, Yielded
from leakcheck.flow.state.heap import Slots
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Bundle, Seq, Value


def transformed(images: Table, site: Site) -> Table:
    """The images of the library's dataset that is made here."""
    held = Yielded(site.place, attributes=Slots(), first={})
    return augmented_table(images, Seq(site.values), site).with_steps((held,))


def _tags(data: Value) -> list[Step]:
    steps = dict.fromkeys(step for table in tables_in(data) for step in table.steps)
    return [step for step in steps if isinstance(step, Transformed | Yielded)]


def _retagged(data: Value, tags: list[Step]) -> Value:
    def change(column: Column) -> Column:
        others = (step for step in column.steps if not isinstance(step, Transformed | Yielded))
        return column._replace(steps=(*others, *tags))

    return map_tables(data, lambda table: table.each(change))


def set_on_dataset(data: Value, name: str, value: Value) -> None:
    for tag in _tags(data):
        if isinstance(tag, Yielded):
            tag.attributes[name] = value


def read_from(data: Value, dataset: Value) -> Value:
    """The same rows, through the transform of another dataset."""
    return _retagged(data, _tags(dataset))


def detached(data: Value, attributes: Slots[str, Value] | None = None) -> Value:
    """A copy's examples, which no longer follow the attributes of the original."""
    tags = _tags(data) if isinstance(data, Bundle) else []
    for index, tag in enumerate(tags):
        if isinstance(tag, Yielded):
            own = attributes if attributes and tag is tags[-1] else Slots(tag.attributes)
            tags[index] = replace(tag, attributes=own)
    return _retagged(data, tags) if tags else data
