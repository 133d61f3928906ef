"""One value for what two paths through the code have made. Which is which does not matter."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from typing import cast

from leakcheck.facts.amounts import Amount
from leakcheck.facts.records import Column, Step
from leakcheck.facts.rows import NO_ROWS
from leakcheck.flow.state import lineage
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.conditions import Atom, Either, Test, ends
from leakcheck.flow.state.drafts import ModelDraft, UnknownStep
from leakcheck.flow.state.heap import Mutable
from leakcheck.flow.state.likeness import likeness, regrouped, training_of, whole_rows
from leakcheck.flow.state.recorded_tests import with_either_recipe
from leakcheck.flow.state.strings import Loose, Perhaps
from leakcheck.flow.state.table import Table, overlaid, side_by_side
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    Bundle,
    Instance,
    Library,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    items_of,
    revealed,
)

MAX_ALTERNATIVES = 8
MAX_NESTING = 3
_ANY = Atom(0, "any")

Marker = Callable[[], UnknownStep]  # gives the mark for what was lost by widening


def join(test: Test, yes: Value, no: Value, is_new: Callable[[int], bool], mark: Marker) -> Value:
    """`is_new` says of a stamp that nothing from before the fork can refer to its object."""
    if yes is no:
        return yes
    yes, no = revealed(yes), revealed(no)
    if (merged := _merged(yes, no, is_new, 0)) is not MISSING:
        return with_either_recipe(merged, test, yes, no)
    both = _within_bounds(Either(test, yes, no), mark)
    return widened(both, mark) if _is_too_wide(both) else both


def _is_too_wide(value: Value) -> bool:
    return type(value) is Either and value.size > MAX_ALTERNATIVES


def _within_bounds(value: Value, mark: Marker) -> Value:
    """Alternatives with other columns are merged only if nothing else helps."""
    fewer: Value = value
    for by_columns in (True, False):
        fewer = pruned(fewer, mark, by_columns) if _is_too_wide(fewer) else fewer
    return fewer


def pruned(value: Value, mark: Marker, by_columns: bool = True) -> Value:
    """The value with one alternative for all that are alike, and only the tests that part those."""
    return _merged_by(value, mark, lambda end: likeness(end, by_columns))


def _merged_by(value: Value, mark: Marker, key_of: Callable[[Value], Hashable]) -> Value:
    return regrouped(value, lambda alike: widened(_any_of(alike), mark), key_of)


def _without_repeats(value: Value, mark: Marker) -> Value:
    """A table's states. Each branch that reads it leaves a copy, which need not stay apart."""
    tables = [end for end in ends(value) if isinstance(end, Table)]

    def first_like(end: Value) -> int:
        alike = (table for table in tables if isinstance(end, Table) and _are_alike(table, end))
        return id(next(alike, end))

    return _merged_by(value, mark, first_like)


def _any_of(options: Sequence[Value]) -> Value:
    return reduce(lambda a, b: Either(_ANY, a, b), options)


def states(test: Test, yes: Value, no: Value, mark: Marker) -> Value:
    """As `join`, for two states of one object: what comes of them is of its type."""
    if (merged := _merged(yes, no, lambda born: True, 0)) is not MISSING:
        return with_either_recipe(merged, test, yes, no)
    both: Value = Either(test, yes, no)
    if isinstance(next(ends(both)), LibraryObject):
        both = _within_bounds(both, mark)
        both = (_is_too_wide(both) and _trained_ones(both)) or both
    elif _is_too_wide(both):
        both = _without_repeats(both, mark)
    if not _is_too_wide(both):
        return both
    first, wide = next(ends(both)), widened(both, mark)
    if type(wide) is type(first):
        return wide
    if isinstance(wide, Unknown) and not isinstance(first, Seq):
        give_up_on(wide)
    if isinstance(first, Seq):
        rows = wide if isinstance(wide, Table) else None
        return first.twin({**vars(first), "table": rows, "items": [wide], "open": True})
    return cast(Value, first.twin({**vars(first), "model": None, "step": mark()}))


