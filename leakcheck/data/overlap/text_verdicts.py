"""Decide which candidate passages are copies, and of what kind. All pairs are judged at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.overlap.overlap_records import PARAPHRASED
from leakcheck.data.overlap.rarity import Rarity
from leakcheck.data.overlap.shortlists import Floats, Indices
from leakcheck.data.overlap.words import (
    Tokens,
    Words,
    are_numbers,
    distinct,
    run_starts,
    sizes,
    tagged,
    untagged,
)

Flags = NDArray[np.bool_]
_CROWD = 4  # different training texts with a wording make it a template's
_STOCK = 0.7  # of the phrases in which two texts differ
_SEAMS = 2  # phrases that only two texts have, where their clauses meet
_WINDOW = 1.5  # times the held-out text's length


class _Agreement(NamedTuple):
    """For each pair, the weight of the features that both texts have, and of each one's own."""

    shared: Floats
    ours: Floats
    theirs: Floats

    @property
    def coverage(self) -> Floats:
        return self.shared / np.maximum(self.ours, 1e-9)

    @property
    def reverse(self) -> Floats:
        return self.shared / np.maximum(self.theirs, 1e-9)

    @property
    def cosine(self) -> Floats:
        return np.sqrt(self.coverage * self.reverse)


class _Features:
    """The words, or the phrases, of one text of each pair, without repeats."""

    def __init__(self, texts: Tokens, features: Words, weigh: Callable[[Words], Floats]) -> None:
        self.keys = distinct(tagged(texts.owners, features)[features != 0])
        self.pairs, self.features = untagged(self.keys)[0], self.keys.astype(np.uint32)
        self.sizes = sizes(self.features)
        self.weights = weigh(self.features) * self.sizes
        self._count = len(texts.lengths)

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.pairs, values, self._count).astype(np.float64)

    def agreement(self, other: _Features, shared: Flags, ignored: Flags) -> _Agreement:
        weights = self.weights * ~ignored
        theirs = other.total(other.weights) - self.total(self.weights * (shared & ignored))
        return _Agreement(self.total(weights * shared), self.total(weights), theirs)


class _Evidence:
    """What the two texts of each pair share. A weight of 1 is one word or phrase of their own."""

    def __init__(self, probes: Indices, held_out: Tokens, windows: Tokens, rarity: Rarity) -> None:
        sides = held_out, windows
        words, their_words = (_Features(t, t.words, rarity.of_words) for t in sides)
        phrases, their_phrases = (_Features(t, t.phrases(), rarity.of_phrases) for t in sides)
        has_word = _among(words.keys, their_words.keys)
        has_phrase = _among(phrases.keys, their_phrases.keys)
        templated = _templated(probes, phrases, has_phrase)
        self.words = words.agreement(their_words, has_word, np.zeros_like(has_word))
        self.phrases = phrases.agreement(their_phrases, has_phrase, templated)
        self.size = phrases.total(phrases.sizes)
        self.their_size = their_phrases.total(their_phrases.sizes)
        self.shared_size = phrases.total(phrases.sizes * has_phrase)
        self.has_all_words = words.total(words.sizes * ~has_word) <= 0.03 * self.size
        is_number = are_numbers(words.features)
        kept, lost = (words.total(words.sizes * (is_number & has)) for has in (has_word, ~has_word))
        self.has_other_numbers = (lost > 0) & (words.total(words.sizes * ~has_word) == lost)
        self.numbers = (kept - lost) / (kept + lost + 1)  # from -1 for all lost, to 1
        self.is_recombined = _recombined(phrases, their_phrases, has_phrase, rarity)
        self.rival = _best_rival(probes, self.words.coverage)

    def is_verbatim(self) -> Flags:
        return (self.shared_size >= self.size) & (self.size >= 12) & (self.words.ours >= 0.3)

    def is_edited(self) -> Flags:
        """Little rare wording will do, if neither text has much else."""
        words, phrases = self.words, self.phrases
        has_most = (phrases.coverage >= 0.5) & (words.coverage >= 0.55) & (self.size >= 9)
        is_close = (words.cosine >= 0.7) & (self.shared_size >= 0.6 * self.size) & (self.size >= 11)
        is_close &= (phrases.shared + words.shared >= 2.6) & (words.coverage - self.rival >= 0.1)
        return has_most & ((phrases.shared >= 3.5) | is_close)

    def is_part(self) -> Flags:
        """All of the training text is in the held-out one."""
        is_exact = self.shared_size >= self.their_size - 1
        is_most = is_exact & (self.their_size >= np.maximum(0.5 * self.size, 7))
        needed = np.where(is_most, 2, 8)
        return (self.phrases.reverse >= 0.85) & (self.phrases.shared >= needed)

    def is_reordered(self) -> Flags:
        is_own = (self.phrases.ours >= 4) | (self.words.shared >= 1.5)
        return self.has_all_words & (self.words.reverse >= 0.97) & is_own & (self.size >= 10)

    def is_paraphrased(self) -> Flags:
        """It keeps the rare words and the numbers, and no other text comes near."""
        words = self.words
        plenty = np.where(self.size >= 25, 0.15 * np.log(np.clip(words.shared / 3, 0.5, 1.7)), 0)
        brevity = np.interp(self.size, [12, 25], [0.15, 0])
        standing = words.coverage + 0.35 * (self.numbers - self.rival) + plenty - brevity
        is_enough = (words.shared >= 2.2) & (words.coverage >= 0.33) & (words.reverse >= 0.2)
        is_alone = words.coverage >= self.rival + 0.08
        return (standing >= 0.62) & is_enough & is_alone & (self.size >= 12)


