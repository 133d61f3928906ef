"""Fixes. A rule's proposal is offered only once the code with it has been analysed again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.edits import Fix, by_file
from leakcheck.engine.intake import read_project
from leakcheck.engine.job import Job
from leakcheck.engine.pipeline import conclude
from leakcheck.engine.result import Offer
from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.records import Features, Model
from leakcheck.fixes.source_trees import SourceTrees
from leakcheck.fixes.syntax_forms import NoFix
from leakcheck.project.logical_lines import comments_in
from leakcheck.project.rewriting import StoredChange, stored_change
from leakcheck.project.syntax import parses
from leakcheck.project.workspace import Workspace
from leakcheck.rulebook.registry import all_rules


class _Standing(NamedTuple):
    """What a check of some files gives."""

    job: Job
    findings: list[Finding]
    faults: Counter[Hashable]  # by rule and column, since an edit moves their places
    gaps: Counter[Hashable]  # what is not known, and where a model's inputs disagree
    scored: int  # the places where a model that is followed to a score is fitted


class Fixer:
    """For the findings of one job. By default, only the files that were named are edited."""

    def __init__(self, job: Job, may_edit: Callable[[Path], bool] | None = None) -> None:
        self._job = job
        self._may_edit = may_edit or job.scope.names
        self._trees = SourceTrees(job.scope)
        self._standings: dict[Hashable, _Standing] = {}

    def fix(self, finding: Finding) -> Fix | None:
        """The first proposal that takes the finding away, brings no other and hides nothing."""
        for fix in self._proposals(finding, self._trees):
            paths = frozenset({*(m.entry for m in finding.models), *by_file(fix.rewrites)})
            before = self._standing(paths, finding.rule, {})
            if checked := self._checked(finding, fix, paths, before):
                return checked
        return None

    def offer(self, finding: Finding) -> Offer | None:
        fix = self.fix(finding)
        return fix and Offer(fix, stored_changes(self._job.scope, fix))

    def _checked(
        self, finding: Finding, fix: Fix, paths: frozenset[Path], before: _Standing
    ) -> Fix | None:
        def tried(fix: Fix) -> _Standing | None:
            files = {p: c.new for p, c in stored_changes(self._job.scope, fix).items()}
            after = self._standing(paths, finding.rule, files)
            fewer = before.faults - after.faults
            is_gone = all(fewer[key] for key in _keys(finding))
            is_gone &= _alike(finding, self._job, after) < _alike(finding, self._job, before)
            is_open = not after.gaps - before.gaps and after.scored >= before.scored
            return after if is_gone and is_open else None

        if not (after := tried(fix)):
            return None
        if not (new := after.faults - before.faults):
            return fix
        # One fault can hide another, as oversampled test rows hide that accuracy says little.
        trees = SourceTrees(after.job.scope)
        for uncovered in (found for found in after.findings if new.keys() & _keys(found)):
            for more in self._proposals(uncovered, trees):
                if paths.issuperset(by_file(more.rewrites)):
                    if (last := tried(fix.then(more))) and not last.faults - before.faults:
                        return fix.then(more)
        return None

    def _proposals(self, finding: Finding, trees: SourceTrees) -> Iterator[Fix]:
        recipes = all_rules()[finding.rule].fixes
        for recipe in recipes() if recipes and finding.models else ():
            with suppress(NoFix):
                for fix in recipe(finding, trees):
                    if all(map(self._may_edit, by_file(fix.rewrites))) and _is_sound(fix):
                        with suppress(ValueError):
                            stored_changes(trees.workspace, fix)
                            yield fix

    def _standing(
        self, paths: frozenset[Path], rule: str, files: Mapping[Path, bytes]
    ) -> _Standing:
        """Only what these paths can affect is analysed. No note counts but the one to be fixed."""
        rules = {
            name: each
            for name, each in self._job.rules.items()
            if name == rule or not (each.severity is Severity.NOTE or each.about_comments)
        }
        key = paths, tuple(rules), tuple(files.items())
        if key not in self._standings:
            job = self._job.with_files(files)
            job.rules, job.scope.entries = rules, self._job.scope.entries_around(paths)
            intake = read_project(job)._replace(whole=True)
            result = conclude(job, intake).result
            listed = (*result.skipped, *(skip for skip, _ in result.accepted))
            models = intake.project.facts.models
            gaps: Counter[Hashable] = Counter(skip.kind for skip in listed)
            gaps.update(kind for kind, _ in {each for m in models for each in _disagreements(m)})
            self._standings[key] = _Standing(
                job,
                result.findings,
                Counter(key for finding in result.findings for key in _keys(finding)),
                gaps,
                len({model.place for model in models if model.scores and not model.gaps}),
            )
        return self._standings[key]


def stored_changes(workspace: Workspace, fix: Fix) -> dict[Path, StoredChange]:
    """Raises `ValueError` for a file that cannot take the fix unharmed."""
    return {
        path: stored_change(code, workspace.code_bytes(path), rewrites)
        for path, rewrites in by_file(fix.rewrites).items()
        if (code := workspace.code(path))
    }


def _keys(finding: Finding) -> set[Hashable]:
    return {(finding.rule, column) for column in finding.columns or [""]}


def _alike(finding: Finding, job: Job, standing: _Standing) -> int:
    """How many findings stand at the same code."""
    entry = job.identities.entry(finding)
    return sum(standing.job.identities.entry(other) == entry for other in standing.findings)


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


def _is_sound(fix: Fix) -> bool:
    """Whether no comment is lost, and plain Python stays so. Other dialects are read again."""
    lost = Counter(comment for each in fix.rewrites for comment in comments_in(each.old))
    lost -= Counter(comment for each in fix.rewrites for comment in comments_in(each.new))
    return not lost and all(parses(each.new) or not parses(each.old) for each in fix.rewrites)
