"""Statistics: values that are learned from a table's rows, and how they reach other columns."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.terms import Call
from leakcheck.flow import lineage
from leakcheck.flow.handlers import METHODS, declaration_of
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table
from leakcheck.flow.values import Unknown, Value, blend


def learned(table: Table, name: str, site: Site, kind: StepKind = StepKind.STATISTIC) -> Step:
    inputs = frozenset(column.identity for column in table.features().every if column.sure)
    return Step(
        site.place,
        kind,
        Call(name),
        table.rows,
        inputs=inputs,
        via=site.run.via,
        arguments=site.arguments,
    )


def statistic(table: Table, name: str, site: Site) -> Unknown:
    result = Unknown()
    result.steps = (learned(table, name, site),)
    if table.only and name in ("mean", "median", "min", "max", "std"):
        result.formula = lineage.formula("statistic", table.only.formula, name)
    return result


def used(value: Value, use: str) -> tuple[Step, ...]:
    """The steps behind a value, with the statistics among them noted as used this way."""
    return tuple(
        replace(step, use=use) if use and step.kind is StepKind.STATISTIC and not step.use else step
        for step in blend(value).steps
    )


def _ranks(step: Step) -> bool:
    summary = METHODS.get(("table", step.call.name))
    return step.kind is StepKind.SELECTOR or bool(summary and summary.declaration.ranks)


def cut_off(ranking: Value, keeps: Value) -> None:
    """Note how many of a ranking's columns the code takes, or above which value."""
    if isinstance(ranking, Unknown) and isinstance(keeps, int | float) and keeps > 0:
        ranking.steps = tuple(
            replace(step, keeps=keeps) if _ranks(step) and _is_uncut(step) else step
            for step in ranking.steps
        )


def _is_uncut(step: Step) -> bool:
    """A selector says for itself how many it keeps."""
    return step.keeps is None and declaration_of(step.call.name).role != "transformer"


def selecting(names: Value, dropping: bool = False) -> tuple[Step, ...]:
    """The steps that chose these column names."""
    behind = blend(names)
    rankings = [step for step in behind.steps if _ranks(step)]
    cut = {step.place for step in rankings if step.keeps}
    selectors = (
        replace(step, kind=StepKind.SELECTOR, keeps=None if dropping else step.keeps)
        for step in rankings
        if step.keeps or step.place not in cut
    )
    return (*selectors, *behind.marks)
