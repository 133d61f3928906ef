"""Subscripts, iteration and unpacking, on any value."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import partial

from leakcheck.facts import algebra
from leakcheck.facts.amounts import Amount
from leakcheck.facts.recipes import GET
from leakcheck.facts.rows import Event, Rows, Side, Where
from leakcheck.flow.operations import (
    indexing,
    learning,
    operators,
    passes,
    recorded_training,
    recording,
    score_records,
    special_classes,
    statistics,
)
from leakcheck.flow.operations.coercion import (
    all_passes,
    as_bundle,
    as_table,
    known_table,
    map_tables,
    plain_range,
    tables_in,
    with_files_read,
)
from leakcheck.flow.operations.listed_files import are_listed
from leakcheck.flow.operations.row_filters import (
    narrowed,
    news,
    select_rows,
    under_guards,
    unknown_filter,
)
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.budget import MAX_ITEMS
from leakcheck.flow.state.drafts import unknown_step
from leakcheck.flow.state.failures import LOOKUP
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.join import MAX_ALTERNATIVES, pruned
from leakcheck.flow.state.paths import PATHS, any_of, current, settled
from leakcheck.flow.state.strings import HOLE, Loose, Perhaps
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    Bundle,
    Class,
    Cursor,
    Deferred,
    Function,
    Instance,
    Library,
    LibraryObject,
    Map,
    Partial,
    Range,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    is_certain,
    items_of,
    key_of,
)

MAX_UNROLLED = 120  # items of a list
MAX_COUNTED = 12  # numbers of a range
LOSS_FIRST = "loss first"  # the `detail` of the outputs of a transformer that is given labels
_MAX_OUTPUTS = 4
_SUBSCRIPTS = {
    "sys.argv": "sys.argv.__getitem__",
    "os.environ": "os.getenv",
    "numpy.c_": "numpy.column_stack",
    "numpy.r_": "numpy.vstack",
    "torch_geometric.graphgym.register.train_dict": "torch_geometric.train_dict.get",
}


def get_item(value: Value, key: Value, site: Site) -> Value:
    if isinstance(value, Unknown) and value.records:
        return score_records.item_of(value, key, site)
    if isinstance(key, Unknown) and key.choices and not isinstance(value, Table):
        options = value.items.values() if isinstance(value, Map) else iterate(value, site)[0]
        return any_of([learning.picked(site.run, v, key.choices) for v in options] or [key])
    if value is None:
        PATHS.rule_out()
    if isinstance(value, Class | Instance):
        value = _as_collection(value) or value
    if isinstance(value, Map):
        return _from_map(value, key, site)
    site.run.failures[LOOKUP, None] += 1
    if isinstance(value, Table) and key == "loss" and _is_network_output(value):
        return site.run.attribute(value, "loss", site.having())
    if (
        isinstance(value, Table)
        and value.detail is LOSS_FIRST
        and (index := _index(key)) is not None
    ):
        outputs = unpack(value, _MAX_OUTPUTS, site)
        return Seq(outputs[index], "tuple") if isinstance(index, slice) else outputs[bool(index)]
    if isinstance(value, Table) and _picks_outputs(key, site) and _is_network_output(value):
        return value.but()
    if isinstance(value, Table) and value.recipe:
        work = partial(indexing.get_item, value, key, site)
        return recording.recorded(GET, [value, key], {}, site, work)
    if isinstance(value, Table):
        return indexing.get_item(value, key, site)
    if isinstance(value, Seq):
        return recording.of_item(value, key, site, partial(_from_list, value, key, site))
    if isinstance(value, Unknown):
        return recording.of_item(value, key, site, partial(_from_unknown, value, key, site))
    if isinstance(value, Bundle):
        if isinstance(key, str):
            return get_item(value.item, key, site)
        whole = value.item if isinstance(key, int | Amount) else value
        return map_tables(whole, lambda table: select_rows(table, key, site))
    if isinstance(value, Instance | LibraryObject):
        learning.doubt_mode(value)
        return site.send(value, "__getitem__", key)
    if isinstance(value, Library) and value.name in _SUBSCRIPTS:
        return site.call(Library(_SUBSCRIPTS[value.name]), key)
    if isinstance(value, Library) and value.name.endswith(".__dict__"):
        return site.call(Library("builtins.getattr"), Library(value.name.rpartition(".")[0]), key)
    if isinstance(value, Range) and value.step == 1 and isinstance(key, Amount) and key.sign == 1:
        return value.start.plus(key)
    if isinstance(value, Range) and isinstance(key, Slice):
        return indexing.get_item(as_table(value, site), key, site)
    if isinstance(value, str) and HOLE not in value and (index := _index(key)) is not None:
        with suppress(IndexError):
            return value[index]
    return value if isinstance(value, Deferred) else Unknown()


def _is_network_output(table: Table) -> bool:
    kinds = (getattr(prediction.learner, "kind", "") for prediction in table.predictions)
    return table.kind == "array" and "network" in kinds


def _picks_outputs(key: Value, site: Site) -> bool:
    """As in `loss, logits = outputs[:2]`, which leaves out no rows."""
    match site.run.statement:
        case ast.Assign([ast.Tuple(names)], value) if value is site.node:
            return key == Slice(None, len(names))
    return False


def _as_collection(value: Class | Instance) -> Map | Seq | None:
    return value.members if isinstance(value, Class) else special_classes.as_tuple(value)


def _index(key: Value) -> int | slice | None:
    """The key as Python's own, if it is made of whole numbers."""
    match key:
        case int():
            return key
        case Slice(int() | None as start, int() | None as stop, int() | None as step) if step != 0:
            return slice(start, stop, step)
    return None


