"""The definitions of the metrics that need each row. Those of counts alone are in `counts`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leakcheck.metrics.counts import Tally

Array = NDArray[Any]
_TINY = np.finfo(float).eps


def tally(truth: Array, predicted: Array, labels: Sequence[str]) -> list[Tally]:
    """Both hold positions in `labels`."""
    counted = (truth, predicted, predicted[truth == predicted])
    counts = [np.bincount(codes, minlength=len(labels)).tolist() for codes in counted]
    return [Tally(*figures) for figures in zip(labels, *counts, strict=True)]


def row_errors(metric: str, truth: Array, predicted: Array) -> Array:
    """What `mae`, `mape` and `mse` are the means of."""
    errors: Array = np.abs(predicted - truth.astype(float))
    if metric == "mape":
        errors = errors / np.maximum(np.abs(truth), _TINY)
    return errors**2 if metric == "mse" else errors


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
        losses = (scores**2).sum(axis=1) - 2 * given + 1
    return losses


def ranking(is_positive: Array, scores: Array) -> dict[str, float]:
    """ROC AUC and average precision. Both classes must be present.

    scikit-learn's functions give the same, but sort all rows stably once each, which on millions
    of rows takes ten times as long.
    """
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    below = np.searchsorted(negatives, positives, "left")
    not_above = np.searchsorted(negatives, positives, "right")
    hits = len(positives) - np.searchsorted(positives, positives, "left")
    return {
        "roc_auc": float((below.mean() + not_above.mean()) / 2 / len(negatives)),
        "average_precision": float(np.mean(hits / (hits + len(negatives) - below))),
    }


def of_scores(metric: str, truth: Array, scores: Array, positive: int) -> float:
    """With over two classes, a ranking is of one against the rest, macro. NaN if one is present."""
    if metric in ("log_loss", "brier"):
        return float(row_losses(metric, truth, scores).mean())
    present = np.unique(truth)
    if len(present) < 2:
        return math.nan
    classes = [positive] if scores.shape[1] == 2 else present.tolist()
    return float(np.mean([ranking(truth == code, scores[:, code])[metric] for code in classes]))
