"""Metrics of numeric predictions and of class probabilities, with intervals and baselines."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from leakcheck.core.places import Place
from leakcheck.metrics import intervals
from leakcheck.metrics.evaluation import REGRESSION, CurvePoint, Evaluation
from leakcheck.metrics.intervals import Interval

CURVE_POINTS = 101
Array = NDArray[Any]


def evaluate_numbers(place: Place, truth: Array, predicted: Array) -> Evaluation:
    """The truth must vary."""
    from sklearn import metrics

    errors = predicted - truth
    squares, spread = errors**2, (truth - truth.mean()) ** 2
    mse = float(metrics.mean_squared_error(truth, predicted))
    r2 = float(metrics.r2_score(truth, predicted))
    low, high = _mean_interval(squares)
    r2_reach = _reach((squares - (1 - r2) * spread) / spread.mean())
    return Evaluation(
        place,
        "predictions",
        REGRESSION,
        len(truth),
        {"mae": float(metrics.mean_absolute_error(truth, predicted)), "rmse": mse**0.5, "r2": r2},
        {
            "mae": _mean_interval(np.abs(errors)),
            "rmse": (low**0.5, high**0.5),
            "r2": (r2 - r2_reach, min(1.0, r2 + r2_reach)),
        },
        {"mae": float(np.sqrt(spread).mean()), "rmse": math.sqrt(spread.mean()), "r2": 0.0},
        alternatives={"mse": (mse,)},
    )


def with_scores(evaluation: Evaluation, is_positive: Array, scores: Array) -> Evaluation:
    """Add what the positive class's scores tell. Both classes must be present."""
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    share = len(positives) / len(scores)
    auc, precision = _ranking(positives, negatives)
    found = {
        "roc_auc": (auc, intervals.of_auc(auc, len(positives), len(negatives)), 0.5),
        "average_precision": (precision, intervals.wilson(precision, len(positives)), share),
    }
    if scores.min() >= 0 and scores.max() <= 1:
        given = np.concatenate([positives, 1 - negatives])
        found["log_loss"] = _log_loss(given, np.array([share, 1 - share]))
        found["brier"] = (*_mean((1 - given) ** 2), share * (1 - share))
    return replace(_extended(evaluation, found), curve=_curve(positives, negatives))


def with_class_scores(evaluation: Evaluation, truth: Array, scores: Array) -> Evaluation:
    """Add what a column of probabilities for each class tells: one against the rest, macro."""
    counts = np.bincount(truth, minlength=scores.shape[1])
    present = np.flatnonzero(counts)
    rows = counts[present].tolist()
    ranked = [
        _ranking(np.sort(scores[truth == code, code]), np.sort(scores[truth != code, code]))
        for code in present
    ]
    aucs, precisions = zip(*ranked, strict=True)
    auc_ends = [intervals.of_auc(a, n, len(truth) - n) for a, n in zip(aucs, rows, strict=True)]
    precision_ends = [intervals.wilson(p, n) for p, n in zip(precisions, rows, strict=True)]
    shares = counts[present] / len(truth)
    given = scores[np.arange(len(truth)), truth]
    found = {
        "roc_auc": (float(np.mean(aucs)), intervals.of_average(aucs, auc_ends), 0.5),
        "average_precision": (
            float(np.mean(precisions)),
            intervals.of_average(precisions, precision_ends),
            1 / len(present),
        ),
        "log_loss": _log_loss(given, shares),
        "brier": (*_mean((scores**2).sum(axis=1) - 2 * given + 1), float(1 - shares @ shares)),
    }
    weighted = {"roc_auc": (float(shares @ aucs),), "average_precision": (shares @ precisions,)}
    alternatives = {**evaluation.alternatives, **weighted}
    return replace(_extended(evaluation, found), alternatives=alternatives)


def _extended(
    evaluation: Evaluation, found: dict[str, tuple[float, Interval, float]]
) -> Evaluation:
    return replace(
        evaluation,
        metrics={**evaluation.metrics, **{name: found[name][0] for name in found}},
        intervals={**evaluation.intervals, **{name: found[name][1] for name in found}},
        baseline={**evaluation.baseline, **{name: found[name][2] for name in found}},
    )


def _ranking(positives: Array, negatives: Array) -> tuple[float, float]:
    """ROC AUC and average precision, from each class's sorted scores.

    scikit-learn's functions give the same, but sort all rows stably once each, which on millions
    of rows takes ten times as long.
    """
    below = np.searchsorted(negatives, positives, "left")
    not_above = np.searchsorted(negatives, positives, "right")
    auc = (below.mean() + not_above.mean()) / 2 / len(negatives)
    hits = len(positives) - np.searchsorted(positives, positives, "left")
    return float(auc), float(np.mean(hits / (hits + len(negatives) - below)))


def _curve(positives: Array, negatives: Array) -> tuple[CurvePoint, ...]:
    low, high = min(positives[0], negatives[0]), max(positives[-1], negatives[-1])
    low, high = (0, 1) if low >= 0 and high <= 1 else (low, high)
    thresholds = np.linspace(low, high, CURVE_POINTS).round(12)
    hits = len(positives) - np.searchsorted(positives, thresholds)
    flagged = hits + len(negatives) - np.searchsorted(negatives, thresholds)
    points = zip(thresholds.tolist(), hits.tolist(), flagged.tolist(), strict=True)
    return tuple(CurvePoint(at, hit / n, hit / len(positives)) for at, hit, n in points if n)


def _log_loss(given: Array, shares: Array) -> tuple[float, Interval, float]:
    """`given` is the probability that each row's true class was given."""
    losses = -np.log(np.clip(given, np.finfo(float).eps, 1))
    return *_mean(losses), float(-shares @ np.log(shares))


def _mean(losses: Array) -> tuple[float, Interval]:
    return float(losses.mean()), _mean_interval(losses)


def _mean_interval(losses: Array) -> Interval:
    mean, reach = float(losses.mean()), _reach(losses)
    return max(0.0, mean - reach), mean + reach


def _reach(values: Array) -> float:
    return float(stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / math.sqrt(len(values)))
