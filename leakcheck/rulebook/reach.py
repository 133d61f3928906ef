"""Where a table's columns reach a model, for the rules that judge columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import TYPE_CHECKING, Any

from leakcheck.core.places import Place
from leakcheck.data.columns.column_verdicts import ColumnSummary, Leak, Verdicts
from leakcheck.data.dataset import Dataset
from leakcheck.facts.findings import Finding, Severity, TraceStep, listed
from leakcheck.facts.records import Column, Model
from leakcheck.facts.traces import trace_of

if TYPE_CHECKING:
    from leakcheck.rulebook.context import Project
    from leakcheck.rulebook.registry import Check, Proposers

_UNJUDGED = Verdicts(None, None, 0)


@dataclass
class Reach:
    """One model and its table. With no code there is no model, and some models have no table."""

    place: Place
    columns: tuple[str, ...]  # source columns that surely arrive, recoded at most
    model: Model | None
    dataset: Dataset | None

    @property
    def verdicts(self) -> Verdicts:
        return self.dataset.verdicts if self.dataset else _UNJUDGED

    @cached_property
    def summaries(self) -> dict[str, ColumnSummary]:
        return {summary.name: summary for summary in self.verdicts.columns}

    @property
    def features(self) -> list[Column]:
        """Those that surely reach the model."""
        return [c for c in self.model.features.columns if c.sure] if self.model else []

    @property
    def label(self) -> str | None:
        label = self.model.label if self.model else None
        return self.verdicts.label or (label and (label.origin or label.name))

    @cached_property
    def shown(self) -> dict[str, list[str]]:
        """The values that a notebook displays, where the table itself could not be judged."""
        if self.verdicts.rows or not self.model:
            return {}
        sources = reversed(self.model.rows.sources)
        return {name: list(seen) for s in sources for name, seen in s.shown_values.items()}

    def finding(
        self, message: str, help: str, columns: Iterable[str], *evidence: str, **fields: Any
    ) -> Finding:
        """A finding at the fit."""
        columns = tuple(columns)
        if self.model:
            reach = "reach" if columns[1:] else "reaches"
            note = f"{listed(columns)} {reach} the model here" if columns else None
            trace = trace_of(self.model, fit_note=note)
        else:
            trace = (TraceStep(self.place, "the table"),)
        return Finding(
            message,
            help,
            self.place,
            trace,
            columns,
            (*evidence, *self.sampling),
            models=(self.model,) if self.model else (),
            **fields,
        )

    @property
    def sampling(self) -> tuple[str, ...]:
        judged, rows = self.verdicts.rows, (self.dataset and self.dataset.rows) or 0
        return (f"counted in a sample of {judged:,} of the {rows:,} rows",) * (0 < judged < rows)


def reaches(project: Project) -> Iterator[Reach]:
    bound: set[Model | None] = set()
    for dataset in project.datasets:
        for use in dataset.uses:
            bound.add(use.model)
            yield Reach(use.place, use.columns, use.model, dataset)
    for model in project.models:
        if model not in bound:
            yield Reach(model.place, tuple(model.features.origins), model, None)


def column_fixes() -> Proposers:
    from leakcheck.fixes import column_drops

    return [column_drops.drop]


def once_per_file(check: Check) -> Callable[[Project], Iterator[Finding]]:
    """A column that reaches several fits of one file is one cause, shown at the first of them."""

    @wraps(check)
    def united(project: Project) -> Iterator[Finding]:
        found: dict[object, Finding] = {}
        for finding in sorted(check(project), key=lambda f: f.place.order):
            key = (finding.place.path, frozenset(finding.tables), finding.columns, finding.message)
            first = found.setdefault(key, finding)
            shown = finding if _is_worse(finding, first) else first
            found[key] = replace(shown, models=tuple(dict.fromkeys(first.models + finding.models)))
        return iter(found.values())

    return united


def _is_worse(finding: Finding, other: Finding) -> bool:
    return finding.severity is Severity.ERROR and other.severity is not Severity.ERROR


def dropped_leaks(dataset: Dataset) -> list[Leak]:
    """The leaks whose columns the code keeps from every model, for the report to credit."""
    features = [column for model in dataset.models for column in model.features.every]
    if not features or any(column.name is None and not column.made_at for column in features):
        return []
    used = {name for column in features for name in (column.origin, *column.inputs)}
    return [leak for leak in dataset.verdicts.leaks if used.isdisjoint(leak.columns)]


def table_finding(
    reach: Reach, message: str, help: str, columns: Iterable[str], *evidence: str
) -> Finding:
    """A fault of the table's own, whichever models learn from it."""
    place = Place(reach.dataset.path) if reach.dataset else reach.place
    read = trace_of(reach.model)[:1] if reach.model else ()
    trace = (*read, TraceStep(place, "the table"))
    return Finding(message, help, place, trace, tuple(columns), (*evidence, *reach.sampling))


def row_list(first: tuple[int, ...], count: int) -> str:
    more = f" and {count - len(first):,} more" if count > len(first) else ""
    return f"{'rows' if count > 1 else 'row'} {', '.join(map(str, first))}{more}"
