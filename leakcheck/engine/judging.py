"""The stages that run the rules, and that measure what they find."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.engine.intake import Intake
from leakcheck.engine.job import Job
from leakcheck.engine.precedence import apply_precedence, merge, merge_notes
from leakcheck.engine.result import Suppressed
from leakcheck.facts.findings import Finding, Severity
from leakcheck.rulebook.context import Project, Suppression
from leakcheck.rulebook.registry import Rule, all_rules

if TYPE_CHECKING:
    from leakcheck.facts.records import Model
    from leakcheck.replay.model_scores import ModelScores


class Judgement(NamedTuple):
    findings: tuple[Finding, ...] = ()  # those to report
    suppressed: tuple[Suppressed, ...] = ()
    raised: tuple[Finding, ...] = ()  # all, as the rules gave them: no setting has changed one

    def plus(self, other: Judgement) -> Judgement:
        return Judgement(
            self.findings + other.findings,
            self.suppressed + other.suppressed,
            self.raised + other.raised,
        )


def find_faults(job: Job, intake: Intake) -> Judgement:
    rules = (r for r in job.rules.values() if r.severity is not Severity.NOTE)
    return _judge(job, intake, (rule for rule in rules if not rule.about_comments))


def find_notes(job: Job, intake: Intake, replayed: list[ModelScores]) -> Judgement:
    rules = (rule for rule in job.rules.values() if rule.severity is Severity.NOTE)
    return _judge(job, intake._replace(project=replace(intake.project, replayed=replayed)), rules)


def judge_comments(job: Job, intake: Intake, unchecked: dict[str, str]) -> Judgement:
    rules = [rule for rule in job.rules.values() if rule.about_comments]
    idle = _idle_suppressions(job, intake, unchecked) if rules else []
    project = replace(intake.project, idle_suppressions=idle)
    return _judge(job, intake._replace(project=project), rules)


def _judge(job: Job, intake: Intake, rules: Iterable[Rule]) -> Judgement:
    raised: list[Finding] = []
    reconciler = intake.reconciler
    accounts = reconciler.accounts(intake.project) if reconciler else [intake.project]
    for rule in rules:
        with job.isolated(f"the rule `{rule.name}`", rule.name):
            raised.extend(finding for account in accounts for finding in rule.run(account))
    raised = reconciler.united(raised) if reconciler else raised
    chosen = job.settings.severity
    merged = merge(replace(f, severity=chosen[f.rule]) if f.rule in chosen else f for f in raised)
    left, by_file = job.suppressions.by_file(merged)
    left, by_review = job.suppressions.by_review(apply_precedence(left))
    # Before the named paths narrow them, so that a fingerprint does not depend on those.
    findings = [job.identities.fingerprinted(finding) for finding in merge_notes(left)]

    def is_shown(finding: Finding) -> bool:
        return intake.whole or job.scope.holds(finding)

    suppressed = tuple(each for each in (*by_file, *by_review) if is_shown(each.finding))
    return Judgement(tuple(filter(is_shown, findings)), suppressed, tuple(raised))


def replay(
    job: Job, intake: Intake, faults: Judgement, shown: Project
) -> tuple[Judgement, list[ModelScores]]:
    """In an audit, what each fault costs, and each model's score."""
    if job.command != "audit":
        return faults, []
    from leakcheck.replay.measuring import Measured, measure

    def tell(done: int, total: int, model: Model) -> None:
        job.progress(f"Replaying {model.place.path.name}:{model.place.line}", done, total)

    remedies = {name: rule.correction for name, rule in job.rules.items() if rule.correction}
    findings = [replace(f, unmeasured=job.rules[f.rule].unmeasured) for f in faults.findings]

    def replayed(findings: Sequence[Finding], models: Sequence[Model]) -> Measured:
        return measure(findings, remedies, models, shown.datasets, job.store, tell)

    with job.isolated("replay"):
        if intake.reconciler:
            measured = intake.reconciler.measure(findings, remedies, replayed, tell)
        else:
            measured = replayed(findings, shown.facts.models)
        return faults._replace(findings=tuple(measured.findings)), measured.models
    return faults, []


def unchecked_rules(job: Job, project: Project, raised: Iterable[Finding]) -> dict[str, str]:
    """Why each rule that is on could not run."""
    has_data = any(dataset.profile for dataset in project.datasets)
    fired = {finding.rule for finding in raised}
    starved = (name for name, rule in job.rules.items() if rule.needs_data and not has_data)
    reasons = {
        name: "no table with a known label was read" for name in starved if name not in fired
    }
    return reasons | dict.fromkeys(job.crashed_rules, "it failed")


def _idle_suppressions(job: Job, intake: Intake, unchecked: dict[str, str]) -> list[Suppression]:
    """The comments that suppressed nothing, though their rule had every chance to fire."""
    facts, scope = intake.project.facts, job.scope
    not_followed = {skip.place.path for skip in (*facts.skipped, *scope.skipped)}
    not_followed.update(model.entry for model in facts.models if model.unfollowed)
    profiled = {model for d in intake.project.datasets if d.profile for model in d.models}
    dataless = {model.entry for model in facts.models if model not in profiled}

    def could_run(name: str, path: Path) -> bool:
        rule = job.rules.get(name)
        if not rule or name in unchecked or job.crashes:
            return False
        if rule.severity is Severity.NOTE and job.command != "audit":
            return False
        callers = {path, *scope.users_of([path])}
        uses_data = rule.needs_data or rule.helped_by_data
        return callers.isdisjoint(not_followed | dataless if uses_data else not_followed)

    return [
        comment
        for path in intake.files
        for comment in job.suppressions.unused(path)
        if comment.rule not in all_rules() or could_run(comment.rule, path)
    ]