def judge_passages(
    probes: Indices, held_out: Tokens, passages: Tokens, text_lengths: Indices, rarity: Rarity
) -> tuple[list[str], Floats]:
    """Each pair's kind, which is empty for no copy, and its similarity.

    A probe's pairs lie together, and their passages all differ.
    """
    windows = _best_windows(held_out, passages, rarity)
    found = _Evidence(probes, held_out, windows, rarity)
    is_whole, is_longer = windows.lengths == text_lengths, text_lengths > held_out.lengths
    is_verbatim, is_edited = found.is_verbatim(), found.is_edited() & ~found.is_recombined
    is_part = is_whole & (text_lengths < held_out.lengths) & found.is_part()
    kinds = {
        "contained": (is_verbatim & is_longer) | (is_edited & ~is_whole),
        "cut short": is_part & (found.shared_size >= found.their_size - 1),
        "reordered": found.is_reordered() & (text_lengths == held_out.lengths),
        "numbers changed": is_edited
        & found.has_other_numbers
        & (found.their_size <= found.size + 2),
        "edited": is_verbatim | is_edited | is_part | found.is_reordered(),
        PARAPHRASED: found.is_paraphrased() & ~found.is_recombined,
    }
    similarity = np.where(kinds["contained"], found.words.coverage, found.words.cosine)
    return np.select(list(kinds.values()), list(kinds), "").tolist(), np.minimum(similarity, 1)


def _best_windows(held_out: Tokens, passages: Tokens, rarity: Rarity) -> Tokens:
    """The stretch of each passage, a little longer than the held-out text, that shares most."""
    owners, phrases = passages.owners, passages.phrases()
    lengths = np.minimum(passages.lengths, (_WINDOW * held_out.lengths).astype(np.intp) + 4)
    gains, is_long = np.zeros(len(phrases)), (lengths < passages.lengths)[owners]
    for ours, theirs in (held_out.words, passages.words), (held_out.phrases(), phrases):
        known, is_shared = np.sort(tagged(held_out.owners, ours)), is_long.copy()
        is_shared[is_long] = _among(tagged(owners[is_long], theirs[is_long]), known)
        gains[is_shared] += rarity.of_words(theirs[is_shared]) + 0.05
    sums, starts = np.append(0, np.cumsum(gains)), np.arange(len(gains))
    stops = starts + lengths[owners]
    totals = np.where(
        stops <= passages.bounds[owners + 1], sums.take(stops, mode="clip") - sums[:-1], -1
    )
    best = np.flatnonzero(totals == np.maximum.reduceat(totals, passages.bounds[:-1])[owners])
    first = run_starts(owners[best])
    return passages.excerpts(best[first + np.diff(first, append=len(best)) // 2], lengths)


def _templated(probes: Indices, phrases: _Features, shared: Flags) -> Flags:
    """The phrases that a crowd of a probe's candidates has, if they all lack the same others.

    Edited copies of one text each lack different phrases. Texts from one template lack its slots.
    """
    keys = tagged(probes[phrases.pairs], phrases.features)
    groups = np.unique(keys, return_inverse=True)[1]
    holders = np.bincount(groups, shared)[groups]
    has_slots = phrases.total(phrases.weights * (holders == 0)) > 0.05 * phrases.total(
        phrases.weights
    )
    templated: Flags = (holders >= _CROWD) & has_slots[phrases.pairs]
    return templated


def _recombined(ours: _Features, theirs: _Features, shared: Flags, rarity: Rarity) -> Flags:
    """Texts that fill a form's slots from short lists agree, and differ, in stock phrases alone.

    A copy shares phrases that no third text has, and an edit makes new ones.
    """

    holders, their_holders = (rarity.holders(side.features) for side in (ours, theirs))

    def is_stock(side: _Features, chosen: Flags, held_by: Indices) -> Flags:
        amounts = side.sizes * chosen
        return side.total(amounts * (held_by > 1)) > _STOCK * side.total(amounts)

    return (
        (ours.total(ours.sizes * shared * (holders <= 2)) <= _SEAMS)
        & is_stock(ours, ~shared, holders)
        & is_stock(theirs, ~_among(theirs.keys, ours.keys), their_holders)
    )


def _best_rival(probes: Indices, scores: Floats) -> Floats:
    """The best score among the same probe's other pairs."""
    order = np.lexsort((-scores, probes))
    starts = run_starts(probes)
    counts = np.diff(starts, append=len(probes))
    rivals = np.repeat(scores[order[starts]], counts)
    rivals[order[starts]] = np.where(counts > 1, scores[order.take(starts + 1, mode="clip")], 0)
    return rivals


def _among(keys: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> Flags:
    found: Flags = np.append(ordered, np.uint64(0))[np.searchsorted(ordered, keys)] == keys
    return found
