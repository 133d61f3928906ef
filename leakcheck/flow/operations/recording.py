"""Keep the recipe of each value that pandas makes from readable files.

A value has one only if it was set here, so an operation that is not recorded loses it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from functools import partial, wraps
from itertools import starmap

from leakcheck.facts import recipes
from leakcheck.facts.amounts import Amount
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.rows import Source
from leakcheck.flow.operations.built_columns import describe
from leakcheck.flow.operations.recorded_arguments import (
    PACKAGES,
    ArgumentRecorder,
    PerhapsListed,
    Recordable,
    RecordedText,
    RecordedType,
    RowCount,
    recipe_of,
)
from leakcheck.flow.operations.recorded_functions import Unrecordable
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.strings import Perhaps
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    DType,
    Library,
    Seq,
    Unknown,
    Value,
    is_certain,
    items_of,
)

_BUILTINS = frozenset(
    f"builtins.{name}" for name in "len abs round int float str bool list sorted min max".split()
)
_DATES = ("pandas.Timestamp", "pandas.to_datetime", "datetime.date", "datetime.datetime")
# Their handlers' results are made by recorded operations.
_DELEGATING = ("pipe", "query", "eval", "assign")
_GRIDS = ("numpy.arange", "numpy.linspace", "numpy.logspace")
_IN_PLACE = ("update", "sort", "fill", "put", "resize", "partition", "itemset")
_GIVE_SEVERAL = ("align()", "factorize()", "pandas.factorize", "numpy.split", "numpy.array_split")
_INDEXERS = {"at": "loc", "iat": "iloc"}
_LIST_CHANGES = ("append", "extend", "remove")
_ERROR_STEPS = ("abs()", "numpy.abs", "builtins.abs", "numpy.square", "**")
_IS_NESTED = ContextVar("is_nested", default=False)
Operator = Callable[[str, Value, Value, Site], Value]


def read(table: Table, source: Source, site: Site) -> Table:
    """The table, as the start of a recipe."""
    root, path = site.run.shared.files.root, source.path
    if path is None or not source.reader.startswith("pandas.") or table.kind != "frame":
        return table
    name = path.relative_to(root).as_posix() if path.is_relative_to(root) else source.written
    digest = recipes.digest_of(recipes.READ, (name,), source.options)
    titles, table.recorded_at = frozenset(map(str, table.columns)), site.place
    table.recipe = Recipe(
        recipes.READ,
        (path,),
        source.options,
        site.place,
        digest,
        (),
        None,
        frozenset((path,)),
        titles,
    )
    return table


def of_method(site: Site, work: Callable[[], Value]) -> Value:
    receiver, name = site.receiver, site.name
    if not recipe_of(receiver) or name in _DELEGATING:
        return work()
    args, kwargs = [receiver, *site.args], dict(site.kwargs)
    if isinstance(receiver, Seq) and name in _LIST_CHANGES:
        changed = noted(f"{name}()", args, kwargs, site)
        work()
        _with_recipe(receiver, changed, is_new=False)
        return None
    if isinstance(receiver, Table) and name in _IN_PLACE and not receiver.dialect:
        receiver.recipe = None
        return work()
    in_place = kwargs.pop("inplace", None) is True
    if name == "insert" and isinstance(receiver, Table):
        stored(receiver, site.arg(1, "column"), site.arg(2, "value"), site, work)
        moved = [receiver.copy(), site.arg(1, "column"), site.arg(0, "loc")]
        _become(receiver, recorded(recipes.MOVE, moved, {}, site, receiver.but))
        return None
    if not isinstance(receiver, Table) or not (in_place or name == "pop"):
        return recorded(f"{name}()", args, kwargs, site, work)
    args[0] = receiver.copy()
    result = work()
    if name == "pop":
        result = recorded(recipes.GET, args, {}, site, lambda: result)
        name, args, kwargs = "drop", args[:1], {"columns": site.arg(0, "item")}
    _become(receiver, recorded(f"{name}()", args, kwargs, site, receiver.but))
    return result


def of_function(site: Site, work: Callable[[], Value]) -> Value:
    name = site.name
    is_reader = site.short_name.startswith("read_")  # it has started a recipe, or carried one over
    if (name.startswith((*PACKAGES, "scipy.")) and not is_reader) or name in _BUILTINS:
        return recorded(name, site.args, site.kwargs, site, work)
    return work()


def of_split(site: Site, sides: Value) -> Value:
    def side(at: int, value: Value) -> Value:
        return recorded(
            recipes.SPLIT, [site.args[at // 2], at % 2], site.kwargs, site, lambda: value
        )

    is_paired = isinstance(sides, Seq) and len(sides.items) == 2 * len(site.args)
    return Seq(starmap(side, enumerate(items_of(sides)))) if is_paired else sides


def of_attribute(site: Site, work: Callable[[], Value]) -> Value:
    owner = site.receiver
    if not recipe_of(owner):
        return work()
    if isinstance(owner, Table) and site.name in owner.columns and not owner.only:
        return recorded(recipes.GET, [owner, site.name], {}, site, work)
    if site.name == "shape" and isinstance(shape := work(), Seq):
        whole = noted(site.name, [owner], {}, site)
        sizes = enumerate(shape.items if whole else ())
        made = [
            recorded(recipes.GET, [whole, at], {}, site, partial(renewed, n)) for at, n in sizes
        ]
        return Seq(made, shape.kind) if made else shape
    if isinstance(owner, Unknown):  # its members are kept, and so are never new
        return recorded(site.name, [owner], {}, site, lambda: renewed(work()))
    return recorded(_INDEXERS.get(site.name, site.name), [owner], {}, site, work)


def of_item(owner: Seq | Unknown, key: Value, site: Site, work: Callable[[], Value]) -> Value:
    if not recipe_of(owner) and not recipe_of(key):
        return work()
    return recorded(recipes.GET, [owner, key], {}, site, lambda: renewed(work()))


def of_comprehension(site: Site, source: Value, made: Value) -> Value:
    node, is_exact = site.node, isinstance(made, Seq) and not made.open and not recipe_of(source)
    if is_exact or not isinstance(node, ast.ListComp) or not site.run.has_data:
        return made
    try:
        parts = ArgumentRecorder(site).functions.comprehension(node, site.run.frame.scope)
    except Unrecordable:
        return made
    if isinstance(made, Seq):
        return _with_recipe(made, noted(recipes.EACH, [source, *parts], {}, site), is_new=True)
    return recorded(recipes.EACH, [source, *parts], {}, site, lambda: made)


def listed(names: Value, items: Sequence[Value], site: Site) -> list[Value] | None:
    """A loop's items, if it is over names of which the data will show which are there."""
    recipe = recipe_of(names)
    if (
        not recipe
        or not items
        or not all(isinstance(name, str) and is_certain(name) for name in items)
    ):
        return None
    every = list(map(str, items))
    return [
        _with_recipe(
            (PerhapsListed if isinstance(name, Perhaps) else RecordedText)(name),
            recipes.composed(recipes.LISTED, (str(name), recipe, every), {}, site.place),
            is_new=True,
        )
        for name in items
    ]


