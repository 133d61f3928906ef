"""pandas: statistics of columns and of groups. Arrays and tensors share these methods."""

from __future__ import annotations

from collections.abc import Hashable

from leakcheck.core import gate
from leakcheck.facts.records import Column, StepKind
from leakcheck.facts.rows import Source
from leakcheck.facts.scales import ScaleChange
from leakcheck.flow.operations import arithmetic, learning, statistics
from leakcheck.flow.operations.coercion import known_table
from leakcheck.flow.operations.indexing import relabelled
from leakcheck.flow.operations.own_metrics import label_mixed_in
from leakcheck.flow.operations.signatures import unmodelled
from leakcheck.flow.operations.source_names import is_spelt_out
from leakcheck.flow.running.handlers import METHODS, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import Map, Seq, Unknown, Value, blend, items_of, key_of, pair
from leakcheck.libraries.pandas.frame_building import is_across
from leakcheck.libraries.roles.catalogue import role

_LOOKUPS = ("first", "last", "nunique", "unique", "ohlc")  # facts about a unit, not estimates
_AXIS_POSITIONS = dict.fromkeys(("quantile", "agg", "aggregate", "corrwith", "norm"), 1) | (
    dict.fromkeys(("corr", "cov", "describe", "autocorr"))
)
# Within each group, these give a value for each row.
_ALONG_GROUPS = "shift diff pct_change ffill bfill cumsum cumprod cummax cummin cumcount rank"


@role("summarises", "step ranks")
def _summarise(site: Site) -> Value:
    """One value for each column. It is learned if it has a `step`, and else a mere total."""
    table = site.table
    if table.error:
        return arithmetic.summed_errors(table, site)
    if (label := label_mixed_in(table)) and not is_across(site, 0):
        return learning.score(site, "other", table.predictions, label)
    position = _AXIS_POSITIONS.get(site.name, 0)
    axis = site.arg(position, "axis", "dim")
    along_row = is_across(site, position)
    if table.view == "transposed" and position is not None and not table.only:
        along_row = not along_row and (axis is not None or table.kind == "frame")
    if isinstance(site.arg(None, "axis", "dim"), Unknown) and site.declaration.step:
        return unmodelled("axis", site)
    if along_row or table.kind == "row":
        if not table.predictions:
            return table.holding(lineage.combined(table.every, site.place))
        made = table.holding(rescaling.averaged(table.merged(site.place)))
        # A tensor's `max` gives where the largest values are, too.
        return made.but(results=(made, _largest(site))) if site.name == "max" else made
    counts = site.name == "sum" and all(column.made_at for column in table.every)  # of a test
    learns = site.declaration.step and not counts and not table.predictions
    summary = statistics.statistic(table, site.name, site) if learns else Unknown()
    summary.is_name = True  # its index holds column names
    summary.outputs = table.predictions
    changes = [each.change for each in table.only.scale.history[-1:]] if table.only else []
    summary.is_spread = bool(summary.outputs) and (
        site.name == "var" or changes == [ScaleChange.SQUARE]
    )
    return summary


@method("series frame", "rank")
def _rank(site: Site) -> Value:
    table = site.table
    ranks = arithmetic.mapped(table, None, site)
    return (
        ranks
        if is_across(site, 0)
        else ranks.with_steps((statistics.learned(table, "rank", site),))
    )


method("groups", "rank")(lambda site: arithmetic.classed(site.table.but(), None, site))


@method("table", "argmax argmin topk")
def _largest(site: Site) -> Value:
    table = site.table
    made = table if table.only else table.holding(lineage.combined(table.every, site.place))
    if site.name == "topk":  # it gives the values too
        return made.each(rescaling.lost)
    return made.each(lambda column: rescaling.cut(column, site.place))


@method("table", "value_counts")
def _value_counts(site: Site) -> Value:
    table = site.table
    if label := label_mixed_in(table):  # the cells of a confusion matrix
        return learning.score(site, "confusion_matrix", table.predictions, label)
    if isinstance(name := site.arg(0, "subset"), str):
        table = table.holding(table.column(name))
    site.run.show_table("counts", table)
    return statistics.statistic(table, "value_counts", site)


@function("pandas", "crosstab")
def _crosstab(site: Site) -> Value:
    tables = [table for value in site.args[:2] if (table := known_table(value, site))]
    if any(table.predictions for table in tables):
        return learning.compare(site, "confusion_matrix", tables)
    return _reshaped(tables[0], site) if tables and tables[0].recipe else Unknown()


@method("table", "groupby resample")
def _group(site: Site) -> Value:
    by = site.arg(0, "by", "rule")
    keys = [key for key in items_of(by) if isinstance(key, str) and site.name != "resample"]
    if site.name == "resample":
        by = pair(pair(by))  # a period, which is no column
    elif "level" in site.kwargs:
        by = site.table.holding(lineage.position(), "index")
    in_index = keys if site.kwargs.get("as_index") is not False and not site.table.dialect else []
    whole = site.table.but(index_keys=tuple(map(_key_column, in_index)))
    return site.table.but(view="groups", detail=(keys, by, whole))


def _key_column(name: str) -> Column:
    return lineage.fresh()._replace(name=name)


@function("pandas", "Grouper")
def _grouper(site: Site) -> Value:
    return site.kwargs["key"] if site.kwargs.keys() == {"key"} else Unknown()


def _of_groups(made: Table, site: Site) -> Table:
    _, by, whole = site.table.detail
    return statistics.within_groups(made, whole, items_of(by))


