"""Fixes. A rule's proposal is offered only once the code with it has been analysed again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.edits import Fix, Merger, by_file
from leakcheck.engine.intake import Intake, read_project
from leakcheck.engine.job import Job
from leakcheck.engine.pipeline import conclude
from leakcheck.engine.result import FixBatch, Offer
from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.records import Features, Model
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import NoFix
from leakcheck.project.logical_lines import comments_in
from leakcheck.project.rewriting import StoredChange, stored_change
from leakcheck.project.syntax import parses
from leakcheck.project.workspace import Workspace
from leakcheck.rulebook.registry import all_rules

Proposals = list[tuple[Finding, Fix]]


class _Standing(NamedTuple):
    """What a check of some files gives."""

    job: Job
    findings: list[Finding]
    faults: Counter[Hashable]  # by rule and column, since an edit moves their places
    entries: Counter[Hashable]  # by the code at which they stand
    gaps: Counter[Hashable]  # what is not known, and where a model's inputs disagree
    scored: int  # the places where a model that is followed to a score is fitted


class Fixer:
    """For the findings of one job. By default, only the files that were named are edited."""

    def __init__(
        self, job: Job, may_edit: Callable[[Path], bool] | None = None, intake: Intake | None = None
    ) -> None:
        """With the job's `intake`, the code as it is need not be traced again."""
        # What only a real run has shown would seem gone from any reading of the code.
        is_observed = intake and any(model.is_observed for model in intake.project.facts.models)
        self._job, self._intake = job, None if is_observed else intake
        self._may_edit = may_edit or job.scope.names
        self._trees = SourceTrees(job.scope)
        self._as_it_is: dict[tuple[Path, ...], _Standing] = {}

    def fix(self, finding: Finding) -> Fix | None:
        """The first proposal that takes the finding away, brings no other and hides nothing."""
        for fix in self._proposals(finding, self._trees):
            after, new = self._tried([finding], fix)
            if not after:
                continue
            if not new:
                return fix
            # One fault can hide another, as oversampled test rows hide that accuracy says little.
            for uncovered in (each for each in after.findings if new.keys() & _keys(each)):
                for more in self._proposals(uncovered, SourceTrees(after.job.scope)):
                    if self._is_good([finding], fix.then(more)):
                        return fix.then(more)
        return None

    def batches(self, findings: Iterable[Finding]) -> Iterator[FixBatch]:
        """Proposals that change different code are checked together, which saves most analyses."""
        groups: dict[Merger, Proposals] = {}
        for finding in {each.fingerprint: each for each in findings}.values():
            if fix := next(self._proposals(finding, self._trees), None):
                merger = next((each for each in groups if each.takes(fix)), Merger())
                merger.add(fix)
                groups.setdefault(merger, []).append((finding, fix))
        for proposals in groups.values():
            yield from self._halves(proposals)

    def _halves(self, proposals: Proposals) -> Iterator[FixBatch]:
        findings, middle = [finding for finding, _ in proposals], len(proposals) // 2
        if not middle:
            if fix := self.fix(findings[0]):
                yield self._batch([(findings[0], fix)], fix)
        elif self._is_good(findings, whole := Merger(fix for _, fix in proposals).whole):
            yield self._batch(proposals, whole)
        else:
            yield from (*self._halves(proposals[:middle]), *self._halves(proposals[middle:]))

    def _batch(self, proposals: Proposals, whole: Fix) -> FixBatch:
        def offer(fix: Fix) -> Offer:
            return Offer(fix, _stored(self._job.scope, fix))

        return FixBatch([(finding, offer(fix)) for finding, fix in proposals], offer(whole))

    def _proposals(self, finding: Finding, trees: SourceTrees) -> Iterator[Fix]:
        proposers = all_rules()[finding.rule].fixes
        for propose in proposers() if proposers and finding.models else ():
            with suppress(NoFix):
                for fix in propose(finding, trees):
                    if all(map(self._may_edit, by_file(fix.rewrites))):
                        yield from [fix] if _is_sound(fix, trees.workspace) else []

    def _is_good(self, findings: list[Finding], fix: Fix) -> bool:
        after, new = self._tried(findings, fix)
        return bool(after) and not new

    def _tried(
        self, findings: list[Finding], fix: Fix
    ) -> tuple[_Standing | None, Counter[Hashable]]:
        """The code with the fix, if the findings are gone and nothing is hidden; and new faults."""
        scope = self._job.scope
        used = {model.entry for finding in findings for model in finding.models}
        entries = tuple(scope.entries_around({*used, *by_file(fix.rewrites)}))
        if set(entries) <= set(scope.entries) and 2 * len(entries) > len(scope.entries):
            entries = tuple(scope.entries)
        if entries not in self._as_it_is:
            intake = self._intake if entries == tuple(scope.entries) else None
            self._as_it_is[entries] = self._standing(entries, {}, intake)
        files = {path: change.new for path, change in _stored(scope, fix).items()}
        before, after = self._as_it_is[entries], self._standing(entries, files)
        is_gone = (
            Counter(key for each in findings for key in _keys(each)) <= before.faults - after.faults
            and Counter(map(self._job.identities.entry, findings)) <= before.entries - after.entries
        )
        is_open = not after.gaps - before.gaps and after.scored >= before.scored
        return after if is_gone and is_open else None, after.faults - before.faults

    def _standing(
        self, entries: Sequence[Path], files: Mapping[Path, bytes], intake: Intake | None = None
    ) -> _Standing:
        """Only these entries are analysed, and only the notes that have fixes count."""
        job = self._job.with_files(files)
        job.scope.entries = list(entries)
        job.rules = {
            name: rule
            for name, rule in self._job.rules.items()
            if rule.fixes or not (rule.severity is Severity.NOTE or rule.about_comments)
        }
        intake = (intake or read_project(job))._replace(whole=True)
        result, models = conclude(job, intake).result, intake.project.facts.models
        listed = (*result.skipped, *(skip for skip, _ in result.accepted))
        gaps: Counter[Hashable] = Counter(skip.kind for skip in listed)
        gaps.update(kind for kind, _ in {each for m in models for each in _disagreements(m)})
        return _Standing(
            job,
            result.findings,
            Counter(key for finding in result.findings for key in _keys(finding)),
            Counter(map(job.identities.entry, result.findings)),
            gaps,
            len({model.place for model in models if model.scores and not model.gaps}),
        )


