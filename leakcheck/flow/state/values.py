"""The interpreter's values. Constants are Python's own; tables are in `table`."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from enum import Enum
from pathlib import Path
from types import EllipsisType
from typing import Any, Final, NamedTuple, TypeAlias, TypeGuard

from leakcheck.core.places import Place, Skipped
from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Step
from leakcheck.facts.rows import NO_ROWS, Member, Part, Rows, Source, Where
from leakcheck.facts.terms import Formula
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.conditions import Either, Test, ends
from leakcheck.flow.state.declarations import UNDECLARED
from leakcheck.flow.state.drafts import Chosen, ModelDraft, Prediction, Scored, UnknownStep
from leakcheck.flow.state.heap import HEAP, Mutable, Slots, number_of
from leakcheck.flow.state.strings import HOLE, Loose
from leakcheck.flow.state.table import Table

Constant: TypeAlias = str | int | float | bytes | None
CONSTANTS = (str, int, float, bytes, type(None))


class Absent(Enum):
    MISSING = "there is no such name, attribute or item"
    RAISED = "the path ends in an exception"


MISSING: Final = Absent.MISSING
RAISED: Final = Absent.RAISED


class Unknown:
    """A value that cannot be worked out, with whatever is known to have shaped it.

    What use reveals of it holds on every path, so that is no state.
    """

    steps: tuple[Step, ...] = ()
    scores: tuple[Scored, ...] = ()
    choices: tuple[Chosen, ...] = ()
    records: tuple[Value, ...] = ()  # it lists these tuples, dicts or objects, which hold scores
    is_record: bool = False  # it is one of those
    outputs: tuple[Prediction, ...] = ()  # it sums these up, as a loss that is written out does
    is_spread: bool = False  # it is the variance of those, or a sum of their squares
    model: ModelDraft | None = None  # it is this model's weights
    blurs: tuple[ModelDraft, ...] = ()  # merged paths have lost these in it, if it is ever used
    table: Table | None = None  # what it turned out to be, once used as data
    learner: LibraryObject | None = None  # likewise, once used as an estimator
    source: Source | None = None  # the file that it was loaded from
    rows: Rows = NO_ROWS  # if it is data, and they are not simply all of that file's
    members: dict[Hashable, Unknown] | None = None
    stored: Slots[Hashable, Value] | None = None  # the members that the code has set
    amount: Amount | None = None
    formula: Formula | None = None
    recipe: Recipe | None = None
    test: Test | bool | None = None  # when it is true
    like: Unknown | None = None  # if it is data, it has the same rows as this
    owner: tuple[Unknown, str] | None = None  # it is this item or attribute of that value
    changed_by: UnknownStep | None = None  # if it is data, this call may have changed it
    negates: Unknown | None = None
    bound: tuple[Value, str] | None = None  # it is this method of this value
    wraps: Value = None  # what unknown code made it from, as a decorator would
    is_name: bool = False  # a column's name, or a list of them
    maker: str = ""  # the call that returned it, `parameter` or `option`
    default: Constant = None  # of an option: its value as the project runs it
    place: Place | None = None

    def __init__(self) -> None:
        HEAP.clock = self.serial = self.born = HEAP.clock + 1

    @property
    def marks(self) -> tuple[UnknownStep, ...]:
        return tuple(step for step in self.steps if isinstance(step, UnknownStep))

    @property
    def shaped(self) -> bool:
        """Whether it was learned from data."""
        learned = self.steps and len(self.steps) > len(self.marks)
        return bool(learned or self.scores or self.choices or self.model)

    def member(self, key: Hashable) -> Value:
        """An attribute or item, which is the same value each time."""
        if self.stored and key in self.stored:
            return revealed(self.stored[key])
        if self.members is None:
            self.members = {}
        if (found := self.members.get(key)) is None:
            found = self.members[key] = blend(self)
            found.maker, found.place, found.is_name = self.maker, self.place, self.is_name
            found.born = self.born if isinstance(key, CONSTANTS) else found.born
            found.owner = (self, key) if isinstance(key, str) else None
            found.rows = self._rows_of(key)
        return found.table or found

    @property
    def known_rows(self) -> Rows:
        """Its rows, if it comes from a file and turns out to be data."""
        return self.rows or (Rows((Part(self.source),)) if self.source else NO_ROWS)

    def _rows_of(self, key: Hashable) -> Rows:
        """Each array or list of a loaded archive has rows of its own, as each file has."""
        rows = self.known_rows
        if not rows or not self.place:
            return NO_ROWS
        if any(source.inherited or source.in_loop for source in rows.sources):
            return rows  # they are the fields of one example
        path = tuple(event.value for event in rows.events(Where))
        if isinstance(key, CONSTANTS) and HOLE not in str(key):
            return rows.then(Where(Member(path), "==", key, self.place))
        return rows.then(Where((Member(path), key), "==", True, self.place))

    def store(self, key: Hashable, value: Value) -> None:
        if self.stored is None:
            self.stored = Slots()
            self.stored.born = self.born
        self.stored[key], self.recipe = value, None

    def reveal(self, table: Table) -> Table:
        table.backdate(self.born)
        self.table = table
        return table

    def renew(self) -> None:
        """It is another value from now on, as a loop's item is in each pass."""
        self.born = HEAP.stamp()
        for member in (self.members or {}).values():
            member.renew()


