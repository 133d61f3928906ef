"""An operation's arguments, as constants and recipes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from leakcheck.facts import recipes
from leakcheck.facts.amounts import Amount
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.terms import OPAQUE
from leakcheck.flow.operations.recorded_functions import FunctionRecorder, Unrecordable
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.strings import Perhaps
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    DType,
    Function,
    LibraryObject,
    Map,
    Range,
    Seq,
    Slice,
    Unknown,
    Value,
    is_certain,
)

PACKAGES = ("pandas.", "numpy.", "datetime.")
MAX_NESTING = 12
MAX_COUNTED = 1_000


class RecordedText(str):
    """A date that is written out, which the interpreter keeps as its text, or a listed name."""

    recipe: Recipe | None = None


class PerhapsListed(RecordedText, Perhaps):
    pass


class RowCount(Amount):
    """A length, or a position that is worked out from one."""

    recipe: Recipe | None = None


class RecordedType(DType):
    recipe: Recipe | None = None


Recordable = Table | Unknown | RecordedText | RowCount | RecordedType


def recipe_of(value: Value) -> Recipe | None:
    if isinstance(value, Seq):  # a change of its items outdates it
        return value.recipe if value.recorded_items is value.items else None
    return value.recipe if isinstance(value, Recordable) else None


class ArgumentRecorder:
    """`tables` gathers those among the arguments. Raises `Unrecordable`."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._depth = 0
        self.tables: list[Table] = []
        self.functions = FunctionRecorder(site, self._apart)

    def plain(self, value: Value | Recipe) -> Any:
        if isinstance(value, Recipe):
            return value
        value = current(value)
        self.tables += [value] if isinstance(value, Table) else []
        if recipe := recipe_of(value):
            return recipe
        match value:
            case Unknown() if value.default is not None:  # an option, as the project runs it
                return value.default
            case Slice():
                bounds = tuple(map(self._apart, value))
                return recipes.composed(recipes.SLICE, bounds, {}, self._site.place)
            case Range(start, stop, int(step)) if step and not start.terms and not stop.terms:
                numbers = range(int(start.constant), int(stop.constant), step)
                return _constant(value) if numbers[MAX_COUNTED:] else list(numbers)
            case Seq() if not value.open and not value.table:
                items = map(self.plain, value.items)
                return tuple(items) if value.kind == "tuple" else list(items)
            case Map() if not value.open and all(map(is_certain, value.items)):
                return {_constant(key): self.plain(item) for key, item in value.items.items()}
            case Function():
                return self.functions.function(value)
            case LibraryObject() if not value.name.startswith(PACKAGES):
                return self._estimator(value)
        return _constant(value)

    def options(self, given: Mapping[str, Value]) -> dict[str, Any]:
        """One that is not known is opaque, for replay to judge whether it matters."""
        found = {}
        for name, value in given.items():
            try:
                found[name] = self._apart(value)
            except Unrecordable:
                found[name] = OPAQUE
        return found

    def _apart(self, value: Value) -> Any:
        """The tables in it are no operands."""
        if self._depth > MAX_NESTING:
            raise Unrecordable
        tables, self.tables, self._depth = self.tables, [], self._depth + 1
        try:
            return self.plain(value)
        finally:
            self.tables, self._depth = tables, self._depth - 1

    def _estimator(self, made: LibraryObject) -> Recipe:
        """As it is before any fit."""
        if made.tuned:
            return made.tuned
        assigned = {name: value for name, value in made.attrs.items() if is_certain(value)}
        spread = {recipes.SPREAD: made.spread[0]} if made.spread else {}
        options = self.options({**spread, **made.kwargs, **assigned})
        args = made.name, *map(self._apart, made.args)
        if len(made.spread) > 1 or options.get(recipes.SPREAD) is OPAQUE:
            raise Unrecordable
        return recipes.composed(recipes.NEW, args, options, self._site.place)


def _constant(value: Value) -> Any:
    constant = plain(value)
    is_opaque = repr(OPAQUE) in repr(constant) and not isinstance(constant, str)
    if is_opaque or isinstance(value, Perhaps):
        raise Unrecordable
    return constant
