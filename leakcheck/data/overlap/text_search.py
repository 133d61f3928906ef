"""Find the training passages that share rare wording with each held-out text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from leakcheck.data.overlap.rarity import Rarity
from leakcheck.data.overlap.shortlists import Floats, Indices, spans
from leakcheck.data.overlap.words import Tokens, Words, distinct, run_starts, tagged, untagged

_RARE_SHARE = 0.001  # of the texts; what is commoner is not looked up
_RARE_HOLDERS = 4
_FEWEST_FEATURES = 8  # a text with fewer rare ones is looked up by its rarest
_MOST_PROBES_A_FEATURE = 32
_LEAST_SHARE = 0.07  # of a held-out text's weight, for a passage to be a candidate
_ENOUGH_WEIGHT = 8  # or this much, as when a long text was cut short
_SHORTEST_BLOCK = 64


class Passages(NamedTuple):
    """Stretches of training texts, each of which may hold a copy of one probe."""

    probes: Indices
    texts: Indices
    scores: Floats
    starts: Indices
    stops: Indices


class WordingIndex:
    """The rare words and phrases of the held-out texts, which are its probes."""

    def __init__(self, probes: Tokens, rarity: Rarity) -> None:
        keys = distinct(
            tagged(np.tile(probes.owners, 2), np.append(probes.words, probes.phrases()))
        )
        owners, found = untagged(keys[keys.astype(np.uint32) != 0])
        features = found.astype(np.uint32)
        others = rarity.others(features)
        order = np.argsort(tagged(owners, others), kind="stable")
        ranks = np.arange(len(order)) - np.searchsorted(owners, owners)
        is_rare = others[order] <= max(_RARE_HOLDERS, _RARE_SHARE * rarity.texts)
        kept = order[is_rare | (ranks < _FEWEST_FEATURES)]
        _, groups, holders = np.unique(features[kept], return_inverse=True, return_counts=True)
        kept = kept[holders[groups] <= _MOST_PROBES_A_FEATURE]

        # A posting is one feature of one probe. They are numbered probe by probe.
        self._probes, self._weights = (
            owners[kept],
            np.rint(64 / np.sqrt(1 + others[kept])) / 64,
        )  # sums are exact
        totals = np.bincount(self._probes, self._weights, len(probes.lengths))
        self._least = np.clip(_LEAST_SHARE * totals, np.minimum(1.5, 0.6 * totals), _ENOUGH_WEIGHT)
        self._blocks = np.maximum(2 * probes.lengths, _SHORTEST_BLOCK)
        self._reach = probes.lengths + 4
        self._postings = np.argsort(features[kept], kind="stable")
        ordered = features[kept][self._postings]
        self._starts = run_starts(ordered)
        self._counts = np.diff(self._starts, append=len(ordered))
        self._features = ordered[self._starts]
        # Where two features want one slot, one is lost. A text has many, so that costs little.
        bits = min(len(self._features).bit_length() + 5, 26)
        self._shift = np.uint32(32 - bits)
        self._slots = np.zeros(1 << bits, np.int32)
        self._slots[self._features >> self._shift] = np.arange(1, len(self._features) + 1)
        self._is_taken = self._slots > 0  # smaller, so quicker to ask

    def search(self, texts: Tokens, phrases: Words) -> Passages:
        """A long text is scored block by block, since it holds many rare words by chance."""
        hits = *self._hits(texts.words), *self._hits(phrases)
        positions, postings = map(np.concatenate, zip(*hits, strict=True))
        block_starts = np.repeat(texts.bounds[:-1].astype(np.int32), texts.lengths)[positions]
        far = np.flatnonzero(positions - block_starts >= _SHORTEST_BLOCK)
        block = self._blocks[self._probes[postings[far]]]
        block_starts[far] += (positions[far] - block_starts[far]) // block * block
        starts, postings = untagged(distinct(tagged(block_starts, postings)))
        probes = self._probes.take(postings)
        runs = run_starts(tagged(starts, probes))
        scores = np.diff(
            np.cumsum(np.append(0, self._weights.take(postings)))[np.append(runs, len(probes))]
        )
        is_enough = scores >= self._least.take(probes.take(runs))
        runs, scores = runs[is_enough], scores[is_enough]
        starts, probes = starts[runs], probes[runs]
        owners = np.searchsorted(texts.bounds, starts, side="right") - 1

        order = np.lexsort((-scores, tagged(owners, probes)))
        best = order[run_starts(tagged(owners, probes)[order])]
        starts, probes, owners = starts[best], probes[best], owners[best]
        first = np.maximum(starts - self._reach[probes], texts.bounds[owners])
        last = starts + self._blocks[probes] + self._reach[probes]
        return Passages(
            probes, owners, scores[best], first, np.minimum(last, texts.bounds[owners + 1])
        )

    def _hits(self, features: Words) -> Iterator[tuple[Indices, Indices]]:
        """The positions of indexed features, and their postings. Most have only one."""
        slots = (features >> self._shift).astype(np.intp)
        positions = np.flatnonzero(self._is_taken.take(slots))
        found = self._slots.take(slots.take(positions)).astype(np.intp) - 1
        is_same = self._features.take(found) == features.take(positions)
        positions, found = positions[is_same], found[is_same]
        starts, counts = self._starts.take(found), self._counts.take(found)
        yield positions, self._postings.take(starts)
        several = np.flatnonzero(counts > 1)
        places, hits = spans(starts[several] + 1, counts[several] - 1)
        yield positions[several][hits], self._postings.take(places)
