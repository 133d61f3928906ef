"""The pipeline, from what was read to a result. No stage writes into an earlier one's answer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Skipped
from leakcheck.engine import baseline, judging, verdicts
from leakcheck.engine.intake import Intake
from leakcheck.engine.job import Job
from leakcheck.engine.listings import listings
from leakcheck.engine.result import Result, Suppressed
from leakcheck.engine.rule_selection import disabled_rules
from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.records import Facts
from leakcheck.rulebook.context import Project

_FAILING = {"error": {Severity.ERROR}, "warning": {Severity.ERROR, Severity.WARNING}}


class Conclusion(NamedTuple):
    result: Result
    record: Callable[[], baseline.Baseline]  # what `--write-baseline` writes
    acceptable: list[Skipped]  # the listings in it


def conclude(job: Job, intake: Intake) -> Conclusion:
    faults = judging.find_faults(job, intake)
    shown = _named_part(job, intake, faults.findings)
    faults, replayed = judging.replay(job, intake, faults, shown)
    judged = faults.plus(judging.find_notes(job, intake, replayed))
    unchecked = judging.unchecked_rules(job, intake.project, judged.raised)
    judged = judged.plus(judging.judge_comments(job, intake, unchecked))

    baselines = _baselines(job, judged.raised)
    findings, known = baselines.part_findings(sorted(judged.findings, key=lambda f: f.order))
    models = verdicts.coverage(shown.facts.models, findings, replayed)
    listed = listings(job, intake, shown, models)
    acceptable, accepted = baselines.part_listings(listed.acceptable)
    skipped = _without(listed.skipped, accepted)
    ran = [rule for name, rule in job.rules.items() if name not in unchecked]

    result = Result(
        job.command,
        job.scope.root,
        job.cwd,
        findings=findings,
        failing=[f for f in findings if f.severity in _FAILING.get(job.settings.fail_on, ())],
        suppressed=[*_suppressed(job, judged), *(Suppressed(f, "baseline") for f in known)],
        evaluations=shown.evaluations,
        skipped=skipped,
        failures=listed.failures,
        refused=list(skipped) if job.settings.strict else [],
        accepted=[
            *((skip, "comment") for skip in listed.commented),
            *((skip, "baseline") for skip in accepted),
        ],
        models=models,
        verify=cache(
            lambda: verdicts.verified(ran, shown, judged.raised, job.suppressions.ignores)
        ),
        credits=verdicts.credits(shown.datasets),
        unchecked=unchecked,
        disabled=_disabled(job, intake, shown),
        files=list(intake.files),
        tables=shown.datasets,
        strict=job.settings.strict,
        sources=job.sources,
    )
    return Conclusion(result, partial(baselines.record, job.top, findings, acceptable), acceptable)


def conclude_profile(job: Job, intake: Intake) -> Result:
    """No rule is run."""
    listed = listings(job, intake._replace(whole=True), Project(Facts(), [], []))
    _, accepted = _baselines(job, ()).part_listings(listed.acceptable)
    skipped = _without(listed.skipped, accepted)
    return Result(
        job.command,
        job.scope.root,
        job.cwd,
        skipped=skipped,
        failures=listed.failures,
        refused=skipped if job.settings.strict else [],
        tables=[dataset for dataset in intake.project.datasets if dataset.profile],
        sources=job.sources,
    )


def _without(listed: list[Skipped], accepted: list[Skipped]) -> list[Skipped]:
    return list(filterfalse(set(accepted).__contains__, listed))


def _named_part(job: Job, intake: Intake, findings: tuple[Finding, ...]) -> Project:
    project, touches = intake.project, job.scope.touches
    if intake.whole:
        return project
    reached = {model for finding in findings for model in finding.models}
    models = [m for m in project.facts.models if m in reached or job.scope.holds_model(m)]
    reached.update(models)
    claims = {each.predictions: each.claims for each in job.settings.evaluations}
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


def _baselines(job: Job, raised: tuple[Finding, ...]) -> baseline.Baselines:
    """The project's own, and those of the projects around it that were checked with it."""
    roots: dict[Path, Path] = {}
    each: Job | None = job
    while each:
        if each.settings.baseline:
            roots[each.settings.baseline] = each.scope.root
        each = each.outer
    return baseline.Baselines(roots, job.sources, raised)


def _suppressed(job: Job, judged: judging.Judgement) -> list[Suppressed]:
    in_order = sorted(judged.suppressed, key=lambda each: each.finding.order)
    return [Suppressed(job.identities.fingerprinted(finding), by) for finding, by in in_order]


def _disabled(job: Job, intake: Intake, shown: Project) -> list[str]:
    """A rule that `per-file-ignores` covers in all that was checked is as good as off."""
    tables = (dataset.path for dataset in shown.datasets if not dataset.models)
    checked = {*intake.files, *tables, *(each.place.path for each in shown.evaluations)}
    ignores = job.suppressions.ignores
    running = [n for n in job.rules if not checked or not all(ignores(n, p) for p in checked)]
    return disabled_rules(running, notes=job.command == "audit")
