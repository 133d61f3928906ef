"""Deal rows into partitions by their hashes, so that equal ones meet and no task sees them all."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import Hashes
from leakcheck.data.copies.matching import Positions, twins
from leakcheck.data.scan import held_arrays
from leakcheck.data.scan.held_arrays import HeldArray, task_slices, workers_for
from leakcheck.data.workers import Held, Workers

_MOST_PILES = 64  # that a task deals into; more partitions take more rounds


class HashedRows(NamedTuple):
    """Rows in the table's order. The first with a hash also stands for those that were left out."""

    hashes: Hashes
    places: Positions
    weights: NDArray[np.unsignedinteger[Any]]

    def at(self, rows: NDArray[Any]) -> HashedRows:
        return HashedRows(self.hashes[rows], self.places[rows], self.weights[rows])


class Pile(NamedTuple):
    rows: int
    entries: Held[HashedRows]


class Spared(NamedTuple):
    """The rows that are never left out, however many have their hash."""

    of_a_hash: int = 2
    of_the_table: int = 0


class _Numbered(NamedTuple):
    hashes: HeldArray
    start: int

    def get(self) -> HashedRows:
        rows = len(self.hashes)
        places = np.arange(self.start, self.start + rows)
        return HashedRows(self.hashes.read(), places, np.ones(rows, np.uint8))


def gathered(piles: Sequence[Pile]) -> HashedRows:
    """Only within a task."""
    parts = [pile.entries.get() for pile in piles]
    if not parts:
        return HashedRows(np.empty(0, np.uint64), np.empty(0, np.intp), np.empty(0, np.uint8))
    return (
        parts[0] if len(parts) == 1 else HashedRows(*map(np.concatenate, zip(*parts, strict=True)))
    )


def by_hash(arrays: Sequence[HeldArray], spared: Spared) -> list[tuple[list[Pile], ...]]:
    """For each partition, its piles from each of the arrays."""
    count = len(task_slices(sum(map(len, arrays))))
    sides = []
    for array in arrays:
        numbered = (_Numbered(array[rows], rows.start) for rows in task_slices(len(array)))
        piles = [Pile(len(entries.hashes), entries) for entries in numbered]
        sides.append(dealt(piles, count, partial(_of_hash, count), spared, workers_for(*arrays)))
    return list(zip(*sides, strict=True))


def _of_hash(count: int, entries: HashedRows) -> NDArray[np.int64]:
    """By the low bits, since a join within the partition goes by the high ones."""
    return (entries.hashes.view(np.int64) & 0xFFFFFFFF) * count >> 32


def dealt(
    piles: list[Pile],
    count: int,
    partition_of: Callable[[HashedRows], NDArray[np.int64]],
    spared: Spared,
    workers: Workers,
) -> list[list[Pile]]:
    """Each round deals by one more digit of the partitions' numbers, and keeps the rows' order."""
    step = 1
    while step < count:
        step *= _MOST_PILES
    groups = {0: piles}
    while step > 1:
        step //= _MOST_PILES
        bundles = [bundle for group in groups.values() for bundle in _bundled(group)]
        groups = defaultdict(list)
        for sizes, held in workers.hold(partial(_split, partition_of, step, spared), bundles):
            for group, entries in held.items():
                groups[group].append(Pile(sizes[group], entries))
    return [groups.get(partition, []) for partition in range(count)]


def _bundled(piles: list[Pile]) -> Iterator[list[Pile]]:
    bundle: list[Pile] = []
    rows = 0
    for pile in piles:
        if bundle and rows + pile.rows > held_arrays.TASK_ROWS:
            yield bundle
            bundle, rows = [], 0
        bundle.append(pile)
        rows += pile.rows
    yield bundle


def _split(
    partition_of: Callable[[HashedRows], NDArray[np.int64]],
    step: int,
    spared: Spared,
    bundle: list[Pile],
) -> tuple[dict[int, int], dict[int, HashedRows]]:
    entries = _thinned(gathered(bundle), spared)
    groups = partition_of(entries) // step
    order = np.argsort(groups.astype(np.uint8), kind="stable")  # they differ in the last digit only
    starts = np.flatnonzero(np.diff(groups[order])) + 1
    parts = {int(groups[at[0]]): entries.at(at) for at in np.split(order, starts) if len(at)}
    return {group: len(part.hashes) for group, part in parts.items()}, parts


def _thinned(entries: HashedRows, spared: Spared) -> HashedRows:
    """Else a table of few distinct rows would fill one partition."""
    ordered, most = np.sort(entries.hashes), spared.of_a_hash
    common = pd.unique(ordered[most:][ordered[most:] == ordered[:-most]])
    if not len(common):
        return entries
    rows, groups = twins(entries.hashes, common)
    ranks = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    spare = (ranks >= most) & (entries.places[rows] >= spared.of_the_table)
    lost = np.bincount(groups[spare], entries.weights[rows[spare]], len(common))
    weights = entries.weights.astype(np.uint64)
    weights[rows[ranks == 0]] += lost[groups[ranks == 0]].astype(np.uint64)
    return entries._replace(weights=weights).at(np.delete(np.arange(len(weights)), rows[spare]))