def renewed(member: Value) -> Value:
    if not isinstance(member, Unknown):
        return member
    fresh = Unknown()
    vars(fresh).update(vars(member), serial=fresh.serial, born=fresh.born)
    return fresh


def of_operator(operate: Operator) -> Operator:
    @wraps(operate)
    def recording(op: str, left: Value, right: Value, site: Site) -> Value:
        if not (recipe_of(left) or recipe_of(right) or _is_constant(left) or _is_constant(right)):
            return operate(op, left, right, site)
        return recorded(op, [left, right], {}, site, lambda: operate(op, left, right, site))

    return recording


def _is_constant(value: Value) -> bool:
    """Such as `numpy.pi`."""
    return isinstance(value, Library) and value.name.startswith("numpy.")


def stored(view: Table, key: Value, value: Value, site: Site, work: Callable[[], object]) -> None:
    """Record `view[key] = value`, which `work` carries out."""
    table = view.parent[0] if view.view and view.parent else view
    if not view.recipe or not table.recipe:
        work()
        return
    before, target = table.copy(), view.copy()
    work()
    names = items_of(items_of(key)[-1] if view.view else key)
    changed = table.but()
    for name in names if all(isinstance(name, str) for name in names) else ():
        column = changed.columns.get(name)
        if column and _is_foreign(value, before):
            changed = changed.assigned(name, column._replace(formula=None, origin=None))
        elif column and column.formula and column.formula.op == "built":  # stored by its index
            changed = changed.assigned(name, column._replace(formula=None))
    made = recorded(recipes.SET, [target, key, value], {}, site, lambda: changed)
    if not recipe_of(made) and all(isinstance(name, str) for name in names):
        made = recorded(recipes.LOSE, [before, *names], {}, site, table.but, makes=False)
    _become(table, made)


