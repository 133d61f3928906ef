"""How a rule declares itself, and how the rules are found."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import InputError
from leakcheck.facts.findings import Finding, Severity

if TYPE_CHECKING:
    from leakcheck.rulebook.context import Project

Check = Callable[["Project"], Iterator[Finding]]


class Rule(NamedTuple):
    name: str
    severity: Severity
    check: Check
    needs_data: bool  # it can say nothing, or less, without the tables

    @property
    def documentation(self) -> str:
        return sys.modules[self.check.__module__].__doc__ or ""

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]

    def run(self, project: Project, chosen: Severity | None = None) -> Iterator[Finding]:
        """`chosen` is the severity that the settings give this rule."""
        for finding in self.check(project):
            severity = chosen or finding.severity or self.severity
            yield replace(finding, rule=self.name, severity=severity)


def rule(name: str, severity: Severity, *, needs_data: bool = False) -> Callable[[Check], Rule]:
    """Declare a module's `check` function as a rule."""
    return lambda check: Rule(name, severity, check, needs_data)


@cache
def all_rules() -> dict[str, Rule]:
    package = importlib.import_module("leakcheck.rules")
    names = (f"{package.__name__}.{found.name}" for found in pkgutil.iter_modules(package.__path__))
    rules: list[Rule] = [importlib.import_module(name).check for name in names]
    return {found.name: found for found in rules}


def known_rules(names: Iterable[str], where: str) -> tuple[str, ...]:
    """The names, once each is known to be a rule's."""
    names = tuple(names)
    for name in names:
        if name not in all_rules():
            raise InputError(f"{where}: {unknown_name('rule', name, all_rules())}")
    return names


def unknown_name(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is unknown, and suggest the nearest known one."""
    import difflib

    nearest = difflib.get_close_matches(name, list(known), n=1, cutoff=0.5)
    return f"unknown {kind} `{name}`" + (f"; did you mean `{nearest[0]}`?" if nearest else "")
