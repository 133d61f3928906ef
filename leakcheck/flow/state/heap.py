"""The interpreter's changeable state, and a journal from which changes can be taken back.

Every object is stamped when it is made. A section of the journal keeps the first state of each
older object that changes while it is open. What is made within it needs no taking back.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

from leakcheck.facts.terms import Token

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
State = dict[Any, Any]

ERA = 1 << 32  # stamps


def number_of(name: str) -> int:
    """The same in every process, and as good as unique."""
    return int.from_bytes(blake2b(name.encode(errors="surrogatepass"), digest_size=6).digest())


class Snapshot(NamedTuple):
    owner: Mutable | Slots[Any, Any]
    before: State


Journal = dict[int, Snapshot]  # by the owner's `id`
Section = tuple[int, Journal]  # with the first stamp that was given within it


class Heap:
    def __init__(self) -> None:
        self.clock = self.floor = 0
        self.journal: Journal = {}

    def stamp(self) -> int:
        self.clock += 1
        return self.clock

    def is_since(self, floor: int, stamp: int) -> bool:
        return floor <= stamp <= self.clock

    @contextmanager
    def apart(self, era: int) -> Iterator[Journal]:
        """Work in an era of its own. Its changes to older objects go into no other journal."""
        outer = self.clock, self.floor, self.journal
        self.clock = self.floor = era
        self.journal = {}
        try:
            yield self.journal
        finally:
            self.clock, self.floor, self.journal = outer

    def keep(self, owner: Mutable | Slots[Any, Any]) -> None:
        if id(owner) not in self.journal:
            self.journal[id(owner)] = Snapshot(owner, dict(state_of(owner)))

    def open(self) -> Section:
        """Start a section, and give the enclosing one."""
        outer = self.floor, self.journal
        self.floor, self.journal = self.clock + 1, {}
        return outer

    def close(self, outer: Section) -> None:
        """Let the section's changes stand, as changes of the enclosing one."""
        changes = self.journal
        self.floor, self.journal = floor, journal = outer
        for key in changes:
            if key not in journal and not floor <= changes[key].owner.born <= self.clock:
                journal[key] = changes[key]


HEAP = Heap()


def token() -> Token:
    """An identity that nothing else has."""
    return Token(HEAP.stamp())


class Mutable:
    """An object whose attributes are state. They are replaced, never changed in place."""

    born: int
    paths: object = None  # where its state differs between paths: an `Either` of copies of it

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        made = object.__new__(cls)
        HEAP.clock = made.__dict__["born"] = HEAP.clock + 1
        return made

    if not TYPE_CHECKING:  # or mypy would take any attribute for a real one

        def __setattr__(self, name: str, value: object) -> None:
            if not HEAP.floor <= self.born <= HEAP.clock:
                HEAP.keep(self)
            self.__dict__[name] = value

    def become(self, other: Mutable) -> None:
        self.born = self.born  # journals it
        restore(self, other.__dict__)

    def twin(self, state: State) -> Self:
        made = self.__new__(type(self))
        restore(made, state)
        return made

    def backdate(self, born: int) -> None:
        """It has existed since then, although it has only now come to light."""
        self.__dict__["born"] = born


class Slots(dict[K, V], Generic[K, V]):
    """A dict that is state: a scope's names, an object's attributes or a dict's items."""

    __slots__ = ("born",)

    def __init__(self, items: Mapping[K, V] | Iterable[tuple[K, V]] = ()) -> None:
        if items:
            dict.update(self, items)
        HEAP.clock = self.born = HEAP.clock + 1

    def __setitem__(self, key: K, value: V) -> None:
        if not HEAP.floor <= self.born <= HEAP.clock:
            HEAP.keep(self)
        dict.__setitem__(self, key, value)

    def _changing(self) -> None:
        if not HEAP.is_since(HEAP.floor, self.born):
            HEAP.keep(self)

    def update(self, *items: Any, **more: V) -> None:
        self._changing()
        dict.update(self, *items, **more)

    def pop(self, key: K, *default: Any) -> Any:
        self._changing()
        return dict.pop(self, key, *default)

    def setdefault(self, key: K, default: V, /) -> V:
        self._changing()
        return dict.setdefault(self, key, default)


def state_of(owner: Mutable | Slots[Any, Any]) -> State:
    return owner if isinstance(owner, Slots) else owner.__dict__


def restore(owner: Mutable | Slots[Any, Any], state: State) -> None:
    """Set its whole state, past the journal."""
    current, born = state_of(owner), owner.born
    if current is not state:
        dict.clear(current)
        dict.update(current, state)
        if isinstance(owner, Mutable):
            owner.backdate(born)
