"""What a rule reports."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Place

if TYPE_CHECKING:
    from pathlib import Path

    from leakcheck.facts.records import Model


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


class TraceStep(NamedTuple):
    place: Place
    note: str


class Bar(NamedTuple):
    label: str
    value: float
    rows: int | None = None


class Chart(NamedTuple):
    """Evidence to draw. It holds aggregates only: no label names a value of under 10 rows."""

    title: str
    bars: tuple[Bar, ...]
    shares: bool = True  # the values lie between 0 and 1


@dataclass(frozen=True)
class Impact:
    """A score with the fault and without it."""

    metric: str
    as_written: float
    corrected: float
    noise: float | None = None  # a smaller difference is no measurable effect
    substitutions: tuple[str, ...] = ()  # where the replay differs from the user's code


@dataclass(frozen=True)
class Finding:
    """One cause. Findings with the same rule, place and columns are merged."""

    message: str  # the user's own names go in `backticks`
    help: str
    place: Place  # the step at fault; for a column, the fit
    trace: tuple[TraceStep, ...] = ()  # from the read to the score, `place` included
    columns: tuple[str, ...] = ()  # the culprits only
    evidence: tuple[str, ...] = ()
    chart: Chart | None = None
    models: tuple[Model, ...] = ()  # those that the fault reaches
    # The fact that replay fixes: a Step, a Resample, a group column's name.
    cause: object = field(default=None, repr=False)
    # Findings in one file with the same words here are displayed together, as "3 <these words>".
    group: str | None = None
    edit_at: Place | None = None  # the line to change; by default, the registry fills it in
    severity: Severity | None = None  # None takes the rule's
    rule: str = ""  # filled in by the registry
    impact: Impact | None = None
    unmeasured: str | None = None  # why an audit has no impact for it
    fingerprint: str = ""

    @property
    def shown_at(self) -> Place:
        """A column's finding is known by its fit, and is shown where the features are chosen."""
        return self.edit_at if self.edit_at and self.columns else self.place

    @property
    def order(self) -> tuple[object, ...]:
        is_note = self.severity is Severity.NOTE
        return is_note, self.place.order, self.rule, self.columns, self.message

    @property
    def tables(self) -> set[Path]:
        """The files that its models learn from or are scored on, and the file that it is in."""
        return {self.place.path}.union(*(model.tables for model in self.models))


def listed(names: Iterable[str]) -> str:
    """Such as "`a`, `b` and `c`"."""
    *first, last = [f"`{name}`" for name in names] or [""]
    return f"{', '.join(first)} and {last}" if first else last
