"""The first stages: trace the code, then profile the tables and recompute the scores."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Skipped
from leakcheck.data.binding import gather_datasets
from leakcheck.data.item_copies import ItemCopies, gather_item_copies
from leakcheck.engine.job import Job
from leakcheck.engine.tracing import traced
from leakcheck.facts.records import Facts
from leakcheck.metrics.gathering import gather_evaluations
from leakcheck.rulebook.context import Project

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.engine.reconciling import Reconciler
    from leakcheck.metrics.evaluation import Evaluation


class Intake(NamedTuple):
    """What was read of a project, and what was passed over."""

    project: Project
    files: tuple[Path, ...] = ()  # the named code
    skipped: tuple[Skipped, ...] = ()
    failing: frozenset[Skipped] = frozenset()  # those that leave the job undone
    whole: bool = False  # all of it is reported, whichever paths were named
    reconciler: Reconciler | None = None  # if a real run was observed


def read_project(job: Job) -> Intake:
    job.progress("Reading code", 0, 3)
    return read_data(job, traced(job))


def read_data(job: Job, facts: Facts) -> Intake:
    """All that follows the tracing."""
    scope, hook = job.scope, job.settings.hook
    job.progress("Reading tables", 1, 3)
    tables = list(filter(scope.owns, scope.tables))
    if job.settings.target and not hook:  # then `iris.data` is a table too
        tables += scope.named_others
    datasets, of_data = _datasets(job, facts, tables)
    copies, of_items = _item_copies(job, facts, datasets)
    job.progress("Recomputing scores", 2, 3)
    evaluations, of_claims = _evaluations(job, facts)
    read = {*tables, *(source.path for source in facts.sources)}
    unread = scope.passed_over(read.union(*(model.tables for model in facts.models)))
    # Trouble in a file that the user did not ask about does not leave the job undone.
    failing = (
        _unreadable(of_data)
        | _unreadable(of_claims, lambda _: not hook)
        | _unreadable(facts.skipped, scope.affects)
        | _unreadable(scope.skipped, lambda path: not hook and path in scope.paths)
    )
    return Intake(
        Project(facts, datasets, evaluations, copies),
        tuple(filter(scope.names, scope.code_files)),
        (*of_data, *of_items, *unread, *of_claims, *facts.skipped, *scope.skipped),
        failing,
    )


def read_declared(job: Job) -> Intake:
    """The tables that the settings declare, and no code."""
    datasets, skipped = _datasets(job, Facts(), [])
    return Intake(Project(Facts(), datasets, []), (), tuple(skipped), _unreadable(skipped), True)


def _datasets(job: Job, facts: Facts, listed: list[Path]) -> tuple[list[Dataset], list[Skipped]]:
    named = list(filter(set(listed).__contains__, job.scope.paths))
    with job.isolated("reading tables"):
        return gather_datasets(
            facts, job.settings, job.store, named=named, listed=listed, hook=job.settings.hook
        )
    return [], []


def _item_copies(
    job: Job, facts: Facts, datasets: list[Dataset]
) -> tuple[list[ItemCopies], list[Skipped]]:
    if job.command == "profile" or any(rule.seeks_copies for rule in job.rules.values()):
        with job.isolated("seeking copies"):
            return gather_item_copies(facts, datasets, job.store, job.progress)
    return [], []


def _evaluations(job: Job, facts: Facts) -> tuple[list[Evaluation], list[Skipped]]:
    with job.isolated("recomputing scores"):
        return gather_evaluations(facts, job.settings.evaluations, job.scope)
    return [], []


def _unreadable(
    skipped: Iterable[Skipped], matters: Callable[[Path], bool] = lambda _: True
) -> frozenset[Skipped]:
    return frozenset(skip for skip in skipped if skip.unreadable and matters(skip.place.path))
