"""What each command does, for the command line and the Python API alike."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.atomic import write_text
from leakcheck.core.errors import InputError
from leakcheck.core.places import Place, Skipped
from leakcheck.core.store_paths import StorePath, named_path, named_paths
from leakcheck.engine import baseline
from leakcheck.engine.combining import combined
from leakcheck.engine.intake import Intake, read_project
from leakcheck.engine.job import Job, Progress, Traces
from leakcheck.engine.pipeline import conclude, conclude_profile
from leakcheck.engine.result import FixBatch, Result
from leakcheck.engine.scope import NamedPaths
from leakcheck.facts.records import Facts
from leakcheck.project.bounds import resolved
from leakcheck.project.overlay import DISK, Overlay
from leakcheck.project.settings import FAIL_ON, Settings, is_override, projects_of, reconfigured
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import all_rules, known_rules

if TYPE_CHECKING:
    from leakcheck.metrics.evaluation import PredictionOptions

AnyPath = str | os.PathLike[str]
_NOTHING_CHECKED = "nothing was checked: no model, labelled table or saved predictions were found"


@dataclass(frozen=True)
class Options:
    """What a caller lays over the settings file."""

    select: Iterable[str] = ()
    extend_select: Iterable[str] = ()
    ignore: Iterable[str] = ()
    fail_on: str | None = None
    strict: bool = False
    baseline: AnyPath | None = None
    write_baseline: AnyPath | None = None
    data_dir: AnyPath | None = None
    target: str | None = None
    group: str | None = None
    time: str | None = None
    hook: bool = False
    exclude: Sequence[str] = ()
    config: Sequence[str] = ()
    since: str | None = None
    no_cache: bool = False
    processes: int = 1  # more only for the command line: a new process imports the main script
    traces: Traces | None = None  # kept in memory from one check to the next
    overlay: Overlay = DISK
    cwd: Path | None = None  # in place of the working directory; the paths are then absolute

    def over(self, settings: Settings) -> Settings:
        if self.config:
            settings = reconfigured(settings, self.config, all_rules())
        select = _rule_names(self.select, "--select")
        extend = _rule_names(self.extend_select, "--extend-select")
        # A rule that the caller asks for runs, even if the file ignores it.
        ignored = (name for name in settings.ignore if name not in (*select, *extend))
        if self.fail_on not in (None, *FAIL_ON):
            raise InputError(f"`fail_on` must be one of {', '.join(FAIL_ON)}")
        data_dir = named_path(self.data_dir) if self.data_dir else None
        if data_dir and not data_dir.is_dir():
            raise InputError(f"--data-dir {data_dir}: no such folder")
        known = resolved(Path(self.baseline)) if self.baseline else settings.baseline
        return replace(
            settings,
            select=select or settings.select,
            extend_select=extend if select else (*settings.extend_select, *extend),
            ignore=(*ignored, *_rule_names(self.ignore, "--ignore")),
            fail_on=self.fail_on or settings.fail_on,
            strict=self.strict or settings.strict,
            baseline=None if self.write_baseline else known,
            also_exclude=tuple(filter(None, map(str.strip, ",".join(self.exclude).split(",")))),
            data_dir=data_dir and resolved(data_dir),
            target=self.target,
            group=self.group,
            time=self.time,
            hook=self.hook,
            cache=not self.no_cache,
            processes=self.processes,
            overlay=self.overlay,
        )


def _rule_names(lists: Iterable[str], option: str) -> tuple[str, ...]:
    items = [lists] if isinstance(lists, str) else lists
    return known_rules((name for item in items for name in item.replace(",", " ").split()), option)


def _exists(path: Path, overlay: Overlay) -> bool:
    return path.exists() or overlay.is_file(resolved(path))


def _existing(name: AnyPath, overlay: Overlay = DISK) -> Path:
    if not _exists(path := named_path(name), overlay):
        raise InputError(f"{path}: no such file or folder")
    return resolved(path)


def _jobs(
    command: str, paths: Iterable[AnyPath], options: Options, progress: Progress | None
) -> list[Job]:
    """One for each project that is named or lies in a named folder. A subproject comes later."""
    cwd = options.cwd or Path.cwd()
    given = (path for name in dict.fromkeys(paths) for path in named_paths(name))
    # A commit can hold a link that leads nowhere.
    present = (path for path in given if not options.hook or _exists(path, options.overlay))
    named = [_existing(path, options.overlay) for path in present]
    stored = [path for path in named if isinstance(path, StorePath)]
    if alike := [path for path in stored if stored.count(path) > 1]:
        raise InputError(f"{alike[0]} is named twice; a URL's query does not tell tables apart")
    jobs: dict[Path, Job] = {}

    def add(saved: Settings, group: list[Path], outer: Job | None, around: list[Path]) -> None:
        settings = options.over(saved)
        if outer and options.baseline:  # its paths start at the outer root
            settings = replace(settings, baseline=None)
        scope = NamedPaths(settings, group, cwd, whole=command == "profile", around=around)
        job = jobs[saved.root] = Job(
            command, settings, scope, cwd, progress, outer, traces=options.traces
        )
        if not all(map(is_override, options.config)):  # a named file serves the subprojects too
            return
        for inner in scope.part_with_subprojects(all_rules()):
            within = [path for path in named if path.is_relative_to(inner.root)]
            folders = [path for path in scope.paths if inner.root.is_relative_to(path)]
            add(inner, [inner.root, *within], job, [*around, *folders])

    projects = projects_of([path for path in named if path not in stored], cwd, all_rules())
    if stored:  # they belong to the first project, or else to that of the working directory
        projects[0] = projects[0][0], [path for path in named if path in (*projects[0][1], *stored)]
    for settings, group in sorted(projects, key=lambda project: len(project[0].root.parts)):
        if settings.root not in jobs:
            add(settings, group, None, [])
    return list(jobs.values())


def read_projects(
    command: str, paths: Iterable[AnyPath], options: Options, progress: Progress | None = None
) -> list[tuple[Job, Intake]]:
    """`--target`, `--group` and `--time` need fit only one of the projects in a folder."""
    jobs, read, refusals = _jobs(command, paths, options, progress), [], []
    for job in jobs:
        try:
            read.append((job, read_project(job)))
        except InputError as error:
            plain = replace(job.settings, target=None, group=None, time=None)
            if plain == job.settings:
                raise
            refusals.append(error)
            if len(refusals) == len(jobs):
                raise refusals[0] from None
            job.settings = plain
            read.append((job, read_project(job)))
    return read


def lint(
    command: str, paths: Iterable[AnyPath], options: Options, progress: Progress | None = None
) -> Result:
    """`check` or `audit`."""
    return finish(read_projects(command, paths, options, progress), options)


def finish(read: list[tuple[Job, Intake]], options: Options) -> Result:
    # Subprojects go first, since they may use a comment in a file of the project around them.
    conclusions = [conclude(job, intake) for job, intake in reversed(read)][::-1]
    results = [each.result for each in conclusions]
    for job, _ in read:
        job.scope.confirm_stores()
    if options.since is not None:
        from leakcheck.engine.since import without_older

        results = without_older(options.since, [job for job, _ in read], results)
    result = replace(combined(results), fixes=cache(lambda: _fixes(read, results)))
    is_empty = not (result.models or result.table_paths or result.evaluations or result.failures)
    if is_empty and result.strict and not options.hook:
        nothing = Skipped("code", Place(result.root), _NOTHING_CHECKED)
        return replace(result, skipped=[*result.skipped, nothing], failures=[nothing])
    if options.write_baseline:
        recorded = {skip for each in conclusions for skip in each.acceptable}
        # A baseline from a run that could not finish would lack findings that the old one holds.
        if not result.failures and recorded.issuperset(result.refused):
            baseline.write(Path(options.write_baseline), [each.record() for each in conclusions])
            return replace(result, failing=[], refused=[])
    return result


def _fixes(read: list[tuple[Job, Intake]], results: list[Result]) -> list[FixBatch]:
    batches: list[FixBatch] = []
    for (job, intake), result in zip(read, results, strict=True):
        if any(all_rules()[finding.rule].fixes for finding in result.findings):
            from leakcheck.engine.fixing import Fixer

            batches += Fixer(job, intake=intake).batches(result.findings)
    return batches


def metrics(
    file: AnyPath, reading: PredictionOptions, claims: AnyPath | None, options: Options
) -> Result:
    from leakcheck.metrics.gathering import evaluate_file

    job = _jobs("metrics", [file], options, None)[0]
    evaluation = evaluate_file(_existing(file), reading, _existing(claims) if claims else None)
    return finish([(job, Intake(Project(Facts(), [], [evaluation]), whole=True))], options)


def profile(
    paths: Iterable[AnyPath], options: Options, progress: Progress | None = None
) -> list[tuple[Path | None, Result]]:
    """Write each project's profile. The path is None where a failure left the old one in place.

    It covers the whole project, since a part's profile would replace that of the rest.
    """
    from leakcheck.data.profile_file import PROFILE_NAME

    written = []
    for job, intake in read_projects("profile", paths, options, progress):
        result = conclude_profile(job, intake)
        job.scope.confirm_stores()
        has_data = result.tables or intake.project.item_copies
        file = job.scope.root / PROFILE_NAME if has_data and not result.exit_status else None
        if file:
            write_text(file, job.store.profile_document())
        written.append((file, result))
    # Among several projects, one that needs no table is no failure.
    return [(file, result) for file, result in written if file or result.skipped] or written