def _from_map(mapping: Map, key: Value, site: Site) -> Value:
    if isinstance(key, Loose) and HOLE not in key and _is_registry(mapping):
        return _by_key(mapping, key, site)  # a user may name another than the default
    found = mapping.items.get(key_of(key), MISSING)
    if (
        found is MISSING
        and mapping.factory
        and is_certain(key)
        and all(map(is_certain, mapping.items))
    ):
        found = mapping.items[key] = site.call(mapping.factory)
    if found is not MISSING:
        return current(found)
    is_absent = is_certain(key) and not mapping.open and not mapping.factory
    site.run.failures[LOOKUP, is_absent or None] += 1
    stored = [k for k in mapping.items if isinstance(k, Table) and k.kind == "row"]
    if stored and tables_in(example := mapping.items[stored[-1]]):
        return _stored_under(stored[-1], key, example, site)
    if isinstance(key, Table) and not any(
        isinstance(v, LibraryObject | Seq) for v in mapping.items.values()
    ):
        return (
            key.holding(lineage.with_steps(key.every[0], blend(mapping).steps)) if key.only else key
        )
    certain = isinstance(key, CONSTANTS) and not (isinstance(key, str) and HOLE in key)
    if not certain and _is_registry(mapping):
        return _by_key(mapping, key, site)
    options = [v for k, v in mapping.items.items() if not certain or not isinstance(k, CONSTANTS)]
    if not options and mapping.factory:
        options = [mapping.items.setdefault(key_of(key), site.call(mapping.factory))]
    return _one_of(options) if options or not certain else mapping.unlisted(key)


def _stored_under(own: Table, key: Value, example: Value, site: Site) -> Value:
    """A dict holds an example for each row's key. Other keys give the examples of their rows."""
    cuts: list[tuple[Event, ...]] = [(unknown_filter(key_of(key), site),)]
    if isinstance(key, Table) and key.rows.sources == own.rows.sources:
        cuts = news(own, key.rows)

    def picked(table: Table) -> Table:
        return table.but(rows=algebra.union(table.rows.then(*each) for each in cuts))

    return map_tables(example, picked)


def _is_registry(mapping: Map) -> bool:
    kinds = Function | Class | Partial | Library | LibraryObject | Instance
    entries = mapping.items.items()
    is_plain = all(is_certain(key) and isinstance(value, kinds) for key, value in entries)
    return is_plain and 0 < len(entries) <= MAX_ALTERNATIVES


def _by_key(mapping: Map, key: Value, site: Site) -> Value:
    """Each entry, on the path on which the key names it."""
    *others, (_, found) = mapping.items.items()
    for name, value in reversed(others):
        test = operators.condition(operators.compare("==", key, name, site))
        found = (
            PATHS.join(test, value, found)
            if not isinstance(test, bool)
            else value
            if test
            else found
        )
    return current(found)


def _one_of(options: Sequence[Value]) -> Value:
    """Any of these. Guessing among different rows could pair a model with the wrong ones."""
    rows = {table.rows for option in options for table in tables_in(option)[:1]}
    if len(rows) > 1 and _are_folds(rows):
        return current(options[0])
    if not options or len(rows) > 1:
        return Unknown()
    if len(options) > 1 and all(isinstance(option, CONSTANTS) for option in options):
        return Unknown()
    return any_of(options[:MAX_UNROLLED])


