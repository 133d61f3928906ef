"""One result from those of several projects. What they share, such as a helper, is told once."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TypeVar

from leakcheck.core.places import Place
from leakcheck.engine.result import Coverage, Result, Sources, Verified
from leakcheck.facts.findings import Finding, Severity

T = TypeVar("T")


def combined(results: Sequence[Result]) -> Result:
    first, *others = results
    if not others:
        return first

    def every(part: Callable[[Result], Iterable[T]]) -> list[T]:
        return [item for result in results for item in part(result)]

    def distinct(part: Callable[[Result], Iterable[T]]) -> list[T]:
        return list(dict.fromkeys(every(part)))

    findings = _united(every(lambda result: result.findings))
    failing = {_cause(finding) for finding in every(lambda result: result.failing)}
    models = _fit_places(every(lambda result: result.models), findings)
    # A helper that has no caller in its own project can have one in another.
    followed = {entry.model.place for entry in models if entry.followed}
    listed = distinct(lambda result: result.skipped)
    skipped = dict.fromkeys(s for s in listed if s.kind != "model" or s.place not in followed)
    suppressed = {_cause(each.finding): each for each in every(lambda result: result.suppressed)}
    return replace(
        first,
        findings=sorted(findings.values(), key=lambda finding: finding.order),
        failing=[finding for cause, finding in findings.items() if cause in failing],
        suppressed=[each for cause, each in suppressed.items() if cause not in findings],
        evaluations=every(lambda result: result.evaluations),
        skipped=list(skipped),
        failures=distinct(lambda result: result.failures),
        refused=[skip for skip in distinct(lambda result: result.refused) if skip in skipped],
        accepted=[pair for pair in distinct(lambda r: r.accepted) if pair[0] not in skipped],
        models=models,
        verify=cache(lambda: list(_verified(results))),
        credits=distinct(lambda result: result.credits),
        unchecked=dict(every(lambda result: result.unchecked.items())),
        disabled=sorted(distinct(lambda result: result.disabled)),
        files=distinct(lambda result: result.files),
        tables=every(lambda result: result.tables),
        strict=any(result.strict for result in results),
        sources=Sources(every(lambda result: result.sources.workspaces)),
    )


def _cause(finding: Finding) -> Hashable:
    return finding.rule, finding.place, frozenset(finding.columns)


def _united(findings: list[Finding]) -> dict[Hashable, Finding]:
    united: dict[Hashable, Finding] = {}
    for finding in sorted(
        findings, key=lambda f: (f.severity is Severity.NOTE, f.severity is not Severity.ERROR)
    ):
        worst = united.get(_cause(finding))
        models = worst.models + finding.models if worst else finding.models
        united[_cause(finding)] = replace(worst or finding, models=models)
    return united


def _fit_places(entries: list[Coverage], findings: dict[Hashable, Finding]) -> list[Coverage]:
    by_place: dict[Place, list[Coverage]] = {}
    for entry in sorted(entries, key=lambda entry: entry.model.place.order):
        by_place.setdefault(entry.model.place, []).append(entry)
    united = []
    for group in by_place.values():
        called = [entry for entry in group if entry.called] or group
        causes = dict.fromkeys(_cause(found) for entry in group for found in entry.findings)
        shown = min(called, key=lambda entry: entry.followed)
        united.append(shown._replace(findings=tuple(findings[cause] for cause in causes)))
    return united


def _verified(results: Sequence[Result]) -> Iterator[Verified]:
    """A place is verified only if it is so in every project that fits a model there."""
    statements = {each.rule: each.statement for result in results for each in result.verified}
    for rule, statement in sorted(statements.items()):
        proved: set[Place] = set()
        doubted: set[Place] = set()
        for result in results:
            ours = {at for each in result.verified if each.rule == rule for at in each.places}
            proved |= ours
            doubted |= {entry.model.place for entry in result.models if entry.called} - ours
        if places := sorted(proved - doubted, key=lambda place: place.order):
            yield Verified(rule, statement, tuple(places))
