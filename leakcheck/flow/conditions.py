"""Conditions that cannot be decided, values that depend on them, and what a path assumes."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

TRUTHY = object()
MAX_ATOMS = 12  # in a condition whose parts are kept


class Atom(NamedTuple):
    """`subject` is true, or equals a constant. `born` is when that was settled at run time."""

    born: int
    subject: Hashable
    equals: Hashable = TRUTHY


class Either:
    """One thing where `test` holds, and another elsewhere. With truths as its ends it is a test."""

    __slots__ = ("_atoms", "no", "size", "test", "yes")

    def __init__(self, test: Test, yes: Any, no: Any) -> None:
        self.test, self.yes, self.no = test, yes, no
        self.size: int = sum(end.size if type(end) is Either else 1 for end in (yes, no))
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
    if type(value) is Either:
        yield from ends(value.yes)
        yield from ends(value.no)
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
    return Either(test, *(Either(e, True, False) if type(e) is Atom else e for e in (yes, no)))


def negation(test: Test | bool) -> Test | bool:
    return choice(test, False, True)


def where(value: object, holds: Callable[[Any], Test | bool]) -> Test | bool:
    """The test for a thing, on whichever path it is."""
    if type(value) is Either:
        return choice(value.test, where(value.yes, holds), where(value.no, holds))
    return holds(value)


class Assumptions(dict[Test, bool]):
    """The outcomes of the tests that lead to the running path."""

    def verdict(self, test: Test) -> bool | None:
        """Its outcome, if that follows from them."""
        if not self:
            return None
        if (found := self._evaluated(test)) is not None:
            return found
        atoms = test.atoms if isinstance(test, Either) else {test}
        related = [t for t in self if type(t) is Either and not t.atoms.isdisjoint(atoms)]
        if not related:
            return None
        if isinstance(test, Either):
            return self._of_parts(test, self.verdict)
        for guess in (True, False):
            self[test] = guess
            clashes = any(self._of_parts(t, self._evaluated) is (not self[t]) for t in related)
            del self[test]
            if clashes:
                return not guess
        return None

    def _evaluated(self, test: Test) -> bool | None:
        if test in self:
            return self[test]
        if isinstance(test, Either):
            return self._of_parts(test, self._evaluated)
        for other, holds in self.items():
            if holds and type(other) is Atom and other.equals is not TRUTHY:
                if other.subject is test.subject:
                    return bool(other.equals) and test.equals is TRUTHY
        return None

    def _of_parts(self, test: Either | bool, judge: Callable[[Test], bool | None]) -> bool | None:
        if isinstance(test, bool):
            return test
        holds = judge(test.test)
        taken = (test.yes, test.no) if holds is None else (test.yes if holds else test.no,)
        verdicts = {self._of_parts(end, judge) for end in taken}
        return verdicts.pop() if len(verdicts) == 1 else None

    def narrowed(self, value: Any) -> Any:
        """The value without the alternatives that they rule out."""
        if type(value) is not Either or not self:
            return value
        if (holds := self.verdict(value.test)) is not None:
            return self.narrowed(value.yes if holds else value.no)
        yes, no = self.narrowed(value.yes), self.narrowed(value.no)
        if yes is no:
            return yes
        return value if yes is value.yes and no is value.no else Either(value.test, yes, no)