def _are_folds(row_sets: set[Rows]) -> bool:
    """Whether they are one side of one cross-validator's folds, of which any stands for all."""
    lasts = [part.history[-1] if part.history else None for r in row_sets for part in r.parts]
    sides = [last for last in lasts if isinstance(last, Side) and last.split.folds]
    return len(sides) == len(lasts) and len({(side.place, side.index) for side in sides}) == 1


def _from_list(seq: Seq, key: Value, site: Site) -> Value:
    if seq.kind == "shape" and isinstance(key, int) and key not in (0, 1):
        return Unknown()
    if seq.shaped_by and seq.shaped_by.records and isinstance(key, int):
        return score_records.item_of(seq.shaped_by, key, site)
    if seq.width and isinstance(key, int):
        start, stop = seq.width.times(key), seq.width.times(key + 1)
        return select_rows(
            as_table(seq.items[0], site), Slice(start, stop if key != -1 else None), site
        )
    if isinstance(key, Seq) and key.kind == seq.kind == "names":
        return key
    if not seq.open and (index := _index(key)) is not None:
        if isinstance(index, int):
            return (
                current(seq.items[index])
                if -len(seq.items) <= index < len(seq.items)
                else Unknown()
            )
        part = Seq(seq.items[index], seq.kind if seq.kind != "shape" else "tuple")
        part.shaped_by = seq.shaped_by
        return part
    are_paths = seq.open and any(isinstance(i, str) and HOLE in i and "/" in i for i in seq.items)
    if are_paths and isinstance(key, Slice | Table | Amount):  # each stands for an example
        return indexing.get_item(as_table(seq, site, "list"), key, site)
    if (
        isinstance(key, Slice | Table | Unknown)
        and seq.items
        and all(isinstance(item, str) or getattr(item, "is_name", False) for item in seq.items)
    ):
        if isinstance(key, Slice | Table) or key.steps:
            some = Seq((Perhaps(i) if isinstance(i, str) else i for i in seq.items), open=True)
            some.shaped_by = blend(seq.shaped_by, key)
            return some
    if isinstance(key, Table) and any(map(learning.model_of, seq.items[:1])):
        return _one_of(seq.items)  # each row has its own model
    if isinstance(key, Slice | Table):
        if table := known_table(seq, site) or (seq.open and as_table(seq, site, "list")):
            return indexing.get_item(table, key, site)
        return blend(seq)
    if isinstance(key, str) and (tables := tables_in(seq)):
        return tables[0].holding(lineage.obscured(tables[0].every, site.place))
    item = _one_of(seq.items)
    if seq.open and (files := tables_in(item)) and all(are_listed(t.rows) for t in files):
        return map_tables(item, lambda t: t.but(rows=select_rows(t, key, site).rows))
    return item


def _from_unknown(value: Unknown, key: Value, site: Site) -> Value:
    if value.scores and isinstance(key, Table) and key.kind == "index":
        if any(key.rows.events(Side)):
            return learning.on_some_rows(site, value, lambda t: select_rows(t, key, site))
    if value.shaped:
        if isinstance(index := _index(key), slice):
            statistics.cut_off(value, (index.stop or 0) - (index.start or 0))
        return blend(value, key)
    is_data = isinstance(key, Table | Seq | Amount) or (
        isinstance(key, Slice) and any(part is not None for part in key)
    )
    if is_data and not value.is_name:
        names = isinstance(key, Seq) and key.kind == "list"
        return indexing.get_item(as_table(value, site, "frame" if names else "array"), key, site)
    if isinstance(key, Unknown) and key.steps:
        return blend(key)
    if value.known_rows and (key is Ellipsis or isinstance(key, Slice)):
        return value  # all of an array that is still in its file
    return value.member(key_of(key))


