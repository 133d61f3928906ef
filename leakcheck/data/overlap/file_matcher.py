"""Copies of held-out files of any sort, by their bytes."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator

import numpy as np

from leakcheck.data.overlap.overlap_records import CopyPair, Uncompared
from leakcheck.data.overlap.shortlists import (
    MOST_EQUAL,
    BatchDigest,
    ItemColumns,
    Ruling,
    Shortlist,
    Stored,
)


class FileMatcher:
    def __init__(self, held_out: ItemColumns[Stored], background: ItemColumns[Stored]) -> None:
        self._held_out = held_out
        self._sizes: set[int] | None = None
        found, self._skipped = self._hashed(held_out)
        self._sizes = {size for size, _ in found.values()}
        self._probes: dict[bytes, list[int]] = {}
        for at, (_, checksum) in found.items():
            self._probes.setdefault(checksum, []).append(at)

    def summarise(self, batch: ItemColumns[Stored]) -> BatchDigest[None]:
        found, skipped = self._hashed(batch)
        twins = [(at, sum_) for at, (_, sum_) in found.items() if sum_ in self._probes]
        probes = np.array([self._probes[checksum][0] for _, checksum in twins], np.intp)
        scores = np.zeros(len(twins))
        return BatchDigest(
            Shortlist.of(
                MOST_EQUAL, probes, scores, lambda n: (batch.place(twins[n][0]), twins[n][1])
            ),
            Shortlist.empty(),
            skipped,
        )

    def confirm(self, digest: BatchDigest[None]) -> Iterator[Ruling]:
        yield from self._skipped
        for place, checksum in digest.equal.entries:
            for at in self._probes[checksum]:
                yield CopyPair(self._held_out.place(at), place, "identical", 1.0)

    def _hashed(
        self, items: ItemColumns[Stored]
    ) -> tuple[dict[int, tuple[int, bytes]], tuple[Uncompared, ...]]:
        """A training file is read only if its size is a held-out one's. Empty is no copy."""
        found, skipped = {}, []
        for at, stored in enumerate(items.contents):
            try:
                size = len(stored) if isinstance(stored, bytes) else stored.stat().st_size
                if size and (self._sizes is None or size in self._sizes):
                    found[at] = size, _sha256(stored)
            except OSError as error:
                skipped.append(Uncompared(items.place(at), f"cannot be read: {error.strerror}"))
        return found, tuple(skipped)


def _sha256(stored: Stored) -> bytes:
    if isinstance(stored, bytes):
        return hashlib.sha256(stored).digest()
    with stored.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