def _is_foreign(value: Value, table: Table) -> bool:
    """Whether it is a column that comes from other files than the table does."""
    if not isinstance(value, Table) or not value.recipe or not table.recipe:
        return False
    return value.rows.sources != table.rows.sources or not value.recipe.files <= table.recipe.files


def relabelled(table: Table, name: str, value: Value, site: Site, changed: Table) -> None:
    """The table becomes `changed` by `table.name = value`, for its `columns`, `index` or `name`."""
    op, kwargs = ("rename()", {}) if name == "name" else ("set_axis()", {"axis": name})
    before = table.copy()
    table.become(changed)
    if before.recipe:
        _become(table, recorded(op, [before, value], kwargs, site, table.but))


def _become(table: Table, made: Value) -> None:
    if isinstance(made, Table):
        table.recipe, table.columns, table.rows = made.recipe, made.columns, made.rows
        table.recorded_at = made.recorded_at


def recorded(
    op: str,
    args: Sequence[Value | Recipe],
    kwargs: Mapping[str, Value],
    site: Site,
    work: Callable[[], Value],
    makes: bool = True,
) -> Value:
    """What `work` gives, with the recipe of this operation, or else with none."""
    if is_paused():
        return work()
    started, args, kwargs = HEAP.clock, list(args), dict(kwargs)
    result = paused(work)
    if site.declaration.role == "passes-on" and any(result is each for each in args):
        return result
    if isinstance(result, Unknown) and result.recipe and any(result is each for each in args):
        result = renewed(result)
    is_new = isinstance(result, Table | Unknown | Seq) and HEAP.is_since(started + 1, result.born)
    is_date = op in _DATES or (op in ("+", "-") and type(result) is RecordedText)
    if is_date and is_certain(result) and isinstance(result, str):
        result = RecordedText(result)
    elif isinstance(result, Amount):
        result = RowCount(*result)
    elif isinstance(result, DType):
        result = RecordedType(*result)
    elif isinstance(result, Seq):
        if op in _GIVE_SEVERAL and not result.open:
            return _items(op, args, kwargs, site, result)
        if not is_new or not _is_worth_a_recipe(result, op, args):
            return result
    elif not isinstance(result, Table) and not (is_new and isinstance(result, Unknown)):
        return result
    reading = ArgumentRecorder(site)
    recipe = _recipe(op, args, kwargs, site, reading)
    if recipe is None:
        return _with_recipe(result, None, is_new) if result.recipe else result
    is_empty = isinstance(result, Table | Seq | RowCount) or op.startswith(("numpy.", "builtins."))
    if not recipe.inputs and is_empty and op not in _GRIDS:
        return result
    if isinstance(result, Unknown) and result.scores:
        _score_by_hand(result, recipe, site)
    if not isinstance(result, Table) or not recipe.inputs:
        return _with_recipe(result, recipe, is_new)
    table = result if is_new else result.twin(vars(result))
    describe(table, recipe, reading.tables, makes)
    table.recorded_at = site.place
    return table


