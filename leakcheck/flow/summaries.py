"""Statistics: values that are learned from a table's rows, and how they reach other columns."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.flow import lineage
from leakcheck.flow.facts import Step, StepKind
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table
from leakcheck.flow.terms import Call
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


def selecting(names: Value) -> tuple[Step, ...]:
    """The steps that chose these column names."""
    return tuple(
        step if step.kind is StepKind.SELECTOR else replace(step, kind=StepKind.SELECTOR)
        for step in blend(names).steps
        if step.kind is StepKind.SELECTOR or step.call.name in RANKING
    )
