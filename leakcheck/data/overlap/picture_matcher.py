"""Copies of held-out pictures: equal ones by their bytes, the rest by outline and then detail."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakcheck.core.store_paths import StorePath
from leakcheck.data.overlap.file_matcher import FileMatcher
from leakcheck.data.overlap.overlap_records import CopyPair, ItemPlace, Uncompared
from leakcheck.data.overlap.picture_search import OutlineIndex, views
from leakcheck.data.overlap.picture_verdicts import Original, Posed, Shot
from leakcheck.data.overlap.pictures import (
    UnreadablePicture,
    decode,
    fetched,
    inside_frame,
    thumbnails,
)
from leakcheck.data.overlap.shortlists import (
    MOST_ALIKE,
    BatchDigest,
    ItemColumns,
    Ruling,
    Shortlist,
    Stored,
)
from leakcheck.data.workers import Threads

Lookalike = tuple[ItemPlace, Posed, int]  # with the group of its probe
_DECODED_SIDE = 45
_FEWEST_FRAMED = 5
_MOST_FRAMES = 4
_PEERS = 5
_REQUESTS = 16  # at once, since a store takes longer to answer than a picture does to decode
_MOST_MISSES = 2  # a probe's candidates are tried best first, until so many are no copies


class _Shots(NamedTuple):
    shots: list[Shot]
    items: list[int]  # that each shot is of
    shapes: list[tuple[int, int, int]]  # the picture's size, and 1 if the shot is trimmed
    skipped: list[Uncompared]

    def stack(self, chosen: list[int] | range) -> NDArray[np.uint8]:
        return np.array([self.shots[at].thumbnail for at in chosen])


class PictureMatcher:
    """Its probes are the held-out shots, in groups that have the same frame or none."""

    def __init__(self, held_out: ItemColumns[Stored], background: ItemColumns[Stored]) -> None:
        self._held_out = held_out
        self._files = FileMatcher(held_out, background)
        self._probes = _shots_of(held_out)
        alike: dict[tuple[int, int, int], list[int]] = {}
        for probe, shape in enumerate(self._probes.shapes):
            alike.setdefault(shape, []).append(probe)
        self._groups: list[tuple[list[int], OutlineIndex]] = []
        unframed = set(range(len(self._probes.shots)))
        for probes in sorted(alike.values(), key=len, reverse=True):
            if len(probes) >= _FEWEST_FRAMED and len(self._groups) < _MOST_FRAMES:
                stack = self._probes.stack(probes)
                if (inside := inside_frame(stack)) is not None:
                    self._groups.append((probes, OutlineIndex(stack, inside)))
                    unframed -= set(probes)
        if probes := sorted(unframed):
            self._groups.append((probes, OutlineIndex(self._probes.stack(probes), np.eye(3))))

    def summarise(self, batch: ItemColumns[Stored]) -> BatchDigest[Lookalike]:
        found = _shots_of(batch)
        stack = found.stack(range(len(found.shots)))
        alike: Shortlist[Lookalike] = Shortlist.empty()
        for group, (probes, index) in enumerate(self._groups if found.shots else ()):
            ours, theirs, scores, chosen = index.search(stack, MOST_ALIKE)
            entries = [
                (batch.place(found.items[at]), Posed(found.shots[at], placement), group)
                for at, placement in zip(theirs, views()[chosen] @ index.inside, strict=True)
            ]
            alike = alike.merge(Shortlist(MOST_ALIKE, np.array(probes)[ours], scores, entries))
        return BatchDigest(self._files.summarise(batch).equal, alike, tuple(found.skipped))

    def confirm(self, digest: BatchDigest[Lookalike]) -> Iterator[Ruling]:
        yield from self._probes.skipped
        shots = zip(self._probes.shots, self._probes.items, strict=True)
        blank = {self._held_out.place(at) for shot, at in shots if not np.ptp(shot.thumbnail)}
        known = set()
        for pair in self._files.confirm(BatchDigest(digest.equal, Shortlist.empty())):
            if isinstance(pair, CopyPair) and pair.held_out not in blank:
                known.add(pair[:2])
                yield pair
        for probe, candidates in digest.alike.by_probe().items():
            place, misses = self._held_out.place(self._probes.items[probe]), 0
            group = candidates[0][2]
            ours = Posed(self._probes.shots[probe], self._groups[group][1].inside)
            original = Original(ours, partial(self._peers, probe, group))
            for other, theirs, _ in candidates:
                if (place, other) in known or misses == _MOST_MISSES:
                    continue
                try:
                    verdict = original.judge(theirs)
                except UnreadablePicture as error:  # a file has changed since it was first read
                    yield Uncompared(place, f"not compared with {other}: {error}")
                    continue
                if verdict:
                    known.add((place, other))
                    yield CopyPair(place, other, *verdict)
                else:
                    misses += 1

    def _peers(self, probe: int, group: int) -> list[Posed]:
        """The other held-out pictures that look most like it."""
        probes, index = self._groups[group]
        shots, items = self._probes.shots, self._probes.items
        peers: dict[int, Posed] = {}
        for at in index.nearest(probes.index(probe), 2 * _PEERS + 2):
            peers.setdefault(items[probes[at]], Posed(shots[probes[at]], index.inside))
        return [peer for item, peer in peers.items() if item != items[probe]][:_PEERS]


def _shots_of(items: ItemColumns[Stored]) -> _Shots:
    found = _Shots([], [], [], [])
    is_far = any(isinstance(stored, StorePath) for stored in items.contents)
    contents = Threads(_REQUESTS).map(fetched, items.contents) if is_far else items.contents
    for at, (stored, content) in enumerate(zip(items.contents, contents, strict=True)):
        try:
            image, size = decode(content, _DECODED_SIDE)
        except UnreadablePicture as error:
            found.skipped.append(Uncompared(items.place(at), f"not compared as a picture: {error}"))
            continue
        for trimmed, (part, thumbnail) in enumerate(thumbnails(image)):
            found.shots.append(Shot(stored, part, thumbnail))
            found.items.append(at)
            found.shapes.append((*size, trimmed))
    return found
