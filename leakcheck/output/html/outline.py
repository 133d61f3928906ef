"""What the page says first: its verdict, and the order of its findings and models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from leakcheck.output import not_known
from leakcheck.output.html import costs
from leakcheck.output.json import Document
from leakcheck.output.locations import location
from leakcheck.output.wording import other_metric
from leakcheck.rulebook.registry import all_rules

_SEVERITIES = ("error", "warning", "note")


class Verdict(NamedTuple):
    tone: str  # a severity, or `good`
    headline: str


class Outline:
    """Findings and models are costliest first, each with an `anchor` to link to."""

    def __init__(self, report: Document) -> None:
        self.findings = _anchored("finding", sorted(report["findings"], key=_finding_rank))
        self._by_fingerprint = {found["fingerprint"]: found for found in self.findings}
        self.faults = _faults(self.findings)
        self.notes = self.findings[len(self.faults) :]
        self.rules = Counter(found["rule"] for found in self.findings)
        severities = Counter(found["severity"] for found in self.findings)
        self.severities = {level: severities[level] for level in _SEVERITIES if severities[level]}
        self.occurring = {(found["severity"], found["rule"]) for found in self.findings}
        self.models = _anchored("model", sorted(self._models(report), key=_model_rank))
        self.evaluations = _anchored("evaluation", _evaluations(report))
        self.verdict = _verdict(report, self.faults, self.models)

    def _models(self, report: Document) -> Iterator[Document]:
        suppressed = _faults(report["suppressed"])
        answered = {location(fit) for found in suppressed for fit in found["models"]}
        for model in report["models"]:
            faults = _faults(self.findings_of(model["findings"]))
            yield {
                **model,
                "tone": self.tone(model["findings"]),
                "has_suppressed": location(model) in answered,
                "unfixed": sum(not fault["impact"] for fault in faults),
            }

    def findings_of(self, fingerprints: list[str]) -> list[Document]:
        return [self._by_fingerprint[each] for each in fingerprints]

    def tone(self, fingerprints: list[str]) -> str:
        """The gravest severity among these findings, notes aside."""
        levels = {found["severity"] for found in self.findings_of(fingerprints)}
        return next((level for level in ("error", "warning") if level in levels), "")


def _evaluations(report: Document) -> list[Document]:
    """Each with its model's name, if known. False claims come first, and training scores last."""
    names = {n: model["estimator"] for model in report["models"] for n in model["evaluations"]}
    named = [{**each, "estimator": names.get(n)} for n, each in enumerate(report["evaluations"])]
    return sorted(named, key=lambda each: (not each["mismatches"], each["side"] == "train"))


def _faults(findings: list[Document]) -> list[Document]:
    return [found for found in findings if found["severity"] != "note"]


def _anchored(kind: str, entries: list[Document]) -> list[Document]:
    return [{**entry, "anchor": f"{kind}-{n}"} for n, entry in enumerate(entries, start=1)]


def _finding_rank(finding: Document) -> tuple[bool, float, bool, int]:
    impact = None if other_metric(finding) else finding["impact"]
    severity = finding["severity"]
    is_note = severity == "note"
    return is_note, -costs.size(impact), costs.negligible(impact), _SEVERITIES.index(severity)


def _model_rank(model: Document) -> tuple[object, ...]:
    faults = model["tone"] != "error", model["tone"] != "warning"
    return -costs.size(model["score"]), *faults, not model["score"], bool(model["unfollowed"])


def _verdict(report: Document, faults: list[Document], models: list[Document]) -> Verdict:
    counts = report["summary"]
    many = counts["models"] > 1 or len(report["evaluations"]) > 1
    if many:
        scores = "These scores"
    else:
        scores = (
            "This score" if counts["models"] or report["evaluations"] else "A score on this data"
        )
    if faults:
        tone = "error" if counts["errors"] else "warning"
        of_comments = {name for name, rule in all_rules().items() if rule.about_comments}
        if all(fault["rule"] in of_comments for fault in faults):
            return Verdict(tone, "No findings but unused suppressions")
        if all(costs.negligible(fault["impact"]) for fault in faults):
            what = "Faults" if faults[1:] else "One fault"
            return Verdict(tone, f"{what} to fix, with no measurable effect")
        if not counts["errors"]:
            return Verdict(tone, f"{scores} may mislead")
        if many and any(not model["tone"] and not model["unfollowed"] for model in models):
            scores = "Some of these scores"
        return Verdict(tone, f"{scores} cannot be trusted yet")
    return _verdict_without_faults(report)


def _verdict_without_faults(report: Document) -> Verdict:
    if any(skip["failure"] for skip in report["skipped"]):
        return Verdict("warning", "The check is incomplete")
    if not_known.checked_nothing(report):
        return Verdict("note", "Nothing here could be checked")
    if report["skipped"] or report["accepted"]:
        return Verdict("note", "Partly not known; no faults found in the rest")
    if _faults(report["suppressed"]):
        return Verdict("note", "No findings but the suppressed ones")
    if report["disabled"]:
        return Verdict("note", "Some rules were off; the others found no faults")
    if not_known.unjudged(report):
        return Verdict("note", "Some rules could not judge; the others found no faults")
    return Verdict("good", "No faults found")


def trace(finding: Document) -> list[Document]:
    """The steps, each saying which file or cell it is `within` and whether it is at `fault`."""
    steps = finding["trace"]
    if finding["source"] and location(finding) not in map(location, steps):
        steps = [*steps, {**finding, "note": ""}]
    return [
        {
            **step,
            "within": location({**step, "line": None}),
            "fault": location(step) == location(finding),
        }
        for step in steps
    ]