def _stored(workspace: Workspace, fix: Fix) -> dict[Path, StoredChange]:
    return {
        path: stored_change(code, workspace.code_bytes(path), rewrites)
        for path, rewrites in by_file(fix.rewrites).items()
        if (code := workspace.code(path))
    }


def _keys(finding: Finding) -> set[Hashable]:
    return {(finding.rule, column) for column in finding.columns or [""]}


def _disagreements(model: Model) -> Iterator[tuple[str, Hashable]]:
    """Where a model gets other columns than it was fitted on, or columns prepared otherwise."""

    def names(features: Features) -> Hashable:
        return frozenset(column.name for column in features.columns), features.dropped

    def steps(features: Features) -> Hashable:
        return frozenset(step.call.name for step in features.steps if step.learns)

    given = [(score.place, score.features) for score in model.scores]
    for where, features in (*given, *enumerate(each.features for each in model.unscored)):
        for aspect in (names, steps):
            if aspect(features) != aspect(model.features):
                yield aspect.__name__, (model.place, where)


def _is_sound(fix: Fix, workspace: Workspace) -> bool:
    """Whether the files can hold it, no comment is lost, and plain Python stays so."""
    try:
        _stored(workspace, fix)
    except ValueError:
        return False
    lost = Counter(comment for each in fix.rewrites for comment in comments_in(each.old))
    lost -= Counter(comment for each in fix.rewrites for comment in comments_in(each.new))
    return not lost and all(parses(each.new) or not parses(each.old) for each in fix.rewrites)
