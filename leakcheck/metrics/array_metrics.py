"""The definitions of the metrics that need each row. Those of counts alone are in `counts`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakcheck.metrics.counts import Tally

Array = NDArray[Any]
_TINY = np.finfo(float).eps
_BLOCK = 1 << 16


def blocks(rows: int) -> Iterator[slice]:
    """Working on a few rows at a time saves memory, and the time that fresh memory costs."""
    return (slice(start, start + _BLOCK) for start in range(0, rows, _BLOCK))


def code_counts(codes: Array, size: int) -> Array:
    """How often each number below `size` occurs."""
    counts = np.zeros(size, np.intp)
    for block in blocks(len(codes)):
        counts += np.bincount(codes[block], minlength=size)
    return counts


def tally(truth: Array, predicted: Array, labels: Sequence[str]) -> list[Tally]:
    """Both hold positions in `labels`."""
    counted = (truth, predicted, predicted[truth == predicted])
    counts = [code_counts(codes, len(labels)).tolist() for codes in counted]
    return [Tally(*figures) for figures in zip(labels, *counts, strict=True)]


def row_errors(metric: str, truth: Array, predicted: Array) -> Array:
    """What `mae`, `mape` and `mse` are the means of."""
    errors: Array = predicted - truth.astype(float, copy=False)
    if metric == "mse":
        return np.square(errors, out=errors)
    if metric == "mape":
        errors /= np.maximum(np.abs(truth), _TINY)
    return np.abs(errors, out=errors)


def of_numbers(metric: str, truth: Array, predicted: Array) -> float:
    if metric == "rmse":
        return math.sqrt(of_numbers("mse", truth, predicted))
    if metric != "r2":
        return float(row_errors(metric, truth, predicted).mean())
    if len(truth) < 2:
        return math.nan
    mse, variance = of_numbers("mse", truth, predicted), float(truth.var())
    return 1 - mse / variance if variance else float(mse == 0)


def row_losses(metric: str, truth: Array, scores: Array) -> Array:
    """What `log_loss` and `brier` are the means of. `scores` has a column for each class."""
    given = scores[np.arange(len(truth)), truth]
    if metric == "log_loss":
        losses: Array = -np.log(np.clip(given, _TINY, 1))
    elif scores.shape[1] == 2:
        losses = (1 - given) ** 2
    else:
        losses = np.einsum("ij,ij->i", scores, scores) - 2 * given + 1
    return losses


def sorted_sides(is_positive: Array, scores: Array) -> tuple[Array, Array]:
    """The scores of the positive rows and of the others, each in rising order."""
    positives, negatives = scores.compress(is_positive), scores.compress(~is_positive)
    positives.sort()
    negatives.sort()
    return positives, negatives


def extremes(flagged: Array, scores: Array) -> list[Array]:
    """A few scores of the rows that are not flagged, and of those that are: the ends among them."""

    def ends(side: Array) -> Array:
        parts = (scores[rows].compress(side[rows]) for rows in blocks(len(scores)))
        return np.array([(part.min(), part.max()) for part in parts if len(part)])

    return [ends(~flagged), ends(flagged)]


def ranking(positives: Array, negatives: Array) -> dict[str, float]:
    """ROC AUC and average precision, from `sorted_sides`. Both classes must be present.

    scikit-learn's functions give the same, but sort all rows stably once each, which on millions
    of rows takes ten times as long.
    """
    wins = precisions = 0.0
    for block in blocks(len(positives)):
        values, ties = np.unique(positives[block], return_counts=True)
        below = np.searchsorted(negatives, values, "left")
        hits = len(positives) - np.searchsorted(positives, values, "left")
        wins += np.sum(ties * (below + np.searchsorted(negatives, values, "right"))) / 2
        precisions += np.sum(ties * hits / (hits + len(negatives) - below))
    return {
        "roc_auc": float(wins / len(positives) / len(negatives)),
        "average_precision": float(precisions / len(positives)),
    }


def of_scores(metric: str, truth: Array, scores: Array, positive: int) -> float:
    """With over two classes, a ranking is of one against the rest, macro. NaN if one is present."""
    if metric in ("log_loss", "brier"):
        return float(row_losses(metric, truth, scores).mean())
    present = np.unique(truth)
    if len(present) < 2:
        return math.nan
    classes = [positive] if scores.shape[1] == 2 else present.tolist()
    sides = (sorted_sides(truth == code, scores[:, code]) for code in classes)
    return float(np.mean([ranking(*each)[metric] for each in sides]))
