"""The interpreter's values. Constants are Python's own; tables are in `table`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from leakcheck.facts.amounts import Amount
from leakcheck.facts.records import Choice, Column, Model, Prediction, Score, Step
from leakcheck.facts.rows import Source
from leakcheck.facts.terms import OPAQUE, Call, Formula, Reference

if TYPE_CHECKING:
    from leakcheck.core.places import Place
    from leakcheck.flow.table import Table

Value = Any
CONSTANTS = (str, int, float, bytes, type(None))
HOLE = "\0"  # in text, starts a part that is not known
MAX_ITEMS = 10_000  # in a list, a dict or a text that is worked out


class OverBudget(Exception):
    """The code needs more work than one entry is allowed."""


class Loose(str):
    """Text that may differ at run time: a command-line default, or text with holes."""


class FilePath(str):
    """A `pathlib` path."""


class Perhaps(str):
    """A name that may or may not be in its list."""


class Scored(NamedTuple):
    score: Score
    prediction: Prediction
    label: Column | None


class Chosen(NamedTuple):
    choice: Choice
    scored: tuple[Scored, ...]


class Unknown:
    """A value that cannot be worked out, with whatever is known to have shaped it."""

    steps: tuple[Step, ...] = ()
    scores: tuple[Scored, ...] = ()
    choices: tuple[Chosen, ...] = ()
    model: Model | None = None  # it is this model's weights
    table: Table | None = None  # what it turned out to be, once used as data
    learner: LibraryObject | None = None  # likewise, once used as an estimator
    source: Source | None = None  # the file that it was loaded from
    members: dict[Hashable, Value] | None = None
    amount: Amount | None = None
    formula: Formula | None = None
    like: Unknown | None = None  # if it is data, it has the same rows as this
    owner: tuple[Unknown, str] | None = None  # it is this item of that value
    negates: Unknown | None = None
    bound: tuple[Value, str] | None = None  # it is this method of this value
    is_name: bool = False  # a column's name, or a list of them
    maker: str = ""  # the call that returned it, `parameter` or `option`
    place: Place | None = None

    @property
    def shaped(self) -> bool:
        return bool(self.steps or self.scores or self.choices or self.model)

    def member(self, key: Hashable) -> Value:
        """An attribute or item, which is the same value each time."""
        if self.members is None:
            self.members = {}
        found = self.members.get(key, self)
        if found is self:
            found = self.members[key] = blend(self)
            found.maker, found.place, found.is_name = self.maker, self.place, self.is_name
        return settled(found)


class Seq:
    """A list, tuple or set. If `open`, each item stands for any number like it."""

    table: Table | None = None  # a list of rows becomes a table
    shaped_by: Unknown | None = None  # what decided which items it has
    loop: object = None  # the loop that made it, if that is followed once for all its passes

    def __init__(self, items: Iterable[Value] = (), kind: str = "list", open: bool = False) -> None:
        self.items = list(items)
        self.kind = kind
        self.open = open


class Map:
    """A dict. If `open`, it may have other keys."""

    def __init__(self, items: dict[Any, Value] | None = None, open: bool = False) -> None:
        self.items = items or {}
        self.open = open


class Slice(NamedTuple):
    start: Value
    stop: Value
    step: Value = None


class Range(NamedTuple):
    start: Amount
    stop: Amount
    step: Value = 1


class Cursor:
    """The variable of a loop over a range that is followed once, for all of its values.

    A range that stops at zero goes on to the end of whatever it indexes.
    """

    def __init__(self, over: Range) -> None:
        self.over = over


class Library(NamedTuple):
    """A module, class or function from outside the project."""

    name: str


class LibraryObject:
    """An instance of a library class. `kind` chooses its methods."""

    model: Model | None = None
    step: Step | None = None
    choices: tuple[Chosen, ...] = ()

    def __init__(
        self,
        kind: str,
        name: str = "",
        args: Iterable[Value] = (),
        kwargs: dict[str, Value] | None = None,
    ) -> None:
        self.kind = kind
        self.name = name
        self.args = list(args)
        self.kwargs = kwargs or {}
        self.attrs: dict[str, Value] = {}

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def copy(self) -> LibraryObject:
        twin = LibraryObject(self.kind, self.name, self.args, dict(self.kwargs))
        twin.attrs = dict(self.attrs)
        twin.model, twin.step, twin.choices = self.model, self.step, self.choices
        return twin

    def option(self, position: int | None, *names: str, default: Value = None) -> Value:
        return pick(self.args, self.kwargs, position, names, default)


class Bundle:
    """A dataset or loader. `item` holds the tables that it yields together, inputs first."""

    def __init__(self, item: Value, reshuffled: bool = False) -> None:
        self.item = item
        self.reshuffled = reshuffled  # it comes in a new order at each pass


class Deferred(NamedTuple):
    """A column expression of polars or Spark, which waits for its table."""

    evaluate: Callable[[Table], Value]


class Scope:
    def __init__(self, parent: Scope | None = None) -> None:
        self.names: dict[str, Value] = {}
        self.parent = parent
        self.outer: dict[str, Scope] = {}  # names declared `global` or `nonlocal`


class Module:
    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.scope = Scope()
        self.scope.names.update(__name__=name, __file__=str(path))
        self.starred: list[str] = []  # libraries imported with `*`


class Function:
    owner: Class | None = None
    binding = "method"  # or `staticmethod`, `classmethod`, `property`

    def __init__(
        self,
        node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda,
        scope: Scope,
        module: Module,
        cell: int | None,
        defaults: dict[str, Value],
    ) -> None:
        self.node = node
        self.scope = scope
        self.module = module
        self.cell = cell
        self.defaults = defaults


class Partial:
    """A callable with its first arguments filled in, such as a bound method."""

    def __init__(
        self, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value] | None = None
    ) -> None:
        self.function = function
        self.args = args
        self.kwargs = kwargs or {}


class Class:
    def __init__(self, name: str, bases: list[Value]) -> None:
        self.name = name
        self.attrs: dict[str, Value] = {}
        self.fields: list[str] = []  # annotated names, which a dataclass takes as arguments
        parents = [base for base in bases if isinstance(base, Class)]
        inherited = (ancestor for parent in parents for ancestor in parent.lineage)
        self.lineage: list[Class] = list(dict.fromkeys([self, *inherited]))
        self.libraries: list[str] = [base.name for base in bases if isinstance(base, Library)]
        self.libraries += {name: None for parent in parents for name in parent.libraries}

    def find(self, name: str, after: Class | None = None) -> Value:
        start = self.lineage.index(after) + 1 if after in self.lineage else 0
        for ancestor in self.lineage[start:]:
            if name in ancestor.attrs:
                return ancestor.attrs[name]
        return MISSING


class Instance:
    """An object of a project class. `core` is its library side, and holds what it has learned."""

    def __init__(self, cls: Class, core: LibraryObject) -> None:
        self.cls = cls
        self.core = core
        self.attrs: dict[str, Value] = {}


class Super(NamedTuple):
    instance: Instance
    after: Class


MISSING: Any = object()


def pick(
    args: list[Value],
    kwargs: dict[str, Value],
    position: int | None,
    names: Iterable[str],
    default: Value,
) -> Value:
    for name in names:
        if name in kwargs:
            return kwargs[name]
    return args[position] if position is not None and position < len(args) else default


def settled(value: Value) -> Value:
    """The table that a value has turned out to be, or else the value."""
    kind = type(value)
    return (value.table or value) if kind is Unknown or kind is Seq else value


def blend(*values: Value) -> Unknown:
    """An unknown value that was computed from these."""
    result = Unknown()
    pending = list(values)
    for _ in range(200):
        if not pending:
            break
        value = pending.pop()
        kind = type(value)
        if kind is Unknown:
            if value.steps:
                result.steps = joined(value.steps, result.steps)
            if value.scores:
                result.scores = joined(value.scores, result.scores)
            if value.choices:
                result.choices = joined(value.choices, result.choices)
            result.model = result.model or value.model
        elif kind is Seq:
            pending += (*value.items[:40], value.shaped_by)
        elif kind is Map:
            pending += list(value.items.values())[:40]
    return result


def joined(first: tuple[Any, ...], second: tuple[Any, ...]) -> tuple[Any, ...]:
    if not second or first is second:
        return first
    if not first:
        return second
    return tuple({id(item): item for item in first + second}.values())[-64:]


def pair(*items: Value) -> Seq:
    return Seq(items, "tuple")


def items_of(value: Value) -> list[Value]:
    """A list's items; anything else is a list of one."""
    return value.items if isinstance(value, Seq) else [value]


