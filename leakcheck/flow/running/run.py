"""The state of one entry's interpretation, and what a library call sees of it."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from leakcheck.core.places import Place
from leakcheck.facts.records import Argument
from leakcheck.facts.rows import NO_ROWS, Rows
from leakcheck.flow.running.addresses import Address
from leakcheck.flow.running.footprints import Footprint, NotedFiles
from leakcheck.flow.running.inputs import Files, Headers, Profiled
from leakcheck.flow.running.own_calls import OwnCalls
from leakcheck.flow.running.saved_files import Saved, SavedFiles
from leakcheck.flow.running.skimming import ENTRY_ALLOWANCE, MAX_ALLOWANCE
from leakcheck.flow.state.budget import OverBudget
from leakcheck.flow.state.conditions import Test
from leakcheck.flow.state.declarations import UNDECLARED, Declaration
from leakcheck.flow.state.drafts import (
    Chosen,
    Drafts,
    Iteration,
    ModelDraft,
    Prediction,
    ScoreDraft,
)
from leakcheck.flow.state.failures import Failures
from leakcheck.flow.state.heap import ERA, HEAP, Slots, number_of
from leakcheck.flow.state.paths import PATHS, Loop, operand, settled
from leakcheck.flow.state.strings import Loose
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    Class,
    Function,
    Instance,
    LibraryObject,
    Map,
    Module,
    Scope,
    Seq,
    Unknown,
    Value,
    key_of,
    pick,
)
from leakcheck.project.closure import closure

T = TypeVar("T")
Node = ast.expr | ast.stmt
MAX_STEPS = 500_000  # statements and calls, for one entry


@dataclass
class Shared:
    """What all of a project's entries have in common. Its use ties them: see `footprints`."""

    files: Files
    headers: Headers
    storage: SavedFiles
    profiled: Profiled
    calls: OwnCalls[Meaning]
    modules: dict[tuple[Path, Path], Module] = field(default_factory=dict)  # by project and path
    called: set[ast.AST] = field(default_factory=set)
    launched: set[Path] = field(default_factory=set)  # scripts that another entry runs as jobs
    claims: dict[Hashable, Path] = field(default_factory=dict)  # work that one entry does for all
    imported: dict[Path, int] = field(default_factory=dict)  # each after all that it imports
    imports: dict[Path, set[Path]] = field(default_factory=dict)  # by the file whose code does it
    options: dict[Hashable, Unknown] = field(default_factory=dict)  # by name and value
    clock: Iterator[int] = field(default_factory=lambda: count(1))
    # These are each entry's own.
    footprint: Footprint = field(default_factory=Footprint)
    eras: Iterator[int] = field(default_factory=lambda: count(1))

    def seen_by(self, entry: Path) -> Shared:
        """Its identities come from its path, so that they do not depend on the other entries."""
        footprint = Footprint()
        return replace(
            self,
            files=NotedFiles(self.files, footprint),
            headers=partial(footprint.noting, "header", self.headers),
            profiled=partial(footprint.noting, "profiled", self.profiled),
            footprint=footprint,
            eras=count(number_of(str(entry)) * MAX_STEPS * 16),
        )

    def new_era(self) -> int:
        """A clock to which everything that exists is old, and whose own work is old to the rest."""
        return next(self.eras) * ERA

    def save(self, saved: Saved) -> None:
        self.footprint.saves.add(saved.address.plain())
        self.storage.add(saved)

    def writers(self, address: Address) -> list[Saved]:
        self.footprint.seeks.add(address.plain())
        return self.storage.writers(address, self.files)

    def imported_by(self, *paths: Path) -> list[Path]:
        """However indirectly."""
        found = closure(paths, lambda path: self.imports.get(path, ()))
        return list(filter(found.__contains__, self.imported))


class Process(NamedTuple):
    """How a script is run."""

    words: Sequence[str] | None = None  # its arguments; None until it first asks for them
    variables: Mapping[str, Value] = {}
    mounts: Mapping[str, str] = {}  # what the files and folders at these paths really are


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
        self.yields: Seq | None = None
        self.yields_exactly = True
        self.row_tests: list[Value] = []  # conditions on a row that decide what it returns
        self.defining: Class | None = None  # it is this class's body
        self.loops_outside = self.guards_outside = 0
        self.block: Callable[[Value], None] | None = None  # of the `with` that it manages
        self.is_endless = False  # it yields from a loop that never ends


class Guard(NamedTuple):
    """An `if` that could go either way, around the running code."""

    test: Value
    holds: bool
    condition: Test
    choices: tuple[Chosen, ...]  # it compares scores, so what it guards is chosen by them


