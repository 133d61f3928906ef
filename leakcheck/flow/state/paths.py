"""Following both outcomes of a condition, each on its own state.

A piece of work runs on one path. If it meets a condition that is not decided, it assumes that the
condition holds and goes on. Afterwards its changes are taken back, it runs again on the other
assumption, and the two states are joined. So a handler only ever sees one alternative.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Sequence
from itertools import filterfalse
from operator import is_not
from pathlib import Path
from typing import Any, TypeVar, cast

from leakcheck.core.places import Place
from leakcheck.flow.state import join
from leakcheck.flow.state.conditions import Assumptions, Atom, Either, Test, ends
from leakcheck.flow.state.drafts import ModelDraft, UnknownStep, unknown_step
from leakcheck.flow.state.heap import HEAP, Mutable, Slots, State, restore, state_of
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    RAISED,
    Bundle,
    Instance,
    Library,
    LibraryObject,
    Map,
    Names,
    Seq,
    Unknown,
    Value,
    revealed,
)

MAX_RUNS = 64  # of one operation, for its operands' alternatives
MAX_SEARCHED = 200  # items of an operand, for alternatives inside it
TOO_MANY = "too many conditions lead here to tell the paths apart; move some into settings"
_SIMPLE = frozenset(CONSTANTS)
_WHOLE = frozenset([Table, Unknown, Library])  # once settled, they hold no alternatives

T = TypeVar("T")
Combine = Callable[[Test, Any, Any], Any]


class Impossible(Exception):
    """The real program cannot take this path: it would use a value that is not there."""


class Loop:
    def __init__(self, exact: bool, passes: int, guards_outside: int, node: ast.stmt) -> None:
        self.node = node
        self.exact = exact  # each pass stands for itself alone
        self.is_listed = False  # or each does if its name turns out to be in the list
        self.passes = passes
        self.guards_outside = guards_outside
        self.floor = HEAP.clock + 1
        self.on_exit: list[Callable[[], None]] = []
        self.item: Value = None  # of the running pass
        self.recording: object = None  # what the running pass has read, as `kindred_items` keeps it
        self.updated: dict[Hashable, ModelDraft] = {}  # what its passes train, on any path
        self.fitted: list[ModelDraft] = []  # by updates written by hand


class _Exploration:
    __slots__ = ("assumptions", "decided", "floor", "has_picked", "runs")

    def __init__(self, assumptions: int) -> None:
        self.assumptions = assumptions  # how many there were before it
        self.floor = HEAP.clock + 1
        self.decided: list[Test] = []  # by the running attempt, oldest first
        self.runs = 1
        self.has_picked = False  # an alternative of a value


class Paths:
    def __init__(self) -> None:
        self.reset([], lambda: Place(Path()))

    def reset(self, loops: list[Loop], here: Callable[[], Place]) -> None:
        self.assumed = Assumptions()
        self.pins_options = False  # each has just the value that the project gives it
        self._loops = loops
        self._here = here
        self._open: _Exploration | None = None
        self._fallbacks: set[Test] = set()

    def mark(self) -> UnknownStep:
        return unknown_step(self._here(), TOO_MANY)

    def explore(self, work: Callable[[], T], combine: Combine | None = None) -> T | Any:
        """Run the work on each path that it asks about. It gives `RAISED` if none can be taken."""
        outer, self._open = self._open, _Exploration(len(self.assumed.outcomes))
        try:
            return self._attempt(work, combine)
        finally:
            self._open = outer

    def branch(
        self, test: Test | bool, yes: Callable[[], T], no: Callable[[], T], combine: Combine
    ) -> T | Any:
        if isinstance(test, Either) and (test.yes, test.no) == (False, True):
            test, yes, no = test.test, no, yes
        holds = test if isinstance(test, bool) else self.assumed.verdict(test)
        if isinstance(test, bool) or holds is not None:
            return yes() if holds else no()
        undecided = test
        return self.explore(lambda: yes() if self._decide(undecided) else no(), combine)

    def fall_back(
        self, test: Test, body: Callable[[], T], spare: Callable[[], T], combine: Combine
    ) -> T | Any:
        """As `branch`, but what `spare` leaves alone is as in `body`, unless it changes data."""
        self._fallbacks.add(test)
        try:
            return self.branch(test, body, spare, combine)
        finally:
            self._fallbacks.discard(test)

    def _decide(self, test: Test) -> bool:
        if (holds := self.assumed.verdict(test)) is None:
            assert self._open
            self._open.decided.append(test)
            self.assumed.assume(test, holds := True)
        return holds

    def _attempt(self, work: Callable[[], Any], combine: Combine | None) -> Any:
        exploration = self._open
        assert exploration
        decided = exploration.decided = []
        outer = HEAP.open()
        try:
            try:
                result = work()
            except Impossible:
                result = RAISED
            while decided:
                result = self._other_way(decided[-1], result, work, combine or self.join)
                decided.pop()
            return result
        finally:
            for test in decided:
                self.assumed.drop(test)
            HEAP.close(outer)

    def _other_way(self, test: Test, first: Any, work: Callable[[], Any], combine: Combine) -> Any:
        assert self._open
        self._open.runs += 1
        first = self.assumed.narrowed(first)
        loops = [loop for loop in self._loops if HEAP.is_since(loop.floor, test.born)]
        after_first: dict[int, State] = {}
        for key, (owner, before) in HEAP.journal.items():
            if not (loops and _accumulates(owner, loops)):
                after_first[key] = dict(state_of(owner))
                restore(owner, before)
        self.assumed.assume(test, False)
        second = self.assumed.narrowed(self._attempt(work, combine))
        if first is not RAISED:
            is_fallback = test in self._fallbacks and not _has_changed_data()
            for key, (owner, before) in list(HEAP.journal.items()):
                if loops and _accumulates(owner, loops):
                    continue
                yes, no = after_first.get(key, before), state_of(owner)
                if second is RAISED:
                    restore(owner, yes)
                elif isinstance(owner, Slots):
                    self._join_cells(test, owner, yes, before if is_fallback else None)
                else:
                    is_learner = isinstance(owner, LibraryObject) and bool(loops)
                    if (is_learner or is_fallback) and _is_same(no, before):
                        restore(owner, yes)
                    elif not (is_learner and _is_same(yes, before)):
                        self._join_states(test, owner, yes)
        self.assumed.drop(test)
        if first is RAISED or second is RAISED:
            return second if first is RAISED else first
        return combine(test, first, second)

    def _under(self, test: Test, holds: bool, value: Value) -> Value:
        if type(value) is not Either or (before := self.assumed.outcomes[test]) is holds:
            return cast(Value, self.assumed.narrowed(value))
        self.assumed.assume(test, holds)
        value = self.assumed.narrowed(value)
        self.assumed.assume(test, before)
        return cast(Value, value)

    def _join_cells(
        self, test: Test, cells: Slots[Any, Value], first: State, before: State | None
    ) -> None:
        """Given their state `before` a fallback, those that it left alone are as in `first`."""
        changed = [key for key, value in cells.items() if first.get(key, MISSING) is not value]
        for key in (*changed, *filterfalse(cells.__contains__, first)):
            yes, no = first.get(key, MISSING), cells.get(key, MISSING)
            if before is not None and no is before.get(key, MISSING):
                value = yes
            elif yes is MISSING or no is MISSING:
                value = no if yes is MISSING else yes
                if type(cells) is Names and isinstance(value, Table | Bundle):
                    value = value if self.varies(test) else Either(test, yes, no)
            else:
                value = self.join(test, self._under(test, True, yes), self._under(test, False, no))
            if value is MISSING:
                dict.pop(cells, key)
            else:
                dict.__setitem__(cells, key, value)

    def _join_states(self, test: Test, owner: Mutable, first: State) -> None:
        yes, no = (
            self._under(test, holds, cast(Value, state.get("paths") or owner.twin(state)))
            for holds, state in ((True, first), (False, vars(owner)))
        )
        both: object = join.states(test, yes, no, self.mark)
        # A list may have become a table on one path, and keeps its own attributes.
        shown = next((end for end in ends(both) if type(end) is type(owner)), owner)
        restore(owner, {**vars(shown), "paths": both if type(both) is Either else None})

    def join(self, test: Test, yes: Value, no: Value) -> Value:
        floor = self._open.floor if self._open else HEAP.clock + 1
        return join.join(test, yes, no, lambda born: HEAP.is_since(floor, born), self.mark)

    def varies(self, test: Test) -> bool:
        """Whether it can go one way in one pass of the innermost loop, and another in the next."""
        return bool(self._loops) and HEAP.is_since(self._loops[-1].floor, test.born)

    def picks(self) -> list[tuple[Test, bool]]:
        """The tests, among those of the running loop's pass, that chose the running operands."""
        if not self._open or not self._open.has_picked:
            return []
        own = list(self.assumed.outcomes.items())[self._open.assumptions :]
        return [(test, holds) for test, holds in own if self.varies(test)]

    def pick(self, value: Either) -> Value:
        """The alternative for the running path. The others get their turn afterwards."""
        exploration, found = self._open, self.assumed.narrowed(value)
        while type(found) is Either:
            # A second run would not meet again a condition that the work itself has made.
            if (
                exploration is None
                or exploration.runs + len(exploration.decided) >= MAX_RUNS
                or HEAP.is_since(exploration.floor, found.test.born)
            ):
                return current(join.widened(found, self.mark))
            exploration.has_picked = True
            found = self.assumed.narrowed(found.yes if self._decide(found.test) else found.no)
        if found is MISSING:
            self.rule_out()
            return Unknown()
        return cast(Value, found)

    def rule_out(self) -> None:
        """The operands cannot be used so. If they are one of several alternatives, drop it."""
        if self._open and self._open.has_picked:
            raise Impossible


