"""Changes to source text: what a rule proposes, and what is offered once it is checked."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Place


class Splice(NamedTuple):
    """`text` takes the place of the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


class Edit(NamedTuple):
    """`text` takes the place of a span of a script or a cell, which may be empty."""

    place: Place
    text: str


class Rewrite(NamedTuple):
    """A script, or one cell of a notebook, before and after. Lines end in `\\n`."""

    path: Path
    cell: int | None
    old: str
    new: str


class Fix(NamedTuple):
    title: str  # what it does, as an order; the user's own names go in `backticks`
    rewrites: tuple[Rewrite, ...]

    @property
    def edits(self) -> list[Edit]:
        """The smallest changes, in order. All their places are those of the old text."""
        edits = []
        for path, cell, old, new in self.rewrites:
            for start, end, text in differences(old, new):
                (line, before), (end_line, upto) = line_at(old, start), line_at(old, end)
                span = Place(path, line, cell, len(before.encode()), end_line, len(upto.encode()))
                edits.append(Edit(span, text))
        return edits

    def then(self, later: Fix) -> Fix:
        title = f"{self.title}, and {later.title[:1].lower()}{later.title[1:]}"
        return Fix(title, composed([*self.rewrites, *later.rewrites]))


class Merger:
    """Several fixes of the same text, as one."""

    def __init__(self, fixes: Iterable[Fix] = ()) -> None:
        self._splices: dict[Rewrite, set[Splice]] = {}
        for fix in fixes:
            self.add(fix)

    def takes(self, fix: Fix) -> bool:
        """Whether its edits touch none of the others'."""
        return not any(
            _clash(splice, other)
            for each in fix.rewrites
            for splice in differences(each.old, each.new)
            for other in self._splices.get(each._replace(new=""), ())
        )

    def add(self, fix: Fix) -> None:
        for each in fix.rewrites:
            splices = self._splices.setdefault(each._replace(new=""), set())
            splices.update(differences(each.old, each.new))

    @property
    def whole(self) -> Fix:
        changes = self._splices.items()
        return Fix(
            "", composed(old._replace(new=spliced(old.old, sorted(new))) for old, new in changes)
        )


def _clash(first: Splice, second: Splice) -> bool:
    """Two more items for one list do not."""
    are_items = all(each.start == each.end and each.text[:2] == ", " for each in (first, second))
    return first.start <= second.end and second.start <= first.end and not are_items


def composed(rewrites: Iterable[Rewrite]) -> tuple[Rewrite, ...]:
    """One for each script or cell, from its first text to its last."""
    found: dict[tuple[Path, int], Rewrite] = {}
    for rewrite in rewrites:
        key = rewrite.path, rewrite.cell or 0
        found[key] = found.get(key, rewrite)._replace(new=rewrite.new)
    return tuple(found[key] for key in sorted(found))


def by_file(rewrites: Iterable[Rewrite]) -> Mapping[Path, list[Rewrite]]:
    files: dict[Path, list[Rewrite]] = {}
    for rewrite in rewrites:
        files.setdefault(rewrite.path, []).append(rewrite)
    return files


def line_at(text: str, offset: int) -> tuple[int, str]:
    """The number of the line that holds a character, and that line up to it."""
    before = text[:offset]
    breaks = before.count("\n") + before.count("\r") - before.count("\r\n")
    return breaks + 1, before[max(before.rfind("\n"), before.rfind("\r")) + 1 :]


def spliced(text: str, splices: Iterable[Splice]) -> str:
    """Insertions at one place keep their order. Raises `ValueError` if two splices overlap."""
    parts: list[str] = []
    done = 0
    for start, end, new in sorted(splices, key=lambda splice: splice[:2]):
        if start < done:
            raise ValueError("two edits overlap")
        parts += text[done:start], new
        done = end
    return "".join(parts) + text[done:]


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it breaks only where Python does."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def changed_lines(old: list[str], new: list[str]) -> Iterator[tuple[slice, slice]]:
    from difflib import SequenceMatcher

    head = _shared(old, new)
    tail = _shared(old[head:][::-1], new[head:][::-1])
    matcher = SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
    for tag, *ends in matcher.get_opcodes():
        first, last, start, stop = (head + end for end in ends)
        if tag != "equal" and last - first == stop - start:
            for step in range(last - first):
                yield slice(first + step, first + step + 1), slice(start + step, start + step + 1)
        elif tag != "equal":
            yield slice(first, last), slice(start, stop)


@lru_cache(16)  # each step in the check of a fix asks
def differences(old: str, new: str) -> tuple[Splice, ...]:
    """What turns one text into another, in order."""
    return tuple(_differences(old, new))


def _differences(old: str, new: str) -> Iterator[Splice]:
    old_lines, new_lines = lines_of(old), lines_of(new)
    for removed, added in changed_lines(old_lines, new_lines):
        offset = sum(map(len, old_lines[: removed.start]))
        was, now = "".join(old_lines[removed]), "".join(new_lines[added])
        head = len(was[: _shared(was, now)].removesuffix("\r"))
        tail = _shared(was[head:][::-1], now[head:][::-1])
        yield Splice(offset + head, offset + len(was) - tail, now[head : len(now) - tail])


def _shared(first: Sequence[str], second: Sequence[str]) -> int:
    """The length of their common start."""
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (a, b) in pairs if a != b), min(len(first), len(second)))