class Display(NamedTuple):
    """A display of a table, which a notebook's stored output may hold."""

    kind: str  # a kind of `project.shown.ShownTable`, or `counts`
    table: Table
    then: Table  # a copy of it at that moment


class Run(ABC):
    """The interpreter, as libraries may use it."""

    frame: Frame
    statement: ast.stmt = ast.Pass(lineno=1, col_offset=0)  # the running one
    discarded: ast.expr | None = None  # the running expression statement
    has_stopped = False  # before its end
    steps = 0
    skims_after = ENTRY_ALLOWANCE  # so many steps, unless it has data by then
    has_data = False

    def __init__(self, shared: Shared, entry: Path) -> None:
        self.shared = shared
        self.entry = entry
        self.project = shared.files.project_of(entry)
        self.drafts = Drafts()
        self.modules: dict[Path, Module] = {}
        self.functions: list[Function] = []
        self.guards: list[Guard] = []
        self.loops: list[Loop] = []
        self.iterations: list[Iteration] = []  # those loops, and the running comprehensions
        self.scores: list[ScoreDraft] = []
        self.process = Process()
        self.started = self.tick()  # when that process did
        self.options: set[Hashable] = set()  # those of `Shared` that it has
        self.injected: Mapping[str, Value] = {}  # a pipeline sets these names of the script
        self.wiring: Slots[Hashable, Value] = Slots()  # what frameworks keep between calls
        self.seeded = False  # a global random seed is set
        self.stream = HEAP.stamp()  # of global random numbers; each seeding starts another
        self.failures = Failures()
        self.searching = False  # inside a search's objective
        self.orphans: list[Prediction | None] = []  # scored outputs of no known model
        self.via: tuple[Place, ...] = ()  # the running calls
        self.saved: list[ModelDraft] = []
        self.written: Slots[str, Value] = Slots()  # what each file that it saves holds, by address
        self.notebook_outputs: list[Display] = []  # in the running notebook cell
        self.shown_tables: dict[Rows, Table] = {}  # as they were read, by their stored outputs
        self._environment: dict[tuple[str, Hashable], Value] = {}
        self.session = Unknown()  # Streamlit's, which other pages may have filled
        self.singletons: Slots[str, Value] = Slots()  # what a library keeps for the process
        self.comprehensions = 0  # that are running
        self.embeds = False  # it builds an embedding layer
        self.comparisons = 0  # of scores with each other

    @property
    def scored_untrained(self) -> set[Rows]:
        """The rows on which it scores only models whose training it has not seen."""
        lost = (p for p in self.orphans if getattr(p and p.learner, "model", None) is None)
        given = (prediction.rows if prediction else NO_ROWS for prediction in lost)
        rows = {each for each in given if all(s.reader != "parameter" for s in each.sources)}
        return rows - {s.rows for model in self.drafts.models for s in model.scores if s.rows}

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OverBudget(f"following it takes more than {MAX_STEPS:,} steps")

    def attend(self) -> None:
        """A framework starts a piece of the project's work, which has an allowance of its own."""
        self.skims_after = max(self.skims_after, min(self.steps + ENTRY_ALLOWANCE, MAX_ALLOWANCE))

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

    def variable(self, name: str, default: Value = None) -> Value:
        """An environment variable, which is the same each time that it is read."""
        if name in self.process.variables:
            return self.process.variables[name]
        if (key := (name, key_of(default))) not in self._environment:
            unknown = Unknown()
            unknown.born = 0
            self._environment[key] = (
                Loose(default) if default and isinstance(default, str) else unknown
            )
        return self._environment[key]

    def show_table(self, kind: str, table: Table) -> None:
        if self.frame.cell is not None:
            self.notebook_outputs.append(Display(kind, table, table.but()))

    def repeating(self) -> Loop | None:
        """The innermost loop that is followed once for all of its passes."""
        return next((loop for loop in reversed(self.loops) if not loop.exact), None)

    def loop_guards(self) -> list[Guard]:
        """The conditions that let only some passes of the innermost loop get here."""
        if not self.loops:
            return []
        guards = self.guards[self.loops[-1].guards_outside :]
        picks = (Guard(None, holds, test, ()) for test, holds in PATHS.picks())
        return [*(guard for guard in guards if PATHS.varies(guard.condition)), *picks]

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def bind(self, name: str, value: Value) -> None: ...

    @abstractmethod
    def import_module(self, dotted: str, level: int = 0) -> Value: ...

    @abstractmethod
    def import_file(self, path: Path, name: str) -> Module: ...

    @abstractmethod
    def run_script(self, path: Path, process: Process) -> None: ...

    @abstractmethod
    def operate(self, work: Callable[..., Value], *operands: Value) -> Value: ...

    @abstractmethod
    def set_attribute(self, owner: Value, name: str, value: Value, site: Site) -> None: ...

    @abstractmethod
    def call(self, function: Value, site: Site) -> Value: ...

    @abstractmethod
    def call_method(self, receiver: Value, name: str, site: Site) -> Value: ...

    @abstractmethod
    def attribute(self, value: Value, name: str, site: Site) -> Value: ...


