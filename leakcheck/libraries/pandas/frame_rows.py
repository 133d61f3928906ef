"""pandas: choosing, ordering and filling rows."""

from __future__ import annotations

from itertools import dropwhile

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.records import Column
from leakcheck.facts.rows import Cleaning, Event, Part, Reorder, Where
from leakcheck.facts.terms import Formula
from leakcheck.flow.operations import access, arithmetic, operators, row_filters, statistics
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.handlers import method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Map,
    Range,
    Seq,
    Slice,
    Value,
    is_certain,
    items_of,
    key_of,
    pair,
)
from leakcheck.libraries.pandas.frame_building import is_across
from leakcheck.libraries.roles.value_roles import unchanged


@method("table", "head tail")
def _head(site: Site) -> Value:
    table, count = site.table, site.arg(0, "n", default=5)
    if table.kind == "frame":
        site.run.show_table("frame", table)
    if table.view == "groups" and isinstance(count, int):  # so many of each, of who knows how many
        count = Amount.of(("rows of each group", table.rows)).times(count)
    bounds = Slice(None, count)
    if site.name == "tail":
        bounds = Slice(operators.unary("-", count, site), None)
    return row_filters.select_rows(table, bounds, site)


@method("table", "sample")
def _sample(site: Site) -> Value:
    if site.table.kind == "frame":
        site.run.show_table("frame", site.table)
    options = {
        "n": site.arg(0, "n"),
        "frac": site.arg(1, "frac", "fraction"),
        "replace": site.arg(2, "replace", "with_replacement", default=False),
        "random_state": site.arg(4, "random_state", "seed"),
        "weights": site.kwargs.get("weights"),
    }
    return _relabelled(row_filters.sampled(site.table.but(), site, options), site)


def _origins(table: Table, names: Value) -> tuple[str, ...]:
    columns = (table.column(name) for name in items_of(names) if isinstance(name, str))
    return tuple(column.origin for column in columns if column.origin)


@method("table", "dropna drop_nulls drop_duplicates")
def _clean(site: Site) -> Value:
    table = site.table
    if is_across(site, 0) and site.name == "dropna":
        return table.doubted()
    if site.kwargs.get("how") == "all" or "thresh" in site.kwargs:
        return table.but()
    name = "dropna" if site.name == "drop_nulls" else site.name
    subset = site.arg(None if site.name == "dropna" else 0, "subset")
    return _relabelled(row_filters.cleaned(table, _cleaning(table, name, subset)), site)


@method("table", "duplicated")
def _duplicated(site: Site) -> Value:
    """Like `drop_duplicates`, it is cleaning and not learning."""
    step = _cleaning(site.table, "drop_duplicates", site.arg(0, "subset"))
    repeats = row_filters.unknown_filter((step, site.unique()), site)
    return derived([site.table], site).but(mask=(repeats,))


def _cleaning(table: Table, name: str, subset: Value) -> Cleaning:
    keys = [table.column(key) for key in items_of(subset) if isinstance(key, str)]
    step = row_filters.cleaning_by(name, keys or table.every)
    if subset is None and not table.rest:
        return step._replace(columns=tuple(table.features().origins))
    return step if keys else step._replace(columns=())


def _relabelled(table: Table, site: Site) -> Table:
    counts_anew = site.kwargs.get("ignore_index") is True
    return table.but(renumbered=table.rows, indexed=False) if counts_anew else table


def _descends(site: Site) -> bool:
    """Of several keys, the last orders the rows of each unit."""
    rising, falling = (items_of(site.kwargs.get(name))[-1:] for name in ("ascending", "descending"))
    return any(flag in (False, 0) for flag in rising) or any(flag is True for flag in falling)


@method("table", "sort_values")
def _sort(site: Site) -> Value:
    table, by, down = site.table, site.arg(0, "by"), _descends(site)
    key = ("sort", key_of(by), down)
    order = Reorder(key, site.place, random=False, by=_origins(table, by), descending=down)
    return _relabelled(row_filters.narrowed(table, order), site)


@method("table", "sort_index")
def _sort_index(site: Site) -> Value:
    """It undoes the shuffles and sorts since the rows got their labels."""
    table, down = unchanged(site.table), _descends(site)
    if is_across(site):
        return table.but(ordered=False)
    settled = set(table.renumbered.events(Reorder)) if table.renumbered else set()

    def is_undone(event: Event) -> bool:
        if not isinstance(event, Reorder) or event in settled:
            return False
        return event.random or event.descending or not table.indexed

    def restored(part: Part) -> Part:
        return Part(part.source, tuple(dropwhile(is_undone, reversed(part.history)))[::-1])

    if any(map(is_undone, table.rows.events(Reorder))):
        table.rows = table.rows.with_parts(map(restored, table.rows.parts))
    if down or any(map(is_undone, list(table.rows.events(Reorder))[-1:])):
        order = Reorder(("sort", None, down), site.place, random=False, descending=down)
        table = row_filters.narrowed(table, order)
    return _relabelled(table, site)


