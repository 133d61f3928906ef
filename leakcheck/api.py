"""The Python API."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from leakcheck.core.places import Place, Skipped
from leakcheck.data.overlap.overlap_records import Overlap
from leakcheck.data.store import TableStore
from leakcheck.engine import commands
from leakcheck.engine.commands import AnyPath
from leakcheck.engine.intake import read_declared
from leakcheck.engine.job import Job
from leakcheck.engine.result import Result
from leakcheck.engine.scheduler_choice import scheduled_by
from leakcheck.engine.scope import NamedPaths
from leakcheck.output import json, text
from leakcheck.output.saving import write_reports
from leakcheck.project.settings import DatasetSettings, Settings


class PublicResult(Result):
    """`leakcheck.Result`: what a run found, with the means to show it."""

    def assert_clean(self) -> None:
        """Raise `AssertionError`, with the findings, where the command would exit with 1 or 2."""
        __tracebackhide__ = True
        _assert_passed(self)

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        return json.document(self, fixes=True)

    def to_html(self) -> str:
        """The HTML report."""
        from leakcheck.output import html

        return html.render(self)

    def __repr__(self) -> str:
        return text.render(self).rstrip()

    def _repr_html_(self) -> str:
        from leakcheck.output import html

        return html.framed(self)


class OverlapResult(Overlap):
    """What `leakcheck.overlap` found."""

    def assert_clean(self) -> None:
        """Raise `AssertionError`, with the pairs, where the command would exit with 1 or 2."""
        __tracebackhide__ = True
        _assert_passed(self)

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        from leakcheck.output.overlap_listing import overlap_document

        return overlap_document(self)

    def __repr__(self) -> str:
        from leakcheck.output.overlap_listing import render_overlap

        return render_overlap(self, "text").rstrip()


class RuleOptions(TypedDict, total=False):
    select: Iterable[str]
    extend_select: Iterable[str]
    ignore: Iterable[str]
    fail_on: Literal["error", "warning", "never"]
    strict: bool


class RunOptions(RuleOptions, total=False):
    baseline: AnyPath
    data_dir: AnyPath
    group: str
    time: str


class ProjectOptions(RunOptions, total=False):
    target: str


def check(
    paths: AnyPath | Iterable[AnyPath] = ".",
    *,
    scheduler: str | None = None,
    **options: Unpack[ProjectOptions],
) -> PublicResult:
    """Lint, as `leakcheck check` does. Bad usage or settings raise `InputError`."""
    with scheduled_by(scheduler):
        return _public(commands.lint("check", _listed(paths), commands.Options(**options)))


def audit(
    paths: AnyPath | Iterable[AnyPath] = ".",
    *,
    output_dir: AnyPath | None = None,
    scheduler: str | None = None,
    **options: Unpack[ProjectOptions],
) -> PublicResult:
    """As `check`, with notes and each leak's cost. Writes the reports if given `output_dir`."""
    with scheduled_by(scheduler):
        result = commands.lint("audit", _listed(paths), commands.Options(**options))
    if output_dir is not None:
        write_reports(result, Path(output_dir))
    return _public(result)


@contextmanager
def observe(
    *, output_dir: AnyPath | None = None, **options: Unpack[RunOptions]
) -> Iterator[PublicResult]:
    """Audit what the block really does, as `leakcheck run` would. The result is filled at its end.

    If the block raises, the result has what was seen until then, and the exception goes on.
    """
    from leakcheck.engine.observed_run import ObservedRun
    from leakcheck.observer.launching import Ending

    pending = Skipped("code", Place(Path.cwd()), "the `observe` block has not ended", True)
    result = PublicResult("audit", Path.cwd(), Path.cwd(), skipped=[pending], failures=[pending])
    observed, ending = ObservedRun(None, commands.Options(**options)), Ending.FAILED
    try:
        yield result
        ending = Ending.FINISHED
    except KeyboardInterrupt:
        ending = Ending.INTERRUPTED
        raise
    finally:
        observed.stop()
        vars(result).update(vars(observed.conclude(ending)))
        if output_dir is not None:
            write_reports(result, Path(output_dir))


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
) -> PublicResult:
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
    chosen = commands.Options(**options)
    settings = chosen.over(Settings(cwd, datasets=(dataset,)))
    job = Job("check", settings, NamedPaths(settings, [], cwd), cwd, store=store)
    return _public(commands.finish([(job, read_declared(job))], chosen))


def overlap(
    train: AnyPath, test: AnyPath, *, column: str | Iterable[str] = (), scheduler: str | None = None
) -> OverlapResult:
    """List the held-out rows, texts or images that have a copy in training."""
    from leakcheck.engine.overlap_command import find_overlap

    with scheduled_by(scheduler):
        return OverlapResult(**vars(find_overlap(train, test, _names(column))))


def _assert_passed(result: Result | Overlap) -> None:
    __tracebackhide__ = True
    if result.exit_status:
        raise AssertionError(f"leakcheck did not pass:\n\n{result}")


def _public(result: Result) -> PublicResult:
    return PublicResult(**vars(result))


def _listed(paths: AnyPath | Iterable[AnyPath]) -> list[AnyPath]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _names(names: Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)
