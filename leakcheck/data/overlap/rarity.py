"""How rare a word or phrase is. Wording that many texts have, as a template's, weighs nothing."""

from __future__ import annotations

import numpy as np

from leakcheck.data.overlap.shortlists import Floats, Indices
from leakcheck.data.overlap.words import Tokens, Words, distinct, run_starts, tagged, untagged

_COMMON_SHARE = 0.25
_HALVED_BY = 4  # other texts that hold a phrase


class Rarity:
    def __init__(self, texts: Tokens) -> None:
        """`texts` are the held-out ones and a sample of training, without repeats."""
        self.texts = len(texts.lengths)
        owners = np.tile(texts.owners, 2)
        held = untagged(distinct(tagged(np.append(texts.words, texts.phrases()), owners)))[0]
        starts = run_starts(held)
        self._features = np.append(held[starts], 0xFFFFFFFF).astype(np.uint32)
        self._holders = np.append(np.diff(starts, append=len(held)), 0)

    def others(self, features: Words) -> Indices:
        """How many texts hold each, beside an original and its copy."""
        return np.maximum(self.holders(features) - 2, 0)

    def holders(self, features: Words) -> Indices:
        ordered, places = untagged(np.sort(tagged(features, np.arange(len(features)))))
        at = np.searchsorted(self._features, ordered.astype(np.uint32))
        holders = np.empty(len(features), np.intp)
        holders[places] = np.where(self._features[at] == ordered, self._holders[at], 0)
        return holders

    def of_words(self, words: Words) -> Floats:
        """From 1 for a word that no other text has, down to 0."""
        return self._surprise(self.others(words))

    def of_phrases(self, phrases: Words) -> Floats:
        """It falls faster than a word's: texts share words by topic, and phrases by template."""
        others = self.others(phrases)
        weights: Floats = self._surprise(others) / (1 + others / _HALVED_BY) * (phrases != 0)
        return weights

    def _surprise(self, others: Indices) -> Floats:
        common = max(_COMMON_SHARE * self.texts, 3)
        surprise: Floats = np.maximum(1 - np.log1p(others) / np.log(common), 0)
        return surprise
