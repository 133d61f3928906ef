"""pandas: looking along the rows in time. Arrays and tensors share these methods."""

from __future__ import annotations

from leakcheck.facts.records import CENTRED, Column, Horizon, Mark
from leakcheck.facts.rows import Reorder
from leakcheck.flow.operations import arithmetic, statistics
from leakcheck.flow.operations.row_filters import is_one_sample
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.handlers import construct, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, amount_of
from leakcheck.libraries.pandas.frame_building import is_across

function("pandas", "FixedForwardWindowIndexer")(lambda site: construct(site, "forward window"))


def is_newest_first(table: Table) -> bool:
    """Whether a sort has put later rows first. The order of a file is taken to be that of time."""
    backwards = None
    for order in table.rows.events(Reorder):
        if order.key == "reversed":
            backwards = None if backwards is None else not backwards
        elif order.random:
            backwards = None
        else:
            backwards = order.descending
    return bool(backwards)


def inside_samples(table: Table, site: Site, across: bool = False) -> Table | None:
    """The result of a step that moves along each sample's own values, if this one does."""
    if is_one_sample(table):
        return arithmetic.mapped(table, None, site)
    return derived([table], site) if across else None


def filled_from_later(table: Table, mark: Mark) -> Table:
    def fill(column: Column) -> Column:
        # After a forward fill, a lag or a window, only the first few rows are left to fill.
        harmless = column.gapless or column.past or column.future
        return column if harmless else column._replace(future=mark)

    return table.each(fill)


@method("table", "ffill bfill interpolate")
def _fill(site: Site) -> Value:
    table = site.table.but()
    if is_one_sample(table) or is_across(site):
        return table
    if site.name == "interpolate" and site.arg(0, "method") not in ("pad", "ffill"):
        return filled_from_later(table, Mark(site.place, "an interpolation", weak=True))
    if (site.name == "bfill") != is_newest_first(table):
        return filled_from_later(table, Mark(site.place, "a backward fill", weak=True))
    return table.each(lambda column: column._replace(gapless=True))


def regridded(table: Table, how: Value, site: Site) -> Table:
    """The table after `reindex` or `asfreq` has filled its new rows by this method."""
    if how not in ("bfill", "backfill", "nearest"):
        return table
    return filled_from_later(table, Mark(site.place, "a backward fill", weak=True))


method("table", "asfreq")(lambda site: regridded(site.table.but(), site.arg(1, "method"), site))


def _direction(table: Table, periods: Value, site: Site) -> int | None:
    """1 for earlier rows, -1 for later ones. An unknown count of periods is taken as positive."""
    sign = amount_of(periods).sign
    by_position = site.kwargs.get("freq") is None
    return -sign if sign and by_position and is_newest_first(table) else sign


def _mark(site: Site, periods: Value) -> Mark:
    return Mark(site.place, f"`{site.name}({periods if isinstance(periods, int) else '...'})`")


def _horizon(table: Table, periods: Value, site: Site, less: int = 0) -> Horizon | None:
    """An option counts with its default."""
    if site.kwargs.get("freq") is not None:
        return None
    amount = amount_of(periods)
    steps = amount.constant
    for option, weight in amount.terms:
        if not isinstance(option, Unknown) or not isinstance(option.default, int):
            return None
        steps += weight * option.default
    return Horizon(abs(int(steps)) - less, table.rows, site.place)


@method("table", "shift")
def _shift(site: Site) -> Value:
    table, periods = site.table.but(), site.arg(0, "periods", "n", default=1)
    direction = _direction(table, periods, site)
    if direction == 0:
        return table
    if table.kind == "row" or is_across(site):
        return derived([table], site)
    mark, count = _mark(site, periods), periods if isinstance(periods, int) else None
    horizon = _horizon(table, periods, site) if direction == -1 else None

    def change(column: Column) -> Column:
        made = lineage.shifted(column, mark, count, direction == -1)
        return lineage.looking_ahead(made, column, horizon)

    return (statistics.of_earlier_groups(table) if direction == 1 else table).each(change)


@method("table", "diff pct_change")
def _change(site: Site) -> Value:
    table, periods = site.table.but(), site.arg(0, "periods", "n", default=1)
    mark, count = _mark(site, periods), periods if isinstance(periods, int) else None
    forward = _direction(table, periods, site) == -1
    horizon = _horizon(table, periods, site) if forward else None

    def change(column: Column) -> Column:
        how = lineage.formula(site.name, column.formula, count)
        return lineage.looking_ahead(lineage.windowed(column, mark, how, forward), column, horizon)

    return inside_samples(table, site, is_across(site)) or table.each(change)


@method("table", "rolling expanding ewm")
def _window(site: Site) -> Value:
    size = site.arg(0, "window") if site.name == "rolling" else None
    lagged = site.kwargs.get("closed") in ("left", "neither")
    return site.table.but(view="window", detail=(size, site.kwargs.get("center") is True, lagged))


@method("window", "*")
def _over_window(site: Site) -> Value:
    return windowed(site.table.but(), site, site.name, *site.table.detail)


def windowed(
    table: Table,
    site: Site,
    statistic: str,
    size: Value,
    centred: bool,
    lagged: bool = False,
    reverse: bool = False,
) -> Table:
    """`reverse`: the window starts at its row, and does not end there."""
    reverse |= isinstance(size, LibraryObject) and size.kind == "forward window"
    ahead = reverse != is_newest_first(table)
    what = CENTRED if centred else "a forward window" if ahead else "a rolling window"
    length = size.option(1, "window_size") if isinstance(size, LibraryObject) else size
    horizon = _horizon(table, length, site, less=1) if ahead and not centred else None
    mark = Mark(site.place, what, total=statistic in ("sum", "cumsum"))

    def change(column: Column) -> Column:
        width = size if isinstance(size, int) and not ahead else None
        how = lineage.formula("rolling", column.formula, width, statistic, centred)
        made = lineage.windowed(column, mark, how, centred or ahead)
        made = lineage.looking_ahead(made, column, horizon)
        return lineage.shifted(made, mark, 1, centred or ahead) if lagged else made

    return inside_samples(table, site) or table.each(change)


@method("table", "cumsum cumprod cummax cummin")
def _cumulative(site: Site) -> Value:
    table = site.table.but()
    inside = inside_samples(table, site, is_across(site, 0))
    # A running total from the largest amount down is a ranking, and has nothing to do with time.
    keys = [key for order in list(table.rows.events(Reorder))[-1:] for key in order.by[-1:]]
    is_ranked = any(c.origin in keys and c.dtype == "float" for c in table.columns.values())
    reverse = is_ranked and is_newest_first(table)
    return inside or windowed(table, site, site.name, None, False, reverse=reverse)
