"""What a batch of training items is boiled down to, and how two such summaries merge.

A matcher is built from the held-out side, which is small. `summarise` is a pure function of the
matcher and one batch, and `BatchDigest.merge` is associative, so batches can be summarised
anywhere.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.overlap.overlap_records import CopyPair, ItemPlace, Uncompared

Indices = NDArray[np.intp]
Floats = NDArray[np.float64]
Stored = Path | bytes  # a file, or its bytes in a table
C = TypeVar("C")
E = TypeVar("E")
MOST_EQUAL = 100  # equal training items that are listed for one held-out item
MOST_ALIKE = 6


@dataclass
class ItemColumns(Generic[C]):
    """A batch, column by column."""

    paths: list[str] = field(default_factory=list)
    rows: list[int | None] = field(default_factory=list)
    contents: list[C] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.contents)

    def place(self, at: int) -> ItemPlace:
        return ItemPlace(self.paths[at], self.rows[at])

    def add(self, place: ItemPlace, content: C) -> None:
        self.paths.append(place.path)
        self.rows.append(place.row)
        self.contents.append(content)

    def extend(self, other: ItemColumns[C]) -> None:
        self.paths += other.paths
        self.rows += other.rows
        self.contents += other.contents

    def cut(self, part: slice) -> ItemColumns[C]:
        return ItemColumns(self.paths[part], self.rows[part], self.contents[part])


Load = Callable[[], Iterable[ItemColumns[C]]]  # a task calls it for its batches


def already_read(batch: ItemColumns[C]) -> Load[C]:
    return partial(iter, [batch])


def batched(
    parts: Iterable[ItemColumns[C]], weight: Callable[[C], int], most: int
) -> Iterator[ItemColumns[C]]:
    """Cut by the items alone, so that a table gives the same answer in every format."""
    batch: ItemColumns[C] = ItemColumns()
    total = 0
    for part in parts:
        totals = list(accumulate(map(weight, part.contents), initial=total))
        start = taken = 0
        while (stop := bisect_left(totals, taken + most)) < len(totals):
            batch.extend(part.cut(slice(start, stop)))
            yield batch
            batch, start, taken = ItemColumns(), stop, totals[stop]
        batch.extend(part.cut(slice(start, None)))
        total = totals[-1] - taken
    if batch:
        yield batch


@dataclass(frozen=True)
class Shortlist(Generic[E]):
    """The best few entries for each probe, a probe's together and its best first."""

    most: int
    probes: Indices
    scores: Floats
    entries: list[E]

    @classmethod
    def of(
        cls, most: int, probes: Indices, scores: Floats, entry: Callable[[int], E]
    ) -> Shortlist[E]:
        """`entry` is called only for those that are kept. Of equal scores, the first wins."""
        order = np.lexsort((-scores, probes))
        ordered = probes[order]
        kept = order[np.arange(len(order)) - np.searchsorted(ordered, ordered) < most]
        return cls(most, probes[kept], scores[kept], list(map(entry, kept.tolist())))

    @classmethod
    def empty(cls, most: int = MOST_ALIKE) -> Shortlist[E]:
        return cls(most, np.empty(0, np.intp), np.empty(0), [])

    def merge(self, later: Shortlist[E]) -> Shortlist[E]:
        probes, scores = np.append(self.probes, later.probes), np.append(self.scores, later.scores)
        return self.of(self.most, probes, scores, (self.entries + later.entries).__getitem__)

    def by_probe(self) -> dict[int, list[E]]:
        found: dict[int, list[E]] = {}
        for probe, entry in zip(self.probes.tolist(), self.entries, strict=True):
            found.setdefault(probe, []).append(entry)
        return found


Twin = tuple[ItemPlace, bytes]  # with a hash of its content as it is stored


@dataclass(frozen=True)
class BatchDigest(Generic[E]):
    equal: Shortlist[Twin] = field(default_factory=lambda: Shortlist.empty(MOST_EQUAL))
    alike: Shortlist[E] = field(default_factory=Shortlist.empty)
    skipped: tuple[Uncompared, ...] = ()

    def merge(self, later: BatchDigest[E]) -> BatchDigest[E]:
        return BatchDigest(
            self.equal.merge(later.equal),
            self.alike.merge(later.alike),
            self.skipped + later.skipped,
        )


class EqualByChance(NamedTuple):
    place: ItemPlace
    is_stock: bool = False  # a word or two, or a phrase that is said again and again


Ruling = CopyPair | Uncompared | EqualByChance


class Matcher(Protocol[C, E]):
    def summarise(self, batch: ItemColumns[C]) -> BatchDigest[E]: ...

    def confirm(self, digest: BatchDigest[E]) -> Iterator[Ruling]: ...


def spans(starts: Indices, lengths: Indices) -> tuple[Indices, Indices]:
    """Every position in the spans, and which span it is in."""
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners], owners
