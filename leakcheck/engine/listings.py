"""What could not be checked, as far as it bears on the named paths."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Skipped
from leakcheck.engine.intake import Intake
from leakcheck.engine.job import Job
from leakcheck.engine.result import Coverage
from leakcheck.facts.records import Model
from leakcheck.metrics.gathering import unchecked_claims
from leakcheck.project.settings import Settings
from leakcheck.rulebook.context import Project


class Listings(NamedTuple):
    skipped: list[Skipped]
    failures: list[Skipped]  # those of them that leave the job undone
    acceptable: list[Skipped]  # those of them that a baseline may accept
    commented: list[Skipped]  # accepted by a comment, and so not among them


def listings(job: Job, intake: Intake, shown: Project, places: Iterable[Coverage] = ()) -> Listings:
    models = shown.facts.models
    needed = {path for m in models for path in (m.entry, m.place.path, *m.tables)}
    declared = set() if job.settings.hook else _declared_files(job.settings)
    found = [
        skip
        for skip in intake.skipped
        if intake.whole
        or skip in intake.failing
        or skip.place.path in needed
        or skip.place.path in declared
        or job.scope.affects(skip.place.path)
    ]
    found += [_listing(entry.model) for entry in places if not entry.followed]
    found += unchecked_claims(shown.evaluations)
    found = sorted({*found, *job.crashes}, key=lambda skip: (skip.place.order, skip.reason))
    acceptable = [skip for skip in found if not skip.unreadable and skip not in job.crashes]
    commented = dict.fromkeys(filter(job.suppressions.accepts, acceptable))
    return Listings(
        [skip for skip in found if skip not in commented],
        [skip for skip in found if skip in intake.failing or skip in job.crashes],
        [skip for skip in acceptable if skip not in commented],
        list(commented),
    )


def _listing(model: Model) -> Skipped:
    """It stands where the trail was lost, and names the fit if that is elsewhere."""
    (place, reason, *_), fit = model.gaps[0], model.place
    line = f"cell {fit.cell}, line {fit.line}" if fit.cell else f"line {fit.line}"
    file = "" if fit.path == place.path else f" of `{fit.path.name}`"
    which = "the model" if fit[:3] == place[:3] else f"the model on {line}{file}"
    return Skipped("model", place, f"{which} was not followed: {reason}")


def _declared_files(settings: Settings) -> set[Path | None]:
    tables = (path for each in settings.datasets for path in (each.path, each.test))
    return {*tables, *(p for each in settings.evaluations for p in (each.predictions, each.claims))}
