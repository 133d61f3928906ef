"""Conditions that cannot be decided, values that depend on them, and what a path assumes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

from leakcheck.flow.state.heap import HEAP

TRUTHY = object()
MAX_ATOMS = 8  # in a condition whose parts are kept, counting each time that one occurs


class Atom(NamedTuple):
    """`subject` is true, or equals a constant. `born` is when that was settled at run time."""

    born: int
    subject: Hashable
    equals: Hashable = TRUTHY


class Either:
    """One thing where `test` holds, and another elsewhere. With truths as its ends it is a test."""

    __slots__ = ("_atoms", "no", "size", "test", "weight", "yes")

    def __init__(self, test: Test, yes: Any, no: Any) -> None:
        self.test, self.yes, self.no = test, yes, no
        self.size: int = 2  # how many ends it has
        self.weight: int = test.weight if type(test) is Either else 1  # and how many atoms
        for end in (yes, no):
            if type(end) is Either:
                self.size += end.size - 1
                self.weight += end.weight
        self._atoms: frozenset[Atom] | None = None

    @property
    def atoms(self) -> frozenset[Atom]:
        if self._atoms is None:
            parts = (part for part in (self.test, self.yes, self.no) if type(part) is Either)
            own = [self.test] if isinstance(self.test, Atom) else []
            self._atoms = frozenset(own).union(*(part.atoms for part in parts))
        return self._atoms

    @property
    def born(self) -> int:
        return max(atom.born for atom in self.atoms)


Test = Atom | Either


def ends(value: object) -> Iterator[Any]:
    """Each thing that it may be."""
    pending = [value]
    while pending:
        if type(value := pending.pop()) is Either:
            pending += value.no, value.yes
        else:
            yield value


def choice(test: Test | bool, yes: Test | bool, no: Test | bool) -> Test | bool:
    """The test that is `yes` where `test` holds, and `no` elsewhere."""
    if isinstance(test, bool) or yes is no:
        return yes if test else no
    if isinstance(test, Either) and (test.yes, test.no) == (False, True):
        return choice(test.test, no, yes)
    if yes is True and no is False:
        return test
    made = Either(test, *(Either(e, True, False) if type(e) is Atom else e for e in (yes, no)))
    is_negation = yes is False and no is True
    return made if made.weight <= MAX_ATOMS or is_negation else Atom(HEAP.stamp(), None)


def negation(test: Test | bool) -> Test | bool:
    return choice(test, False, True)


def where(value: object, holds: Callable[[Any], Test | bool]) -> Test | bool:
    """The test for a thing, on whichever path it is."""
    if type(value) is Either:
        return choice(value.test, where(value.yes, holds), where(value.no, holds))
    return holds(value)


class Assumptions:
    """The outcomes of the tests that lead to the running path."""

    def __init__(self) -> None:
        self.outcomes: dict[Test, bool] = {}  # oldest first
        self._compounds: dict[Atom, list[Either]] = {}  # among them, by each of their atoms
        self._equalities: dict[int, list[Atom]] = {}  # by the `id` of their subject
        self._verdicts: dict[Test, bool | None] = {}

    def assume(self, test: Test, holds: bool) -> None:
        if test not in self.outcomes:
            for index in self._indexes(test):
                index.append(test)
        self.outcomes[test], self._verdicts = holds, {}

    def drop(self, test: Test) -> None:
        if self.outcomes.pop(test, None) is not None:
            for index in self._indexes(test):
                index.remove(test)
            self._verdicts = {}

    def _indexes(self, test: Test) -> list[list[Any]]:
        if isinstance(test, Either):
            return [self._compounds.setdefault(atom, []) for atom in test.atoms]
        return [] if test.equals is TRUTHY else [self._equalities.setdefault(id(test.subject), [])]

    def verdict(self, test: Test) -> bool | None:
        """Its outcome, if that follows from them."""
        if not self.outcomes:
            return None
        if test not in self._verdicts:
            self._verdicts[test] = self._inferred(test)
        return self._verdicts[test]

    def _inferred(self, test: Test) -> bool | None:
        outcomes = self.outcomes
        if isinstance(test, Either):
            return outcomes[test] if test in outcomes else self._of_parts(test, self.verdict)
        if (found := self._evaluated(test)) is not None:
            return found
        related = self._compounds.get(test, [])[-MAX_ATOMS:]
        for guess in (True, False) if related else ():
            outcomes[test] = guess
            clashes = any(self._of_parts(t, self._evaluated) is (not outcomes[t]) for t in related)
            del outcomes[test]
            if clashes:
                return not guess
        return None

    def _evaluated(self, test: Test) -> bool | None:
        if (found := self.outcomes.get(test)) is not None:
            return found
        if isinstance(test, Either):
            return self._of_parts(test, self._evaluated)
        for other in self._equalities.get(id(test.subject), ()):
            if self.outcomes[other]:
                return bool(other.equals) and test.equals is TRUTHY
        return None

    def _of_parts(self, test: Either | bool, judge: Callable[[Test], bool | None]) -> bool | None:
        if isinstance(test, bool):
            return test
        if (holds := judge(test.test)) is not None:
            return self._of_parts(test.yes if holds else test.no, judge)
        first = self._of_parts(test.yes, judge)
        return first if first is None or first is self._of_parts(test.no, judge) else None

    def narrowed(self, value: Any) -> Any:
        """The value without the alternatives that they rule out."""
        if type(value) is not Either or not self.outcomes:
            return value
        if (holds := self.verdict(value.test)) is not None:
            return self.narrowed(value.yes if holds else value.no)
        yes, no = self.narrowed(value.yes), self.narrowed(value.no)
        if yes is no:
            return yes
        return value if yes is value.yes and no is value.no else Either(value.test, yes, no)
