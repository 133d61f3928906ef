"""What the column checks could not judge, though the table or its profile was read."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from leakcheck.data.dataset import Dataset
from leakcheck.data.unread import BY_NAME, BY_RUN
from leakcheck.data.views import Schema
from leakcheck.facts.findings import listed
from leakcheck.facts.records import Model

_NAMES_SHOWN = 5


def reasons(dataset: Dataset, schema: Schema) -> Iterator[str]:
    """Faults of the table's own, and the limits that it reaches."""
    used = {dataset.time, *(name for use in dataset.uses for name in use.columns)}
    formulas = (column.formula for model in dataset.models for column in model.features.columns)
    used.update(name for each in formulas if each and each.built for name in each.columns)
    remarks = dict(schema.remarks)
    if dataset.time and dataset.dtypes.get(dataset.time) == "text":
        remarks.setdefault(dataset.time, f"column `{dataset.time}` does not read as dates")
    yield from (remark for name, remark in remarks.items() if name in used)
    yield from dataset.profile.unchecked if dataset.profile else ()


def model_reason(dataset: Dataset, model: Model, has_header: bool) -> str | None:
    """Why what the model gets is not all judged. With a header, the table's columns have names."""
    table, rest = f"`{dataset.path.name}`", model.features.rest
    if not dataset.target:
        return (
            f"the columns of {table} were not judged against the label, which could not be "
            f"computed from them; set its `target`, or {BY_NAME}"
        )
    unsure = {column.identity for column in model.features.columns if not column.sure}
    suspects = {name for leak in dataset.verdicts.leaks for name in leak.columns}
    suspects.update(identifier.column for identifier in dataset.verdicts.identifiers)
    if names := sorted(name for name in suspects if name in unsure):
        return (
            f"it is not known whether the model gets {some(names)}, which would be a fault, since "
            "its choice of columns could not be evaluated; write the names out"
        )
    names = sorted(_names_read(model, dataset.dtypes).difference(dataset.dtypes))
    is_unnamed = any(column.is_joined and not column.formula for column in model.features.every)
    if (
        not names
        and not is_unnamed
        and not (has_header and rest and not rest.made_at and not rest.steps)
    ):
        return None
    gets = f"the model gets {some(names) if names else 'columns'}"
    if dataset.from_profile_file and names:
        return f"{gets}, which the profile of {table} never saw; run `leakcheck profile`"
    return f"{gets} from outside {table}, by steps that could not be rebuilt; {BY_RUN}"


def _names_read(model: Model, known: Collection[str]) -> set[str]:
    """An input is a source column's name, or ends in a name that its frame was not seen to have."""
    columns, names = model.features.columns, set(known)
    unbuilt = (c for c in columns if not (c.formula and c.formula.columns <= names))
    inputs = {each for column in unbuilt for each in column.inputs}
    asked = (each[-1] for each in inputs if isinstance(each, tuple) and each)
    indicators = tuple(f"{name}_" for name in known)
    return {
        *(name for name in inputs if isinstance(name, str)),
        *(name for name in asked if isinstance(name, str) and not name.startswith(indicators)),
    }


def some(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return listed(names[:_NAMES_SHOWN]) + (f" (and {more:,} more)" if more > 0 else "")
