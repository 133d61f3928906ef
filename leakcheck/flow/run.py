"""The state of one entry's interpretation, and what a library call sees of it."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Place
from leakcheck.facts.records import Facts, Model, Prediction, Score
from leakcheck.facts.rows import Rows
from leakcheck.flow.inputs import Files, Headers
from leakcheck.flow.values import Chosen, Function, Module, OverBudget, Scope, Unknown, Value, pick

if TYPE_CHECKING:
    from leakcheck.flow.storage import Storage
    from leakcheck.flow.table import Table

Node = ast.expr | ast.stmt
MAX_STEPS = 500_000  # statements and calls, for one entry


@dataclass
class Shared:
    """What all of a project's entries have in common."""

    files: Files
    headers: Headers
    storage: Storage
    called: set[ast.AST] = field(default_factory=set)
    clock: Iterator[int] = field(default_factory=lambda: count(1))


class Frame:
    """A running function, class body or module."""

    def __init__(
        self, scope: Scope, module: Module, cell: int | None, function: Function | None = None
    ) -> None:
        self.scope = scope
        self.module = module
        self.cell = cell
        self.function = function
        self.receiver: Value = None
        self.returns: list[Value] = []
        self.yields: list[Value] | None = None
        self.yields_exactly = True
        self.row_tests: list[Value] = []  # conditions on a row that decide what it returns
        self.guards_outside = 0


class Guard(NamedTuple):
    """An `if` that could go either way, around the running code."""

    test: Value
    holds: bool
    place: Place
    choices: tuple[Chosen, ...]  # it compares scores, so what it guards is chosen by them


class Display(NamedTuple):
    """A display of a table, which a notebook's stored output may hold."""

    kind: str  # a kind of `project.shown.ShownTable`, or `counts`
    table: Table
    then: Table  # a copy of it at that moment


class Loop:
    def __init__(self, exact: bool, passes: int, guards_outside: int) -> None:
        self.exact = exact  # each pass stands for itself alone
        self.passes = passes
        self.guards_outside = guards_outside
        self.on_exit: list[Callable[[], None]] = []
        self.fitted: list[Model] = []  # by updates written by hand


class Run(ABC):
    """The interpreter, as libraries may use it."""

    frame: Frame
    steps = 0

    def __init__(self, shared: Shared, entry: Path) -> None:
        self.shared = shared
        self.entry = entry
        self.facts = Facts()
        self.modules: dict[Path, Module] = {}
        self.functions: list[Function] = []
        self.guards: list[Guard] = []
        self.loops: list[Loop] = []
        self.scores: list[Score] = []
        self.command_line: list[str] | None = None  # read when the script first asks for it
        self.seeded = False  # a global random seed is set
        self.searching = False  # inside a search's objective
        self.orphans: list[Prediction | None] = []  # scored outputs of no known model
        self.via: tuple[Place, ...] = ()  # the running calls
        self.saved: list[Model] = []
        self.glimpses: list[Display] = []  # in the running notebook cell
        self.shown_tables: dict[Rows, Table] = {}  # as they were read, by their stored outputs
        self.session = Unknown()  # Streamlit's, which other pages may have filled
        self.embeds = False  # it builds an embedding layer
        self.comparisons = 0  # of scores with each other

    @property
    def scores_unknown_model(self) -> bool:
        learners = [orphan and orphan.learner for orphan in self.orphans]
        return any(getattr(learner, "model", None) is None for learner in learners)

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OverBudget(f"following it takes more than {MAX_STEPS:,} steps")

    def tick(self) -> int:
        return next(self.shared.clock)

    def place(self, node: Node) -> Place:
        line, column = node.lineno, node.col_offset
        if isinstance(node, ast.Call) and isinstance(last := node.func, ast.Attribute):
            # In a chain over several lines, a call is where its own name is.
            if last.end_lineno and last.end_lineno != line and last.end_col_offset:
                line, column = last.end_lineno, max(0, last.end_col_offset - len(last.attr))
        frame = self.frame
        return Place(
            frame.module.path, line, frame.cell, column, node.end_lineno, node.end_col_offset
        )

    def glimpse(self, kind: str, table: Table) -> None:
        if self.frame.cell is not None:
            self.glimpses.append(Display(kind, table, table.but()))

    def repeating(self) -> Loop | None:
        """The innermost loop that is followed once for all of its passes."""
        return next((loop for loop in reversed(self.loops) if not loop.exact), None)

    def loop_guards(self) -> list[Guard]:
        """The undecided conditions inside the innermost loop."""
        return self.guards[self.loops[-1].guards_outside :] if self.loops else []

    @abstractmethod
    def call(self, function: Value, site: Site) -> Value: ...

    @abstractmethod
    def call_method(self, receiver: Value, name: str, site: Site) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str, site: Site) -> Value: ...


class Site:
    """One call or operation in the code."""

    __slots__ = ("_place", "args", "kwargs", "name", "node", "receiver", "run", "spread")

    def __init__(
        self, run: Run, node: Node, args: list[Value], kwargs: dict[str, Value] | None = None
    ) -> None:
        self.run = run
        self.node = node
        self.args = args
        self.kwargs = kwargs if kwargs is not None else {}
        self.name = ""  # a function's dotted name, or a method's own
        self.receiver: Value = None
        self.spread: tuple[Value, ...] = ()  # unknown values passed with `*` or `**`
        self._place: Place | None = None

    @property
    def place(self) -> Place:
        if self._place is None:
            self._place = self.run.place(self.node)
        return self._place

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *self.spread]

    def arg(self, position: int | None, *names: str, default: Value = None) -> Value:
        return pick(self.args, self.kwargs, position, names, default)

    def having(self, *args: Value, **kwargs: Value) -> Site:
        """The same place, with other arguments."""
        site = Site(self.run, self.node, list(args), kwargs)
        site._place, site.name, site.receiver = self.place, self.name, self.receiver
        return site

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        return self.run.call(function, self.having(*args, **kwargs))

    def send(self, receiver: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
        return self.run.call_method(receiver, name, self.having(*args, **kwargs))

    def unique(self) -> Hashable:
        """A key that nothing else has."""
        return self.run.tick()