def _items(
    op: str, args: Sequence[Value | Recipe], kwargs: Mapping[str, Value], site: Site, made: Seq
) -> Seq:
    items = []
    for at, item in enumerate(made.items):
        reading = ArgumentRecorder(site)
        item = item.but() if isinstance(item, Table) else item
        recipe = _recipe(recipes.ITEM, [at, op, *args], kwargs, site, reading)
        if recipe and isinstance(item, Table):
            describe(item, recipe, sorted(reading.tables, key=lambda t: t.rows != item.rows), True)
        items.append(item)
    return Seq(items, made.kind)


def is_paused() -> bool:
    return _IS_NESTED.get()


def paused(work: Callable[[], Value]) -> Value:
    """A handler's own steps are not the code's."""
    outer = _IS_NESTED.set(True)
    try:
        return work()
    finally:
        _IS_NESTED.reset(outer)


def _is_worth_a_recipe(names: Seq, op: str, args: Sequence[Value | Recipe]) -> bool:
    """A list of names that the interpreter has worked out needs none."""
    if op == "columns" and isinstance(table := args[0], Table) and table.recipe:
        return names.open or table.recipe.op == "select_dtypes()"
    return names.open or any(isinstance(each, Seq) for each in args)


def _with_recipe(value: Recordable | Seq, recipe: Recipe | None, is_new: bool) -> Value:
    value = value.twin(vars(value)) if isinstance(value, Table) and not is_new else value
    value.recipe = recipe
    if isinstance(value, Seq):
        value.recorded_items = value.items
    return value


def _recipe(
    op: str,
    args: Sequence[Value | Recipe],
    kwargs: Mapping[str, Value],
    site: Site,
    reading: ArgumentRecorder,
) -> Recipe | None:
    if site.spread or not all(loop.exact or loop.is_listed for loop in site.run.loops):
        return None
    try:
        given = tuple(map(reading.plain, args))
        if op == recipes.FIT:
            return recipes.composed(op, given, reading.options(kwargs), site.place)
        options = {name: reading.plain(value) for name, value in kwargs.items()}
    except Unrecordable:
        return None
    return recipes.composed(op, given, options, site.place)


def noted(
    op: str,
    args: Sequence[Value | Recipe],
    kwargs: Mapping[str, Value],
    site: Site,
    primary: Recipe | None = None,
) -> Recipe | None:
    """The recipe of an operation whose result is no table of the interpreter's."""
    recipe = None if is_paused() else _recipe(op, args, kwargs, site, ArgumentRecorder(site))
    return replace(recipe, primary=primary) if recipe and primary else recipe


def scored(
    result: Value,
    truth: Value | Recipe,
    predicted: Value | Recipe,
    site: Site,
    by_scorer: bool = False,
) -> None:
    """Give the scores that were made here their recipe. A scorer picks the model's method."""
    how = {"by_scorer": by_scorer, "in_loop": bool(site.run.loops)}
    recipe = noted(recipes.SCORE, [truth, predicted], how, site)
    for made, _, _ in result.scores if isinstance(result, Unknown) else ():
        if made.place == site.place:
            made.recipe = recipe


def _score_by_hand(result: Unknown, recipe: Recipe, site: Site) -> None:
    """Hits, or the mean of errors that are made positive."""
    compared = recipe if recipe.op == "==" else None
    if recipe.op in ("mean()", "numpy.mean") and len(recipe.args) == len(recipe.inputs) == 1:
        (errors,) = recipe.inputs
        if errors.op in _ERROR_STEPS and errors.inputs[0].op == "-":
            compared = errors.inputs[0]
    if compared and len(compared.inputs) == 2:
        truth, predicted = sorted(compared.inputs, key=_predicts)
        scored(result, truth, predicted, site)


def _predicts(recipe: Recipe) -> bool:
    return any(step.op.startswith("predict") for step in recipes.in_order([recipe]))
