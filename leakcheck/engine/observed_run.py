"""`leakcheck run` and `leakcheck.observe`: an audit of the code and of what its run did."""

from __future__ import annotations

import linecache
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.data.binding import gather_datasets
from leakcheck.data.store import TableStore
from leakcheck.engine import commands
from leakcheck.engine.commands import Options
from leakcheck.engine.intake import Intake, read_data
from leakcheck.engine.job import Job, Progress
from leakcheck.engine.result import Result
from leakcheck.engine.scope import NamedPaths
from leakcheck.engine.tracing import traced
from leakcheck.facts.records import Facts
from leakcheck.observer import boundaries
from leakcheck.observer.launching import Ending
from leakcheck.observer.recorder import Recorder
from leakcheck.project.settings import DatasetSettings, projects_of
from leakcheck.project.workspace import Workspace
from leakcheck.rulebook.registry import all_rules

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.observer.observation import Observation

LEAST_REFIT_SECONDS = 60
REFIT_RUNS = 3  # refits may take so many times as long as the run did
_LIBRARY_CALLS_ONLY = (
    "the code on the way to this model could not be read, so only its library calls were judged: "
    "a statistic, a resampling or a choice that is written by hand there was not seen"
)


class _RunSources(Workspace):
    """Code that ran may be in no file of the project, as a notebook's cell is not."""

    def source_line(self, place: Place) -> str | None:
        return linecache.getline(str(place.path), place.line or 0).rstrip("\r\n") or None


class ObservedRun:
    """Bad options and settings are refused as it is made, before anything runs."""

    def __init__(self, script: Path | None, options: Options) -> None:
        self._script, self._options = script, options
        self._cwd = Path.cwd()
        stored, _ = projects_of([script or self._cwd], self._cwd, all_rules())[0]
        self._settings = options.over(stored)
        self._began = time.perf_counter()
        self._recorder: Recorder = boundaries.start(script or stored.root)

    def stop(self) -> None:
        self._recorder.stop()

    def conclude(self, ending: Ending, progress: Progress | None = None) -> Result:
        from leakcheck.observer.containment import without_trace
        from leakcheck.observer.observation import Observation

        recorder, failure, refits = self._recorder, ending.value, ending is not Ending.INTERRUPTED
        seconds = max(LEAST_REFIT_SECONDS, REFIT_RUNS * (time.perf_counter() - self._began))
        job = self._job_of_the_run(progress)
        job.progress("Reading code", 0, 3)
        facts, seen = traced(job) if self._named() else Facts(), None
        with job.isolated("following the run"), without_trace():
            seen = Observation(recorder, facts.models, job.store.attach, seconds * refits)
        twins = {twin for each in seen.twins.values() for twin in each} if seen else set()
        models = [model for model in facts.models if model in twins or model.entry == self._script]
        ours = [skip for skip in facts.skipped if job.scope.affects(skip.place.path)]
        intake = _with_its_files(job, replace(facts, models=models, skipped=ours, outputs=()))
        if seen:
            intake = _with_the_run(job, intake, seen)
        stopped = [Skipped("code", Place(recorder.entry), failure, True)] if failure else []
        unseen = (*recorder.unseen, *stopped, *self._lacking(intake.project.datasets))
        failing = intake.failing | {skip for skip in unseen if skip.unreadable}
        intake = intake._replace(skipped=(*intake.skipped, *unseen), failing=failing, whole=True)
        return commands.finish([(job, intake)], self._options)

    def _lacking(self, datasets: Sequence[Dataset]) -> Iterator[Skipped]:
        for option, name in (("group", self._settings.group), ("time", self._settings.time)):
            if name and not any(getattr(dataset, option) for dataset in datasets):
                reason = f"--{option} {name}: no table that was read or observed has this column"
                yield Skipped("data", Place(self._recorder.entry), reason, unreadable=True)

    def _named(self) -> list[Path]:
        """The project's files that took part."""
        settings = self._settings
        sites = (each.site for each in self._recorder.happenings)
        files = {place.path for site in sites for place in (site.place, *site.via)}
        named = [
            path for path in sorted(files) if path.is_relative_to(settings.root) and path.is_file()
        ]
        return [*filter(None, [self._script]), *named]

    def _job_of_the_run(self, progress: Progress | None) -> Job:
        """It writes no cache."""
        settings, cwd = self._settings, self._cwd
        scope = NamedPaths(settings, self._named(), cwd)
        store = TableStore(scope.root, scope.may_read, cache=False)
        job = Job("audit", settings, scope, cwd, progress, store=store)
        job.sources.workspaces.append(_RunSources(scope.root))
        return job


def _with_its_files(job: Job, facts: Facts) -> Intake:
    """A column that only the observed tables have is no reason to lose a long run's report."""
    settings = job.settings
    try:
        return read_data(job, facts)
    except InputError:
        job.settings = replace(settings, group=None, time=None)
        return read_data(job, facts)
    finally:
        job.settings = settings


def _with_the_run(job: Job, intake: Intake, seen: Observation) -> Intake:
    from leakcheck.engine.reconciling import Reconciler

    project = intake.project
    datasets, of_data = _observed_datasets(job, seen)
    judged = {model for dataset in datasets if dataset.profile for model in dataset.models}
    twins = [twin for model in judged for twin in seen.twins[model]]
    # The run has shown what the code's own tables could not.
    answered = {twin.place for twin in twins} | {s.place for t in twins for s in t.rows.sources}
    left = [s for s in intake.skipped if s.kind != "data" or s.place not in answered]
    listed = (*seen.skipped, *of_data, *_unread_code(seen))
    return intake._replace(
        project=replace(
            project,
            facts=replace(project.facts, models=[*project.facts.models, *seen.models]),
            datasets=[*project.datasets, *datasets],
            evaluations=[*project.evaluations, *seen.scores.evaluations],
        ),
        skipped=(*left, *listed),
        reconciler=Reconciler(seen, datasets),
    )


def _observed_datasets(job: Job, seen: Observation) -> tuple[list[Dataset], list[Skipped]]:
    """What the settings declare of any table holds for the observed columns of those names."""
    settings = job.settings

    def declared(path: Path, columns: list[str]) -> DatasetSettings:
        every = (
            DatasetSettings(path, group=settings.group, time=settings.time),
            *settings.datasets,
        )
        return DatasetSettings(
            path,
            group=next((each.group for each in every if each.group in columns), None),
            time=next((each.time for each in every if each.time in columns), None),
            unavailable=tuple(name for each in settings.datasets for name in each.unavailable),
            allow=tuple(name for each in settings.datasets for name in each.allow),
        )

    trained_on = {source.path for model in seen.models for source in model.rows.sources}
    tables = seen.tables.columns.items()
    ours = tuple(declared(path, columns) for path, columns in tables if path in trained_on)
    with job.isolated("reading the observed tables"):
        plain = replace(settings, datasets=ours, target=None, group=None, time=None)
        datasets, skipped = gather_datasets(Facts(seen.models), plain, job.store)
        for each in datasets:
            if each.profile and each.path in seen.tables.oversampled:
                # Among copies of one class's rows, any exact value would seem to give the label.
                once = job.store.profile(each.view._replace(distinct=True), each.subject)
                each.profile = each.profile._replace(verdicts=once.verdicts)
        return datasets, skipped
    return [], []


def _unread_code(seen: Observation) -> Iterator[Skipped]:
    for model in seen.models:
        twins = seen.twins[model]
        if not model.unfollowed and (not twins or any(twin.unfollowed for twin in twins)):
            yield Skipped("code", model.place, _LIBRARY_CALLS_ONLY)
