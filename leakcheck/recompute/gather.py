"""Find the predictions, claims and stored outputs of a project, and recompute each."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from leakcheck.flow.facts import Facts
from leakcheck.places import Skipped
from leakcheck.recompute.evaluation import Evaluation, PredictionOptions


def evaluate_file(
    path: Path, options: PredictionOptions | None = None, claims: Path | None = None
) -> Evaluation:
    """Every metric of a predictions file, against a file of claims. Raises `InputError`."""
    raise NotImplementedError


def gather_evaluations(
    facts: Facts,
    configured: Iterable[tuple[Path, Path | None]],
    may_read: Callable[[Path], bool],
) -> tuple[list[Evaluation], list[Skipped]]:
    """`configured` holds the settings' predictions files, each with its claims file."""
    return [], []
