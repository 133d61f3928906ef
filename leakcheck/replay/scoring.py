"""The user's metric on replayed predictions, and how much of a difference is noise."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from leakcheck.metrics.array_metrics import Array, of_numbers, of_scores, tally
from leakcheck.metrics.counts import of_classes
from leakcheck.metrics.evaluation import ERRORS, OF_NUMBERS, OF_SCORES
from leakcheck.replay.limits import Unmeasurable

BLOCKS = 10
T_975 = 2.262  # Student's t for the blocks
SMALLEST_EFFECT = 0.005


class Predictions(NamedTuple):
    ids: Array
    truth: Array
    predicted: Array
    scores: Array | None = None  # a column for each class

    def rows(self, chosen: Array) -> Predictions:
        scores = None if self.scores is None else self.scores[chosen]
        return Predictions(self.ids[chosen], self.truth[chosen], self.predicted[chosen], scores)


class Metric(NamedTuple):
    name: str
    average: str = "binary"
    positive: int = 1

    @property
    def needs_scores(self) -> bool:
        return self.name in OF_SCORES

    def of(self, given: Predictions) -> float:
        """NaN where these rows leave it undefined."""
        _, truth, predicted, scores = given
        if not len(truth):
            return math.nan
        if self.name in OF_NUMBERS:
            return of_numbers(self.name, truth, predicted.ravel())
        size = max(truth.max(), predicted.max(), 1) + 1
        if self.name in OF_SCORES:
            scores = np.eye(size)[predicted] if scores is None else scores
            return of_scores(self.name, truth, scores, self.positive)
        average = self.positive if self.average == "binary" else self.average
        return of_classes(self.name, tally(truth, predicted, [""] * size), average)


class Outcome:
    """A replayed score: the mean over its folds."""

    def __init__(self, metric: Metric, folds: Sequence[Predictions], training: float) -> None:
        self.metric, self.training = metric, training
        arrays = zip(*folds, strict=True)
        self.pooled = Predictions(*(np.concatenate(a) for a in arrays if a[0] is not None))
        self.value = float(np.mean([metric.of(fold) for fold in folds]))
        if not math.isfinite(self.value):
            self.value = metric.of(self.pooled)
        if not math.isfinite(self.value):
            raise Unmeasurable("the held-out rows hold one class only, or too few rows to score")

    @cached_property
    def leaving_out(self) -> Array:
        """The score without each block of rows in turn. A row is always in the same block."""
        blocks = (_scatter(self.pooled.ids + 1_000_003) * BLOCKS).astype(int)
        return np.array([self.metric.of(self.pooled.rows(blocks != b)) for b in range(BLOCKS)])

    @property
    def baseline(self) -> float | None:
        """The score of the best constant on the same rows."""
        ids, truth, _, _ = self.pooled
        if self.metric.name in OF_NUMBERS:
            constant = Predictions(ids, truth, np.full(len(truth), truth.mean()))
        else:
            shares = np.bincount(truth, minlength=2) / len(truth)
            scores = np.tile(shares, (len(truth), 1))
            constant = Predictions(ids, truth, np.full(len(truth), shares.argmax()), scores)
        value = self.metric.of(constant)
        return value if math.isfinite(value) else None


def noise(first: Outcome, second: Outcome) -> float:
    """Half the width of the difference's 95% interval, by a jackknife over blocks of rows."""
    floor = SMALLEST_EFFECT * (abs(second.value) if first.metric.name in ERRORS else 1)
    differences = first.leaving_out - second.leaving_out
    differences = differences[np.isfinite(differences)]
    if len(differences) < 2:
        return max(floor, abs(first.value - second.value))
    return max(floor, T_975 * math.sqrt((BLOCKS - 1) * differences.var()))


def _scatter(ids: Array) -> Array:
    """A fixed number from 0 to 1 for each row, so that its copies are kept or left together."""
    mixed = (ids.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    shares: Array = (mixed >> np.uint64(11)) / 2.0**53
    return shares
