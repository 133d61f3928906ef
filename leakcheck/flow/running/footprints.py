"""What an entry's facts depend on: the answers that it got, and the entries that it is tied to.

Entries that are not tied give the same facts whether they are traced together or apart. The cache
and the worker processes rest on that, so all that passes between entries must leave a mark here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from leakcheck.flow.running.addresses import Address

if TYPE_CHECKING:
    from leakcheck.flow.running.inputs import Files
    from leakcheck.project.code import CodeFile


class Asked(NamedTuple):
    """A call of one of the interpreter's inputs, and what it gave."""

    name: str
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any]
    answer: object


@dataclass
class Footprint:
    asked: dict[Hashable, Asked] = field(default_factory=dict)  # each once, in order
    gives: set[Hashable] = field(default_factory=set)  # to any entry that takes the same
    takes: set[Hashable] = field(default_factory=set)
    saves: set[Address] = field(default_factory=set)
    patterns: set[str] = field(default_factory=set)  # of the paths of its other saves
    seeks: set[Address] = field(default_factory=set)

    def share(self, thing: Hashable) -> None:
        self.gives.add(thing)
        self.takes.add(thing)

    def noting(self, name: str, ask: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        answer = ask(*args, **kwargs)
        key = name, *(repr(arg) if type(arg) is dict else arg for arg in args), *kwargs.items()
        if key not in self.asked:
            plain = tuple(str(arg) if isinstance(arg, str) else arg for arg in args)
            self.asked[key] = Asked(name, plain, kwargs, answer)
        return answer

    @classmethod
    def united(cls, footprints: Iterable[Footprint]) -> Footprint:
        whole = cls()
        for footprint in footprints:
            for name, part in vars(footprint).items():
                getattr(whole, name).update(part)
        return whole


class NotedFiles:
    """`Files`, whose answers go into a footprint. A file's version stands for its contents."""

    def __init__(self, files: Files, footprint: Footprint) -> None:
        self.root, self._files, self._footprint = files.root, files, footprint

    def __getattr__(self, name: str) -> Any:
        noted = partial(self._footprint.noting, name, getattr(self._files, name))
        setattr(self, name, noted)
        return noted

    def code(self, path: Path) -> CodeFile | None:
        code = self._files.code(path)
        self._footprint.share(path)
        self.version(path)
        if not code or code.skipped:
            self.damage(path)
        return code

    def document(self, path: Path) -> Any:
        document = self._files.document(path)
        self.version(path)
        return document


def tied(footprints: Sequence[Footprint], files: Files) -> list[list[int]]:
    """Their positions, in groups of which none bears on another."""
    leaders = list(range(len(footprints)))

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    for first, second in _ties(footprints, files, lambda a, b: leader(a) != leader(b)):
        leaders[leader(first)] = leader(second)
    groups = defaultdict(list)
    for at in range(len(footprints)):
        groups[leader(at)].append(at)
    return list(groups.values())


def _ties(
    footprints: Sequence[Footprint], files: Files, are_apart: Callable[[int, int], bool]
) -> Iterator[tuple[int, int]]:
    givers = {thing: at for at, each in enumerate(footprints) for thing in each.gives}
    takers = {thing: at for at, each in enumerate(footprints) for thing in each.takes}
    patterns = [(pattern, at) for at, each in enumerate(footprints) for pattern in each.patterns]
    saves = defaultdict(list)
    for at, footprint in enumerate(footprints):
        yield from ((at, takers[thing]) for thing in footprint.gives if thing in takers)
        yield from ((at, givers[thing]) for thing in footprint.takes if thing in givers)
        for address in footprint.saves:
            for name in address.found_as:
                saves[name].append((address, at))
    for reader, footprint in enumerate(footprints):
        for sought in footprint.seeks:
            for address, writer in saves.get(sought.base_name, ()):
                if are_apart(reader, writer) and address.matches(sought, files):
                    yield reader, writer
            yield from (
                (reader, at) for pattern, at in patterns if fnmatchcase(sought.text, pattern)
            )
