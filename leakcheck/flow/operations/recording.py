"""Keep the recipe of each value that pandas makes from readable files.

A value has one only if it was set here, so an operation that is not recorded loses it.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from functools import wraps
from hashlib import blake2b
from itertools import starmap
from typing import Any

from leakcheck.core import gate
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.rows import Source
from leakcheck.facts.terms import OPAQUE
from leakcheck.flow.operations.built_columns import describe
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.heap import HEAP
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Function,
    Map,
    Seq,
    Slice,
    Unknown,
    Value,
    is_certain,
    items_of,
)

_PACKAGES = ("pandas.", "numpy.", "datetime.")
_BUILTINS = frozenset(f"builtins.{name}" for name in ("len", "abs", "round", "int", "float"))
_DATES = ("pandas.Timestamp", "pandas.to_datetime", "datetime.date", "datetime.datetime")
_SPLIT = "sklearn.model_selection.train_test_split"
_DELEGATING = (
    "pipe",
    "query",
    "eval",
    "assign",
)  # their handlers' results are made by recorded operations
_IS_NESTED = ContextVar("is_nested", default=False)
Operator = Callable[[str, Value, Value, Site], Value]


class _Unrecordable(Exception):
    """An argument's value is not known."""


class _Date(str):
    """The interpreter keeps a date that is written out as its text."""

    recipe: Recipe | None = None


def recipe_of(value: Value) -> Recipe | None:
    return value.recipe if isinstance(value, Table | Unknown | _Date) else None


def read(table: Table, source: Source, site: Site) -> Table:
    """The table, as the start of a recipe."""
    root, path = site.run.shared.files.root, source.path
    if path is None or not source.reader.startswith("pandas.") or table.kind != "frame":
        return table
    name = path.relative_to(root).as_posix() if path.is_relative_to(root) else source.written
    digest = _digest(recipes.READ, (name,), source.options)
    titles = frozenset(map(str, table.columns))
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
    in_place = kwargs.pop("inplace", None) is True
    if name == "insert" and isinstance(receiver, Table):
        stored(receiver, site.arg(1, "column"), site.arg(2, "value"), site, work)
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
    if name == _SPLIT:
        return _of_split(site, work())
    is_reader = site.short_name.startswith("read_")  # it has started a recipe, or carried one over
    if (name.startswith(_PACKAGES) and not is_reader) or name in _BUILTINS:
        return recorded(name, site.args, site.kwargs, site, work)
    return work()