def set_item(target: Value, key: Value, value: Value, site: Site) -> None:
    value = with_files_read(value, site) if isinstance(key, Amount | Table) else value
    if isinstance(target, Table):
        work = partial(indexing.set_item, target, key, value, site)
        recording.stored(target, key, value, site, work)
        recorded_training.gather_fold(target, key, value, site)
    elif isinstance(target, Map):
        if len(target.items) < MAX_ITEMS:
            target.items[key_of(key)] = value
        target.open |= not isinstance(key, CONSTANTS)
    elif isinstance(target, Seq):
        if (
            isinstance(key, int)
            and not target.open
            and -len(target.items) <= key < len(target.items)
        ):
            items = list(target.items)
            items[key] = value
            target.items = items
    elif isinstance(target, Instance):
        site.run.call_method(target, "__setitem__", site.having(key, value))
    elif isinstance(target, Unknown):
        if isinstance(value, Table) and not isinstance(key, str) and not target.maker:
            rows = all_passes(under_guards(value, site).rows)  # an empty array is being filled
            errors = {"error": value.error, "detail": value.detail} if value.error else {}
            target.reveal(value.but(kind="array", rows=algebra.across_folds(rows), **errors))
            recorded_training.gather_fold(target.table, key, value, site)
        elif isinstance(value, Table) and value.kind == "series" and isinstance(key, str):
            indexing.set_item(as_table(target, site, "frame"), key, value, site)
        else:
            target.store(key_of(key), value)
            shaping = blend(target, value)
            target.scores, target.model = shaping.scores, shaping.model
            target.steps = shaping.steps if not target.maker else target.steps


def _is_label(key: Hashable) -> bool:
    """Columns on two levels, as `agg` makes them, have a pair of names."""
    is_pair = type(key) is tuple and all(isinstance(part, str) for part in key)
    return is_pair or isinstance(key, str | int)


def _label(key: Hashable, is_sure: bool) -> Value:
    if isinstance(key, tuple):
        return Seq(key, "tuple")
    assert isinstance(key, str | int)
    return Perhaps(key) if isinstance(key, str) and not is_sure else key


def column_names(table: Table) -> Seq:
    """A table's column names, with an unknown one for all that are not listed."""
    listed = [(key, c) for key, c in table.columns.items() if _is_label(key)]
    names: list[Value] = [_label(key, column.sure) for key, column in listed]
    complete = not table.rest and len(listed) == len(table.columns)
    if not complete:
        other = Unknown()
        other.is_name = True
        names.append(other)
    made = Seq(names, "names", open=not (complete and table.ordered))
    selectors = tuple(step for step in table.steps if step.kind == "selector")
    if selectors:
        made.shaped_by = Unknown()
        made.shaped_by.steps = selectors
    return made


def iterate(value: Value, site: Site, most_counted: int = 0) -> tuple[list[Value], bool]:
    """The items of a loop, and whether each stands for itself alone."""
    value = settled(value)
    if value is None:
        PATHS.rule_out()
    if isinstance(value, Class | Instance) and (collection := _as_collection(value)):
        value = Seq(collection.items.values()) if isinstance(collection, Map) else collection
    if isinstance(value, Seq):
        value = drawn_from(value, site) if value.drawn else value
        items = list(value.items[:MAX_UNROLLED])
        if value.open and not items:
            return [blend(value)], False
        return items, not value.open and len(value.items) <= MAX_UNROLLED
    if isinstance(value, Map):
        keys = [Seq(key, "tuple") if type(key) is tuple else key for key in value.items]
        return iterate(Seq(keys, open=value.open), site)
    if isinstance(value, Range):
        return _counted(value, most_counted)
    if isinstance(value, Unknown) and (layer := score_records.inner_table(value)):
        return [layer], False
    if isinstance(value, Unknown) and value.known_rows:
        value = as_table(value, site, "list")
    if isinstance(value, Table):
        if numbers := plain_range(value):
            return _counted(numbers, most_counted)
        if value.view == "groups":
            _, keys, whole = value.detail
            group = value.but(group=statistics.grouping(whole, items_of(keys)))
            return [Seq([Unknown(), group], "tuple")], False
        if value.kind == "frame" and not value.dialect:
            return iterate(column_names(value), site)
        return [value.but(kind="row", error=value.error, detail=value.detail)], False
    if isinstance(value, Instance):
        if value.cls.find("__iter__") is not MISSING:
            inner = site.send(value, "__iter__")
            if isinstance(inner, Instance):
                return [any_next(inner, site)], False
            return iterate(inner, site)
        value = as_bundle(value, site)
    if isinstance(value, Bundle):
        return [map_tables(value.item, Table.but)], False
    if isinstance(value, LibraryObject) and value.kind in ("file", "splitter"):
        return iterate(site.send(value, "__iter__"), site)
    learning.doubt_mode(value)
    return [value.member(...) if isinstance(value, Unknown) else Unknown()], False


