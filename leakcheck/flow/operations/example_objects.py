"""Objects of which a loop makes one for each example. A list of them is a table of their fields."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

from leakcheck.facts.records import Column
from leakcheck.flow.operations.coercion import as_table, held_values, tables_in, with_files_read
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import Tag
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Bundle,
    Class,
    Function,
    Instance,
    LibraryObject,
    Seq,
    Unknown,
    Value,
    blend,
)

_OF_COLLECTIONS = ("__getitem__", "__iter__", "__call__", "fit", "predict", "transform")


@dataclass(frozen=True, eq=False)
class MadeAs(Tag):
    """The row is an instance of this class, whose methods it keeps."""

    cls: Class | None = None


def as_example(value: Value, site: Site, since: int) -> Value:
    """The row that an object stands for, if it was made after that stamp and only holds data."""
    if not isinstance(value, Instance) or value.core.kind != "base" or not value.attrs:
        return with_files_read(value, site)
    if not HEAP.is_since(since, value.core.born):
        return value
    if any(value.cls.find(name) is not MISSING for name in _OF_COLLECTIONS):
        return value
    held = list(held_values(Seq(value.attrs.values())))
    tables = [each for each in held if isinstance(each, Table)]
    if not all(map(_is_plain, held)) or not (tables or Unknown in map(type, held)):
        return value
    cells = [table for table in tables if table.kind == "row" and table.rows]
    whole = next(iter(cells or tables), None) or as_table(Unknown(), site)
    record = Table(whole.rows, {}, "row")
    for name, field in value.attrs.items():
        record = record.assigned(name, _column(field, site))
    return record.with_steps((MadeAs(site.place, cls=value.cls),))


def _is_plain(value: Value) -> bool:
    if isinstance(value, Table):
        return value.kind in ("row", "list") and not value.predictions
    if isinstance(value, Unknown):
        return not (value.scores or value.model or value.learner or value.bound)
    if isinstance(value, LibraryObject):
        return value.kind == "object" and not value.model
    return not isinstance(value, Instance | Function | Bundle)


def _column(field: Value, site: Site) -> Column:
    """However a field was cut or padded on each path, it stays within its example."""
    columns = [t.merged(site.place) for each in held_values(field) for t in tables_in(each)]
    made = reduce(lineage.on_either_path, columns) if columns else lineage.fresh()
    return lineage.with_steps(made, blend(field).steps)


def own_function(row: Table, name: str) -> Function | None:
    """The method or property of this name, if the row is such an object."""
    if row.kind != "row" or row.only:
        return None
    classes = (step.cls for step in row.steps if isinstance(step, MadeAs) and step.cls)
    found = next((cls.find(name) for cls in classes), None)
    return found if isinstance(found, Function) else None