def _summarised(table: Table, name: str, site: Site) -> Table:
    """Each column, replaced by a statistic of its group."""

    def summarise(column: Column) -> Column:
        kind = StepKind.STATELESS if name in _LOOKUPS else StepKind.STATISTIC
        step = statistics.learned(table.holding(column), name, site, kind)
        made = lineage.obscured([column], site.place)._replace(name=column.name, past=None)
        return lineage.with_steps(made, (step,))

    return table.each(summarise)


@method(
    "groups",
    "mean median std var min max mode quantile mad sem ptp corr corrwith cov describe sum "
    "count size nunique first last agg aggregate value_counts unique ohlc",
)
def _aggregate(site: Site) -> Value:
    """One row for each group. These are new rows, whose values were learned from the old."""
    table = site.table.but()
    keys, _, whole = site.table.detail
    if site.name in ("count", "size", "describe") and len(keys) == 1:
        site.run.show_table("counts", whole.holding(whole.column(keys[0])))
    values = table.without(keys)
    if site.name in ("agg", "aggregate"):
        values = _named_after_functions(values, whole, site)
    if site.name == "size" or not values.every:
        name = "size" if keys and not whole.index_keys else table.only and table.only.name
        kind = "series" if site.name == "size" else table.kind
        values = table.holding(lineage.fresh()._replace(name=name or None), kind)
    made = _one_for_each_group(_summarised(values, site.name, site), site)
    return _with_keys(made, site)


def _named_after_functions(values: Table, whole: Table, site: Site) -> Table:
    """A column for each that `agg` gives. Under two names, its key is a pair of them."""
    spec, single = site.arg(0, "func"), values.only if values.kind != "frame" else None
    columns: dict[Hashable, Column]
    if spec is None:
        given = {name: items_of(how)[0] for name, how in site.kwargs.items() if items_of(how)}
        columns = {name: single or whole.column(key_of(how)) for name, how in given.items()}
    elif isinstance(spec, Map) and all(isinstance(name, str) for name in spec.items):
        columns = {name: whole.column(name) for name in spec.items}
        if any(isinstance(how, Seq) for how in spec.items.values()):
            pairs = ((name, how) for name, hows in spec.items.items() for how in items_of(hows))
            columns = {(name, key_of(how)): columns[name] for name, how in pairs}
    elif isinstance(spec, Seq) and single:
        columns = {key_of(how): single for how in spec.items}
    else:
        return relabelled(values, None) if isinstance(spec, Seq) else values
    named = {
        key: c._replace(name=key if isinstance(key, str) else None) for key, c in columns.items()
    }
    return values.but(columns=named, rest=None, kind="frame", ordered=True)


def _one_for_each_group(made: Table, site: Site) -> Table:
    key = ("groups", site.table.rows, key_of(site.table.detail[1]))
    source = Source(key, gate.Public("groups of rows"), site.place, reader="groupby")
    return _of_groups(made, site).but(rows=Table.of(source).rows)


def _with_keys(made: Table, site: Site) -> Table:
    keys, by, whole = site.table.detail
    # Other functions than `agg` may leave out the columns that they cannot sum up.
    is_whole = len(keys) == len(items_of(by)) and (made.only or site.name in ("agg", "aggregate"))
    made = made.but(ordered=made.ordered and bool(is_whole), index_keys=whole.index_keys)
    if whole.index_keys or not keys:
        return made
    labels = Table(made.rows, {key: _key_column(key) for key in keys})
    return side_by_side([labels, made], "frame").but(dialect=made.dialect)


def _by_key(summary: Table, site: Site) -> Table:
    """A group's statistic is a code for its key, which is how replay rebuilds it."""
    keys, _, whole = site.table.detail
    how = whole.column(keys[0]).formula if len(keys) == 1 else None
    return summary.each(lambda column: column._replace(formula=how))


@method("groups", "transform apply progress_apply filter")
def _per_group(site: Site) -> Value:
    table, how = site.table.but(), site.arg(0, "func")
    if site.name == "filter":
        return table
    if isinstance(how, str):
        if how in _ALONG_GROUPS.split():
            return site.send(site.table, how, *site.args[1:], **site.kwargs)
        is_public = ("groups", how) in METHODS or ("table", how) in METHODS
        name = how if is_public or is_spelt_out(how, site) else site.name
        return _by_key(_of_groups(_summarised(table, name, site), site), site)
    result = site.call(how, table.but())
    if isinstance(result, Table):
        is_record = result.kind == "row" or (result.kind == "series" and not result.only)
        if is_record and site.name != "transform":
            return _with_keys(_one_for_each_group(result.but(kind="frame"), site), site)
        return _of_groups(result, site)
    if site.name != "transform":
        return site.send(site.table, "agg")
    steps = blend(result).steps
    made = table.each(lambda column: lineage.obscured([column], site.place)).with_steps(steps)
    return _of_groups(made, site)


@method("groups", "cumcount ngroup")
def _numbering(site: Site) -> Value:
    return site.table.holding(lineage.fresh())


@method("table", "pivot pivot_table unstack melt stack")
@function("pandas", "pivot_table melt")
def _reshape(site: Site) -> Value:
    table = site.receiver if isinstance(site.receiver, Table) else known_table(site.arg(0), site)
    return Unknown() if table is None else _reshaped(table, site)


def _reshaped(table: Table, site: Site) -> Table:
    key = (site.short_name, table.rows, *map(key_of, site.kwargs.values()))
    made = Table.of(Source(key, gate.Public("reshaped rows"), site.place, reader="groupby"))
    averages = (
        (statistics.learned(table, "mean", site),) if site.short_name == "pivot_table" else ()
    )
    return made.with_steps(table.steps + averages)
