"""pandas: recoding values and computing new ones. Arrays and tensors share these methods."""

from __future__ import annotations

from collections.abc import Hashable

from leakcheck.facts.records import Column, Step, StepKind
from leakcheck.facts.terms import Call
from leakcheck.flow.operations import arithmetic, statistics
from leakcheck.flow.operations.coercion import as_table, known_table
from leakcheck.flow.operations.unknown_calls import derived
from leakcheck.flow.running.handlers import attribute, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage, rescaling
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
    is_number,
    items_of,
    pair,
)
from leakcheck.libraries.pandas.frame_building import is_across


@attribute("table", "str dt")
def _accessor(site: Site) -> Value:
    return site.table.but(view="str")


@method("str", "*")
@attribute("str", "*")
def _text_operation(site: Site) -> Value:
    table = site.table.but()
    if site.name in ("lower", "upper", "strip"):
        return table.each(lambda c: c._replace(folded=c.folded or site.name != "strip"))
    if site.name in ("year", "month", "day", "hour", "dayofweek") and (date := table.only):
        how = lineage.formula("part", date.formula, site.name)
        return table.holding(lineage.combined([date], site.place, how))
    return derived([table], site)


BY_COLUMN = "by column"  # the frame that stands for each of its columns in a function


@method("table", "apply map transform")
def _apply(site: Site) -> Value:
    table = site.table
    how = site.arg(0, "func", "arg")
    if (
        isinstance(how, Map)
        or (isinstance(how, Unknown) and not how.bound)
        or isinstance(how, Table)
    ):
        return _recoded(table, how, "map", site)
    by_column = site.name != "map" and not is_across(site, 1)
    whole = table.kind == "frame" and by_column
    extra = items_of(site.kwargs.get("args", Seq()))
    site.run.singletons[BY_COLUMN] = table if whole else None
    result = site.call(how, table.but(kind="array" if whole else "row"), *extra)
    site.run.singletons[BY_COLUMN] = None
    if made := known_table(result, site):
        if whole or (table.kind == "frame" and not is_across(site, 1)):
            return made.but(kind=table.kind, rows=table.rows)
        return table.holding(made.merged(site.place))
    steps = blend(result).steps
    if whole and steps:
        return result
    obscure = lineage.combined if table.only else lineage.obscured
    return table.holding(lineage.with_steps(obscure(table.every, site.place), steps))


def _recoded(table: Table, how: Value, op: str, site: Site) -> Table:
    steps = (
        how.steps if isinstance(how, Table) else statistics.used(how, "fill" if op != "map" else "")
    )
    if steps:
        return table.each(_looked_up if op == "map" else lambda c: c).with_steps(steps)
    if not table.only:
        return table.each(_untyped)
    pairs = plain(how) if isinstance(how, Map) else None
    if isinstance(pairs, dict) and all(map(is_certain, pairs.values())):
        return arithmetic.mapped(table, op, site, tuple(pairs.items())).each(_untyped)
    return arithmetic.mapped(table, None, site).each(_untyped)


def _looked_up(column: Column) -> Column:
    return rescaling.lost(column)._replace(origin=None)


def _untyped(column: Column) -> Column:
    return column._replace(dtype=None) if column.dtype == "text" else column


@method("table", "replace")
def _replace(site: Site) -> Value:
    old, new = site.arg(0, "to_replace"), site.arg(1, "value", default=Unknown())
    if isinstance(old, Map) and site.table.kind == "frame" and _is_by_column(old):
        table = site.table
        for name, codes in old.items.items():
            recoded = _recoded(table.holding(table.column(name)), codes, "replace", site)
            table = table.assigned(name, recoded.merged(site.place))
        return table
    if isinstance(old, Map) or site.table.kind == "row":
        return _recoded(site.table, old, "replace", site)
    if blend(new).steps:
        return _recoded(site.table, new, "replace", site)
    olds, news = items_of(old), items_of(new)
    pairs = zip(olds, news if len(news) == len(olds) else list(news[:1]) * len(olds), strict=False)
    return _recoded(site.table, Map({o: n for o, n in pairs if is_certain(o)}), "replace", site)


