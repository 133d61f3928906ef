"""`--since`: check the project as it was too, and set aside what was already wrong then."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from leakcheck.core.errors import InputError
from leakcheck.core.places import Skipped
from leakcheck.data.profile_file import PROFILE_NAME
from leakcheck.engine.intake import read_project
from leakcheck.engine.job import Job
from leakcheck.engine.pipeline import conclude
from leakcheck.engine.result import Result, Suppressed
from leakcheck.facts.findings import Finding
from leakcheck.project import git
from leakcheck.project.discovery import CODE_ENDINGS
from leakcheck.project.documents import DOCUMENT_ENDINGS
from leakcheck.rulebook.registry import all_rules


def without_older(ref: str, jobs: Sequence[Job], results: Sequence[Result]) -> list[Result]:
    history = cache(partial(_History, ref))
    tops = [git.repository_of(job.scope.root) for job in jobs]
    if None in tops:
        raise InputError(f"--since {ref}: the project is in no git repository")
    return [_narrowed(*each) for each in zip(jobs, results, map(history, tops), strict=True)]


class _History:
    """What has changed in a repository."""

    def __init__(self, ref: str, top: Path) -> None:
        changes = git.changes_since(top, ref)
        self.renamed = {each.old_path: each.path for each in changes if each.old_path}
        # A link is left as it is: the overlay would stand in for its target.
        files = [each for each in changes if _is_text(each.path) and not each.path.is_symlink()]
        self.old_files: dict[Path, bytes | None] = dict.fromkeys(each.path for each in files)
        blobs = {old_path: blob for _, old_path, blob in files if old_path and blob}
        self.old_files.update(zip(blobs, git.blob_contents(top, [*blobs.values()]), strict=True))
        scripts = {path for path in self.old_files if path.name.lower().endswith(CODE_ENDINGS)}
        self._others = {Path(str(each.path).removesuffix(".dvc")) for each in changes} - scripts
        self._above = {folder for path in self._others for folder in path.parents}

    def touches(self, paths: Iterable[Path]) -> bool:
        """Whether one changed that the older check may not see as it was: a table, claim or link.

        A table can be a folder, and a submodule changes as a whole.
        """
        return any(
            path in self._above or not self._others.isdisjoint((path, *path.parents))
            for path in paths
        )


def _is_text(path: Path) -> bool:
    return path.name.lower().endswith((*CODE_ENDINGS, *DOCUMENT_ENDINGS))


def _narrowed(job: Job, result: Result, history: _History) -> Result:
    if not (result.findings or result.skipped):
        return result
    past = job.with_files(history.old_files)
    before = conclude(past, read_project(past)).result
    spare: Counter[Hashable] = Counter()
    known: list[Finding | Skipped] = [*before.findings, *before.skipped]
    for each in known:
        spare.update(_marks(past, each, history.renamed))

    def is_older(each: Finding | Skipped) -> bool:
        marks = _marks(job, each, {})
        is_new = any(spare[mark] < count for mark, count in marks.items())
        if is_new or history.touches(_inputs(job, each)):
            return False
        spare.subtract(marks)
        return True

    older = list(filter(is_older, result.findings))
    acceptable = (skip for skip in result.skipped if not (skip.unreadable or skip in job.crashes))
    accepted = dict.fromkeys(filter(is_older, acceptable))

    def newer(findings: Iterable[Finding]) -> list[Finding]:
        return [finding for finding in findings if finding.fingerprint not in set_aside]

    set_aside = {finding.fingerprint for finding in older}
    return replace(
        result,
        findings=newer(result.findings),
        failing=newer(result.failing),
        suppressed=[*result.suppressed, *(Suppressed(finding, "since") for finding in older)],
        skipped=[skip for skip in result.skipped if skip not in accepted],
        refused=[skip for skip in result.refused if skip not in accepted],
        accepted=[*result.accepted, *((skip, "since") for skip in accepted)],
        models=[each._replace(findings=tuple(newer(each.findings))) for each in result.models],
    )


def _marks(job: Job, each: Finding | Skipped, renamed: Mapping[Path, Path]) -> Counter[Hashable]:
    """One for each column and model, so that an old fault which spreads counts as new."""
    path = renamed.get(each.place.path, each.place.path)
    if isinstance(each, Skipped):
        return Counter([(path, each.kind, job.identities.listing(each).code)])
    fault = path, each.rule, each.severity, job.identities.entry(each).code
    fits = {(model.entry, model.place) for model in each.models}
    scripts = [renamed.get(entry, entry) for entry, _ in fits]
    return Counter(
        (fault, column, script) for column in each.columns or [""] for script in scripts or [path]
    )


def _inputs(job: Job, each: Finding | Skipped) -> set[Path]:
    paths = {each.place.path}
    if isinstance(each, Finding):
        rule = all_rules()[each.rule]
        paths |= {step.place.path for step in each.trace}
        if rule.needs_data or rule.helped_by_data:
            paths |= {*each.tables, job.scope.root / PROFILE_NAME}
    return paths
