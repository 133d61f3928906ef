"""Metrics of numeric predictions and of class probabilities, with intervals and baselines."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from leakcheck.core.places import Place
from leakcheck.metrics import intervals
from leakcheck.metrics.array_metrics import (
    Array,
    blocks,
    code_counts,
    of_numbers,
    ranking,
    row_errors,
    row_losses,
    sorted_sides,
)
from leakcheck.metrics.evaluation import AVERAGES, OF_NUMBERS, REGRESSION, CurvePoint, Evaluation
from leakcheck.metrics.intervals import Interval

CURVE_STEPS = 100  # at most, between the lowest score and the highest


def evaluate_numbers(place: Place, truth: Array, predicted: Array) -> Evaluation:
    """The truth must vary."""
    has_zero = not truth.all()
    names = [name for name in OF_NUMBERS if name != "mape" or not has_zero]
    metrics = {name: of_numbers(name, truth, predicted) for name in names}
    means = [name for name in names if name not in ("rmse", "r2")]
    ends = {name: _mean_interval(row_errors(name, truth, predicted)) for name in means}
    r2, spread = metrics["r2"], (truth - truth.mean()) ** 2
    r2_reach = _reach((row_errors("mse", truth, predicted) - (1 - r2) * spread) / spread.mean())
    ends["rmse"] = math.sqrt(ends["mse"][0]), math.sqrt(ends["mse"][1])
    ends["r2"] = r2 - r2_reach, min(1.0, r2 + r2_reach)
    constant = np.broadcast_to(truth.mean(), len(truth))
    return Evaluation(
        place,
        "predictions",
        REGRESSION,
        len(truth),
        metrics,
        ends,
        {**{name: of_numbers(name, truth, constant) for name in names}, "r2": 0.0},
        lacking={"mape": "it is undefined, since some true values are 0"} if has_zero else {},
        alternatives={} if has_zero else {"mape": {"as a percentage": 100 * metrics["mape"]}},
    )


def with_scores(evaluation: Evaluation, is_positive: Array, scores: Array) -> Evaluation:
    """Add what the positive class's scores tell. Both classes must be present."""
    losses = {}
    if scores.min() >= 0 and scores.max() <= 1:
        truth = is_positive.astype(np.int8)
        losses = _losses(truth, 2, lambda rows: np.column_stack([1 - scores[rows], scores[rows]]))
    positives, negatives = sorted_sides(is_positive, scores)
    share = len(positives) / len(scores)
    auc, precision = ranking(positives, negatives).values()
    found = {
        "roc_auc": (auc, intervals.of_auc(auc, len(positives), len(negatives)), 0.5),
        "average_precision": (precision, intervals.wilson(precision, len(positives)), share),
        **losses,
    }
    return replace(_extended(evaluation, found), curve=_curve(positives, negatives))


def with_class_scores(evaluation: Evaluation, truth: Array, scores: Array) -> Evaluation:
    """Add what a column of probabilities for each class tells: one against the rest, macro."""
    counts = code_counts(truth, scores.shape[1])
    present = np.flatnonzero(counts)
    rows = counts[present].tolist()
    ranked = [ranking(*sorted_sides(truth == code, scores[:, code])).values() for code in present]
    aucs, precisions = zip(*ranked, strict=True)
    auc_ends = [intervals.of_auc(a, n, len(truth) - n) for a, n in zip(aucs, rows, strict=True)]
    precision_ends = [intervals.wilson(p, n) for p, n in zip(precisions, rows, strict=True)]
    found = {
        "roc_auc": (float(np.mean(aucs)), intervals.of_average(aucs, auc_ends), 0.5),
        "average_precision": (
            float(np.mean(precisions)),
            intervals.of_average(precisions, precision_ends),
            1 / len(present),
        ),
        **_losses(truth, len(counts), scores.__getitem__),
    }
    weighted = {
        name: {AVERAGES["weighted"]: float(np.average(values, weights=rows))}
        for name, values in (("roc_auc", aucs), ("average_precision", precisions))
    }
    alternatives = {**evaluation.alternatives, **weighted}
    return replace(_extended(evaluation, found), alternatives=alternatives)


def _losses(
    truth: Array, classes: int, scores_of: Callable[[slice], Array]
) -> dict[str, tuple[float, Interval, float]]:
    """The baseline gives every row the classes' shares."""
    shares = code_counts(truth, classes) / len(truth)
    codes, constant = np.arange(classes), np.broadcast_to(shares, (classes, classes))
    found, losses = {}, np.empty(len(truth))
    for name in ("log_loss", "brier"):
        for rows in blocks(len(truth)):
            losses[rows] = row_losses(name, truth[rows], scores_of(rows))
        baseline = float(shares @ row_losses(name, codes, constant))
        found[name] = float(losses.mean()), _mean_interval(losses), baseline
    return found


def _extended(
    evaluation: Evaluation, found: dict[str, tuple[float, Interval, float]]
) -> Evaluation:
    return replace(
        evaluation,
        metrics={**evaluation.metrics, **{name: found[name][0] for name in found}},
        intervals={**evaluation.intervals, **{name: found[name][1] for name in found}},
        baseline={**evaluation.baseline, **{name: found[name][2] for name in found}},
    )


def _curve(positives: Array, negatives: Array) -> tuple[CurvePoint, ...]:
    low, high = min(positives[0], negatives[0]), max(positives[-1], negatives[-1])
    thresholds = _round_steps(float(low), float(high))
    hits = len(positives) - np.searchsorted(positives, thresholds)
    flagged = hits + len(negatives) - np.searchsorted(negatives, thresholds)
    points = zip(thresholds.tolist(), hits.tolist(), flagged.tolist(), strict=True)
    return tuple(CurvePoint(at, hit / n, hit / len(positives)) for at, hit, n in points if n)


def _round_steps(low: float, high: float) -> Array:
    """Round numbers that span the range, in steps of 1, 2 or 5 times a power of ten."""
    if math.isclose(low, high, abs_tol=1e-300):
        return np.array([low])
    least = (high - low) / CURVE_STEPS
    unit = 10.0 ** math.floor(math.log10(least))
    step = next(unit * times for times in (1, 2, 5, 10) if unit * times >= least)
    steps = range(math.floor(low / step), math.ceil(high / step) + 1)
    return np.array([float(f"{step * count:.12g}") for count in steps])


def cut_between(no: Array, yes: Array) -> float | None:
    """The roundest threshold that parts the scores of the rows predicted `no` from the others."""
    if not len(no) or not len(yes) or (low := float(no.max())) >= (high := float(yes.min())):
        return None
    rounded = (round((low + high) / 2, digits) for digits in range(17))
    return next(cut for cut in (0.5, *rounded, high) if low <= cut <= high)


def _mean_interval(losses: Array) -> Interval:
    mean, reach = float(losses.mean()), _reach(losses)
    return max(0.0, mean - reach), mean + reach


def _reach(values: Array) -> float:
    count, mean = len(values), values.mean()
    variance = sum(np.sum((values[rows] - mean) ** 2) for rows in blocks(count)) / (count - 1)
    return float(stdtrit(count - 1, 0.975) * math.sqrt(variance / count))