def _of_split(site: Site, sides: Value) -> Value:
    def side(at: int, value: Value) -> Value:
        return recorded(_SPLIT, [site.args[at // 2], at % 2], site.kwargs, site, lambda: value)

    is_paired = isinstance(sides, Seq) and len(sides.items) == 2 * len(site.args)
    return Seq(starmap(side, enumerate(items_of(sides)))) if is_paired else sides


def of_attribute(site: Site, work: Callable[[], Value]) -> Value:
    owner = site.receiver
    if not recipe_of(owner):
        return work()
    if isinstance(owner, Table) and site.name in owner.columns and not owner.only:
        return recorded(recipes.GET, [owner, site.name], {}, site, work)
    if isinstance(owner, Unknown):  # its members are kept, and so are never new
        return recorded(site.name, [owner], {}, site, lambda: _renewed(work()))
    return recorded(site.name, [owner], {}, site, work)


def _renewed(member: Value) -> Value:
    if not isinstance(member, Unknown):
        return member
    fresh = Unknown()
    vars(fresh).update(vars(member), serial=fresh.serial, born=fresh.born)
    return fresh


def of_operator(operate: Operator) -> Operator:
    @wraps(operate)
    def recording(op: str, left: Value, right: Value, site: Site) -> Value:
        if not (recipe_of(left) or recipe_of(right)):
            return operate(op, left, right, site)
        return recorded(op, [left, right], {}, site, lambda: operate(op, left, right, site))

    return recording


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


def recorded(
    op: str,
    args: Sequence[Value],
    kwargs: Mapping[str, Value],
    site: Site,
    work: Callable[[], Value],
    makes: bool = True,
) -> Value:
    """What `work` gives, with the recipe of this operation, or else with none."""
    started, args, kwargs = HEAP.clock, list(args), dict(kwargs)
    if _IS_NESTED.get():  # a handler's own steps are not the code's
        return work()
    outer = _IS_NESTED.set(True)
    try:
        result = work()
    finally:
        _IS_NESTED.reset(outer)
    is_new = isinstance(result, Table | Unknown) and HEAP.is_since(started + 1, result.born)
    if op in _DATES and is_certain(result) and isinstance(result, str):
        result = _Date(result)
    elif not isinstance(result, Table) and not (is_new and isinstance(result, Unknown)):
        return result
    reading = _Arguments(site)
    try:
        if site.spread or site.run.repeating():
            raise _Unrecordable
        plain_args = tuple(map(reading.plain, args))
        plain_kwargs = {name: reading.plain(value) for name, value in kwargs.items()}
    except _Unrecordable:
        return _with_recipe(result, None, is_new) if result.recipe else result
    if not reading.inputs and (isinstance(result, Table) or op.startswith(("numpy.", "builtins."))):
        return result
    recipe = _recipe(op, plain_args, plain_kwargs, reading.inputs, site)
    if not isinstance(result, Table):
        return _with_recipe(result, recipe, is_new)
    table = result if is_new else result.twin(vars(result))
    describe(table, recipe, reading.tables, makes)
    return table


def _with_recipe(value: Table | Unknown | _Date, recipe: Recipe | None, is_new: bool) -> Value:
    value = value.twin(vars(value)) if isinstance(value, Table) and not is_new else value
    value.recipe = recipe
    return value


def _digest(op: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> str:
    text = repr((op, args, sorted(kwargs.items())))
    return blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _recipe(
    op: str, args: tuple[Any, ...], kwargs: Mapping[str, Any], inputs: Sequence[Recipe], site: Site
) -> Recipe:
    files = inputs[0].files if inputs else frozenset()
    for other in inputs[1:]:
        files = files if other.files <= files else files | other.files
    digest = _digest(op, args, kwargs)
    return Recipe(op, args, kwargs, site.place, digest, tuple(inputs), files=files)


class _Arguments:
    """One operation's, as plain data and recipes."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.inputs: list[Recipe] = []
        self.tables: list[Table] = []

    def plain(self, value: Value) -> Any:
        value = current(value)
        if isinstance(value, Table | Unknown | _Date):
            self.tables += [value] if isinstance(value, Table) else []
            return self._noted(value.recipe)
        if isinstance(value, Slice):
            return self._nested(recipes.SLICE, *value)
        if isinstance(value, Seq) and not value.open and not value.table:
            items = map(self.plain, value.items)
            return tuple(items) if value.kind == "tuple" else list(items)
        if isinstance(value, Map) and not value.open and all(map(is_certain, value.items)):
            return {_constant(key): self.plain(item) for key, item in value.items.items()}
        if isinstance(value, Function) and isinstance(value.node, ast.Lambda) and self.tables:
            return self._lambda(value)
        return _constant(value)

    def _noted(self, recipe: Recipe | None) -> Recipe:
        if recipe is None:
            raise _Unrecordable
        self.inputs.append(recipe)
        return recipe

    def _nested(self, op: str, *values: Value) -> Recipe:
        inner = _Arguments(self._site)
        args = tuple(map(inner.plain, values))
        return self._noted(_recipe(op, args, {}, inner.inputs, self._site))

    def _lambda(self, function: Function) -> Recipe:
        """Its body is recorded on a table of which nothing is known."""
        site, depth = self._site, len(self._site.run.via)
        given = Table.of(Source(site.unique(), gate.Public("a parameter"), site.place))
        given.recipe = _recipe(recipes.PARAMETER, (depth,), {}, (), site)
        return self._nested(recipes.LAMBDA, given.copy(), site.call(function, given))


def _constant(value: Value) -> Any:
    constant = plain(value)
    if repr(OPAQUE) in repr(constant) and not isinstance(constant, str):
        raise _Unrecordable
    return constant