def _merged(a: Value, b: Value, is_new: Callable[[int], bool], depth: int) -> Value:
    """The one value that says all that both do, if there is one."""
    if a is b:
        return a
    if isinstance(a, CONSTANTS) and isinstance(b, CONSTANTS):
        if type(a) is type(b) and a == b:
            return a
        return (
            Unknown() if _is_quantity(a) and _is_quantity(b) and not _are_whole(a, b) else MISSING
        )
    if isinstance(a, Library | Amount) and a == b:
        return a
    if isinstance(a, Amount) and isinstance(b, Amount) and a.terms == b.terms:
        return MISSING  # one position, with either of two offsets
    if _is_quantity(a) and _is_quantity(b):
        loaded = {value.rows for value in (a, b) if isinstance(value, Unknown) and value.rows}
        return _blended([a, b]) if _learned(a) == _learned(b) and len(loaded) < 2 else MISSING
    for cell, other in ((a, b), (b, a)):  # in some rows, a function of a cell gives a constant
        if isinstance(cell, Table) and _is_cell(cell) and isinstance(other, (*CONSTANTS, Library)):
            return cell.each(lambda column: column._replace(formula=None))
    if depth > MAX_NESTING or not isinstance(a, Mutable) or not isinstance(b, Mutable):
        return MISSING
    is_tuple = isinstance(a, Seq) and a.kind == "tuple"
    if a.paths or b.paths or not (is_tuple or (is_new(a.born) and is_new(b.born))):
        return MISSING
    if isinstance(a, Table) and isinstance(b, Table):
        return _either_table(a, b) if _are_alike(a, b) else MISSING
    if isinstance(a, LibraryObject) and isinstance(b, LibraryObject):
        return _trained(a, b)
    if isinstance(a, Bundle) and isinstance(b, Bundle) and a.reshuffled == b.reshuffled:
        item = _merged(a.item, b.item, is_new, depth + 1)
        return item if item is MISSING else a if item is a.item else Bundle(item, a.reshuffled)
    if isinstance(a, Seq) and isinstance(b, Seq) and _outline(a) == _outline(b):
        if not {type(a.items), type(b.items)} <= {list, tuple}:
            return MISSING  # a library's own kind of list says more than its items do
        pairs = zip(a.items, b.items, strict=True)
        items = [_merged(revealed(x), revealed(y), is_new, depth + 1) for x, y in pairs]
        if not any(item is MISSING for item in items):
            return a.twin({**vars(a), "items": items, "shaped_by": _shaping([a, b])})
    return MISSING


def _is_cell(table: Table) -> bool:
    return table.kind == "row" and bool(table.only) and not table.predictions and not table.paths


def _are_whole(a: Value, b: Value) -> bool:
    """A whole number may be a column's position or a shift, so each is worth a path."""
    return isinstance(a, int) and isinstance(b, int)


def _is_quantity(value: Value) -> bool:
    """Whether nothing more is known of it than what has shaped it."""
    if isinstance(value, Unknown):
        owner = value.bound[0] if value.bound else None
        if isinstance(owner, Table) or (isinstance(owner, LibraryObject) and owner.model):
            return False  # it may be a method, which holds its owner
        return not (value.source or value.learner or value.stored or value.wraps or value.test)
    return isinstance(value, int | float | Amount) and not isinstance(value, bool)


def _learned(value: Value) -> set[Step]:
    return {step for step in value.steps if step.learns} if isinstance(value, Unknown) else set()


def _blended(values: Sequence[Value]) -> Unknown:
    result = blend(*values)
    unknowns = [value for value in values if isinstance(value, Unknown)]
    made = min((value for value in unknowns if value.maker), key=lambda v: v.maker, default=None)
    if made and not result.shaped:
        result.maker, result.place = made.maker, made.place
    result.is_name = any(value.is_name for value in unknowns)
    return result


def _outline(seq: Seq) -> tuple[object, ...]:
    return seq.kind, seq.open, seq.table, seq.drawn, len(seq.items)


