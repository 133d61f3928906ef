"""pandas: choosing, ordering and filling rows, and looking along them in time."""

from __future__ import annotations

import ast

from leakcheck.facts import algebra
from leakcheck.facts.records import Column, Mark
from leakcheck.facts.rows import Cleaning, Reorder, Where
from leakcheck.facts.terms import Formula
from leakcheck.flow import arithmetic, lineage, operators, row_filters, statistics
from leakcheck.flow.coercion import known_table
from leakcheck.flow.handlers import method
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table
from leakcheck.flow.unknown_calls import derived
from leakcheck.flow.values import (
    Map,
    Slice,
    Value,
    amount_of,
    is_certain,
    items_of,
    key_of,
    pair,
    plain,
)
from leakcheck.libraries.pandas.frame_building import is_across
from leakcheck.libraries.roles.value_roles import unchanged


@method("table", "head tail")
def _head(site: Site) -> Value:
    table, count = site.table, site.arg(0, "n", default=5)
    if table.kind == "frame":
        site.run.show_table("frame", table)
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
        "random_state": site.arg(None, "random_state", "seed"),
    }
    return row_filters.sampled(site.table.but(), site, options)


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
    return row_filters.cleaned(table, _cleaning(table, name, subset))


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


@method("table", "sort_values sort_index")
def _sort(site: Site) -> Value:
    table, by = site.table, site.arg(0, "by")
    # Of several keys, the last orders the rows of each unit.
    rising = items_of(site.kwargs.get("ascending", True))[-1:]
    down = any(flag in (False, 0) for flag in rising) or site.kwargs.get("descending") is True
    if site.name == "sort_index" and not down:
        return unchanged(table)
    order = Reorder(
        ("sort", key_of(by), down),
        site.place,
        random=False,
        by=_origins(table, by),
        descending=down,
    )
    return row_filters.narrowed(table, order)


@method("table", "take")
def _take(site: Site) -> Value:
    return row_filters.select_rows(site.table, site.arg(0, "indices"), site)


@method("table", "repeat tile")
def _repeat(site: Site) -> Value:
    table = site.table
    if table.kind == "index" or site.arg(1, "axis", "dim") == 0:
        return row_filters.copied(table, site)
    return table.but()


@method("index", "difference")
def _difference(site: Site) -> Value:
    return row_filters.without_rows(site.table, site.arg(0, "other"), site)


@method("table", "align")
def _align(site: Site) -> Value:
    return pair(site.table.but(), site.arg(0, "other"))


@method("table", "query")
def _query(site: Site) -> Value:
    table, text = site.table, site.arg(0, "expr")
    try:
        test = ast.parse(text.strip(), mode="eval").body if isinstance(text, str) else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        test = None
    match test:
        case ast.Compare(ast.Name(name), [op], [ast.Constant(value)]):
            symbol = {
                ast.Eq: "==",
                ast.NotEq: "!=",
                ast.Lt: "<",
                ast.LtE: "<=",
                ast.Gt: ">",
                ast.GtE: ">=",
            }
            if type(op) in symbol and not isinstance(value, complex):
                column = table.holding(table.column(name))
                mask = operators.compare(symbol[type(op)], column, value, site)
                return row_filters.select_rows(table, mask, site)
    return row_filters.narrowed(table, row_filters.unknown_filter(key_of(text), site))


@method("table", "isin")
def _isin(site: Site) -> Value:
    table, values = site.table, site.arg(0, "values")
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
        subject = (column.identity, "isin", key_of(values))
        result.mask = (Where(subject, "==", True, site.place, condition, names),)
    return result


@method("table", "between")
def _between(site: Site) -> Value:
    low = operators.compare(">=", site.table, site.arg(0, "left"), site)
    high = operators.compare("<=", site.table, site.arg(1, "right"), site)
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


@method("table", "ffill interpolate")
def _forward_fill(site: Site) -> Value:
    return site.table.each(lambda column: column._replace(gapless=True))


@method("table", "bfill")
def _backward_fill(site: Site) -> Value:
    mark = Mark(site.place, "a backward fill", weak=True)

    def fill(column: Column) -> Column:
        # After a forward fill, a lag or a window, only the first few rows are left to fill.
        harmless = column.gapless or column.past or column.future
        return column if harmless else column._replace(future=mark)

    return site.table.each(fill)


def _direction(table: Table, periods: Value) -> int | None:
    """1 for earlier rows, -1 for later ones. An unknown count of periods is taken as positive."""
    sign = amount_of(periods).sign
    orders = list(table.rows.events(Reorder))
    return -sign if sign and orders and orders[-1].descending else sign


def _mark(site: Site, periods: Value) -> Mark:
    return Mark(site.place, f"`{site.name}({periods if isinstance(periods, int) else '...'})`")


@method("table", "shift")
def _shift(site: Site) -> Value:
    table, periods = site.table.but(), site.arg(0, "periods", "n", default=1)
    direction = _direction(table, periods)
    if direction == 0:
        return table
    mark, count = _mark(site, periods), periods if isinstance(periods, int) else None
    return table.each(lambda column: lineage.shifted(column, mark, count, direction == -1))


@method("table", "diff pct_change")
def _change(site: Site) -> Value:
    table, periods = site.table.but(), site.arg(0, "periods", "n", default=1)
    mark, count = _mark(site, periods), periods if isinstance(periods, int) else None
    forward = _direction(table, periods) == -1

    def change(column: Column) -> Column:
        how = lineage.formula(site.name, column.formula, count)
        return lineage.windowed(column, mark, how, forward)

    return table.each(change)


@method("table", "rolling expanding ewm")
def _window(site: Site) -> Value:
    size = site.arg(0, "window") if site.name == "rolling" else None
    options = (size, site.kwargs.get("center") is True, site.kwargs.get("closed") == "left")
    return site.table.but(view="window", detail=options)


@method("window", "*")
def _over_window(site: Site) -> Value:
    return windowed(site.table.but(), site, site.name, *site.table.detail)


def windowed(
    table: Table, site: Site, statistic: str, size: Value, centred: bool, lagged: bool = False
) -> Table:
    mark = Mark(site.place, "a centred window" if centred else "a rolling window")

    def change(column: Column) -> Column:
        width = size if isinstance(size, int) else None
        how = lineage.formula("rolling", column.formula, width, statistic, centred)
        made = lineage.windowed(column, mark, how, centred)
        return lineage.shifted(made, mark, 1, False) if lagged else made

    return table.each(change)


@method("table", "cumsum cumprod cummax cummin")
def _cumulative(site: Site) -> Value:
    return windowed(site.table.but(), site, site.name, None, False)
