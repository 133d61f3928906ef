"""Roles of calls that take tables and give them back: changed, split or resampled."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.rows import Resample, Rows
from leakcheck.facts.scales import ScaleChange
from leakcheck.facts.terms import Call
from leakcheck.flow.operations import indexing, learning, row_filters, statistics
from leakcheck.flow.operations.coercion import as_table, marks_on, tables_in
from leakcheck.flow.operations.dispatch import is_class
from leakcheck.flow.operations.signatures import unmodelled
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.handlers import construct
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import rescaling
from leakcheck.flow.state.declarations import Declaration
from leakcheck.flow.state.plain_data import call_of
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import (
    Bundle,
    LibraryObject,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
    key_of,
    pair,
)
from leakcheck.libraries.roles.catalogue import operand, role


def _data(site: Site) -> list[Value]:
    """The arguments that hold rows. The first may be one of which nothing is known yet."""
    given: list[Value] = [site.receiver] if isinstance(site.receiver, Table | Bundle) else []
    given += [*site.args, *site.kwargs.values()]
    known = [value for value in given if tables_in(value)]
    first = next(iter(given), None)
    may_be_data = isinstance(first, Unknown) and not first.shaped and not first.is_name
    return [first, *known] if may_be_data and not is_class(site) else known


def _tables(site: Site) -> list[Table]:
    return [as_table(value, site, "frame") for value in _data(site)]


def _returned(given: Sequence[Table], made: Sequence[Table], site: Site) -> Value:
    """Of tables with the same rows, such as inputs and labels, the first may come back alone."""
    if site.is_discarded and not site.declaration.on:
        for table, changed in zip(given, made, strict=True):
            indexing.update(table, changed.but())
    if any(table.rows != given[0].rows for table in given):
        return pair(*made)
    return made[0] if made[0].kind == "row" else made[0].but(results=tuple(made))


def _transformer(site: Site, kind: StepKind) -> LibraryObject:
    made = construct(site, "transformer")
    made.declaration = made.declaration._replace(step=kind)
    return made


@role("row-wise", public=True)
def _row_wise(site: Site) -> Value:
    if not (tables := _tables(site)):
        is_value = site.receiver or (site.values and not is_class(site))
        return blend(*site.values) if is_value else _transformer(site, StepKind.STATELESS)
    owner = learning.learner_of(site.receiver)
    steps = (owner.step,) if owner and owner.step else marks_on(site.receiver)
    steps += statistics.used(Seq(value for value in site.values if not tables_in(value)), "")
    columns = [table for table in tables if table.only and table.rows == tables[0].rows]
    made = [derived([table], site).with_steps(steps) for table in tables]
    result = _returned(tables, made, site)
    if isinstance(result, Table) and len(columns) == len(tables) > 1:
        return derived(columns, site).with_steps(steps).but(results=result.results)
    return result


@role("learns", "learns-from", public=True)
@role("sees-label", "learns-from", public=True)
def _learns(site: Site) -> Value:
    tables, how = _tables(site), site.declaration
    is_object = is_class(site) or not (tables or site.receiver)
    owner = (
        _transformer(site, StepKind.ENCODER) if is_object else learning.learner_of(site.receiver)
    )
    if not tables:
        return owner or Unknown()
    taught = as_table(site.parameter(how.learns_from), site) if how.learns_from else None
    apart = list({table.rows: table for table in tables}.values())
    rows = (taught or stacked(apart)).rows
    step = fitted_step(site, StepKind.ENCODER, Call(how.name), rows, how.role == "sees-label")
    if owner:
        owner.step = step
        if is_object or site.is_discarded or site.short_name == "fit":
            return site.receiver or owner
    return _returned(tables, [derived([t], site).with_steps((step,)) for t in tables], site)


def fitted_step(site: Site, kind: StepKind, call: Call, rows: Rows, supervised: bool) -> Step:
    return Step(
        site.place, kind, call, rows, supervised, via=site.run.via, arguments=site.arguments
    )


def is_sample(table: Table) -> bool:
    """What a step learns from one sample, and applies to it, owes nothing to any other."""
    return table.kind == "row" and row_filters.is_one_sample(table)


def is_stateless(how: Declaration, options: Mapping[str, Value]) -> bool:
    """An empty list in `stateless-if` stands for any value that the code supplies, and
    `"default"` for none.
    """

    def holds(given: Value, values: tuple[object, ...]) -> bool:
        return is_certain(given) and given in values if values else given not in (None, "auto")

    return bool(how.stateless_if) and all(
        holds(options.get(name, "default" if values else None), values)
        for name, values in how.stateless_if.items()
    )


@role("scales", "across stateless-if")
def _scales(site: Site) -> Value:
    """It learns from each column or, across them, nothing. `across` is its default."""
    table, axis = as_table(operand(site), site), site.parameter("axis")
    if isinstance(axis, Unknown):
        return unmodelled("axis", site)
    by_row = site.declaration.across if axis is None else axis != 0
    by_row = by_row != (table.view == "transposed") or is_sample(table)
    kind = (
        StepKind.STATELESS
        if by_row or is_stateless(site.declaration, site.kwargs)
        else StepKind.SCALER
    )
    step = Step(site.place, kind, call_of(site.name, (), site.kwargs), table.rows)
    change = ScaleChange.SCALE if step.learns else None
    table = table.each(lambda c: rescaling.rescaled(c, change, site.place), view=table.view)
    return table.with_steps((step,)).but(
        kind="row" if table.kind == "row" else "array", view=table.view
    )


@role("ranks-features")
def _ranks_features(site: Site) -> Value:
    rows = as_table(operand(site), site).rows
    relevance = Unknown()
    relevance.steps = (Step(site.place, StepKind.SELECTOR, Call(site.name), rows, True),)
    return relevance


@role("filters")
def _filters(site: Site) -> Value:
    """Some of the rows. The same arguments give the same ones."""
    key = (site.name, *map(key_of, site.values))
    return row_filters.narrowed(
        as_table(operand(site), site), row_filters.unknown_filter(key, site)
    )


@role("resamples", "adds", public=True)
def _resamples(site: Site) -> Value:
    if not (tables := _tables(site)):
        return construct(site, "sampler")
    how = site.declaration
    event = Resample(site.unique(), site.place, Call(how.name), how.adds, site.run.via)
    return _returned(tables, [row_filters.narrowed(table, event) for table in tables], site)


@role("splits", "random grouped order", public=True)
def _splits(site: Site) -> Value:
    how = site.declaration
    takes_any_number = ("*arrays",) in how.parameters
    data = site.args if takes_any_number else _arrays(site)
    if not data:
        return construct(site, "splitter") if is_class(site) else Unknown()
    site.run.drafts.evaluates = True
    data = [value if isinstance(value, Bundle) else as_table(value, site) for value in data]
    options = {name: value for name, value in site.kwargs.items() if value is not None}
    if "stratify" in options:
        options["stratify"] = True
    random = how.random and options.get("shuffle", True) not in (False, 0)
    if options.get("shuffle") is True:
        del options["shuffle"]
    if not takes_any_number:  # its other arguments may decide where it cuts
        options = {name: value for name, value in options.items() if not tables_in(value)}
        options["arguments"] = pair(*(value for value in site.args if not tables_in(value)))
        options.update({} if random else {"shuffle": False})
    rows = as_table(data[0], site).rows
    split = row_filters.new_split(
        site, site.name, rows, options, random=random, grouped=how.grouped
    )
    split = split if takes_any_number else replace(split, seeded=True)  # it may seed itself
    sides = [[row_filters.side_of(value, split, index) for index in (0, 1)] for value in data]
    groups = sides if how.order == "by-table" else zip(*sides, strict=True)
    return Seq(side for group in groups for side in group)


def _arrays(site: Site) -> list[Value]:
    """A table that is passed by keyword after the first, such as `stratify=y`, is an option."""
    options = [site.kwargs[name] for name in ("stratify", "groups") if name in site.kwargs]
    data = _data(site)
    for option in filter(tables_in, options):
        del data[max(index for index, value in enumerate(data) if value is option)]
    return data
