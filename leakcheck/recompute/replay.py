"""Measure findings: train on the project's data with each fault and without it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.findings import Finding

if TYPE_CHECKING:
    from leakcheck.context import Project
    from leakcheck.flow.facts import Model
    from leakcheck.tables.store import TableStore

Progress = Callable[[int, int, "Model"], None]


@dataclass(frozen=True)
class ModelScores:
    """A model's replayed score. Either `as_written` or `unmeasured` is set."""

    model: Model
    metric: str | None = None
    as_written: float | None = None  # with all of its faults
    corrected: float | None = None  # with none; None if it has no fault that replay can mend
    noise: float | None = None  # a smaller difference is no measurable effect
    baseline: float | None = None  # of always predicting the majority or the mean
    training: float | None = None  # on its own training rows, with no fault
    test_rows: int | None = None
    substitutions: tuple[str, ...] = ()  # where the replay differs from the user's code
    unmeasured: str | None = None


class Measured(NamedTuple):
    findings: list[Finding]  # in the order given, with `impact` or `unmeasured` where that applies
    models: list[ModelScores]


def measure(
    findings: Sequence[Finding],
    project: Project,
    store: TableStore,
    progress: Progress | None = None,
) -> Measured:
    """`progress` is told before each model how many are done, of how many, and which is next."""
    return Measured(list(findings), [])
