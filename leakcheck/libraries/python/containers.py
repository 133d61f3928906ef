"""The methods of lists and dicts."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.rows import Resample
from leakcheck.flow.operations import (
    access,
    arithmetic,
    indexing,
    learning,
    operators,
    score_records,
    statistics,
)
from leakcheck.flow.operations.batch_values import note_gathering
from leakcheck.flow.operations.coercion import known_table, map_tables, row_table, tables_in
from leakcheck.flow.operations.example_objects import as_example
from leakcheck.flow.operations.kindred_items import adds_unlike_numbers, with_kin
from leakcheck.flow.operations.passes import is_within_row
from leakcheck.flow.operations.row_filters import (
    cleaned,
    cleaning_by,
    copied,
    select_rows,
    under_guards,
    without_rows,
)
from leakcheck.flow.running.handlers import method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.strings import Perhaps
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import (
    MISSING,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
    key_of,
    pair,
    text_of,
)


def _kept(value: Value, site: Site) -> Value:
    """A value as it enters a list, given the conditions that let it in."""
    note_gathering(value, site)
    guards = site.run.loop_guards()
    if choices := learning.active_choices(site.run):
        value = learning.picked(site.run, value, choices) if not tables_in(value) else value
    if not guards:
        return value
    if isinstance(value, str | int | float):
        rows = [g.test for g in guards if isinstance(g.test, Table) and g.test.kind == "row"]
        value = arithmetic.conditional(rows, [value], site) or value
        return Perhaps(value) if isinstance(value, str) else value
    if isinstance(value, Unknown) and not value.is_name and not value.table:
        return blend(value)  # no longer the same as the items that the test turned away
    if not tables_in(value):
        return value  # a list that is still empty is filled by later passes
    return map_tables(value, lambda table: under_guards(table, site))


def _as_item(value: Value, list_born: int, site: Site) -> Value:
    """An object that each pass makes for an older list is one of its rows."""
    loop = site.run.repeating()
    return as_example(value, site, max(loop.floor, list_born)) if loop else value


@method("Seq", "append add extend update insert")
def _append(site: Site) -> None:
    seq = site.seq
    if not site.args or len(seq.items) > MAX_ITEMS:
        return
    run, value = site.run, _as_item(site.args[-1], seq.born, site)
    items, exact = [value], True
    if site.name in ("extend", "update"):
        items, exact = access.iterate(value, site)
        seq.shaped_by = blend(seq.shaped_by, getattr(value, "shaped_by", None))
    items = [with_kin(item, seq, site) for item in items]
    pieces = (
        [table for item in items for table in tables_in(item)] if run.loops or not exact else []
    )
    if pieces and pieces[0].kind == "row" and is_within_row(seq, pieces[0].rows, run):
        if not exact or run.repeating() not in (None, seq.loop):
            seq.table = pieces[0].holding(row_table(Seq(pieces), site).merged(site.place))
            seq.table.backdate(seq.born)
            return
    items = [_kept(item, site) for item in items]
    tables = [table for item in items for table in tables_in(item)]
    repeats = not exact or run.repeating() not in (None, seq.loop)
    if repeats and tables and all(table.kind == "row" for table in tables) and not seq.items:
        seq.table = stacked([row_table(item, site) for item in items if tables_in(item)])
        seq.table.detail = (run.repeating(), site.node)
        seq.table.backdate(seq.born)
    guards = run.loop_guards()
    seq.open |= repeats or site.name == "insert" or bool(guards)
    if guards:
        seq.shaped_by = blend(seq.shaped_by, *(guard.test for guard in guards))
    seq.items = [*seq.items, *items]


@method("list", "append extend")
def _append_rows(site: Site) -> None:
    item = _as_item(site.arg(0), site.table.born, site)
    if new := known_table(_kept(with_kin(item, site.table, site), site), site):
        is_row, new = new.kind == "row", row_table(new, site)
        rows, filling = site.table, (site.run.repeating(), site.node)
        # A second statement that adds the loop's own row again adds a copy of it.
        loop, statement, *_ = rows.detail or (None, site.node)
        again = statement is not site.node and loop in (filling[0], *site.run.loops)
        again = again and {*new.rows.events(Resample)} <= {*rows.rows.events(Resample)}
        if again and is_row and not new.predictions and algebra.covers(rows.rows, new.rows):
            new = copied(new, site, renumbers=loop is not None and adds_unlike_numbers(loop.node))
        indexing.update(rows, stacked([rows, new]).but(detail=filling))


@method("row", "append extend insert")
def _add_to_row(site: Site) -> None:
    row = site.table
    if row.only and (more := tables_in(site.args[-1] if site.args else None)):
        columns = [row.only, *(table.merged(site.place) for table in more)]
        row.become(row.holding(lineage.combined(columns, site.place)))


@method("list index", "pop remove")
def _take_rows(site: Site) -> Value:
    rows, key = site.table, site.arg(0, default=-1)
    taken = select_rows(rows, key, site) if site.name == "pop" else None
    rows.become(without_rows(rows, taken or key, site))
    return taken and taken.but(kind="row")


@method("values", "difference")
def _other_values(site: Site) -> Value:
    return without_rows(site.table, site.arg(0), site)


@method("Seq", "remove discard")
def _remove(site: Site) -> None:
    seq = site.seq
    seq.items = operators.difference(seq, Seq(site.args)).items


@method("Seq", "pop")
def _pop(site: Site) -> Value:
    seq, index = site.seq, site.arg(0, default=-1)
    if not seq.open and isinstance(index, int) and -len(seq.items) <= index < len(seq.items):
        items = list(seq.items)
        taken, seq.items = items.pop(index), items
        return taken
    seq.items = [Perhaps(item) if isinstance(item, str) else item for item in seq.items]
    seq.open = True
    return blend(seq)


@method("Seq", "astype")
def _as_text(site: Site) -> Value:
    seq = site.seq
    numbered = seq.kind == "names" and any(isinstance(item, int) for item in seq.items)
    texts = (text_of(item) if isinstance(item, int) else item for item in seq.items)
    return Seq(texts, seq.kind, seq.open) if numbered else seq


@method("Seq", "copy tolist to_list unique to_numpy ravel flatten")
def _copy(site: Site) -> Value:
    seq = site.seq
    made = Seq(seq.items, "list", seq.open)
    made.shaped_by = seq.shaped_by
    return made


@method("Seq", "drop difference intersection")
def _difference(site: Site) -> Value:
    others = site.arg(0, "labels")
    others = others if isinstance(others, Seq) else Seq([others])
    made = operators.difference(site.seq, others, keep=site.name == "intersection")
    made.open |= site.name == "difference"  # it sorts
    return made


@method("Seq", "index")
def _index(site: Site) -> Value:
    seq, item = site.seq, site.arg(0)
    if not seq.open and operators.contains(seq, item):
        return next(i for i, found in enumerate(seq.items) if is_certain(found) and found == item)
    return blend(item)


@method("index list values", "index")
def _place_among(site: Site) -> Value:
    """Where one value is in a list is a code for that value."""
    value = site.arg(0)
    return value.but() if isinstance(value, Table) and value.kind == "row" else blend(value)


@method("Seq", "sort")
def _sort(site: Site) -> None:
    seq = site.seq
    seq.open = True
    order = score_records.ranked(seq.items, site.kwargs.get("key"), site)
    if order and order.records:
        seq.shaped_by = order
    elif order:
        seq.items = [order]


@method("Map", "get pop setdefault")
def _get(site: Site) -> Value:
    mapping, key = site.mapping, site.arg(0)
    if isinstance(key, str | int) and not mapping.open and key not in mapping.items:
        if site.name == "setdefault":
            mapping.items[key] = site.arg(1)
        return site.arg(1, "default") if is_certain(key) else access.get_item(mapping, key, site)
    found = access.get_item(mapping, key, site)
    if site.name == "pop":
        mapping.items.pop(key_of(key), MISSING)
    return found


def _one_for_each(key: object, value: Value) -> Value:
    """Of the rows that were stored under a value of their own, one is left for each value."""
    if not isinstance(key, Table) or key.kind != "row":
        return value
    step = cleaning_by("drop_duplicates", key.every)
    return map_tables(value, lambda table: cleaned(table, step))


@method("Map", "items keys values")
def _entries(site: Site) -> Value:
    mapping = site.mapping
    keys = [Seq(key, "tuple") if type(key) is tuple else key for key in mapping.items]
    values = [_one_for_each(key, value) for key, value in mapping.items.items()]
    items = {"keys": keys, "values": values}.get(site.name) or map(pair, keys, values)
    return Seq(items, open=mapping.open)


@method("Map", "update")
def _update(site: Site) -> None:
    mapping, other = site.mapping, site.arg(0, default=Map())
    mapping.items.update(other.items if isinstance(other, Map) else {key_of(other): other})
    mapping.items.update(site.kwargs)
    mapping.open |= not isinstance(other, Map) or other.open


@method("Map", "copy to_dict")
def _copy_dict(site: Site) -> Value:
    return Map(dict(site.mapping.items), site.mapping.open)


@method("Unknown", "idxmax idxmin argmax argmin sort_values nlargest nsmallest argsort")
def _best(site: Site) -> Value:
    value = site.receiver_as(Unknown)
    if site.name == "nlargest":
        statistics.cut_off(value, site.arg(0, "n"))
    if value.records and site.name in ("sort_values", "nlargest", "nsmallest"):
        names = site.arg(0, "by") if site.name == "sort_values" else site.arg(1, "columns")
        return score_records.sorted_by(value, names, site)
    return learning.choose(site, value) if value.scores else blend(value)


@method("Unknown", "append extend add update")
def _collect(site: Site) -> Value:
    """Scores that are gathered in an unknown container stay attached to it."""
    value, gathered = site.receiver_as(Unknown), blend(site.receiver_as(Unknown), *site.args)
    if tables := [table for table in tables_in(site.arg(0)) if table.kind == "frame"]:
        return tables[0]
    value.scores = gathered.scores
    return gathered
