"""Filters and decompositions of a series, most of which look both ways in time."""

from __future__ import annotations

from leakcheck.facts.records import Column, Mark
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.operations.row_filters import is_one_sample
from leakcheck.flow.operations.unknown_calls import rows_kept
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import LibraryObject, Map, Seq, Unknown, Value, pair
from leakcheck.libraries.pandas.frame_times import inside_samples
from leakcheck.libraries.pandas.frame_values import BY_COLUMN
from leakcheck.libraries.roles.catalogue import role


def _smoothed(series: Table, name: str, site: Site, both_ways: bool, weak: bool = False) -> Table:
    """A weak filter is also used on spectra, so it is itself no sign that the rows are in time."""
    mark = Mark(site.place, f"`{name}`", weak, lasting=True)

    def change(column: Column) -> Column:
        made = lineage.windowed(column, mark, None, both_ways)
        return made._replace(past=column.past) if weak else made

    return inside_samples(series, site) or series.each(change)


def _runs_across(series: Table, site: Site) -> bool | None:
    """Whether it runs along each row. None if that depends on a shape that is not known."""
    if getattr(site.run.singletons.get(BY_COLUMN), "rows", None) == series.rows:
        return False
    axis = site.parameter("axis")
    if axis is None:
        axis = -1 if site.declaration.across else 0
    if not isinstance(axis, int) or (axis == -1 and series.rest and series.kind != "frame"):
        return None
    along_last = axis > 0 or (axis < 0 and not series.only)
    return along_last != (series.view == "transposed")


@role("smooths", "learns-from across causal", returns="list pair components triple")
def _smooths(site: Site) -> Value:
    """`learns-from` names the series. `across`: by default it runs along the last axis."""
    how = site.declaration
    series = known_table(site.parameter(how.learns_from) if how.learns_from else site.arg(0), site)
    across = series and not is_one_sample(series) and _runs_across(series, site)
    if series is None or across is None:
        return rows_kept(site)
    if series.predictions:
        return series.but()
    made = inside_samples(series, site, bool(across))
    name = site.object.short_name if isinstance(site.receiver, LibraryObject) else site.short_name
    made = made or _smoothed(series, name, site, not how.causal, weak=True)
    if how.returns in ("components", "triple"):
        made = made.but(kind="row" if made.kind == "row" else "array", view="transposed")
    shapes: dict[str, Value] = {
        "list": Seq([made], open=True),
        "pair": pair(made, made.but()),
        "triple": pair(made, Unknown(), Unknown()),
    }
    return shapes.get(how.returns, made)


@function("numpy", "convolve")
@function("scipy", "convolve fftconvolve")
def _convolve(site: Site) -> Value:
    """Only `same` centres the kernel. Otherwise the code's own slicing lines the result up."""
    series = known_table(site.arg(0, "a", "in1"), site)
    if series and (is_one_sample(series) or (series.only and site.arg(2, "mode") == "same")):
        return _smoothed(series, site.short_name, site, both_ways=True, weak=True)
    return rows_kept(site)


def _parts(given: Value, name: str, site: Site, both_ways: bool = True) -> Value:
    if (series := known_table(given, site)) is None:
        return Unknown()
    parts = {part: _smoothed(series, name, site, both_ways) for part in ("trend", "resid")}
    season = series.holding(lineage.obscured(series.every, site.place))
    return Map({"observed": series, "seasonal": season, **parts})


@function("statsmodels", "seasonal_decompose")
def _decompose(site: Site) -> Value:
    both_ways = site.arg(4, "two_sided", default=True) is True
    return _parts(site.arg(0, "x"), site.short_name, site, both_ways)


@method("decomposer", "fit")
def _fit_decomposer(site: Site) -> Value:
    return _parts(site.object.option(0, "endog"), site.object.short_name, site)


@function("statsmodels", "hpfilter cffilter")
def _cycle_and_trend(site: Site) -> Value:
    series = known_table(site.arg(0, "x"), site)
    if series is None:
        return Unknown()
    return pair(*(_smoothed(series, site.short_name, site, True) for _ in range(2)))
