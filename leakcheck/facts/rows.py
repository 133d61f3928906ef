"""Symbolic row sets: a source, and what has happened to its rows since they were read."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, TypeVar

from leakcheck.core.gate import Public
from leakcheck.core.places import Place
from leakcheck.facts.amounts import Amount
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.terms import Call, Formula


class Unread(StrEnum):
    """Why a table of the user's has no path at which the data checks could read it."""

    OUTSIDE = "outside"  # its path, or a link on the way, leaves the project
    REMOTE = "remote"
    RUN_TIME = "run time"  # only a run would give its path
    FORMAT = "format"  # a pickle, an archive of arrays, or lines that the code parses
    QUERY = "query"


@dataclass(frozen=True)
class Source:
    """Where rows come from: a file, a loader or a generator. Two reads of one file are equal."""

    key: Hashable
    name: Public = field(compare=False)  # all that an output may say of it
    place: Place = field(compare=False)
    path: Path | None = field(default=None, compare=False)  # set for absent files too
    reader: str = field(default="", compare=False)  # such as `pandas.read_csv`
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)  # by pandas' names
    guessed: bool = field(default=False, compare=False)  # found by its base name alone
    opaque: bool = field(default=False, compare=False)  # it may hold any other source's rows
    unread: Unread | None = field(default=None, compare=False)
    # What a notebook's stored outputs show: rows per value, and distinct values, by column.
    shown_counts: dict[str, dict[str, float]] = field(default_factory=dict, compare=False)
    shown_values: dict[str, list[str]] = field(default_factory=dict, compare=False)
    is_path: bool = field(default=False, compare=False)  # `name` is, and not the code that gives it
    shown_path: Path | None = field(default=None, compare=False)  # what outputs give for `path`
    in_loop: bool = field(default=False, compare=False)  # each pass of a loop reads another file
    # Of files that another source's rows name: so many events come from those rows.
    inherited: int = field(default=0, compare=False)
    written: str = field(default="", compare=False)  # the path as the interpreter worked it out
    whole: Hashable = field(default=None, compare=False)  # the key of what it is the first rows of
    # The folders, files or patterns of its texts or pictures. Empty if `unread` says why.
    collection: tuple[Path, ...] | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"Source({self.name!r})"

    @property
    def paths(self) -> tuple[Path, ...]:
        return (self.path,) if self.path else self.collection or ()

    @property
    def short_name(self) -> str:
        """Without its folders, whichever separator they have."""
        return (self.is_path and PureWindowsPath(self.name).name) or self.name


@dataclass(frozen=True)
class Split:
    """A library call that deals rows to sides. A cross-validator stands for one of its folds.

    `call` is `train_test_split`, a cross-validator, `sample` or the like, with its options by
    keyword; `stratify` and `groups` are `True` when given.
    """

    key: Hashable
    place: Place = field(compare=False)
    call: Call = field(compare=False)
    random: bool = field(default=True, compare=False)  # else it cuts by position
    seeded: bool = field(default=True, compare=False)
    folds: bool = field(default=False, compare=False)
    grouped: bool = field(default=False, compare=False)  # whole units stay on one side
    group: str | None = field(default=None, compare=False)  # the units' column, if known
    ways: int = field(default=2, compare=False)
    stream: Hashable = field(default=None, compare=False)  # of the global numbers that deal it
    redealt: bool = field(default=False, compare=False)  # anew at each pass over the rows


@dataclass(frozen=True)
class Side:
    """One side of a split: 0 is the first that the call returns, usually for training."""

    split: Split
    index: int

    @property
    def place(self) -> Place:
        return self.split.place


@dataclass(frozen=True)
class Span:
    """A slice by position of the rows `over`. None is their start or their end."""

    over: Hashable
    start: Amount | None
    stop: Amount | None
    place: Place = field(compare=False)
    by_units: bool = field(default=False, compare=False)  # it slices a column's distinct values
    units: str | None = field(default=None, compare=False)  # that column, if it is known
    lead: Amount | None = field(default=None, compare=False)  # rows that only fill a first window


@dataclass(frozen=True)
class Where:
    """The rows for which `subject op value` holds. `op` is `==`, `!=`, `<` or `>`.

    A mask that is no comparison is its own subject, and equals or differs from True.
    """

    subject: Hashable
    op: str
    value: Hashable
    place: Place = field(compare=False)
    condition: Formula | None = field(default=None, compare=False)
    columns: frozenset[str] = field(default=frozenset(), compare=False)  # those that it tests
    inclusive: bool | None = field(default=None, compare=False)  # `<` is `<=`, or `>` is `>=`

    @property
    def cleaning(self) -> Cleaning | None:
        """If it keeps the rows that `duplicated` does not mark."""
        step = self.subject[0] if type(self.subject) is tuple and self.subject else None
        return step if isinstance(step, Cleaning) and self.op == "!=" else None


