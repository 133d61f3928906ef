"""What the page says first: its verdict, and the order of its findings and models."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from leakcheck.output import not_known
from leakcheck.output.groups import grouped, pointed
from leakcheck.output.html import costs
from leakcheck.output.html.filters import SEVERITIES, Filters
from leakcheck.output.json import Document
from leakcheck.output.locations import location
from leakcheck.output.wording import other_metric
from leakcheck.rulebook.registry import all_rules


class Verdict(NamedTuple):
    tone: str  # a severity, or `good`
    headline: str


class Outline:
    """Findings and models are costliest first, each with an `anchor` to link to.

    `faults` and `notes` are what is displayed, where one entry can hold several findings.
    """

    def __init__(self, report: Document) -> None:
        shown = map(pointed, report["findings"])
        findings = [{**each, "anchor": f"finding-{each['fingerprint']}"} for each in shown]
        self.findings = sorted(findings, key=_finding_rank)
        self._by_fingerprint = {found["fingerprint"]: found for found in findings}
        entries = sorted(map(_card, grouped(findings)), key=lambda e: _finding_rank(e["costliest"]))
        self.faults = _faults(entries)
        self.notes = entries[len(self.faults) :]
        self.filters = Filters(findings)
        self.models = _anchored("model", sorted(self._models(report), key=_model_rank))
        self.evaluations = _anchored("evaluation", _evaluations(report))
        self.verdict = _verdict(report, _faults(findings), self.models)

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


def _card(entry: Document) -> Document:
    members = entry["members"]
    return {
        **entry,
        "anchor": f"group-{entry['fingerprint']}" if members[1:] else entry["anchor"],
        "costliest": min(members, key=_finding_rank),
        "trace": [{**step, "within": location({**step, "line": None})} for step in entry["trace"]],
    }


def _evaluations(report: Document) -> list[Document]:
    """Each with its model's name, if known. False claims lead, then true ones."""
    names = {n: model["estimator"] for model in report["models"] for n in model["evaluations"]}
    named = [{**each, "estimator": names.get(n)} for n, each in enumerate(report["evaluations"])]
    named.sort(key=lambda e: (not e["mismatches"], not e["claimed"], e["side"] == "train"))
    return [{**each, "headline": _headline(each)} for each in named]


def _headline(evaluation: Document) -> Document | None:
    """The figure for the first screen: a false claim, or a true one, or else the first metric."""
    claims, metrics = evaluation["claimed"], evaluation["metrics"]
    readings = [e for e in evaluation["other_readings"] if e["claimed"] == claims.get(e["metric"])]
    plain = [
        {"metric": metric, "claimed": claims.get(metric), "recomputed": value}
        for metric, value in metrics.items()
        if metric not in {each["metric"] for each in readings}
    ]
    figures = sorted([*plain, *readings], key=lambda each: each["claimed"] is None)
    return next(({"reading": None, **e} for e in (*evaluation["mismatches"], *figures)), None)


def _faults(findings: list[Document]) -> list[Document]:
    return [found for found in findings if found["severity"] != "note"]


def _anchored(kind: str, entries: list[Document]) -> list[Document]:
    return [{**entry, "anchor": f"{kind}-{n}"} for n, entry in enumerate(entries, start=1)]


def _finding_rank(finding: Document) -> tuple[bool, float, bool, int]:
    impact = None if other_metric(finding) else finding["impact"]
    severity = finding["severity"]
    is_note = severity == "note"
    return is_note, -costs.size(impact), costs.negligible(impact), SEVERITIES.index(severity)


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
