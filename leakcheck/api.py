"""The Python API."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from leakcheck.data.store import TableStore
from leakcheck.engine import commands
from leakcheck.engine.commands import AnyPath
from leakcheck.engine.pipeline import Pipeline
from leakcheck.engine.result import Result
from leakcheck.facts.records import Facts
from leakcheck.project.settings import DatasetSettings, Settings
from leakcheck.rulebook.context import Project


class RuleOptions(TypedDict, total=False):
    select: Iterable[str]
    extend_select: Iterable[str]
    ignore: Iterable[str]
    fail_on: Literal["error", "warning", "never"]
    strict: bool


class ProjectOptions(RuleOptions, total=False):
    baseline: AnyPath
    data_dir: AnyPath
    target: str
    group: str
    time: str


def check(paths: AnyPath | Iterable[AnyPath] = ".", **options: Unpack[ProjectOptions]) -> Result:
    """Lint, as `leakcheck check` does. Bad usage or settings raise `InputError`."""
    return commands.lint("check", _listed(paths), commands.Options(**options))


def audit(
    paths: AnyPath | Iterable[AnyPath] = ".",
    *,
    output_dir: AnyPath | None = None,
    **options: Unpack[ProjectOptions],
) -> Result:
    """As `check`, with notes and each leak's cost. Writes the reports if given `output_dir`."""
    result = commands.lint("audit", _listed(paths), commands.Options(**options))
    if output_dir is not None:
        commands.write_reports(result, Path(output_dir))
    return result


def check_frames(
    train: object,
    test: object = None,
    *,
    target: str,
    group: str | None = None,
    time: str | None = None,
    unavailable: Iterable[str] = (),
    allow: Iterable[str] = (),
    **options: Unpack[RuleOptions],
) -> Result:
    """Check pandas DataFrames or Arrow tables. Every column but `target` counts as a feature.

    It reads no settings file and writes nothing.
    """
    cwd = Path.cwd()
    store = TableStore(cwd, may_read=lambda _: False, cache=False)
    dataset = DatasetSettings(
        store.attach("train", train),
        None if test is None else store.attach("test", test),
        target,
        group,
        time,
        _names(unavailable),
        _names(allow),
    )
    settings = commands.Options(**options).over(Settings(cwd, datasets=(dataset,)))
    run = Pipeline("check", settings, [], cwd)
    run.store = store
    return run.judge(Project(Facts(), run.read_tables(Facts(), []), []), whole=True)


def _listed(paths: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