@method("table", "take")
def _take(site: Site) -> Value:
    return row_filters.select_rows(site.table, site.arg(0, "indices"), site)


@method("table", "tile")
def _tile(site: Site) -> Value:
    """The counts go with the last axes, so a lone one repeats the rows of a flat array alone."""
    table, counts = site.table, items_of(site.arg(0, "reps", "dims", "multiples"))
    is_flat = table.only is not None
    along_rows = len(counts) == 1 if is_flat else len(counts) > 1 and counts[0] != 1
    return row_filters.copied(table, site) if along_rows and table.kind != "row" else table.but()


@method("table", "repeat")
def _repeat(site: Site) -> Value:
    table = site.table
    if table.kind == "index" or site.arg(1, "axis", "dim") == 0:
        return row_filters.copied(table, site)
    return table.but()


@method("index", "difference")
def without_other(site: Site) -> Value:
    return row_filters.without_rows(site.table, site.arg(0, "other"), site)


@method("table", "align")
def _align(site: Site) -> Value:
    return pair(site.table.but(), site.arg(0, "other"))


@method("table", "isin")
def _isin(site: Site) -> Value:
    table, values = site.table, site.arg(0, "values")
    if isinstance(values, Range):
        numbers, exact = access.iterate(values, site, access.MAX_UNROLLED)
        values = Seq(numbers) if exact else values
    options = plain(values)
    listed = isinstance(options, list | tuple) and all(map(is_certain, options))
    result = arithmetic.classed(
        table, "isin" if listed else None, site, tuple(options) if listed else None
    )
    column = table.merged(site.place)
    other = known_table(values, site) if not isinstance(values, Map) else None
    if other and len(events := row_filters.news(table, other.rows)) == 1 and events[0]:
        cuts = [event for event in events[0] if isinstance(event, algebra.Narrowing)]
        if table.kind != "index" and table.only:
            cuts = [row_filters.by_units(event, column.origin) for event in cuts]
        result.mask = tuple(cuts) or None
    elif listed and len(options) == 1:
        return operators.compare("==", table, options[0], site)
    if result.mask is None:
        names = frozenset(name for name in column.inputs if isinstance(name, str))
        condition = result.only.formula if result.only else None
        subject = (arithmetic.subject_of(table, column), "isin", key_of(values))
        result.mask = (Where(subject, "==", True, site.place, condition, names),)
    return result


@method("table", "between")
def _between(site: Site) -> Value:
    ends = site.arg(2, "inclusive", "closed", default="both")
    above, below = (
        sign + "=" * (ends in (True, "both", end)) for sign, end in ((">", "left"), ("<", "right"))
    )
    low = operators.compare(above, site.table, site.arg(0, "left", "lower_bound"), site)
    high = operators.compare(below, site.table, site.arg(1, "right", "upper_bound"), site)
    return operators.binary("&", low, high, site)


@method("table", "unique")
def _unique(site: Site) -> Value:
    return site.table.but(kind="values" if site.table.kind != "frame" else "frame")


@method("table", "fillna")
def _fillna(site: Site) -> Value:
    table = site.table.but()
    value, direction = site.arg(0, "value"), site.arg(None, "method", "strategy")
    if direction in ("bfill", "backfill", "backward"):
        return site.send(table, "bfill")
    if direction in ("mean", "min", "max"):
        value = statistics.statistic(table, direction, site)
    elif isinstance(direction, str):
        return site.send(table, "ffill")
    if isinstance(value, Map) and not value.open:
        for name, fill in value.items.items():
            if isinstance(name, str) and (name in table.columns or table.rest):
                table = table.assigned(name, _filled(table.column(name), fill, site))
        return table
    return table.each(lambda column: _filled(column, value, site))


def _filled(column: Column, value: Value, site: Site) -> Column:
    if is_certain(value) and column.name is not None:
        constant = Formula("constant", (value,))
        return column._replace(formula=lineage.formula("fillna", column.formula, constant))
    if not isinstance(value, Table):
        return lineage.with_steps(column, statistics.used(value, "fill"))
    column = lineage.patched(column, value.only, site.place) if value.only else column
    return lineage.with_steps(column, value.steps)
