"""What `check` keeps of a search for copies: counts, and the first few places."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.data.overlap.copy_finder import CopyFinder
from leakcheck.data.overlap.overlap_records import (
    ONLY_LABELS,
    AbsentItems,
    Corpus,
    ItemPlace,
    Overlap,
)
from leakcheck.data.views import AbsentTable, TableError

_PAIRS_SHOWN = 3
_SKIPS_SHOWN = 5


class CopyTally(NamedTuple):
    """Of `items` that are held out, those with a copy. In one collection, those that repeat one."""

    items: int  # none if the table turned out to hold plain rows
    sides: tuple[str, ...]  # their names: training and held out, or the one collection
    medium: str
    columns: tuple[str, ...]
    copied: dict[str, int]  # by the kind of the closest copy
    pairs: tuple[tuple[str, str], ...] = ()
    uncompared: tuple[str, ...] = ()
    stock_phrases: int = 0  # texts such as "thanks!" that have an equal, and are no copies

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> CopyTally:
        return cls(
            int(data["items"]),
            tuple(map(str, data["sides"])),
            str(data["medium"]),
            tuple(map(str, data["columns"])),
            {kind: int(count) for kind, count in data["copied"].items()},
            tuple((str(copy), str(original)) for copy, original in data["pairs"]),
            tuple(map(str, data["uncompared"])),
            int(data["stock_phrases"]),
        )


def take_tally(finder: CopyFinder, sides: Sequence[Corpus], root: Path) -> CopyTally:
    """`sides` are training and held out, or one collection. Raises `TableError`."""
    paths = [path for side in sides for path in side.paths]

    def shown(text: object) -> str:
        """A folder outside the project is this machine's own affair."""
        outside = (path.parent for path in paths if not path.is_relative_to(root))
        words = str(text)
        for folder in sorted({root, *outside}, key=lambda each: -len(each.parts)):
            for start in (f"{folder.as_posix()}/", os.path.join(folder, "")) if folder.name else ():
                words = words.replace(start, "")
        return words

    try:
        found = finder.between(*sides) if sides[1:] else finder.within(*sides)
    except TableError:
        raise
    except InputError as error:
        named = (path for path in paths if str(error).startswith((str(path), path.as_posix())))
        path = next(named, paths[0])
        if isinstance(error, AbsentItems):  # then its path was worked out, and may hold a secret
            raise AbsentTable(path, shown(error) if path.exists() else "it is absent") from error
        raise TableError(path, shown(error)) from error
    originals = _originals(found, is_within=not sides[1:])
    skipped = [shown(f"{at}: {why}") for at, why, _ in found.skipped if ONLY_LABELS not in why]
    if more := skipped[_SKIPS_SHOWN:]:
        skipped[_SKIPS_SHOWN:] = [f"and {len(more):,} more, which `leakcheck overlap` lists"]
    media = Counter(found.held_out.items)
    pairs = [(shown(copy), shown(original)) for copy, (original, _) in originals.items()]
    return CopyTally(
        media.total(),
        tuple(shown(_name(side)) for side in sides),
        next(iter(media)) if len(media) == 1 else "item",
        found.held_out.columns,
        dict(Counter(kind for _, kind in originals.values()).most_common()),
        tuple(pairs[:_PAIRS_SHOWN]),
        tuple(skipped),
        found.stock_phrases,
    )


def _name(side: Corpus) -> str:
    if side.view:
        return side.view.table.path.as_posix()
    first, *others = (path.as_posix() for path in side.paths)
    return ", ".join([first, *others[:1], *["…"] * bool(others[1:])])


def _originals(found: Overlap, is_within: bool) -> dict[ItemPlace, tuple[ItemPlace, str]]:
    """Each copy's closest original. Of two that repeat each other, the first is no copy."""
    originals: dict[ItemPlace, tuple[ItemPlace, str]] = {}
    for copy, original, kind, _ in found.pairs:
        if not is_within or original < copy:
            originals.setdefault(copy, (original, kind))
    return originals
