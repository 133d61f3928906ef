"""Statistics: values that are learned from a table's rows, and how they reach other columns."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.terms import Call
from leakcheck.flow import lineage
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table
from leakcheck.flow.values import Unknown, Value, blend

# Choosing columns by their missing or distinct values is cleaning, not learning.
RANKING = frozenset({"corr", "corrwith", "corrcoef", "cov", "var"})


def learned(table: Table, name: str, site: Site, kind: StepKind = StepKind.STATISTIC) -> Step:
    inputs = frozenset(column.identity for column in table.features().every if column.sure)
    return Step(site.place, kind, Call(name), table.rows, inputs=inputs, via=site.run.via)


def statistic(table: Table, name: str, site: Site) -> Unknown:
    result = Unknown()
    result.steps = (learned(table, name, site),)
    if table.only and name in ("mean", "median", "min", "max", "std"):
        result.formula = lineage.formula("statistic", table.only.formula, name)
    return result


def used(value: Value, use: str) -> tuple[Step, ...]:
    """The steps behind a value, with the statistics among them noted as used this way."""
    steps = blend(value).steps
    for step in steps:
        if step.kind is StepKind.STATISTIC and not step.use:
            step.use = use
    return steps


def _ranks(step: Step) -> bool:
    return step.kind is StepKind.SELECTOR or step.call.name in RANKING


def cut_off(ranking: Value, keeps: Value) -> None:
    """Note how many of a ranking's columns the code takes, or above which value."""
    if isinstance(ranking, Unknown) and isinstance(keeps, int | float) and keeps > 0:
        for step in ranking.steps:
            if _ranks(step) and step.keeps is None and "Select" not in step.call.name:
                step.keeps = keeps


def selecting(names: Value, dropping: bool = False) -> tuple[Step, ...]:
    """The steps that chose these column names."""
    steps = filter(_ranks, blend(names).steps)
    return tuple(
        replace(step, kind=StepKind.SELECTOR, keeps=None if dropping else step.keeps)
        if step.kind is not StepKind.SELECTOR or (dropping and step.keeps)
        else step
        for step in steps
    )
