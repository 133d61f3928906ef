"""Which rules run, and how a failure in one part is kept from the others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from leakcheck.core.places import InputError, Place, Skipped
from leakcheck.engine.result import Result
from leakcheck.facts.findings import Finding, Severity
from leakcheck.project.settings import Settings
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Rule, all_rules


def enabled_rules(settings: Settings, *, notes: bool) -> dict[str, Rule]:
    chosen = set(settings.select) or {
        name
        for name, rule in all_rules().items()
        if notes or settings.severity.get(name, rule.severity) is not Severity.NOTE
    }
    names = chosen.union(settings.extend_select).difference(settings.ignore)
    return {name: all_rules()[name] for name in sorted(names)}


def run_rules(
    rules: Iterable[Rule], project: Project, settings: Settings, result: Result
) -> list[Finding]:
    findings: list[Finding] = []
    for rule in rules:
        with isolated(f"the rule `{rule.name}`", result, rule.name):
            findings.extend(rule.run(project, settings.severity.get(rule.name)))
    return findings


@contextmanager
def isolated(what: str, result: Result, rule: str | None = None) -> Iterator[None]:
    """Record a crash as a failure, which gives exit status 2, and carry on."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = f"internal error in {what}: {describe(error)}"
        result.failures.append(Skipped("code", Place(result.root), reason))
        if rule:
            result.unchecked[rule] = "it failed"


def describe(error: Exception) -> str:
    """One line, with the last place in leakcheck's own code, for a bug report."""
    import traceback

    package = {Path(__file__).parents[1].name, "rules"}
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if package.intersection(Path(frame.filename).parts)]
    where = f" at {Path(own[-1].filename).name}:{own[-1].lineno}" if own else ""
    text = str(error).partition("\n")[0][:200]
    return f"{type(error).__name__}{where}: {text}"
