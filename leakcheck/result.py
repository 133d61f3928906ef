"""What a run found, for the outputs and the Python API."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.findings import Finding, Impact, Severity
from leakcheck.places import Place, Skipped

if TYPE_CHECKING:
    from leakcheck.flow.facts import Model
    from leakcheck.recompute.evaluation import Evaluation


class Suppressed(NamedTuple):
    """A finding that the user has excused. `by` is `comment`, `allow`, `settings` or `baseline`."""

    finding: Finding
    by: str


class Coverage(NamedTuple):
    """One place where a model is fitted. `model` is the best followed of the fits there."""

    model: Model
    findings: tuple[Finding, ...] = ()  # the reported ones that reach it
    score: Impact | None = None  # by replay: as written, and with every fault mended
    unmeasured: str | None = None  # why an audit has no score for it

    @property
    def followed(self) -> bool:
        return self.model.unfollowed is None


class Verified(NamedTuple):
    """A rule that had something to judge and raised nothing there."""

    rule: str
    statement: str
    places: tuple[Place, ...]


class Credit(NamedTuple):
    """A column that would have leaked, and that the code drops."""

    table: Path
    column: str
    evidence: str


@dataclass
class Result:
    """Findings are sorted by place. Paths are absolute; outputs show them relative to `cwd`."""

    command: str  # `check`, `audit` or `metrics`
    root: Path
    cwd: Path
    findings: list[Finding] = field(default_factory=list)
    suppressed: list[Suppressed] = field(default_factory=list)
    evaluations: list[Evaluation] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # why the job was not wholly done
    models: list[Coverage] = field(default_factory=list)
    verified: list[Verified] = field(default_factory=list)
    credits: list[Credit] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)  # the code that was checked
    tables: list[Path] = field(default_factory=list)
    fail_on: str = "warning"
    strict: bool = False
    source_line: Callable[[Place], str | None] = field(default=lambda _: None, repr=False)

    @property
    def failing(self) -> list[Finding]:
        """The findings at or above `fail_on`."""
        levels = {"error": [Severity.ERROR], "warning": [Severity.ERROR, Severity.WARNING]}
        return [found for found in self.findings if found.severity in levels.get(self.fail_on, [])]

    @property
    def exit_status(self) -> int:
        if self.failures or (self.strict and self.skipped):
            return 2
        return 1 if self.failing else 0