def is_certain(value: Value) -> bool:
    if isinstance(value, str):
        return not isinstance(value, Loose) and HOLE not in value
    return isinstance(value, CONSTANTS)


def is_number(value: Value) -> bool:
    return isinstance(value, int | float)


def display_text(text: str) -> str:
    """Text with an ellipsis for each part that is not known."""
    return "…".join(text.split(HOLE)[::2]) if HOLE in text else text


def text_of(value: Value) -> str:
    """A value as it appears in a formatted string. Equal unknowns leave equal holes."""
    if isinstance(value, str):
        return value
    if isinstance(value, CONSTANTS):
        return str(value)
    # The hole keeps its value alive, so that no later value can take the same number.
    _HOLES.append(value)
    return Loose(f"{HOLE}{id(value)}{HOLE}")


_HOLES: list[Value] = []


def forget_holes() -> None:
    _HOLES.clear()


def amount_of(value: Value) -> Amount:
    if isinstance(value, Amount):
        return value
    if is_number(value):
        return Amount(constant=value)
    if isinstance(value, Unknown) and value.amount is not None:
        return value.amount
    return Amount.of(key_of(value))


def key_of(value: Value, depth: int = 0) -> Hashable:
    """Equal for values that are surely equal."""
    if isinstance(value, Seq) and not value.open and depth < 3:
        return tuple(key_of(item, depth + 1) for item in value.items)
    hashable: Hashable = value
    return hashable


