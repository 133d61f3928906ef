"""The technical indicators of `ta`. Each is worked out from a row and those before it."""

from __future__ import annotations

from leakcheck.flow.operations.coercion import as_table, tables_in
from leakcheck.flow.operations.dispatch import is_class
from leakcheck.flow.operations.unknown_calls import derived, unknown_call
from leakcheck.flow.running.handlers import construct, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import side_by_side
from leakcheck.flow.state.values import Seq, Value
from leakcheck.libraries.pandas.frame_times import windowed

_PRICES = ("open", "high", "low", "close", "volume")


def _indicator(given: list[Value], site: Site) -> Value:
    if not (prices := tables_in(Seq(given))):
        return unknown_call(site)
    return windowed(derived(prices, site), site, site.short_name, None, centred=False)


@function("ta", "momentum.* trend.* volatility.* volume.* others.*")
def _call(site: Site) -> Value:
    return construct(site, "indicator") if is_class(site) else _indicator(site.values, site)


@method("indicator", "*")
def _line(site: Site) -> Value:
    return _indicator([*site.object.args, *site.object.kwargs.values()], site)


@function("ta", "add_all_ta_features")
def _add_all(site: Site) -> Value:
    """It adds its columns to the frame that it is given."""
    table = as_table(site.arg(0, "df"), site, "frame")
    names = (site.arg(position, name) for position, name in enumerate(_PRICES, 1))
    prices = table.keeping([name for name in names if isinstance(name, str)])
    added = windowed(table.holding(prices.merged(site.place)), site, "ta", None, centred=False)
    table.become(side_by_side([table, added.doubted()], "frame").but(ordered=False))
    return table