@dataclass(frozen=True)
class Reorder:
    """A shuffle, or a sort by the columns `by`."""

    key: Hashable
    place: Place = field(compare=False)
    random: bool = field(default=True, compare=False)
    seed: int | None = field(default=None, compare=False)
    by: tuple[str, ...] = field(default=(), compare=False)
    descending: bool = field(default=False, compare=False)
    stream: Hashable = field(default=None, compare=False)  # two draws from one stream differ


@dataclass(frozen=True)
class Resample:
    """Rows are copied or synthesised (`adds`), or thinned to balance the classes."""

    key: Hashable
    place: Place = field(compare=False)
    call: Call = field(compare=False)
    adds: bool = field(default=True, compare=False)
    via: tuple[Place, ...] = field(default=(), compare=False)  # the calls that lead to `place`
    kin: str = field(default="", compare=False)  # the rows are `parts` of recordings, or `pairs`
    renumbers: bool = field(default=False, compare=False)  # one written-out number differs in them


class Draw(NamedTuple):
    """The subject of a test that keeps one row, at random."""

    key: Hashable


class Positions(NamedTuple):
    """The key of a source that is only the numbers from 0 to `total`."""

    total: Amount


class Globbed(NamedTuple):
    """The key of a source that is the files which match a pattern."""

    pattern: str
    shape: str  # with a wildcard for each part that is not known


class Listed(NamedTuple):
    """The key of a source that is one file for each row of another."""

    by: Source
    spelling: Hashable  # of their paths


class Member(NamedTuple):
    """The subject of a test that picks one array or list of an archive, by its key."""

    of: Hashable


Event = Side | Span | Where | Reorder | Resample
E = TypeVar("E", bound=Event)


class Part(NamedTuple):
    source: Source
    history: tuple[Event, ...] = ()


class Cleaning(NamedTuple):
    """`dropna` or `drop_duplicates`, by these source columns; none means all of them."""

    name: str
    columns: tuple[str, ...] = ()
    derived: bool = False  # it goes by values that the code has computed, such as a hash


class Feed(NamedTuple):
    """Among a column's `inputs`: it comes from that input of a join, or else from an aggregate."""

    recipe: Recipe
    number: int | None


class Base(NamedTuple):
    """The last join, aggregate or stack, whose result holds the rows as they then were."""

    recipe: Recipe
    rows: Rows
    joins: bool  # else it only stacks files


@dataclass(frozen=True, eq=False)
class Rows:
    """A union of parts. Empty, and so false, when the rows are unknown.

    Only the parts and the members decide whether two are equal.
    """

    parts: tuple[Part, ...] = ()
    cleaning: tuple[Cleaning, ...] = ()
    pieces: tuple[Rows, ...] = ()  # if just stacked, in their order
    joined_at: Place | None = None  # where tables were last stacked to make them
    base: Base | None = None
    members: int = field(default=0, repr=False)  # in an observed run, a bit for each of the rows

    # A span holds the rows that it slices, so hashing or comparing afresh doubles with each slice.
    @cached_property
    def _hash(self) -> int:
        return hash(self.parts)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Rows):
            return False
        ours, theirs = vars(self).get("_twins"), vars(other).get("_twins")
        if self is other or (ours and ours is theirs):
            return True
        if self._hash != other._hash or (self.parts, self.members) != (other.parts, other.members):
            return False
        vars(self)["_twins"] = vars(other)["_twins"] = ours or theirs or object()
        return True

    def __bool__(self) -> bool:
        return bool(self.parts)

    @cached_property
    def sources(self) -> list[Source]:
        found = [part.source for part in self.parts]
        return list(dict.fromkeys(found)) if len(found) > 1 else found

    def events(self, kind: type[E]) -> Iterator[E]:
        """Each event of this kind once, oldest first."""
        found = [e for part in self.parts for e in part.history if isinstance(e, kind)]
        return iter(dict.fromkeys(found) if len(self.parts) > 1 else found)

    def with_parts(self, parts: Iterable[Part]) -> Rows:
        return Rows(tuple(parts), self.cleaning, base=self.base)

    def then(self, *events: Event) -> Rows:
        parts = tuple(Part(part.source, part.history + events) for part in self.parts)
        return Rows(parts, self.cleaning, joined_at=self.joined_at, base=self.base)


NO_ROWS = Rows()
