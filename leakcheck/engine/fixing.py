"""Fixes. A rule's proposal is offered only once the code with it has been analysed again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.edits import Fix, Merger, Rewrite, by_file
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
    by_file: Counter[
        tuple[Path, str]
    ]  # the faults and the gaps, to tell which of many fixes failed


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
        # Findings come file by file, and the trees of all the files would be slow to search.
        self._trees = lru_cache(1)(lambda entries: SourceTrees(job.scope))
        self._changes: dict[tuple[Rewrite, ...], StoredChange] = {}
        self._as_it_is: dict[tuple[Path, ...], _Standing] = {}

    def fix(self, finding: Finding) -> Fix | None:
        """The first proposal that takes the finding away, brings no other and hides nothing."""
        for fix in self._proposals(finding):
            before, after = self._tried([finding], fix)
            if not self._is_cured([finding], before, after):
                continue
            if not (new := after.faults - before.faults):
                return fix
            # One fault can hide another, as oversampled test rows hide that accuracy says little.
            for uncovered in (each for each in after.findings if new.keys() & _keys(each)):
                for more in Fixer(after.job, self._may_edit)._proposals(uncovered):
                    if self._is_good([finding], *self._tried([finding], fix.then(more))):
                        return fix.then(more)
        return None

    def batches(self, findings: Iterable[Finding]) -> Iterator[FixBatch]:
        """Proposals that change different code are checked together, which saves most analyses."""
        groups: dict[Merger, Proposals] = {}
        for finding in {each.fingerprint: each for each in findings}.values():
            if fix := next(self._proposals(finding), None):
                merger = next((each for each in groups if each.takes(fix)), Merger())
                merger.add(fix)
                groups.setdefault(merger, []).append((finding, fix))
        for proposals in groups.values():
            yield from self._checked(proposals)

    def _checked(self, proposals: Proposals) -> Iterator[FixBatch]:
        findings, middle = [finding for finding, _ in proposals], len(proposals) // 2
        if not middle:
            if fix := self.fix(findings[0]):
                yield self._batch([(findings[0], fix)], fix)
            return
        whole = Merger(fix for _, fix in proposals).whole
        before, after = self._tried(findings, whole)
        if self._is_good(findings, before, after):
            yield self._batch(proposals, whole)
            return
        cured = Counter((finding.place.path, finding.rule) for finding in findings)
        troubled = {path for path, _ in after.by_file - (before.by_file - cured)}
        sides: dict[bool, Proposals] = {}
        for finding, fix in proposals:
            sides.setdefault(troubled.isdisjoint(involved(finding, fix)), []).append((finding, fix))
        for part in sides.values() if len(sides) == 2 else (proposals[:middle], proposals[middle:]):
            yield from self._checked(part)

    def _batch(self, proposals: Proposals, whole: Fix) -> FixBatch:
        def offer(fix: Fix) -> Offer:
            return Offer(fix, self._stored(fix))

        return FixBatch([(finding, offer(fix)) for finding, fix in proposals], offer(whole))

    def _proposals(self, finding: Finding) -> Iterator[Fix]:
        proposers = all_rules()[finding.rule].fixes
        trees = self._trees(frozenset(model.entry for model in finding.models))
        for propose in proposers() if proposers and finding.models else ():
            with suppress(NoFix):
                for fix in propose(finding, trees):
                    if all(map(self._may_edit, by_file(fix.rewrites))) and self._is_sound(fix):
                        yield fix

    def _is_sound(self, fix: Fix) -> bool:
        """Whether the files can hold it, no comment is lost, and plain Python stays so."""
        try:
            self._stored(fix)
        except ValueError:
            return False
        lost = Counter(comment for each in fix.rewrites for comment in comments_in(each.old))
        lost -= Counter(comment for each in fix.rewrites for comment in comments_in(each.new))
        return not lost and all(parses(each.new) or not parses(each.old) for each in fix.rewrites)

    def _stored(self, fix: Fix) -> dict[Path, StoredChange]:
        scope, files = self._job.scope, {}
        for path, rewrites in by_file(fix.rewrites).items():
            if code := scope.code(path):
                if (key := tuple(rewrites)) not in self._changes:
                    self._changes[key] = stored_change(code, scope.code_bytes(path), rewrites)
                files[path] = self._changes[key]
        return files

    def _is_good(self, findings: list[Finding], before: _Standing, after: _Standing) -> bool:
        return self._is_cured(findings, before, after) and not after.faults - before.faults

    def _is_cured(self, findings: list[Finding], before: _Standing, after: _Standing) -> bool:
        """Whether the findings are gone, and nothing is hidden."""
        is_gone = (
            Counter(key for each in findings for key in _keys(each)) <= before.faults - after.faults
            and Counter(map(self._job.identities.entry, findings)) <= before.entries - after.entries
        )
        return is_gone and not after.gaps - before.gaps and after.scored >= before.scored

    def _tried(self, findings: list[Finding], fix: Fix) -> tuple[_Standing, _Standing]:
        """The code that the fix bears on, without it and with it."""
        scope = self._job.scope
        used = {model.entry for finding in findings for model in finding.models}
        edited = {*used, *by_file(fix.rewrites)}
        entries = tuple(scope.entries_around(edited))
        if set(entries) <= set(scope.entries) and 2 * len(entries) > len(scope.entries):
            entries = tuple(scope.entries)
        if entries not in self._as_it_is:
            intake = self._intake if entries == tuple(scope.entries) else None
            self._as_it_is[entries] = self._standing(entries, {}, intake)
        files = {path: change.new for path, change in self._stored(fix).items()}
        return self._as_it_is[entries], self._standing(entries, files)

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
        odd = {(model.place, *each) for model in models for each in _disagreements(model)}
        gaps: list[tuple[Path, str]] = [(skip.place.path, skip.kind) for skip in listed]
        gaps += ((place.path, kind) for place, kind, _ in odd)
        return _Standing(
            job,
            result.findings,
            Counter(key for finding in result.findings for key in _keys(finding)),
            Counter(map(job.identities.entry, result.findings)),
            Counter(kind for _, kind in gaps),
            len({model.place for model in models if model.scores and not model.gaps}),
            Counter([*gaps, *((finding.place.path, finding.rule) for finding in result.findings)]),
        )


def involved(finding: Finding, fix: Fix) -> set[Path]:
    """The files that a fix changes, and those that its finding passes through."""
    entries = (model.entry for model in finding.models)
    return {*by_file(fix.rewrites), *entries, *(step.place.path for step in finding.trace)}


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
                yield aspect.__name__, where
