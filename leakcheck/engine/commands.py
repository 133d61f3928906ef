"""What each command does, for the command line and the Python API alike."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck.core.atomic import write_text
from leakcheck.core.places import InputError
from leakcheck.engine import baseline
from leakcheck.engine.pipeline import Pipeline, Progress
from leakcheck.engine.result import Result
from leakcheck.facts.records import Facts
from leakcheck.project.bounds import resolved
from leakcheck.project.discovery import CODE_ENDINGS, TABLE_ENDINGS
from leakcheck.project.settings import FAIL_ON, Settings, projects_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import known_rules

if TYPE_CHECKING:
    from leakcheck.metrics.evaluation import PredictionOptions

AnyPath = str | os.PathLike[str]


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

    def over(self, settings: Settings) -> Settings:
        select = _rule_names(self.select, "--select")
        extend = _rule_names(self.extend_select, "--extend-select")
        # A rule that the caller asks for runs, even if the file ignores it.
        ignored = (name for name in settings.ignore if name not in (*select, *extend))
        if self.fail_on not in (None, *FAIL_ON):
            raise InputError(f"`fail_on` must be one of {', '.join(FAIL_ON)}")
        if self.data_dir and not os.path.isdir(self.data_dir):
            raise InputError(f"--data-dir {os.fspath(self.data_dir)}: no such folder")
        known = resolved(Path(self.baseline)) if self.baseline else settings.baseline
        return replace(
            settings,
            select=select or settings.select,
            extend_select=extend if select else (*settings.extend_select, *extend),
            ignore=(*ignored, *_rule_names(self.ignore, "--ignore")),
            fail_on=self.fail_on or settings.fail_on,
            strict=self.strict or settings.strict,
            baseline=None if self.write_baseline else known,
            data_dir=resolved(Path(self.data_dir)) if self.data_dir else None,
            target=self.target,
            group=self.group,
            time=self.time,
            hook=self.hook,
        )


def _rule_names(lists: Iterable[str], option: str) -> tuple[str, ...]:
    items = [lists] if isinstance(lists, str) else lists
    return known_rules((name for item in items for name in item.replace(",", " ").split()), option)


def _existing(path: AnyPath) -> Path:
    if not os.path.exists(path):
        raise InputError(f"{os.fspath(path)}: no such file or folder")
    return resolved(Path(path))


def _runs(
    command: str, paths: Iterable[AnyPath], options: Options, progress: Progress | None
) -> list[Pipeline]:
    cwd = Path.cwd()
    # A commit can hold a link that leads nowhere.
    named = [_existing(path) for path in paths if not options.hook or os.path.exists(path)]
    return [
        Pipeline(command, options.over(settings), group, cwd, progress)
        for settings, group in projects_of(named, cwd)
    ]


def lint(
    command: str, paths: Iterable[AnyPath], options: Options, progress: Progress | None = None
) -> Result:
    """`check` or `audit`."""
    runs = _runs(command, paths, options, progress)
    for run in runs:
        run.judge(run.read_project())
    return _concluded(runs, options)


def _concluded(runs: list[Pipeline], options: Options) -> Result:
    entries = [entry for run in runs if options.write_baseline for entry in run.baseline_entries()]
    result = runs[0].result
    for run in runs[1:]:
        result.absorb(run.result)
    # A baseline from a run that could not finish would lack findings that the old one holds.
    if options.write_baseline and result.exit_status != 2:
        baseline.write(Path(options.write_baseline), entries)
        result.failing = []
    return result


def metrics(
    file: AnyPath, reading: PredictionOptions, claims: AnyPath | None, options: Options
) -> Result:
    from leakcheck.metrics.gathering import evaluate_file

    (run,) = _runs("metrics", [file], options, None)
    evaluation = evaluate_file(_existing(file), reading, _existing(claims) if claims else None)
    run.judge(Project(Facts(), [], [evaluation]), whole=True)
    return _concluded([run], options)


def profile(
    paths: Iterable[AnyPath], options: Options, progress: Progress | None = None
) -> list[tuple[Path | None, Result]]:
    """Write each project's profile. The path is None where a failure left the old one in place.

    It covers the whole project, since a part's profile would replace that of the rest.
    """
    from leakcheck.data.profile_file import PROFILE_NAME

    written = []
    for run in _runs("profile", paths, options, progress):
        project = run.read_project()
        run.list_skipped(project, whole=True)
        run.result.tables = [dataset for dataset in project.datasets if dataset.profile]
        file = (
            None
            if run.result.exit_status or not run.result.tables
            else run.scope.root / PROFILE_NAME
        )
        if file:
            write_text(file, run.store.profile_document())
        written.append((file, run.result))
    return written


def write_output(path: Path, text: str) -> None:
    if path.name.lower().endswith((*CODE_ENDINGS, *TABLE_ENDINGS)) and path.exists():
        raise InputError(f"--output {path} would overwrite code or data")
    write_text(path, text)


def write_reports(result: Result, folder: Path) -> None:
    from leakcheck.output import html, json

    write_text(folder / "report.json", json.render(result))
    write_text(folder / "report.html", html.render(result))
