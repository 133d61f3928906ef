"""Python's builtins, and the parts of its standard library that carry data."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable
from functools import reduce

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.flow.operations import access, arithmetic, learning, operators, score_records
from leakcheck.flow.operations.batch_values import averaged
from leakcheck.flow.operations.coercion import as_table, cursor_in, cursor_over, known_table
from leakcheck.flow.operations.quotes import as_message
from leakcheck.flow.operations.row_filters import narrowed, unknown_filter
from leakcheck.flow.operations.unknown_calls import row_wise, unknown_call
from leakcheck.flow.running.handlers import function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import rescaling
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Bundle,
    Instance,
    Map,
    Range,
    Seq,
    Slice,
    Unknown,
    Value,
    amount_of,
    blend,
    is_number,
    items_of,
    key_of,
    pair,
    text_of,
)

_MAX_NUMBERED = 3  # of a range, such as a data set's parts; a longer one counts epochs or folds
_ROUNDINGS: dict[str, Callable[[float], int]] = {
    "int": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
}

function("typing", "cast")(lambda site: site.arg(1))


@function("builtins", "slice")
def _slice(site: Site) -> Value:
    bounds = [Unknown() if isinstance(bound, Slice) else bound for bound in site.args[:3]]
    return Slice(*bounds) if len(bounds) > 1 else Slice(None, *bounds or [None])


@function("builtins", "print display")
def _print(site: Site) -> None:
    for value, node in zip(site.args, getattr(site.node, "args", ()), strict=False):
        learning.mention(site, value)
        if isinstance(value, Table) and value.kind == "frame" and isinstance(node, ast.Name):
            site.run.show_table("frame", value)


@function("builtins", "len")
def _len(site: Site) -> Value:
    value = site.arg(0)
    if isinstance(value, Seq | Map) and not value.open:
        return len(value.items)
    if isinstance(value, Instance):
        return site.send(value, "__len__")
    if isinstance(value, Range):
        return value.stop.minus(value.start)
    if isinstance(value, Table | Bundle) and (table := known_table(value, site)):
        return Unknown() if table.kind == "row" else algebra.length(table.rows)
    if isinstance(value, Unknown) and not value.shaped and not value.is_name:
        rows = as_table(value, site).rows if value.source else value.rows
        return algebra.length(rows) if rows else Amount.of(("len", value))
    return Amount.of(("len", key_of(value))) if isinstance(value, Seq) else Unknown()


@function("builtins", "range")
def make_range(site: Site) -> Value:
    if not site.args:
        return Unknown()
    start, stop = (0, site.args[0]) if len(site.args) == 1 else site.args[:2]
    return Range(amount_of(start), amount_of(stop), site.arg(2, default=1))


@function("builtins", "int float round abs")
@function("math", "floor ceil sqrt fabs log exp")
def _number(site: Site) -> Value:
    value, name = site.arg(0), site.short_name
    if isinstance(value, Table):
        if name in ("abs", "sqrt", "log", "exp"):
            return arithmetic.mapped(value, name, site)
        rounds = name in (*_ROUNDINGS, "round") and value.predictions and len(site.values) == 1
        return value.each(lambda c: rescaling.rounded(c, site.place)) if rounds else value
    if name == "int" and isinstance(value, str) and re.fullmatch(r"[0-9]{1,18}", value):
        return int(value)
    if name == "sqrt" and isinstance(value, Unknown):
        learning.take_root(value)
    if name in ("sqrt", "log", "exp") or not isinstance(value, int | float | Amount | Unknown):
        return blend(value)
    if not isinstance(value, int | float) or name == "float":
        return value
    whole = _ROUNDINGS.get(name)
    return whole(value) if whole and abs(value) < operators.MAX_NUMBER else Unknown()


@function("builtins", "str")
def _str(site: Site) -> Value:
    value = site.arg(0, default="")
    learning.mention(site, value)
    return value if isinstance(value, Table | Unknown) else text_of(value)


@function("builtins", "bool")
def _bool(site: Site) -> Value:
    holds = operators.truth(site.arg(0))
    return site.arg(0) if holds is None else holds


@function("builtins", "list tuple set frozenset sorted")
def _list(site: Site) -> Value:
    value, name = site.arg(0, default=Seq()), site.short_name
    if name == "sorted" and isinstance(value, Seq | Map):
        if order := _in_order_of_scores(value, site):
            return order
    if name == "sorted" and blend(value).scores:
        return learning.choose(site, value)
    if isinstance(value, Table) and (value.kind != "frame" or value.dialect):
        if name in ("set", "frozenset") and value.kind != "index":
            return value.but(kind="values")
        return value.but() if value.kind in ("row", "index", "values") else value.but(kind="list")
    if isinstance(value, Range) and (value.stop.terms or value.stop.constant > access.MAX_COUNTED):
        return as_table(value, site)
    if isinstance(value, Unknown | Bundle):
        return value
    items, exact = access.iterate(value, site, access.MAX_COUNTED)
    if isinstance(value, Seq) and not value.drawn:
        items = list(value.items)
    made = Seq(
        items, "tuple" if name == "tuple" else "list", not exact and getattr(value, "open", True)
    )
    made.open |= name == "sorted" or (name in ("set", "frozenset") and bool(items))
    made.shaped_by = getattr(value, "shaped_by", None)
    if made.open and (table := known_table(made, site)) and table.kind == "list":
        return table
    return made


def _in_order_of_scores(value: Seq | Map, site: Site) -> Unknown | None:
    return score_records.ranked(access.iterate(value, site)[0], site.kwargs.get("key"), site)


@function("builtins", "dict")
def _dict(site: Site) -> Value:
    given = site.arg(0, default=site.spread[0] if site.spread else Map())
    if isinstance(given, Table | Unknown):
        return given
    if isinstance(given, Map):
        return as_message(Map({**given.items, **site.kwargs}, given.open), site)
    items, exact = access.iterate(given, site)
    pairs = (access.unpack(item, 2, site) for item in items)
    return Map({key_of(key): value for key, value in pairs}, not exact)


@function("collections", "defaultdict")
def _default_dict(site: Site) -> Value:
    made = Map(open=True)
    made.factory = site.arg(0)
    return made


@function("builtins", "enumerate")
def _enumerate(site: Site) -> Value:
    value = site.arg(0, "iterable")
    items, exact = access.iterate(value, site, _MAX_NUMBERED)
    start = site.arg(1, "start", default=0)
    if exact and isinstance(start, int):
        return Seq(pair(index, item) for index, item in enumerate(items, start))
    index = cursor_over(_len(site.having(value)))
    return Seq((pair(index, item) for item in items), open=True)


@function("builtins", "zip")
def _zip(site: Site) -> Value:
    if site.spread and isinstance(whole := site.spread[0], Table):
        return whole.but(view="transposed")
    columns = [access.iterate(value, site, access.MAX_COUNTED) for value in site.args]
    if not columns:
        return Unknown()
    exact = [len(items) for items, is_exact in columns if is_exact]
    count = min(exact) if exact else max(len(items) for items, _ in columns)
    rows = (pair(*(items[min(i, len(items) - 1)] for items, _ in columns)) for i in range(count))
    made = Seq(rows, open=len(exact) < len(columns))
    made.shaped_by = blend(*site.args)
    return made


@function("itertools", "product")
def _product(site: Site) -> Value:
    firsts = (access.iterate(value, site)[0] for value in site.args)
    return Seq([pair(*(items[0] if items else Unknown() for items in firsts))], open=True)


@function("itertools", "combinations permutations")
def _pairs(site: Site) -> Value:
    source = site.arg(0, "iterable")
    is_rows = isinstance(source, Table) and source.kind != "frame"
    if site.arg(1, "r") != 2 or not (is_rows or isinstance(source, Range)):
        return unknown_call(site)
    positions = (cursor_over(_len(site.having(source))) for _ in range(2))
    members = (access.get_item(source, at, site) if is_rows else at for at in positions)
    return Seq([pair(*members)], open=True)


@function("itertools", "chain from_iterable")
def _chain(site: Site) -> Value:
    whole = site.arg(0) if site.short_name == "from_iterable" else next(iter(site.spread), None)
    parts, exact = (site.args, True) if whole is None else access.iterate(whole, site)
    if not exact or not parts:
        return unknown_call(site)
    lists = (_list(site.having(part)) for part in parts)
    return reduce(lambda a, b: operators.binary("+", a, b, site), lists)


@function("builtins", "iter")
@function("itertools", "cycle")
def _iter(site: Site) -> Value:
    value = site.arg(0)
    if not isinstance(value, Table | Bundle | Seq) or getattr(value, "kind", "") == "iterator":
        return value
    items, exact = access.iterate(value, site)
    return Seq(items, "iterator" if site.short_name == "iter" else "cycle", not exact)


@function("builtins", "next")
def _next(site: Site) -> Value:
    source = site.arg(0)
    if isinstance(source, Seq) and source.kind == "iterator" and source.items:
        if source.open or site.run.repeating():
            return access.drawn_from(source, site).items[0]
        first, *source.items = source.items
        return first
    if isinstance(source, Instance) and source.cls.find("__next__") is not MISSING:
        return access.any_next(source, site)
    items, _ = access.iterate(source, site)
    return items[0] if items else site.arg(1, default=Unknown())


@function("itertools", "islice")
def _islice(site: Site) -> Value:
    source = site.arg(0)
    if isinstance(source, Seq) and source.kind in ("iterator", "cycle") and source.open:
        return access.drawn_from(source, site)
    part = access.get_item(source, _slice(site.having(*site.args[1:])), site)
    if isinstance(source, Seq) and source.kind == "iterator" and isinstance(part, Seq):
        source.items = source.items[len(part.items) :]
    return part


@function("builtins", "filter")
def _filter(site: Site) -> Value:
    if isinstance(source := site.arg(1), Table) and source.kind != "row":
        return narrowed(source, unknown_filter(site.unique(), site))
    return row_wise(site)


@function("builtins", "map")
def _map(site: Site) -> Value:
    items, exact = access.iterate(_zip(site.having(*site.args[1:])), site)
    calls = (site.having(*items_of(item)) for item in items)
    results = Seq((operand(site.run.call(site.arg(0), call)) for call in calls), open=not exact)
    source = site.arg(1)
    if isinstance(source, Table) and (table := known_table(results, site)):
        return table.but(kind="row" if source.kind == "row" else "list")
    return results


@function("builtins", "min max sum any all")
@function("statistics", "mean fmean median mode stdev pstdev variance pvariance")
def _summary(site: Site) -> Value:
    name, values = site.short_name, site.args
    if name in ("min", "max") and len(values) > 1:
        if len(numbers := list(filter(is_number, values))) == len(values):
            return min(numbers) if name == "min" else max(numbers)
        clipped = arithmetic.conditional([], values, site)
        amounts = [value for value in values if isinstance(value, Amount)]
        amounts.sort(key=lambda amount: not cursor_in(amount))  # the other bounds the last batch
        if clipped or amounts:
            return clipped or amounts[0]
    elif isinstance(first := site.arg(0), Table):
        return site.send(first, name if name in ("min", "max", "sum", "any", "all") else "mean")
    elif name == "sum" and isinstance(first, Seq) and first.items and not first.open:
        lists = [*values[1:], *first.items]
        if all(isinstance(each, Seq) for each in lists):
            return reduce(lambda a, b: operators.binary("+", a, b, site), lists)
    if name in ("min", "max") and len(values) == 1 and isinstance(values[0], Seq | Map):
        if order := _in_order_of_scores(values[0], site):
            return score_records.item_of(order, 0, site) if order.records else order
    result = blend(*values)
    if name in ("mean", "fmean"):
        return averaged(result, site)
    if (key := site.kwargs.get("key")) is not None:
        items, _ = access.iterate(site.arg(0), site)
        result = blend(result, *(site.call(key, item) for item in items[:8]))
    return learning.choose(site, result) if result.scores and name in ("min", "max") else result


@function("collections", "Counter")
def _counter(site: Site) -> Value:
    values = site.arg(0)
    return site.send(values, "value_counts") if isinstance(values, Table) else Map(open=True)


@function("functools", "reduce")
def _reduce(site: Site) -> Value:
    items, _ = access.iterate(site.arg(1), site)
    result, *rest = [*site.args[2:3], *items] or [Unknown()]
    for item in rest:
        result = site.call(site.arg(0), result, item)
    return result


@function("datetime", "date datetime")
def _date(site: Site) -> Value:
    parts = [part for part in site.args if isinstance(part, int)]
    if parts and len(parts) == len(site.args):
        return "-".join(f"{part:02}" for part in parts)
    return site.arg(0) if isinstance(site.arg(0), str) else Unknown()