def _is_by_column(mapping: Map) -> bool:
    named = (is_certain(name) and isinstance(inner, Map) for name, inner in mapping.items.items())
    return bool(mapping.items) and not mapping.open and all(named)


@method("table", "clip")
def _clip(site: Site) -> Value:
    return site.table.with_steps(statistics.used(Seq(site.values), "clip"))


@method("table", "where mask")
def _where(site: Site) -> Value:
    other = site.arg(1, "other")
    steps = other.steps if isinstance(other, Table) else statistics.used(other, "fill")
    return arithmetic.mapped(site.table, None, site).with_steps(steps)


@method("table", "isna notna")
def _missing(site: Site) -> Value:
    missing = arithmetic.classed(site.table, "isna", site)
    return arithmetic.negated(missing, site) if site.name == "notna" else missing


def coded(table: Table, site: Site, one_hot: bool) -> Table:
    """Codes that are given afresh by the code, with nothing fitted."""
    complete = one_hot and site.kwargs.get("drop_first", False) is False and not site.spread
    is_prefixed = table.kind == "frame" and {"prefix", "prefix_sep", "separator"}.isdisjoint(
        site.kwargs
    )
    options = {"drop_first": False} if complete and is_prefixed else {}
    step = Step(site.place, StepKind.STATELESS, Call(site.name, (), options), table.rows)
    changed = table.each(lambda column: column._replace(one_hot=one_hot, dtype="int"))
    return changed.but(ordered=table.ordered and not one_hot).with_steps((step,))


@function("pandas", "get_dummies")
def _get_dummies(site: Site) -> Value:
    return _indicators(as_table(site.arg(0, "data"), site, "frame"), site.arg(4, "columns"), site)


@method("polars", "to_dummies")
def _to_dummies(site: Site) -> Value:
    names = site.arg(0, "columns")
    keys = Seq(site.table.features().origins if names is None else items_of(names))
    return _indicators(site.table, keys, site)


def _indicators(table: Table, names: Value, site: Site) -> Table:
    keys: list[Hashable]
    if isinstance(names, Seq):
        keys = [name for name in names.items if isinstance(name, str)]
    elif table.kind != "frame":
        return coded(table, site, one_hot=True).but(kind="frame")
    else:
        keys = [key for key, c in table.columns.items() if c.dtype in ("text", "category")]
    rest = table.but(columns={k: c for k, c in table.columns.items() if k not in keys})
    made = side_by_side([rest, coded(table.keeping(keys), site, one_hot=True)])
    return made.but(ordered=False)


@function("pandas", "factorize")
@method("table", "factorize")
def _factorize(site: Site) -> Value:
    table = site.receiver if isinstance(site.receiver, Table) else as_table(site.arg(0), site)
    return pair(coded(table, site, one_hot=False), Unknown())


attribute("table", "codes")(lambda site: coded(site.table, site, one_hot=False))


@function("pandas", "cut qcut")
def _cut(site: Site) -> Value:
    binned = _binned(site)
    if site.kwargs.get("retbins") is not True:
        return binned
    edges = Unknown()
    edges.steps = tuple(step for step in binned.steps if step.place == site.place)
    return pair(binned, edges)


def _binned(site: Site) -> Table:
    table = as_table(site.arg(0, "x"), site)
    bins = plain(site.arg(1, "bins"))
    fixed = (
        isinstance(bins, list | tuple) and all(map(is_number, bins)) and site.short_name == "cut"
    )
    binned = arithmetic.classed(table, "cut", site, tuple(bins) if fixed else None)
    if site.short_name == "qcut":
        return binned.with_steps((statistics.learned(table, "qcut", site, StepKind.ENCODER),))
    edges = blend(site.arg(1, "bins")).steps
    return binned.with_steps(tuple(s for s in edges if s.call.name not in ("min", "max")))