class Seq(Mutable):
    """A list, tuple or set. If `open`, each item stands for any number like it."""

    table: Table | None = None  # a list of rows becomes a table
    shaped_by: Unknown | None = None  # what decided which items it has
    loop: object = None  # the loop that made it, if that is followed once for all its passes
    width: Amount | None = None  # its item stands for pieces of a table, of so many rows each
    document: Source | None = None  # the file that it is a part of
    recipe: Recipe | None = None  # of a list of column names, while it has the `recorded_items`
    recorded_items: Sequence[Value] | None = None
    drawn: int = 0  # how often items have been taken from it, if it is an iterator
    items: Sequence[Value]
    kind: str  # `list`, `tuple`, `set`, `names`, `shape`, `iterator`, or `cycle` if that has no end
    open: bool

    def __init__(self, items: Iterable[Value] = (), kind: str = "list", open: bool = False) -> None:
        self.__dict__.update(items=list(items), kind=kind, open=open)


class Map:
    """A dict. If `open`, it may have other keys."""

    document: Source | None = None  # the file that it is a part of
    factory: Value = None  # of a `defaultdict`
    _others: Unknown | None = None

    def __init__(self, items: Mapping[Any, Value] | None = None, open: bool = False) -> None:
        """It is a view of `Slots`, and a copy of any other mapping."""
        self.items: Slots[Any, Value] = items if isinstance(items, Slots) else Slots(items or ())
        self.open = open

    def unlisted(self, key: Hashable) -> Value:
        """An item that it is not known to have, which is the same value each time."""
        if self._others is None:
            self._others = Unknown()
            self._others.born = self.items.born
        return self._others.member(key)


class DType(NamedTuple):
    name: str | None  # as in `Column.dtype`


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
        self.over = self.origin = over  # the range that the loop itself runs over is its `origin`
        self.serial = HEAP.stamp()
        self._multiples: dict[Amount, Cursor] = {}

    def times(self, size: Amount) -> Cursor:
        """A pass's number times a size that is not known moves on by that size at each pass."""
        if size not in self._multiples:
            start = size.times(self.over.start.constant) if not self.over.start.terms else size
            self._multiples[size] = made = Cursor(Range(start, ZERO, size))
            made.origin = self.origin
        return self._multiples[size]


class Library(NamedTuple):
    """A module, class or function from outside the project."""

    name: str


class LibraryObject(Mutable):
    """An instance of a library class. `kind` chooses its methods."""

    model: ModelDraft | None = None
    step: Step | None = None
    choices: tuple[Chosen, ...] = ()
    declaration = UNDECLARED  # of its class
    instance: Instance | None = None  # it is the library side of this
    made_at: Place | None = None
    spread: tuple[Value, ...] = ()  # as in `Site`
    recipe: Recipe | None = None  # of its last fit
    tuned: Recipe | None = None  # a search has made it, and so its settings are not those here
    kind: str
    name: str
    args: Sequence[Value]
    kwargs: Mapping[str, Value]
    attrs: Slots[str, Value]

    def __init__(
        self,
        kind: str,
        name: str = "",
        args: Iterable[Value] = (),
        kwargs: Mapping[str, Value] | None = None,
    ) -> None:
        self.__dict__.update(
            kind=kind, name=name, args=list(args), kwargs=kwargs or {}, attrs=Slots()
        )

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    def copy(self) -> LibraryObject:
        return self.twin({**self.__dict__, "attrs": Slots(self.attrs), "paths": None})

    def option(self, position: int | None, *names: str, default: Value = None) -> Value:
        return pick(self.args, self.kwargs, position, names, default)


class Bundle(Mutable):
    """A dataset or loader. `item` holds the tables that it yields together, inputs first."""

    item: Value
    reshuffled: bool  # it comes in a new order at each pass

    def __init__(self, item: Value, reshuffled: bool = False) -> None:
        self.__dict__.update(item=item, reshuffled=reshuffled)


class Deferred(NamedTuple):
    """A column expression of polars or Spark, which waits for its table."""

    evaluate: Callable[[Table], Value]


class Names(Slots[str, "Value"]):
    """A scope's. A path on which one of them was never bound cannot go on to use it."""

    __slots__ = ()


