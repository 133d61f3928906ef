"""Which rules run."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from leakcheck.facts.findings import Severity
from leakcheck.project.settings import Settings
from leakcheck.rulebook.registry import Rule, all_rules


def enabled_rules(settings: Settings, *, notes: bool) -> dict[str, Rule]:
    chosen = set(settings.select) or _default_rules(settings.severity, notes)
    names = chosen.union(settings.extend_select).difference(settings.ignore)
    return {name: all_rules()[name] for name in sorted(names)}


def disabled_rules(running: Iterable[str], *, notes: bool) -> list[str]:
    """The others that would run with no settings and no options."""
    return sorted(_default_rules({}, notes).difference(running))


def _default_rules(severity: Mapping[str, Severity], notes: bool) -> set[str]:
    return {
        name
        for name, rule in all_rules().items()
        if notes or severity.get(name, rule.severity) is not Severity.NOTE
    }
