"""Copies of held-out texts: equal ones by a hash of all their words, the rest by rare wording."""

from __future__ import annotations

import zlib
from collections.abc import Iterator

import numpy as np

from leakcheck.data.overlap.overlap_records import CopyPair, ItemPlace
from leakcheck.data.overlap.rarity import Rarity
from leakcheck.data.overlap.shortlists import (
    MOST_ALIKE,
    MOST_EQUAL,
    BatchDigest,
    EqualByChance,
    ItemColumns,
    Ruling,
    Shortlist,
    Twin,
)
from leakcheck.data.overlap.text_search import WordingIndex
from leakcheck.data.overlap.text_verdicts import judge_passages
from leakcheck.data.overlap.words import Tokens, bounds_of, sizes, tokenise

# A training text's place, the hashes of a passage's words, and the text's length.
Passage = tuple[str, int | None, bytes, int]
_SENTENCE = 8  # words: fewer are often equal by chance
_FEWEST_WORDS = 3
_STOCK_PHRASE = 4  # times in training
_RARE_WORDING = 4.5
_WORDS_AT_ONCE = 200_000


class TextMatcher:
    def __init__(
        self, held_out: ItemColumns[str], background: ItemColumns[str], is_within: bool = False
    ) -> None:
        """`background`, the start of training, shows what wording and what twins are common."""
        self._held_out = held_out
        self._is_within = is_within  # then each text is its own twin, and all twins are natural
        tokens = tokenise(held_out.contents + background.contents)
        self._keys, first, groups = np.unique(
            tokens.keys(tokens.phrases()), return_index=True, return_inverse=True
        )
        # A probe is a distinct text. The background's are only counted.
        self._probes = tokens.take(first)
        self._background = groups[len(held_out) :]
        self._members: dict[int, list[int]] = {}
        for at, probe in enumerate(groups[: len(held_out)].tolist()):
            self._members.setdefault(probe, []).append(at)
        self._rarity = Rarity(self._probes)
        lengths = self._probes.lengths * (first < len(held_out))
        self._index = WordingIndex(
            self._probes.excerpts(self._probes.bounds[:-1], lengths), self._rarity
        )

    def summarise(self, batch: ItemColumns[str]) -> BatchDigest[Passage]:
        tokens = tokenise(batch.contents)
        phrases = tokens.phrases()
        keys = tokens.keys(phrases)
        nearest = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        twins = np.flatnonzero((self._keys[nearest] == keys) & (keys != 0))

        def twin(at: int) -> Twin:
            return batch.place(twins[at]), _checksum(batch.contents[twins[at]])

        found = self._index.search(tokens, phrases)
        unequal = np.flatnonzero(keys[found.texts] != self._keys[found.probes])
        texts, starts, stops = (
            each[unequal].tolist() for each in (found.texts, found.starts, found.stops)
        )
        lengths = tokens.lengths.tolist()

        def passage(at: int) -> Passage:
            text, words = texts[at], tokens.words[starts[at] : stops[at]].tobytes()
            return batch.paths[text], batch.rows[text], words, lengths[text]

        return BatchDigest(
            Shortlist.of(MOST_EQUAL, nearest[twins], np.zeros(len(twins)), twin),
            Shortlist.of(MOST_ALIKE, found.probes[unequal], found.scores[unequal], passage),
        )

    def confirm(self, digest: BatchDigest[Passage]) -> Iterator[Ruling]:
        yield from self._equal(digest.equal.by_probe())
        pending: dict[tuple[int, bytes], list[Passage]] = {}
        words, lengths = 0, self._probes.lengths.tolist()
        for probe, passages in digest.alike.by_probe().items():
            for passage in passages:
                pending.setdefault((probe, passage[2]), []).append(passage)
                words += len(passage[2]) // 4 + lengths[probe]
            if words >= _WORDS_AT_ONCE:
                yield from self._alike(pending)
                pending, words = {}, 0
        if pending:
            yield from self._alike(pending)

    def _equal(self, twins: dict[int, list[Twin]]) -> Iterator[Ruling]:
        """A short or stock text counts only if such texts have far more twins than is natural."""
        probes = self._probes
        counts = np.zeros(len(self._keys), np.intp)
        counts[list(twins)] = [len(found) for found in twins.values()]
        twinned = probes.take(np.array([p for p in twins if p in self._members], np.intp))
        rare = np.zeros(len(counts))
        rare[[p for p in twins if p in self._members]] = twinned.totals(
            self._rarity.of_phrases(twinned.phrases()) * sizes(twinned.words)
        )
        size = probes.totals(sizes(probes.words))
        is_stock = (size <= _FEWEST_WORDS) | (counts >= _STOCK_PHRASE + self._is_within)
        is_ordinary = (size < _SENTENCE) | is_stock
        is_doubtful = is_ordinary & (size >= _FEWEST_WORDS) & (not self._is_within)
        ours = [p for p in self._members if is_doubtful[p]]
        theirs = np.unique(self._background[is_doubtful[self._background]])
        natural = len(ours) * (np.count_nonzero(counts[theirs] > 1) + 1) / (len(theirs) + 1)
        is_beyond_chance = np.count_nonzero(counts[ours]) > 1.5 * natural + 4 * np.sqrt(natural) + 2
        is_copy = ~is_ordinary | (rare >= _RARE_WORDING) | (is_doubtful & is_beyond_chance)
        for probe, found in twins.items():
            for at in self._members.get(probe, ()):
                place, checksum = self._held_out.place(at), _checksum(self._held_out.contents[at])
                for other, their_checksum in found if is_copy[probe] else ():
                    kind = "identical" if checksum == their_checksum else "reformatted"
                    yield CopyPair(place, other, kind, 1.0)
                if not is_copy[probe] and any(other != place for other, _ in found):
                    yield EqualByChance(place, bool(is_stock[probe]))

    def _alike(self, pending: dict[tuple[int, bytes], list[Passage]]) -> Iterator[CopyPair]:
        probes = np.array([probe for probe, _ in pending])
        words = np.frombuffer(b"".join(words for _, words in pending), np.uint32)
        passages = Tokens(words, bounds_of(np.array([len(words) // 4 for _, words in pending])))
        lengths = np.array([same[0][3] for same in pending.values()])
        verdicts = judge_passages(
            probes, self._probes.take(probes), passages, lengths, self._rarity
        )
        for ((probe, _), same), kind, similarity in zip(pending.items(), *verdicts, strict=True):
            for at in self._members[probe] if kind else ():
                place = self._held_out.place(at)
                for path, row, *_ in same:
                    yield CopyPair(place, ItemPlace(path, row), kind, float(similarity))


def _checksum(text: str) -> bytes:
    return zlib.crc32(text.strip().encode(errors="surrogatepass")).to_bytes(4)