def _shaping(seqs: Sequence[Seq]) -> Unknown | None:
    causes = [seq.shaped_by for seq in seqs if seq.shaped_by]
    return blend(*causes) if causes else None


def _trained(a: LibraryObject, b: LibraryObject) -> Value:
    """Two states of one object. No path can use it untrained, so the trained one stands."""
    if _is_blank(a) and _is_blank(b) and a.name == b.name:
        return a
    if a.attrs is not b.attrs or (a.kind, a.args, a.kwargs) != (b.kind, b.args, b.kwargs):
        return MISSING
    if (a.model and b.model and a.model is not b.model) or (a.step and b.step and a.step != b.step):
        return MISSING
    learned = {"model": a.model or b.model, "step": a.step or b.step}
    return a.twin({**vars(a), **learned, "choices": joined(a.choices, b.choices)})


def _is_blank(made: LibraryObject) -> bool:
    """Whether it is a network that owes nothing to any data."""
    options = (*made.args, *made.kwargs.values())
    is_plain = (
        all(isinstance(v, (*CONSTANTS, Unknown)) for v in options) and not blend(*options).shaped
    )
    return made.kind == "network" and is_plain and not (made.model or made.attrs or made.choices)


def _trained_ones(value: Value) -> Value:
    """Of an object's states, those in which it is trained. None if there is no such state."""
    if type(value) is not Either:
        return value if isinstance(value, LibraryObject) and value.model else None
    yes, no = _trained_ones(value.yes), _trained_ones(value.no)
    return Either(value.test, yes, no) if yes and no and yes is not no else yes or no


def _are_alike(a: Table, b: Table) -> bool:
    """Whether they differ at most in how their values are spelt."""
    traits = ("kind", "view", "dialect", "error", "mask", "dropped", "chosen", "parent", "rows")
    if any(getattr(a, name) != getattr(b, name) for name in traits) or a.detail is not b.detail:
        return False
    if a.rows.base != b.rows.base:
        return False
    if a.columns is b.columns and a.rest is b.rest:
        return True
    if _is_cell(a) and _is_cell(b):
        return True
    if list(a.columns) != list(b.columns) or bool(a.rest) != bool(b.rest):
        return False
    return all(x is y or _gist(x) == _gist(y) for x, y in zip(a.every, b.every, strict=True))


def _gist(column: Column) -> tuple[object, ...]:
    steps = [step for step in column.steps if step.learns or isinstance(step, UnknownStep)]
    ties = column.identity, column.inputs, column.predictions
    return *ties, steps, column.past, column.future, column.sure


def _either_table(a: Table, b: Table) -> Table:
    """Tables of the same rows and columns, with all that has been done to either."""
    recipe = a.recipe if a.recipe == b.recipe else None
    if a.columns is b.columns and a.rest is b.rest:
        return a if a.recipe is recipe else a.twin({**vars(a), "recipe": None})
    pairs = zip(a.columns.items(), b.columns.values(), strict=True)
    columns = {key: lineage.on_either_path(x, y) for (key, x), y in pairs}
    rest = a.rest and b.rest and lineage.on_either_path(a.rest, b.rest)
    both = {"columns": columns, "rest": rest, "ordered": a.ordered and b.ordered, "recipe": recipe}
    return a.twin(vars(a) | both)


def widened(value: Value, mark: Marker, depth: int = 0) -> Value:
    """One value for all of the alternatives. What it cannot say of them is marked as not known."""
    found = (
        end for option in ends(value) for end in ends(getattr(option, "paths", None) or option)
    )
    options = list({id(end): revealed(end) for end in found if end is not MISSING}.values())
    options = [option for option in options if option is not None] or [None]
    first = options[0]
    if len(options) == 1:
        return first
    if len(tables := [option for option in options if isinstance(option, Table)]) == len(options):
        return reduce(lambda a, b: _widened_table(a, b, mark), tables)
    if all(isinstance(option, (*CONSTANTS, Unknown, Amount)) for option in options):
        is_text = all(isinstance(option, str) and option == first for option in options)
        return Loose(first) if is_text else _lost(options, mark)
    are_objects = all(isinstance(option, Instance | LibraryObject) for option in options)
    if are_objects and len({likeness(option, False) for option in options}) == 1:
        return first
    if depth < MAX_NESTING and all(type(option) is type(first) for option in options):
        return _widened_parts(options, mark, depth + 1)
    return _lost(options, mark)


