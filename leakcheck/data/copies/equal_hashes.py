"""Count the rows whose hashes are equal, one partition at a time."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.data.copies.matching import Positions, repeats, twins
from leakcheck.data.copies.partitions import HashedRows, Pile, Spared, by_hash, dealt, gathered
from leakcheck.data.scan.held_arrays import HeldArray, Strip, task_slices, workers_for

_NONE: Positions = np.empty(0, np.intp)


class ListedMatches(NamedTuple):
    """Which matches are listed: the first few, and all among the table's first rows."""

    first: int = 0
    within: int = 0


class Matches(NamedTuple):
    found: int = 0
    rows: Positions = _NONE  # at least those that are to be listed
    originals: Positions = _NONE
    repeated: int = 0  # within one table, the rows that others repeat


def equal_rows(ours: HeldArray, theirs: HeldArray, listed: ListedMatches) -> Matches:
    """Those of `ours` that are among `theirs`, or if it is the same array, among its earlier."""
    if ours is theirs:
        return _matched(_repeating, [ours], listed)
    return _matched(_sharing, [ours, theirs], listed)


def known_keys(ours: HeldArray, theirs: HeldArray) -> int:
    """How many of `ours` are among `theirs`. A missing key, which is 0, never is."""
    return _matched(_sharing_keys, [ours, theirs], ListedMatches()).found


def _matched(
    match: Callable[..., Matches], arrays: list[HeldArray], listed: ListedMatches
) -> Matches:
    partitions = by_hash(arrays, Spared(listed.first + 2, listed.within))
    parts = workers_for(*arrays).map(partial(_in_partition, match, listed), partitions)
    found, rows, originals, repeated = zip(Matches(), *parts, strict=True)
    order = np.argsort(joined := np.concatenate(rows))
    return Matches(sum(found), joined[order], np.concatenate(originals)[order], sum(repeated))


def _in_partition(
    match: Callable[..., Matches], listed: ListedMatches, sides: Sequence[list[Pile]]
) -> Matches:
    matches = match(*map(gathered, sides))
    count = max(listed.first, int(np.searchsorted(matches.rows, listed.within)))
    return matches._replace(rows=matches.rows[:count], originals=matches.originals[:count])


def _sharing(ours: HashedRows, theirs: HashedRows) -> Matches:
    rows, originals = twins(ours.hashes, theirs.hashes)
    return Matches(int(ours.weights[rows].sum()), ours.places[rows], theirs.places[originals])


def _sharing_keys(ours: HashedRows, theirs: HashedRows) -> Matches:
    return _sharing(ours.at(ours.hashes != 0), theirs)


def _repeating(entries: HashedRows) -> Matches:
    rows, originals = repeats(entries.hashes)
    found = int(entries.weights.sum()) - len(entries.hashes) + len(rows)
    return Matches(
        found, entries.places[rows], entries.places[originals], len(pd.unique(originals))
    )


def without_repeats(hashes: HeldArray, arrays: Mapping[str, HeldArray]) -> dict[str, HeldArray]:
    """The arrays, at the first row of each hash. Some may cover only the first rows."""
    workers, slices = workers_for(hashes), task_slices(len(hashes))
    firsts = workers.hold(_firsts, by_hash([hashes], Spared()))
    piles = [Pile(rows, held[0]) for rows, held in firsts]
    homes = dealt(piles, len(slices), partial(_of_place, slices[0].stop), Spared(), workers)
    tasks = (
        (home, rows.start, {name: array[rows] for name, array in arrays.items()})
        for home, rows in zip(homes, slices, strict=True)
    )
    kept = list(workers.hold(_kept, tasks))
    return {
        name: HeldArray((Strip(held[name], range(n[name])) for n, held in kept), hashes.is_local)
        for name in arrays
    }


def _firsts(sides: Sequence[list[Pile]]) -> tuple[int, dict[int, HashedRows]]:
    entries = gathered(sides[0])
    firsts = entries.at(~pd.Series(entries.hashes).duplicated().to_numpy())
    return len(firsts.hashes), {0: firsts}


def _of_place(rows: int, entries: HashedRows) -> NDArray[np.int64]:
    return entries.places // rows


def _kept(
    task: tuple[list[Pile], int, dict[str, HeldArray]],
) -> tuple[dict[str, int], dict[str, NDArray[Any]]]:
    piles, start, arrays = task
    places = np.sort(gathered(piles).places) - start
    kept = {name: array.read()[places[places < len(array)]] for name, array in arrays.items()}
    return {name: len(values) for name, values in kept.items()}, kept
