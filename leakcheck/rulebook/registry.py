"""How a rule declares itself, and how the rules are found."""

from __future__ import annotations

import importlib
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Concatenate, Literal, NamedTuple, ParamSpec

from leakcheck.core.errors import known_names
from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.recipes import name_of

if TYPE_CHECKING:
    from leakcheck.core.places import Place
    from leakcheck.fixes.patches import Proposer
    from leakcheck.replay.corrections import Remedy
    from leakcheck.rulebook.clean import Clean
    from leakcheck.rulebook.context import Project

Check = Callable[["Project"], Iterator[Finding]]
Proposers = Sequence["Proposer"]
P = ParamSpec("P")


class Rule(NamedTuple):
    """All that the engine, replay and the reports know about a rule."""

    check: Check
    name: str
    severity: Severity
    needs_data: bool = False  # it can say little or nothing without the tables
    helped_by_data: bool = False  # the tables can raise a finding that the code alone does not
    seeks_copies: bool = False  # texts and pictures are compared only if such a rule is on
    # Its findings name features: `allow` answers them, and it gives way one column at a time.
    about_features: bool = False
    about_comments: bool = False  # it runs last, once the comments in use are known
    gives_way_to: tuple[str, ...] = ()  # the rules that report a cause which fits both
    # Whether one of its findings makes another about the same model needless. It is asked first.
    explains: Callable[[Finding, Finding], bool] | None = None
    # Where the report draws its findings. It is needed if their place does not tell: one call,
    # such as `cross_val_score`, can be the split, the fit and the score.
    stage: Literal["split", "features", "choose", "score"] | None = None
    correction: Remedy | None = None  # how replay takes the fault away
    unmeasured: str | None = None  # or why it cannot
    corrected_metric: str | None = None  # if its cost sets another metric beside the project's own
    clean: Clean | None = None  # what is verified where it raises nothing
    extent: Callable[[Finding], int] | None = None  # a baseline holds a fault until this grows
    # Its ways to fix a finding, the best first. It imports them, so that a plain check need not.
    fixes: Callable[[], Proposers] | None = None

    @property
    def documentation(self) -> str:
        return sys.modules[self.check.__module__].__doc__ or ""

    @property
    def summary(self) -> str:
        return self.documentation.partition("\n")[0]

    def run(self, project: Project) -> Iterator[Finding]:
        for finding in self.check(project):
            severity, edit_at = finding.severity or self.severity, self._edit_at(finding)
            message, advice, *evidence = map(
                name_of, (finding.message, finding.help, *finding.evidence)
            )
            yield replace(
                finding,
                message=message,
                help=advice,
                evidence=tuple(evidence),
                rule=self.name,
                severity=severity,
                edit_at=edit_at,
            )

    def _edit_at(self, finding: Finding) -> Place | None:
        if finding.edit_at or not (finding.models and (self.fixes or self.clean)):
            return finding.edit_at
        fitted = (model for model in finding.models if model.place == finding.place)
        model = next(fitted, None) if self.about_features else None
        return (model and model.features.picked_at) or (
            finding.place if finding.place.line else None
        )


def _decorator(make: Callable[Concatenate[Check, P], Rule]) -> Callable[P, Callable[[Check], Rule]]:
    return lambda *args, **traits: lambda check: make(check, *args, **traits)


# `@rule(name, severity, ...)` declares a module's `check` function, with the fields of `Rule`.
rule = _decorator(Rule)


@cache
def all_rules() -> dict[str, Rule]:
    package = importlib.import_module("leakcheck.rules")
    names = (f"{package.__name__}.{found.name}" for found in pkgutil.iter_modules(package.__path__))
    rules: list[Rule] = [importlib.import_module(name).check for name in names]
    return {found.name: found for found in rules}


def known_rules(names: Iterable[str], where: str) -> tuple[str, ...]:
    """The names, once each is known to be a rule's."""
    return known_names("rule", names, all_rules(), where)