PATHS = Paths()


def _is_same(state: State, other: State) -> bool:
    return all(state.get(name) is other.get(name) for name in state.keys() | other.keys())


def _has_changed_data() -> bool:
    """Whether a table or list, or a name of a table, has changed in the journal's open section."""

    def has_changed(owner: Mutable | Slots[Any, Value], before: State) -> bool:
        if isinstance(owner, Slots):
            return any(type(old) is Table and owner.get(k) is not old for k, old in before.items())
        return isinstance(owner, Table | Seq) and not _is_same(state_of(owner), before)

    return any(has_changed(*snapshot) for snapshot in HEAP.journal.values())


def _accumulates(owner: object, loops: Sequence[Loop]) -> bool:
    """What a loop fills gets the work of both branches, since its passes take both."""
    if not isinstance(owner, (Seq, Table)):
        return False
    is_list = isinstance(owner, Seq) or owner.kind == "list"
    return any(
        (is_list or not loop.exact) and not HEAP.is_since(loop.floor, owner.born) for loop in loops
    )


def current(value: Value) -> Value:
    """The value, with whichever alternatives the running path leaves it."""
    if type(value) is Either:
        value = PATHS.assumed.narrowed(value)
    if type(value) is not Unknown:
        return revealed(value) if type(value) is Seq else value
    if value.blurs:
        join.give_up_on(value)
    return value.table or value