class Scope:
    def __init__(self, parent: Scope | None = None) -> None:
        self.names = Names()
        self.parent = parent
        self.outer: dict[str, Scope] = {}  # names declared `global` or `nonlocal`


class Module:
    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.scope = Scope()
        self.scope.names.update(__name__=name, __file__=str(path))
        self.unbound: dict[str, Value] = {}  # what stands for the names that it uses and lacks
        self.starred: list[str] = []  # libraries imported with `*`
        self.skipped: tuple[Skipped, ...] = ()  # what loading it could not follow


class Function:
    owner: Class | None = None
    binding = "method"  # or `staticmethod`, `classmethod`, `property`
    takes: Callable[[Value], Value] | None = None  # what a decorator makes of each argument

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
        self.attrs: Slots[str, Value] = Slots()


class Partial:
    """A callable with its first arguments filled in, such as a bound method."""

    def __init__(
        self, function: Value, args: tuple[Value, ...], kwargs: dict[str, Value] | None = None
    ) -> None:
        self.function = function
        self.args = args
        self.kwargs = kwargs or {}


class Class:
    members: Map | None = None  # of an enumeration, by name

    def __init__(self, name: str, bases: list[Value]) -> None:
        self.name = name
        self.attrs: Slots[str, Value] = Slots()
        self.subclasses: list[Class] = []
        self.fields: list[str] = []  # annotated names, which a dataclass takes as arguments
        self.field_types: dict[str, Value] = {}  # of those whose annotation is a plain name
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
        self.attrs: Slots[str, Value] = Slots()


class Super(NamedTuple):
    instance: Instance | Class
    after: Class


Value: TypeAlias = (
    Constant | EllipsisType | Absent | Either | Unknown | Amount | Slice | Range | DType
    | Table | Seq | Map | Bundle | Deferred
    | Library | LibraryObject | Module | Function | Partial | Class | Instance | Super
)  # fmt: skip


def pick(
    args: Sequence[Value],
    kwargs: Mapping[str, Value],
    position: int | None,
    names: Iterable[str],
    default: Value,
) -> Value:
    for name in names:
        if name in kwargs:
            return kwargs[name]
    return args[position] if position is not None and position < len(args) else default


def revealed(value: Value) -> Value:
    """The table that a value has turned out to be, or else the value."""
    if type(value) is Unknown or (type(value) is Seq and not value.paths):
        return value.table or value
    return value


def blend(*values: Value) -> Unknown:
    """An unknown value that was computed from these."""
    result = Unknown()
    pending = list(values)
    for _ in range(200):
        if not pending:
            break
        value = pending.pop()
        if type(value) is Unknown:
            if value.steps:
                result.steps = joined(value.steps, result.steps)
            if value.scores:
                result.scores = joined(value.scores, result.scores)
            if value.choices:
                result.choices = joined(value.choices, result.choices)
            if value.outputs:
                result.outputs = joined(value.outputs, result.outputs)
            if value.blurs:
                result.blurs = joined(value.blurs, result.blurs)
            result.model = result.model or value.model
        elif type(value) is Seq:
            pending += (*value.items[:40], value.shaped_by)
        elif type(value) is Map:
            pending += list(value.items.values())[:40]
        elif type(value) is Either:
            pending += ends(value)
    return result


def pair(*items: Value) -> Seq:
    return Seq(items, "tuple")


def items_of(value: Value) -> Sequence[Value]:
    """A list's items; anything else is a list of one."""
    return value.items if isinstance(value, Seq) else [value]


def is_certain(value: object) -> TypeGuard[Constant]:
    if isinstance(value, str):
        return not isinstance(value, Loose) and HOLE not in value
    return isinstance(value, CONSTANTS)


def is_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float)


def text_of(value: Value) -> str:
    """A value as it appears in a formatted string. Equal unknowns leave equal holes."""
    if isinstance(value, str):
        return value
    if isinstance(value, CONSTANTS):
        return str(value)
    # The hole keeps its value alive, so that no later value can take the same `id`.
    if id(value) not in _HOLES:
        # A library's member is the one unknown that entries share without being tied.
        number = number_of(value.name) if type(value) is Library else HEAP.stamp()
        _HOLES[id(value)] = str(number), value
        _IN_HOLES[str(number)] = value
    return Loose(f"{HOLE}{_HOLES[id(value)][0]}{HOLE}")


_HOLES: dict[int, tuple[str, Value]] = {}  # each value's number, by its `id`
_IN_HOLES: dict[str, Value] = {}


def values_in_holes(text: str) -> list[Value]:
    return [_IN_HOLES[number] for number in text.split(HOLE)[1::2] if number in _IN_HOLES]


def forget_holes() -> None:
    _HOLES.clear()
    _IN_HOLES.clear()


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
