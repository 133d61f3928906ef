"""Find the training passages that share rare wording with each held-out text."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leakcheck.data.overlap.rarity import Rarity
from leakcheck.data.overlap.shortlists import Floats, Indices, spans
from leakcheck.data.overlap.words import Tokens, Words, distinct, run_starts, tagged, untagged

_RARE_SHARE = 0.002  # of the texts; what is commoner is not looked up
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
        self._probes, self._weights = owners[kept], 1 / np.sqrt(1 + others[kept])
        totals = np.bincount(self._probes, self._weights, len(probes.lengths))
        self._least = np.clip(_LEAST_SHARE * totals, np.minimum(1.5, 0.6 * totals), _ENOUGH_WEIGHT)
        self._blocks = np.maximum(2 * probes.lengths, _SHORTEST_BLOCK)
        self._reach = probes.lengths + 4
        self._postings = np.argsort(features[kept], kind="stable")
        ordered = features[kept][self._postings]
        starts = run_starts(ordered)
        self._features = np.append(ordered[starts], 0xFFFFFFFF).astype(np.uint32)
        self._starts = np.append(starts, [len(ordered), len(ordered)])
        self._shift = np.uint32(32 - min(len(starts).bit_length() + 5, 27))
        self._sieve = np.zeros(1 << 32 - int(self._shift), bool)
        self._sieve[self._features >> self._shift] = True

    def search(self, texts: Tokens, phrases: Words) -> Passages:
        """A long text is scored block by block, since it holds many rare words by chance."""
        positions, postings = self._hits(texts.words, phrases)
        owners = texts.owners[positions]
        block = self._blocks[self._probes[postings]]
        block_starts = positions - (positions - texts.bounds[owners]) % block
        starts, postings = untagged(distinct(tagged(block_starts, postings)))
        runs = run_starts(tagged(starts, self._probes[postings]))
        scores = np.add.reduceat(self._weights[postings], runs)
        is_enough = scores >= self._least[self._probes[postings[runs]]]
        runs, scores = runs[is_enough], scores[is_enough]
        starts, probes = starts[runs], self._probes[postings[runs]]
        owners = np.searchsorted(texts.bounds, starts, side="right") - 1

        order = np.lexsort((-scores, tagged(owners, probes)))
        best = order[run_starts(tagged(owners, probes)[order])]
        starts, probes, owners = starts[best], probes[best], owners[best]
        first = np.maximum(starts - self._reach[probes], texts.bounds[owners])
        last = starts + self._blocks[probes] + self._reach[probes]
        return Passages(
            probes, owners, scores[best], first, np.minimum(last, texts.bounds[owners + 1])
        )

    def _hits(self, *features: Words) -> tuple[Indices, Indices]:
        """The positions of indexed features, and their postings."""
        sieved = [
            (each, np.flatnonzero(self._sieve.take(each >> self._shift))) for each in features
        ]
        keys = np.concatenate([tagged(each[at], at) for each, at in sieved])
        found, positions = untagged(np.sort(keys))
        runs = run_starts(found)
        repeats = np.diff(runs, append=len(found))
        at = np.searchsorted(self._features, found[runs].astype(np.uint32))
        counts = (self._starts[at + 1] - self._starts[at]) * (self._features[at] == found[runs])
        places, hits = spans(np.repeat(self._starts[at], repeats), np.repeat(counts, repeats))
        return positions[hits], self._postings[places]