def settled(value: Value) -> Value:
    """The one thing that the value is on the running path, in its state there."""
    if type(value) is Either:
        value = PATHS.pick(value)
    if isinstance(value, Mutable):
        if type(value.paths) is Either:
            state = PATHS.pick(value.paths)
            if not isinstance(state, type(value)):
                return state
            value.become(state)
        if type(value) is not Seq:
            return value
    elif type(value) is not Unknown:
        return value
    elif value.blurs:
        join.give_up_on(value)
    return settled(value.table) if value.table else value


def any_of(options: Sequence[Value]) -> Value:
    """One of them, by a choice of which nothing is known."""
    if len(options) == 1:
        return current(options[0])
    half = len(options) // 2
    return PATHS.join(Atom(HEAP.stamp(), None), any_of(options[:half]), any_of(options[half:]))


def operand(value: Value) -> Value:
    """The value with no alternatives left inside it, as a library's handler needs it."""
    if type(value) in _SIMPLE:
        return value
    value = settled(value)
    return value if type(value) in _WHOLE else _thoroughly(value, [MAX_SEARCHED])


def _thoroughly(value: Value, budget: list[int]) -> Value:
    budget[0] -= 1
    if isinstance(value, (Instance, LibraryObject)):
        core = settled(value.core) if isinstance(value, Instance) else value
        if isinstance(core, LibraryObject):
            for name, item in list(core.attrs.items()):
                if type(item) is Either:
                    core.attrs[name] = settled(item)
    elif isinstance(value, Seq) and budget[0] > 0:
        items = [_item(item, budget) for item in value.items[:MAX_SEARCHED]]
        if any(map(is_not, items, value.items)):
            return value.twin({**vars(value), "items": [*items, *value.items[MAX_SEARCHED:]]})
    elif isinstance(value, Map) and len(value.items) < budget[0]:
        entries = {key: _item(item, budget) for key, item in value.items.items()}
        if any(entries[key] is not old for key, old in value.items.items()):
            return Map(entries, value.open)
    return value


def _item(item: Value, budget: list[int]) -> Value:
    if type(item) in _SIMPLE or budget[0] <= 0:
        return item
    found = _thoroughly(settled(item), budget)
    return item if found is revealed(item) else found