def lifted(data: Any, depth: int = 0) -> Value:
    """Plain data, such as a settings file holds, as a value."""
    if isinstance(data, CONSTANTS):
        return data
    if depth < 12 and isinstance(data, dict) and len(data) <= MAX_ITEMS:
        return Map({key: lifted(item, depth + 1) for key, item in data.items()})
    if depth < 12 and isinstance(data, list | tuple) and len(data) <= MAX_ITEMS:
        kind = "tuple" if isinstance(data, tuple) else "list"
        return Seq((lifted(item, depth + 1) for item in data), kind)
    return Unknown()


def plain(value: Value, depth: int = 0) -> Any:
    """A value as an argument of a `Call`."""
    if isinstance(value, str):
        return OPAQUE if HOLE in value else str(value)
    if isinstance(value, CONSTANTS):
        return value
    if depth > 7 or (depth > 1 and isinstance(value, Seq | Map) and _is_bulky(value)):
        return OPAQUE
    if isinstance(value, Seq) and not value.open and not value.table:
        items = [plain(item, depth + 1) for item in value.items]
        return tuple(items) if value.kind == "tuple" else items
    if isinstance(value, Map) and not value.open:
        if all(isinstance(key, CONSTANTS) for key in value.items):
            return {plain(key): plain(item, depth + 1) for key, item in value.items.items()}
    elif isinstance(value, LibraryObject):
        return call_of(value.name, value.args, value.kwargs, depth + 1)
    elif isinstance(value, Library):
        return Reference(value.name)
    return OPAQUE


def _is_bulky(value: Seq | Map) -> bool:
    items = value.items if isinstance(value, Seq) else value.items.values()
    return sum(not isinstance(item, CONSTANTS) for item in items) > 12


def call_of(name: str, args: Iterable[Value], kwargs: dict[str, Value], depth: int = 0) -> Call:
    return Call(
        name,
        tuple(plain(arg, depth) for arg in args),
        {key: plain(value, depth) for key, value in kwargs.items()},
    )
