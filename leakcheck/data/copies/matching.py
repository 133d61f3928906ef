"""Joins on hashes, quick when few rows match."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import Hashes

Positions = NDArray[np.intp]
_BLOCK = 1 << 18


def perhaps_among(hashes: Hashes, others: Hashes) -> Positions:
    """The positions of all hashes that are among `others`, and of a few that are not."""
    bits = min(max(len(others).bit_length() + 5, 10), 26)
    seen = np.zeros(1 << bits, bool)
    for slots in _slots(others, bits):
        seen[slots] = True
    return np.flatnonzero(np.concatenate([seen[slots] for slots in _slots(hashes, bits)]))


def _slots(hashes: Hashes, bits: int) -> Iterator[NDArray[np.int64]]:
    for at in range(0, max(len(hashes), 1), _BLOCK):
        yield (hashes[at : at + _BLOCK] >> np.uint64(64 - bits)).view(np.int64)


def twins(hashes: Hashes, others: Hashes) -> tuple[Positions, Positions]:
    """The positions of the hashes that are among `others`, and where each first is there."""
    theirs = perhaps_among(others, hashes)
    ours = perhaps_among(hashes, others[theirs])
    if not len(theirs):
        return theirs, theirs
    theirs = theirs[np.argsort(others[theirs], kind="stable")]
    nearest = theirs[np.minimum(np.searchsorted(others[theirs], hashes[ours]), len(theirs) - 1)]
    equal = others[nearest] == hashes[ours]
    return ours[equal], nearest[equal]


def repeats(hashes: Hashes) -> tuple[Positions, Positions]:
    """The positions of the hashes that repeat an earlier one, and where each first is."""
    ordered = np.sort(hashes)
    repeated = perhaps_among(hashes, ordered[1:][ordered[1:] == ordered[:-1]])
    _, first, group = np.unique(hashes[repeated], return_index=True, return_inverse=True)
    originals = repeated[first[group]]
    later = originals != repeated
    return repeated[later], originals[later]
