"""Statistics: values that are learned from a table's rows, and how they reach other columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from leakcheck.facts import algebra
from leakcheck.facts.records import Column, Step, StepKind
from leakcheck.facts.terms import Call
from leakcheck.flow.operations.row_filters import is_one_sample
from leakcheck.flow.running.handlers import METHODS, declaration_of
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Unknown, Value, blend


def learned(table: Table, name: str, site: Site, kind: StepKind = StepKind.STATISTIC) -> Step:
    inputs = frozenset(column.identity for column in table.features().every if column.sure)
    return Step(
        site.place,
        StepKind.STATELESS if table.kind == "row" and is_one_sample(table) else kind,
        Call(name),
        table.rows,
        inputs=inputs,
        via=site.run.via,
        arguments=site.arguments,
        within=table.group[0],
        momentary=table.group[1],
    )


def statistic(table: Table, name: str, site: Site) -> Unknown:
    result = Unknown()
    is_origin = name in ("min", "max") and table.only and _counts_time(table, table.only)
    kind = StepKind.STATELESS if is_origin else StepKind.STATISTIC  # any origin would do
    result.steps = (learned(table, name, site, kind),)
    if table.only and name in ("mean", "median", "min", "max", "std"):
        result.formula = lineage.formula("statistic", table.only.formula, name)
    return result


def _is_time(table: Table, column: Column) -> bool:
    listed = (source.options.get("parse_dates") for source in table.rows.sources)
    parsed = any(isinstance(names, list) and column.origin in names for names in listed)
    return column.dtype == "date" or parsed


def _counts_time(table: Table, column: Column) -> bool:
    is_part = column.formula is not None and column.formula.op == "part"
    return not any(table.group) and (is_part or _is_time(table, column))


def of_earlier_groups(table: Table) -> Table:
    """A period's statistic that is shifted on to a later period was known by then."""
    places = {source.place for source in table.rows.sources if source.reader == "groupby"}

    def known(step: Step) -> Step:
        is_own = step.place in places and step.kind is StepKind.STATISTIC
        return replace(step, kind=StepKind.STATELESS) if is_own else step

    return table.each(lambda c: c._replace(steps=tuple(map(known, c.steps)))) if places else table


def grouping(whole: Table, keys: Iterable[Value]) -> tuple[frozenset[str], bool]:
    """The source columns among the keys that group a table, and whether one of them is a time."""
    tables = [whole.holding(whole.column(key)) if isinstance(key, str) else key for key in keys]
    columns = [t.only for t in tables if isinstance(t, Table) and t.only and t.only.origin]
    names = {"index" for table in tables if isinstance(table, Table) and table.kind == "index"}
    for key in (t.only for t in tables if isinstance(t, Table) and t.only and not t.only.origin):
        parts = {name for name in key.inputs if isinstance(name, str)}
        names |= parts if len(parts) > 1 else set()  # they are joined to make one key
    within = frozenset(names | {str(column.origin) for column in columns})
    return within, any(_is_time(whole, column) for column in columns)


def within_groups(made: Table, whole: Table, keys: Iterable[Value]) -> Table:
    """Note that the statistics which `made` has gained are each of one group of `whole`."""
    (within, momentary), earlier = grouping(whole, keys), set(whole.steps)

    def noted(column: Column) -> Column:
        steps = tuple(
            replace(step, within=within, momentary=momentary)
            if step not in earlier and algebra.same(step.rows, whole.rows)
            else step
            for step in column.steps
        )
        return column._replace(steps=steps)

    return made.each(noted) if within else made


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
