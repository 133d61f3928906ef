"""Texts as arrays of word hashes, without regard to case, accents, spacing or punctuation.

Every script is first spelled in single bytes, so that one pass over an array cuts all the words.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leakcheck.data.overlap.shortlists import Floats, Indices, spans

Words = NDArray[np.uint32]  # the last two bits mark a number, and a syllable of an unspaced script
_STEM = 6  # letters, so that most endings do not matter
_SPACED, _UNSPACED = 0x80, 0xC0  # the first bytes of two alphabets of 64
_SYLLABLE = re.compile("[\u3040-\u30ff\u3400-\u9fff\ua000-\ua48f\U00020000-\U0003ffff]")
_RUNNING = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Burmese, Khmer
_SILENT = re.compile("['\u2018\u2019\u00ad\u200b-\u200d\u2060\ufeff\u0300-\u036f\ufe00-\ufe0f]")
_LETTERS = bytes(b if b >= _SPACED or chr(b).isalnum() else 0 for b in range(256)).lower()
_MASKS = np.array([(1 << 8 * min(length, _STEM)) - 1 for length in range(_STEM + 1)], np.uint64)
_ODD = np.uint64(0x9E3779B97F4A7C15)
_SYLLABLE_SIZE = 0.55  # of a word


class _Respelling(dict[int, str]):
    """A table for `str.translate`, filled as characters turn up."""

    def __missing__(self, code: int) -> str:
        plain = unicodedata.normalize("NFKD", chr(code)).upper().casefold()
        self[code] = "".join(map(_respelled, _SILENT.sub("", plain)))
        return self[code]


def _respelled(letter: str) -> str:
    code, category = ord(letter), unicodedata.category(letter)
    if letter.isascii() or category == "Nd":
        return str(unicodedata.digit(letter, None) if category == "Nd" else letter)
    if category[0] not in "LMN":
        return " "
    if _SYLLABLE.match(letter):
        return f" {''.join(chr(_UNSPACED + (code >> shift) % 64) for shift in (0, 6, 12))} "
    if _RUNNING.match(letter):  # cut where the letters say, so that an edit moves no other cut
        return chr(_UNSPACED + code % 64) + " " * (code % 3 == 0)
    return chr(_SPACED + code % 64)


_RESPELLING = _Respelling()


class Tokens(NamedTuple):
    words: Words
    bounds: Indices  # where each text starts, and the last one ends

    @property
    def lengths(self) -> Indices:
        return np.diff(self.bounds)

    @property
    def owners(self) -> Indices:
        return np.repeat(np.arange(len(self.bounds) - 1), self.lengths)

    def phrases(self) -> Words:
        """A hash of each word with the next. It is 0 for a text's last word."""
        phrases = self.words * np.uint32(0x9E3779B2)
        phrases[:-1] += self.words[1:]
        phrases[self.bounds[1:][self.lengths > 0] - 1] = 0
        return phrases

    def keys(self, phrases: Words) -> NDArray[np.uint64]:
        """A hash of each whole text, or 0 if it has no words."""
        keys, filled = np.zeros(len(self.lengths), np.uint64), self.lengths > 0
        terms = np.multiply(phrases | np.uint32(1), self.words, dtype=np.uint64)
        keys[filled] = np.add.reduceat(terms, self.bounds[:-1][filled])
        return keys

    def excerpts(self, starts: Indices, lengths: Indices) -> Tokens:
        return Tokens(self.words[spans(starts, lengths)[0]], bounds_of(lengths))

    def take(self, texts: Indices) -> Tokens:
        return self.excerpts(self.bounds[texts], self.lengths[texts])

    def totals(self, values: Floats) -> Floats:
        """The sum, for each text, of a value for each word."""
        return np.bincount(self.owners, values, len(self.lengths)).astype(np.float64)


def tokenise(texts: Sequence[str]) -> Tokens:
    spelled = [t.replace("'", "") if t.isascii() else t.translate(_RESPELLING) for t in texts]
    data = " ".join(["", *spelled, " " * 8]).encode("latin-1").translate(_LETTERS)
    letters = np.frombuffer(data, np.uint8)
    inside = letters != 0
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    before, lasts = edges[::2], edges[1::2]
    lengths = lasts - before
    eights = np.ndarray(len(data) - 8, "<u8", data, 1, (1,))  # the 8 bytes after each
    hashes = eights[before]
    initials = hashes.astype(np.uint8)
    hashes &= _MASKS.take(lengths, mode="clip")
    long = np.flatnonzero(lengths > _STEM)
    numbers = long[letters[lasts[long]] <= ord("9")]  # unlike a word's, their ends matter
    hashes[numbers] += (eights[lasts[numbers] - 7] << np.uint64(8)) * _ODD
    hashes *= _ODD
    hashes >>= np.uint64(32)
    words = hashes.astype(np.uint32)
    words &= np.uint32(0xFFFFFFFC)
    words |= (initials >= _UNSPACED) + (initials <= ord("9")) * np.uint8(2)
    starts = bounds_of(np.fromiter(map(len, spelled), np.intp, len(spelled)) + 1)
    return Tokens(words, np.searchsorted(before, starts))


def sizes(words: Words) -> Floats:
    """How much of a word each is."""
    return np.where(words & 1, _SYLLABLE_SIZE, 1.0)


def are_numbers(words: Words) -> NDArray[np.bool_]:
    return (words & 2).astype(bool)


def bounds_of(lengths: Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.intp)


def tagged(high: Indices | Words, low: Indices | Words) -> NDArray[np.uint64]:
    """Two numbers as one, so that one quick sort orders by both."""
    return high.astype(np.uint64) << np.uint64(32) | low.astype(np.uint64)


def untagged(keys: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    return (keys >> np.uint64(32)).astype(np.intp), keys.astype(np.uint32).astype(np.intp)


def run_starts(ordered: NDArray[np.integer]) -> Indices:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


def distinct(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    ordered = np.sort(keys)
    return ordered[run_starts(ordered)]