class Site:
    """One call or operation in the code."""

    __slots__ = (
        "_place",
        "args",
        "declaration",
        "kwargs",
        "name",
        "node",
        "receiver",
        "run",
        "spread",
    )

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
        self.declaration = UNDECLARED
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
    def arguments(self) -> tuple[Argument, ...]:
        if not isinstance(self.node, ast.Call):
            return ()
        written: list[tuple[int | str, ast.expr]] = list(enumerate(self.node.args))
        written += [(keyword.arg or "**", keyword.value) for keyword in self.node.keywords]
        path, cell = self.place.path, self.place.cell
        return tuple(
            Argument(
                name, Place(path, n.lineno, cell, n.col_offset, n.end_lineno, n.end_col_offset)
            )
            for name, n in written
        )

    @property
    def is_discarded(self) -> bool:
        """Whether nothing takes its result, so that it is called for its effects."""
        return self.run.discarded is self.node

    # The receiver, for a handler that is declared for this kind alone.

    @property
    def table(self) -> Table:
        return self.receiver_as(Table)

    @property
    def object(self) -> LibraryObject:
        return self.receiver_as(LibraryObject)

    @property
    def seq(self) -> Seq:
        return self.receiver_as(Seq)

    @property
    def mapping(self) -> Map:
        return self.receiver_as(Map)

    @property
    def text(self) -> str:
        return self.receiver_as(str)

    @property
    def bundle(self) -> Bundle:
        return self.receiver_as(Bundle)

    def receiver_as(self, kind: type[T]) -> T:
        assert isinstance(self.receiver, kind)
        return self.receiver

    @property
    def values(self) -> list[Value]:
        return [*self.args, *self.kwargs.values(), *self.spread]

    def arg(self, position: int | None, *names: str, default: Value = None) -> Value:
        return pick(self.args, self.kwargs, position, names, default)

    def parameter(self, name: str) -> Value:
        """An argument, at the position that the declaration gives it or by its keyword."""
        position = self.declaration.position(name)
        names = (name,) if position is None else self.declaration.parameters[position]
        return self.arg(position, *names)

    def having(self, *args: Value, **kwargs: Value) -> Site:
        """The same place, with other arguments."""
        site = Site(self.run, self.node, list(args), kwargs)
        site._place, site.name, site.receiver = self.place, self.name, self.receiver
        return site

    def moved_to(self, place: Place) -> Site:
        """For work that was asked for there, and is done now."""
        site = self.having()
        site._place = place
        return site

    def again(self) -> Site:
        """A copy, for one of several paths."""
        site = Site(self.run, self.node, self.args, self.kwargs)
        site._place, site.name, site.receiver = self._place, self.name, self.receiver
        site.spread = self.spread
        return site

    def on_one_path(self) -> Site:
        """A copy whose operands hold no alternatives. A container keeps those that it stores."""
        site = self.again()
        if self.receiver is None:
            return site.with_operands()
        site.receiver = settled(self.receiver)
        if not isinstance(site.receiver, (Seq, Map)):
            site.receiver = operand(site.receiver)
        core = site.receiver.core if isinstance(site.receiver, Instance) else site.receiver
        defers = isinstance(core, LibraryObject) and core.declaration.defers
        return site if defers else site.with_operands()

    def with_operands(self) -> Site:
        """It, once its arguments hold no alternatives."""
        self.args, given = list(map(operand, self.args)), self.kwargs
        self.kwargs = {name: operand(value) for name, value in given.items()} if given else {}
        return self

    def call(self, function: Value, /, *args: Value, **kwargs: Value) -> Value:
        return operand(self.run.call(function, self.having(*args, **kwargs)))

    def send(self, receiver: Value, name: str, /, *args: Value, **kwargs: Value) -> Value:
        return operand(self.run.call_method(receiver, name, self.having(*args, **kwargs)))

    def unique(self) -> Hashable:
        """A key that nothing else has."""
        return HEAP.stamp()


Handler = Callable[[Site], Value]


class Meaning(NamedTuple):
    handler: Handler
    declaration: Declaration = UNDECLARED
