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
_SPACED, _UNSPACED = 0x81, 0xC0  # the first bytes of two alphabets
_SYLLABLE = re.compile("[\u3040-\u30ff\u3400-\u9fff\ua000-\ua48f\U00020000-\U0003ffff]")
_RUNNING = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]")  # Thai, Lao, Burmese, Khmer
_SILENT = re.compile("['\u2018\u2019\u00ad\u200b-\u200d\u2060\ufeff\u0300-\u036f\ufe00-\ufe0f]")
_FOREIGN = re.compile(r"[^\x00-\x7f][^a-z]*")
_BREAK = 1  # between two texts
_ASCII = bytes(byte * chr(byte).isalnum() for byte in range(128)).lower()
_LETTERS = _ASCII + bytes([_BREAK, *range(_SPACED, 256)])
_TEXTS_AT_ONCE = 500  # so that the arrays stay in the processor's cache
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
    return chr(_SPACED + code % 63)


_RESPELLING = _Respelling()


def _respelled_run(run: re.Match[str]) -> str:
    return run[0].translate(_RESPELLING)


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
        """A hash of each word with the next. It is 0 for a text's last word.

        It has the next word's marks.
        """
        phrases = self.words * np.uint32(0x9E3779B4)
        phrases[:-1] += self.words[1:]
        phrases[self.bounds[1:][self.lengths > 0] - 1] = 0
        return phrases

    def keys(self, phrases: Words) -> NDArray[np.uint64]:
        """A hash of each whole text, or 0 if it has no words."""
        keys, filled = np.zeros(len(self.lengths), np.uint64), self.lengths > 0
        terms = self.words, phrases ^ phrases >> np.uint32(13)
        sums = (np.add.reduceat(each, self.bounds[:-1][filled], dtype=np.uint32) for each in terms)
        keys[filled] = tagged(*sums)
        return keys

    def excerpts(self, starts: Indices, lengths: Indices) -> Tokens:
        return Tokens(self.words[spans(starts, lengths)[0]], bounds_of(lengths))

    def take(self, texts: Indices) -> Tokens:
        return self.excerpts(self.bounds[texts], self.lengths[texts])

    def totals(self, values: Floats) -> Floats:
        """The sum, for each text, of a value for each word."""
        return np.bincount(self.owners, values, len(self.lengths)).astype(np.float64)


def tokenise(texts: Sequence[str]) -> Tokens:
    starts = range(0, len(texts) or 1, _TEXTS_AT_ONCE)
    parts = (_tokenised(texts[start : start + _TEXTS_AT_ONCE]) for start in starts)
    words, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Tokens(words, bounds_of(lengths))


def _tokenised(texts: Sequence[str]) -> tuple[Words, Indices]:
    """The words, and how many each text has."""
    spelled = [text if text.isascii() else _FOREIGN.sub(_respelled_run, text) for text in texts]
    data = "\x80".join(["", *spelled, " " * 8]).encode("latin-1").translate(_LETTERS, b"'")
    letters = np.frombuffer(data, np.uint8)
    inside = letters > _BREAK
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    before, lasts = edges.reshape(-1, 2).T.copy()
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
    return words, np.diff(np.searchsorted(before, np.flatnonzero(letters == _BREAK)))


def sizes(words: Words) -> Floats:
    """How much of a word each is."""
    return np.where(words & 1, _SYLLABLE_SIZE, 1.0)


def are_numbers(words: Words) -> NDArray[np.bool_]:
    return (words & 2).astype(bool)


def bounds_of(lengths: Indices) -> Indices:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.intp)


def tagged(high: Indices | Words, low: Indices | Words) -> NDArray[np.uint64]:
    """Two numbers as one, so that one quick sort orders by both."""
    keys = high.astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= low.astype(np.uint64)
    return keys


def untagged(keys: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    return (keys >> np.uint64(32)).astype(np.intp), keys.astype(np.uint32).astype(np.intp)


def run_starts(ordered: NDArray[np.integer]) -> Indices:
    """Where each run of equal values starts."""
    return np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))


def distinct(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    ordered = np.sort(keys)
    return ordered[run_starts(ordered)]