def any_next(iterator: Instance, site: Site) -> Value:
    """One item of the project's own iterator, which stands for all that it gives."""
    method, since = iterator.cls.find("__next__"), HEAP.stamp()
    if not isinstance(method, Function):
        return Unknown()

    def whole(item: Value) -> Value:
        return map_tables(item, lambda table: table.but(rows=passes.ever(table.rows, since)))

    passes.loosen_attributes(ast.walk(method.node), lambda _: iterator, restarts=True)
    items = site.run.call_method(iterator, "__next__", site.having())
    return pruned(site.run.operate(whole, items), PATHS.mark)


def drawn_from(iterator: Seq, site: Site) -> Seq:
    """What an iterator gives next. Each draw has rows of its own."""
    if iterator.kind != "iterator":
        return iterator
    draw = Where(iterator, "==", iterator.drawn, site.place)
    iterator.drawn += 1
    items = (map_tables(item, lambda table: narrowed(table, draw)) for item in iterator.items)
    return Seq(items, open=True)


def _counted(numbers: Range, most: int) -> tuple[list[Value], bool]:
    start, stop, step = numbers
    bounds = (start.constant, stop.constant)
    if not start.terms and not stop.terms and isinstance(step, int) and step:
        if all(abs(bound) < MAX_ITEMS for bound in bounds):
            values = range(int(bounds[0]), int(bounds[1]), step)
            if len(values) <= most:
                return list(values), True
    return [Amount.of(Cursor(numbers))], False


def unpack(value: Value, count: int, site: Site) -> list[Value]:
    value = settled(value)
    if isinstance(value, Bundle):
        value = value.item
    elif isinstance(value, Instance) and len(value.cls.fields) == count:
        return [value.attrs.get(name, Unknown()) for name in value.cls.fields]
    elif isinstance(value, Unknown) and value.is_record and value.records:
        return [score_records.field_of(value, index, site) for index in range(count)]
    if isinstance(value, Seq):
        if value.kind == "prediction" and count == len(value.items) == 3 and _keeps_last(site):
            return [*value.items[:-1], site.run.attribute(value, "metrics", site.again())]
        if len(value.items) == count and not value.open:
            return [current(item) for item in value.items]
        if value.width:
            return [_from_list(value, index, site) for index in range(count)]
        if value.kind == "shape":
            return [value.items[0], *(Unknown() for _ in range(count - 1))]
        tables = tables_in(value)  # a loader's own function may have regrouped its batch
        if tables and (tables[0].batch or len({table.rows for table in tables}) == 1):
            value = tables[0].but(kind="row")
    if isinstance(value, Table):
        if value.results:
            return _several_results(value.results, count, site)
        if value.detail is LOSS_FIRST:
            loss = site.run.attribute(value, "loss", site.having())
            return [loss, *(value.but() for _ in range(count - 1))]
        if value.predictions:
            return [value.but() for _ in range(count)]
        if value.kind == "row" or value.view == "transposed" or value.batch:
            kind = "list" if value.kind != "row" and not value.batch else value.kind
            row = value.but(kind="row")
            return [
                indexing.select_columns(row, i, site, True).but(kind=kind) for i in range(count)
            ]
        if value.marks:  # unknown code has returned several tables
            return [_any_part(value, site) for _ in range(count)]
    if value is None:
        PATHS.rule_out()
    whole = value if isinstance(value, Unknown) else blend(value)
    return [whole.member(index) for index in range(count)]


def _keeps_last(site: Site) -> bool:
    """Whether the last item is unpacked into anything but `_`."""
    targets = site.node.elts if isinstance(site.node, ast.Tuple | ast.List) else []
    return bool(targets) and getattr(targets[-1], "id", "") != "_"


def _any_part(table: Table, site: Site) -> Table:
    if table.only:
        table = table.holding(lineage.obscured(table.every, site.place))
    return narrowed(table, unknown_filter(site.unique(), site))


def _several_results(tables: Sequence[Table], count: int, site: Site) -> list[Value]:
    """A declared call gives its tables first. Any other value that it gives is not known."""
    reason = "this call gives other values than its declaration says; declare the calls inside it"
    other = Unknown()
    other.steps = (unknown_step(site.place, reason),)
    known = tables if len(tables) <= count else ()
    return [*known, *(other.member(index) for index in range(count - len(known)))]
