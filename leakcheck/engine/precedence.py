"""One cause gives one finding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from leakcheck.facts.findings import Finding, Severity, listed
from leakcheck.rulebook.registry import all_rules

_REPEATS_SPELLED_OUT = 5


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """Unite those with the same rule, place and columns."""
    merged = []
    for group in _grouped(findings, lambda f: (f.rule, f.place, frozenset(f.columns))):
        first = _united(group)
        # With no model to tell them apart, each message is a fact of its own.
        others = (found.message for found in group if not found.models)
        more = [message for message in dict.fromkeys(others) if message != first.message]
        merged.append(replace(first, evidence=(*first.evidence, *more)))
    return merged


def merge_notes(findings: Iterable[Finding]) -> list[Finding]:
    """Unite the repeats of one note in a file."""
    merged = []
    for group in _grouped(findings, _note_key):
        first, *repeats = group
        lines = [
            f"also at {_where(found)}"
            + ("" if found.message == first.message else f": {found.message}")
            for found in repeats[:_REPEATS_SPELLED_OUT]
        ]
        if more := repeats[_REPEATS_SPELLED_OUT:]:
            lines.append(f"and at {len(more):,} more in this file")
        columns = tuple(dict.fromkeys(name for found in group for name in found.columns))
        merged.append(replace(_united(group), columns=columns, evidence=(*first.evidence, *lines)))
    return merged


def _note_key(finding: Finding) -> Hashable:
    return (finding.rule, finding.place.path) if finding.severity is Severity.NOTE else id(finding)


def _where(finding: Finding) -> str:
    place = finding.place
    parts = [f"{unit} {at}" for unit, at in (("cell", place.cell), ("line", place.line)) if at]
    return ", ".join(parts) or "this table"


def _grouped(
    findings: Iterable[Finding], key: Callable[[Finding], Hashable]
) -> list[list[Finding]]:
    groups = defaultdict(list)
    for finding in sorted(findings, key=lambda found: found.order):
        groups[key(finding)].append(finding)
    return list(groups.values())


def _united(group: list[Finding]) -> Finding:
    worst = min(group, key=lambda found: found.severity is not Severity.ERROR)
    models = (model for found in (worst, *group) for model in found.models)
    return replace(worst, models=tuple(dict.fromkeys(models)))


def apply_precedence(findings: list[Finding]) -> list[Finding]:
    """Leave out what another rule already says about the same model."""
    findings = list(_unexplained(findings))
    named: dict[tuple[str, object], set[str]] = {}
    for finding in findings:
        for subject in finding.models or [finding.place.path]:
            named.setdefault((finding.rule, subject), set()).update(finding.columns)

    def covered(finding: Finding, subject: object) -> set[str]:
        rule = all_rules()[finding.rule]
        others = rule.gives_way_to if rule.about_features else ()
        return {name for other in others for name in named.get((other, subject), ())}

    def is_explained(finding: Finding, subject: object) -> bool:
        rule = all_rules()[finding.rule]
        if rule.about_features:
            return bool(finding.columns) and covered(finding, subject) >= set(finding.columns)
        return any((other, subject) in named for other in rule.gives_way_to)

    kept = []
    for finding in findings:
        subjects = finding.models or [finding.place.path]
        if left := [subject for subject in subjects if not is_explained(finding, subject)]:
            everywhere = set.intersection(*(covered(finding, subject) for subject in left))
            models = tuple(model for model in finding.models if model in left)
            narrowed = without_columns(finding, everywhere, "reported under another rule")
            kept.append(replace(narrowed, models=models))
    return kept


def _unexplained(findings: list[Finding]) -> Iterator[Finding]:
    asked = defaultdict(list)
    for finding in findings:
        if explains := all_rules()[finding.rule].explains:
            for model in finding.models:
                asked[model].append(partial(explains, finding))
    for finding in findings:
        left = tuple(m for m in finding.models if not any(test(finding) for test in asked[m]))
        if left == finding.models:
            yield finding
        elif left:
            yield replace(finding, models=left)


def without_columns(finding: Finding, columns: Collection[str], why: str) -> Finding:
    """The finding for its other columns. Its evidence is about them all, so it says which left."""
    gone = [name for name in finding.columns if name in columns]
    if not gone:
        return finding
    left = tuple(name for name in finding.columns if name not in columns)
    return replace(
        finding,
        columns=left,
        help=finding.help.replace(listed(finding.columns), listed(left)),
        evidence=(*finding.evidence, f"{listed(gone)} {'are' if gone[1:] else 'is'} {why}"),
    )
