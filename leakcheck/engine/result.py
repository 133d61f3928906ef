"""What a run found, for the outputs and the Python API."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Place, Skipped
from leakcheck.facts.findings import Finding

if TYPE_CHECKING:
    from leakcheck.core.edits import Fix
    from leakcheck.data.dataset import Dataset
    from leakcheck.facts.records import Model
    from leakcheck.metrics.evaluation import Evaluation
    from leakcheck.project.rewriting import StoredChange
    from leakcheck.project.workspace import Workspace
    from leakcheck.replay.model_scores import ModelScores


class Suppressed(NamedTuple):
    """`by` is `comment`, `allow`, `settings` or `baseline`."""

    finding: Finding
    by: str


class Offer(NamedTuple):
    """A checked fix, and what it makes of each file."""

    fix: Fix
    files: dict[Path, StoredChange]


class FixBatch(NamedTuple):
    """Fixes that were checked together."""

    offers: list[tuple[Finding, Offer]]
    whole: Offer


class Coverage(NamedTuple):
    """One place where a model is fitted. `model` is one that was not followed, if any was not."""

    model: Model
    findings: tuple[Finding, ...] = ()  # the reported ones that reach it
    scores: ModelScores | None = None  # by replay, in an audit

    @property
    def followed(self) -> bool:
        return self.model.unfollowed is None

    @property
    def called(self) -> bool:
        return is_called(self.model)


def is_called(model: Model) -> bool:
    """Whether code of the project reaches the fit. Else its function was run with no caller."""
    return all(source.reader != "parameter" for source in model.rows.sources)


class Verified(NamedTuple):
    """A rule that had something to judge at `places`, and raised nothing there."""

    rule: str
    statement: str
    places: tuple[Place, ...]


class Credit(NamedTuple):
    """A column that would have leaked, and that the code drops."""

    table: Path
    column: str
    evidence: str


@dataclass
class Sources:
    """The source text behind places, from each project of a run."""

    workspaces: list[Workspace] = field(default_factory=list)

    def source_line(self, place: Place) -> str | None:
        return next(filter(None, (space.source_line(place) for space in self.workspaces)), None)

    def file_line(self, place: Place) -> int | None:
        if place.cell is None:
            return place.line
        return next(filter(None, (space.file_line(place) for space in self.workspaces)), None)


@dataclass(repr=False)
class Result:
    """Findings are sorted by place, notes last. Paths are absolute."""

    command: str  # `check`, `audit` or `metrics`
    root: Path
    cwd: Path  # the outputs show paths relative to it
    findings: list[Finding] = field(default_factory=list)
    failing: list[Finding] = field(default_factory=list)  # those at or above `fail-on`
    suppressed: list[Suppressed] = field(default_factory=list)
    evaluations: list[Evaluation] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failures: list[Skipped] = field(default_factory=list)  # those that leave the job undone
    refused: list[Skipped] = field(default_factory=list)  # those that `strict` does not let pass
    models: list[Coverage] = field(default_factory=list)
    verify: Callable[[], list[Verified]] = list  # most formats do not show it
    credits: list[Credit] = field(default_factory=list)
    unchecked: dict[str, str] = field(default_factory=dict)  # why a rule could not run
    disabled: list[str] = field(default_factory=list)  # the rules that were switched off
    accepted: list[tuple[Skipped, str]] = field(default_factory=list)  # by `comment` or `baseline`
    files: list[Path] = field(default_factory=list)  # the code that was checked
    tables: list[Dataset] = field(default_factory=list)
    strict: bool = False  # anything skipped leaves the job undone
    sources: Sources = field(default_factory=Sources)
    # It analyses the code again, so it is asked only for fixes that are shown or applied.
    fixes: Callable[[], list[FixBatch]] = list

    @property
    def verified(self) -> list[Verified]:
        return self.verify()

    @property
    def table_paths(self) -> set[Path]:
        """The tables that were read, or that the committed profile stood in for."""
        read = [dataset for dataset in self.tables if dataset.profile]
        tables = [dataset.view.table for dataset in read]
        tables += (holdout.pairing.test.table for each in read for holdout in each.holdouts)
        return {path for each in tables for path in (each.files if each.assembly else [each.path])}

    @property
    def exit_status(self) -> int:
        if self.failures or self.refused:
            return 2
        return 1 if self.failing else 0
