"""The pipeline: files, facts and profiles, rules, replay, result."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from leakcheck import libraries
from leakcheck.core.places import Skipped
from leakcheck.data.binding import gather_datasets
from leakcheck.data.store import TableStore
from leakcheck.engine import baseline, verdicts
from leakcheck.engine.precedence import apply_precedence, merge, merge_notes
from leakcheck.engine.result import Result, Sources, Suppressed
from leakcheck.engine.rule_selection import enabled_rules, isolated, run_rules
from leakcheck.engine.scope import NamedPaths
from leakcheck.engine.suppression import Suppression, Suppressions
from leakcheck.facts.findings import Finding, Severity, tables_of
from leakcheck.facts.records import Facts, Model
from leakcheck.flow.program import trace
from leakcheck.metrics.gathering import gather_evaluations, unchecked_claims
from leakcheck.project.settings import Settings
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Rule, all_rules

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.metrics.evaluation import Evaluation

# Told what is being done, and how many steps are done of how many.
Progress = Callable[[str, int, int], None]

_UNUSED_SUPPRESSION = "unused-suppression"
# With these rules, the data can raise a finding that the code alone does not.
_HELPED_BY_DATA = {"label-in-features", "shuffled-time-split", "train-test-overlap"}


class Pipeline:
    """One command on one project."""

    def __init__(
        self,
        command: str,
        settings: Settings,
        paths: Sequence[Path],
        cwd: Path,
        progress: Progress | None = None,
    ) -> None:
        self.settings = settings
        self.scope = NamedPaths(settings, paths, cwd, whole=command == "profile")
        self.store = TableStore(self.scope.root, self.scope.may_read)
        self.result = Result(
            command, self.scope.root, cwd, strict=settings.strict, sources=Sources([self.scope])
        )
        self._progress: Progress = progress or (lambda *_: None)
        self._rules = enabled_rules(settings, notes=command == "audit")
        self._suppressions = Suppressions(settings, self.scope)
        self._identities = baseline.Identities(self.scope.root, self.result.sources)
        self._known = baseline.read(settings.baseline) if settings.baseline else []
        self._skipped: list[Skipped] = []
        self._raised: list[Finding] = []

    def read_project(self) -> Project:
        """Trace the code, then profile the tables and recompute the scores that it points to."""
        facts = Facts()
        evaluations: list[Evaluation] = []
        self._progress("Reading code", 0, 3)
        self.result.files = list(filter(self.scope.names, self.scope.code_files))
        with isolated("tracing the code", self.result):
            libraries.load()
            facts = trace(self.scope.entries, self.scope, self.store.header)
        self._progress("Reading tables", 1, 3)
        tables = self.scope.tables
        if self.settings.target and not self.settings.hook:  # then `iris.data` is a table too
            tables = [*tables, *self.scope.named_others]
        datasets = self.read_tables(facts, tables)
        self._skipped += self.scope.passed_over({*tables, *(read.path for read in facts.sources)})
        self._progress("Recomputing scores", 2, 3)
        with isolated("recomputing scores", self.result):
            configured = self.settings.evaluations
            evaluations, skipped = gather_evaluations(facts, configured, self.scope)
            self._skipped += _failing_if(skipped, lambda _: not self.settings.hook)
        # Trouble in a file that the user did not ask about does not leave the job undone.
        self._skipped += _failing_if(facts.skipped, self.scope.affects)
        asked_for = set() if self.settings.hook else set(self.scope.paths)
        self._skipped += _failing_if(self.scope.skipped, asked_for.__contains__)
        return Project(facts, datasets, evaluations)

    def read_tables(self, facts: Facts, listed: list[Path]) -> list[Dataset]:
        settings = self.settings
        datasets: list[Dataset] = []
        named = list(filter(set(listed).__contains__, self.scope.paths))
        with isolated("reading tables", self.result):
            datasets, skipped = gather_datasets(
                facts, settings, self.store, named=named, listed=listed, hook=settings.hook
            )
            self._skipped += skipped
        return datasets

    def judge(self, project: Project, *, whole: bool = False) -> Result:
        """Run the rules. With `whole`, report all of `project`, whichever paths were named."""
        result = self.result
        holds = (lambda _: True) if whole else self.scope.holds
        rules = [rule for rule in self._rules.values() if rule.name != _UNUSED_SUPPRESSION]
        notes = [rule for rule in rules if rule.severity is Severity.NOTE]

        findings = self._findings((rule for rule in rules if rule not in notes), project)
        findings = list(filter(holds, findings))
        shown = project if whole else self._named_part(project, findings)
        if result.command == "audit":
            findings, project = self._replay(findings, project, shown)
        findings += filter(holds, self._findings(notes, project))
        self._note_unchecked(project)
        if not whole and (last := self._rules.get(_UNUSED_SUPPRESSION)):
            idle = self._idle_suppressions(project)
            findings += self._findings([last], replace(project, idle_suppressions=idle))

        excused = sorted(self._suppressions.suppressed, key=lambda each: each.finding.order)
        result.suppressed = [
            Suppressed(self._identities.fingerprinted(finding), by)
            for finding, by in excused
            if holds(finding)
        ]
        findings = self._beyond_baseline(sorted(findings, key=lambda found: found.order))
        result.report(findings, self.settings.fail_on)
        self._summarise(shown, project, whole)
        return result

    def _findings(self, rules: Iterable[Rule], project: Project) -> list[Finding]:
        raised = merge(run_rules(rules, project, self.settings, self.result))
        self._raised += raised
        left = self._suppressions.by_review(apply_precedence(self._suppressions.by_file(raised)))
        # Before the named paths narrow them, so that a fingerprint does not depend on those.
        return [self._identities.fingerprinted(finding) for finding in merge_notes(left)]

    def _named_part(self, project: Project, findings: list[Finding]) -> Project:
        touches = self.scope.touches
        reached = {model for finding in findings for model in finding.models}
        models = [m for m in project.facts.models if m in reached or self.scope.holds_model(m)]
        reached.update(models)
        claims = {each.predictions: each.claims for each in self.settings.evaluations}
        return Project(
            replace(project.facts, models=models),
            [d for d in project.datasets if touches([d.path]) or reached.intersection(d.models)],
            [
                each
                for each in project.evaluations
                if each.model in reached
                or touches([each.place.path, claims.get(each.place.path) or each.place.path])
            ],
        )

    def _replay(
        self, findings: list[Finding], project: Project, shown: Project
    ) -> tuple[list[Finding], Project]:
        from leakcheck.replay.measuring import measure

        def tell(done: int, total: int, model: Model) -> None:
            self._progress(f"Replaying {model.place.path.name}:{model.place.line}", done, total)

        with isolated("replay", self.result):
            findings, replayed = measure(findings, shown, self.store, tell)
            project = replace(project, replayed=replayed)
        return findings, project

    def _note_unchecked(self, project: Project) -> None:
        has_data = any(dataset.profile for dataset in project.datasets)
        raised = {finding.rule for finding in self._raised}
        for name, rule in self._rules.items():
            if rule.needs_data and not has_data and name not in raised:
                self.result.unchecked.setdefault(name, "no table with a known label was read")

    def _idle_suppressions(self, project: Project) -> list[Suppression]:
        """The comments that excused nothing, though their rule had every chance to fire."""
        models = project.facts.models
        blind = {skip.place.path for skip in (*project.facts.skipped, *self.scope.skipped)}
        blind.update(model.entry for model in models if model.unfollowed)
        profiled = {model for d in project.datasets if d.profile for model in d.models}
        dataless = {model.entry for model in models if model not in profiled}

        def could_run(name: str, path: Path) -> bool:
            rule = self._rules.get(name)
            if not rule or name in self.result.unchecked or self.result.failures:
                return False
            if rule.severity is Severity.NOTE and self.result.command != "audit":
                return False
            needs_data = rule.needs_data or name in _HELPED_BY_DATA
            callers = {path, *self.scope.users_of([path])}
            return callers.isdisjoint(blind | dataless if needs_data else blind)

        comments = (
            each for path in self.result.files for each in self._suppressions.comments(path)
        )
        return [
            comment
            for comment in comments
            if not comment.used
            and (comment.rule not in all_rules() or could_run(comment.rule, comment.place.path))
        ]

    def _beyond_baseline(self, findings: list[Finding]) -> list[Finding]:
        if not self._known:
            return findings
        is_known = baseline.matched(self._known, list(map(self._identities.entry, findings)))
        pairs = list(zip(findings, is_known, strict=True))
        self.result.suppressed += [Suppressed(found, "baseline") for found, known in pairs if known]
        return [found for found, known in pairs if not known]

    def baseline_entries(self) -> list[baseline.Entry]:
        alarms = (found for found in self.result.findings if found.severity is not Severity.NOTE)
        return list(map(self._identities.entry, alarms))

    def _summarise(self, shown: Project, project: Project, whole: bool) -> None:
        result = self.result
        result.tables, result.evaluations = shown.datasets, shown.evaluations
        result.models = verdicts.coverage(shown.facts.models, result.findings, project.replayed)
        ran = self._rules.keys() - result.unchecked.keys()
        result.verified = list(
            verdicts.verified(result.models, shown.datasets, shown.evaluations, self._raised, ran)
        )
        result.credits = verdicts.credits(shown.datasets)
        self.list_skipped(shown, whole=whole)

    def list_skipped(self, shown: Project, *, whole: bool) -> None:
        result = self.result
        needed = {path for model in shown.facts.models for path in _files_of(model)}
        declared = _declared_files(self.settings)
        skipped = [
            skip
            for skip in self._skipped
            if whole
            or skip.unreadable
            or skip.place.path in needed
            or (skip.place.path in declared and not self.settings.hook)
            or self.scope.affects(skip.place.path)
        ]
        skipped += [
            Skipped(
                "model", entry.model.place, f"the model was not followed: {entry.model.unfollowed}"
            )
            for entry in result.models
            if not entry.followed
        ]
        skipped += unchecked_claims(shown.evaluations)
        skipped += result.failures
        result.skipped = sorted(set(skipped), key=lambda skip: (skip.place.order, skip.reason))
        result.failures += [skip for skip in result.skipped if skip.unreadable]


def _failing_if(skipped: list[Skipped], matters: Callable[[Path], bool]) -> list[Skipped]:
    return [s._replace(unreadable=s.unreadable and matters(s.place.path)) for s in skipped]


def _files_of(model: Model) -> set[Path]:
    return {model.entry, model.place.path, *tables_of(model)}


def _declared_files(settings: Settings) -> set[Path | None]:
    tables = (path for each in settings.datasets for path in (each.path, each.test))
    return {*tables, *(p for each in settings.evaluations for p in (each.predictions, each.claims))}