def _widened_table(a: Table, b: Table, mark: Marker) -> Table:
    same_columns = list(a.columns) == list(b.columns) or (a.only and b.only)
    if a.rows != b.rows and (whole := whole_rows(a)) == whole_rows(b):
        a, b = (table.but(rows=whole, kind="array") for table in (a, b))
    if a.rows == b.rows and same_columns and bool(a.rest) == bool(b.rest):
        return _either_table(a, b)
    is_bare = "frame" not in (a.kind, b.kind) and not any(c.future for c in a.every + b.every)
    if a.rows == b.rows and is_bare:
        return side_by_side([a, b]).doubted()  # as a network's several inputs are
    both = overlaid(a, b).doubted().marked(mark())
    return both if a.rows == b.rows else both.but(rows=NO_ROWS)


def _widened_parts(options: Sequence[Value], mark: Marker, depth: int) -> Value:
    def any_of(parts: Sequence[Value]) -> Value:
        return widened(_any_of(parts), mark, depth)

    if seqs := [option for option in options if isinstance(option, Seq)]:
        first = seqs[0]
        is_record = first.kind in ("tuple", "prediction")
        if is_record and all(_outline(seq) == _outline(first) for seq in seqs):
            return Seq(map(any_of, zip(*(seq.items for seq in seqs), strict=True)), first.kind)
        return _gathered(seqs)
    if bundles := [option for option in options if isinstance(option, Bundle)]:
        return Bundle(any_of([each.item for each in bundles]), any(b.reshuffled for b in bundles))
    if maps := [option for option in options if isinstance(option, Map)]:
        keys = dict.fromkeys(key for each in maps for key in each.items)
        items = {key: any_of([each.items.get(key, MISSING) for each in maps]) for key in keys}
        return Map(items, open=any(each.open or len(each.items) < len(keys) for each in maps))
    if objects := [option for option in options if isinstance(option, LibraryObject)]:
        trained = [training_of(each.model) for each in objects if each.model]
        is_one = all(each == trained[0] for each in trained) and len({o.step for o in objects}) == 1
        if is_one and len({each.kind for each in objects}) == 1:
            return next((each for each in objects if each.model), objects[0])
    return _lost(options, mark)


def _gathered(seqs: Sequence[Seq]) -> Seq:
    items: dict[object, Value] = {}
    for item in (item for seq in seqs for item in seq.items):
        if not isinstance(item, str):
            items[id(item)] = item
        else:
            items[item] = item if all(item in seq.items for seq in seqs) else Perhaps(item)
    made = Seq(items.values(), seqs[0].kind, open=True)
    made.shaped_by = _shaping(seqs)
    return made


def _lost(options: Sequence[Value], mark: Marker) -> Unknown:
    result = _blended(options)
    plain = all(_is_quantity(option) or isinstance(option, CONSTANTS) for option in options)
    if not plain:
        marks: tuple[Step, ...] = (mark(),)
        result.steps = joined(result.steps, marks)
        models = (model for option in options for model in _models_in(option) if model)
        result.blurs = joined(result.blurs, tuple(models))
    return result


def give_up_on(value: Unknown) -> None:
    """The code uses what is left of merged paths, so the models in it are not followed."""
    for mark in value.marks[-1:]:
        for model in value.blurs:
            model.gaps.append(mark.gap._replace(upstream=False, blurs=True))
    value.blurs = ()


def _models_in(value: Value) -> list[ModelDraft | None]:
    """The model that it is, or those whose predictions it is or holds."""
    learner = value.core if isinstance(value, Instance) else value
    if isinstance(learner, LibraryObject):
        return [learner.model]
    tables = (item for item in items_of(value) if isinstance(item, Table))
    return [prediction.model for table in tables for prediction in table.predictions]
