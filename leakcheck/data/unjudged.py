"""What the column checks could not judge, though the table or its profile was read."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from leakcheck.data.dataset import Dataset
from leakcheck.data.unread import BY_NAME
from leakcheck.data.views import Schema
from leakcheck.facts.findings import listed
from leakcheck.facts.records import Model

_NAMES_SHOWN = 5


def reasons(dataset: Dataset, schema: Schema) -> Iterator[str]:
    """Faults of the table's own, and the limits that it reaches."""
    used = {dataset.time, *(name for use in dataset.uses for name in use.columns)}
    remarks = dict(schema.remarks)
    if dataset.time and dataset.dtypes.get(dataset.time) == "text":
        remarks.setdefault(dataset.time, f"column `{dataset.time}` does not read as dates")
    yield from (remark for name, remark in remarks.items() if name in used)
    yield from dataset.profile.unchecked if dataset.profile else ()


def model_reason(dataset: Dataset, model: Model, has_header: bool) -> str | None:
    """Why some of what the model gets is not in the table. A header names all of its columns."""
    table, rest = f"`{dataset.path.name}`", model.features.rest
    if not dataset.target:
        return (
            f"the columns of {table} were not judged against the label, which could not be "
            f"computed from them; set its `target`, or {BY_NAME}"
        )
    names = sorted(_names_read(model, dataset.dtypes).difference(dataset.dtypes))
    if not names and not (has_header and rest and not rest.made_at and not rest.steps):
        return None
    what = f"the model's use of {some(names) if names else 'further columns'} was not checked"
    if dataset.from_profile_file and names:
        return f"{what}: the profile of {table} has no such column; run `leakcheck profile`"
    return f"{what}: {table} has no such column, and tables are not joined; {BY_NAME}"


def _names_read(model: Model, known: Collection[str]) -> set[str]:
    """An input is a source column's name, or ends in a name that its frame was not seen to have."""
    inputs = {each for column in model.features.columns for each in column.inputs}
    asked = (each[-1] for each in inputs if isinstance(each, tuple) and each)
    indicators = tuple(f"{name}_" for name in known)
    return {
        *(name for name in inputs if isinstance(name, str)),
        *(name for name in asked if isinstance(name, str) and not name.startswith(indicators)),
    }


def some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return listed(names[:_NAMES_SHOWN]) + (f" (and {more:,} more)" if more > 0 else "")
