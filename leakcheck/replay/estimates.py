"""Choose between the whole table and a sample, and keep only what a sample bears out."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from leakcheck.facts.findings import Impact
from leakcheck.facts.holdout import core_estimator
from leakcheck.metrics.evaluation import ERRORS
from leakcheck.replay import limits
from leakcheck.replay.corrections import NOTHING, Change
from leakcheck.replay.costing import Cost, Costing, ModelReplay
from leakcheck.replay.model_scores import ModelScores
from leakcheck.replay.row_samples import RowSample, row_count, sample_for
from leakcheck.replay.training_executor import FORESTS

_UNSURE = limits.needs_run("its table is too long to train on, and a sample would mislead")
# A model remembers a small table better than a large one, so a sample overstates these.
_BY_MEMORY = {
    Change.REFIT,
    Change.RESAMPLE_LATER,
    Change.UNSEEN,
    Change.DISTINCT,
    Change.CROSS_VALIDATE,
    Change.BY_GROUP,
}


def cost_model(replay: ModelReplay) -> Costing:
    with warnings.catch_warnings(), np.errstate(all="ignore"), threadpool_limits(1):
        warnings.simplefilter("ignore")
        model, dataset = replay.model, replay.dataset
        sample = sample_for(model, replay.score, NOTHING.union(*replay.plans.values()), dataset)
        if sample is None or row_count(model, dataset) <= limits.LONG_TABLE:
            whole = replay.costing()
            return _estimate(replay, sample) if sample and whole.is_too_large else whole
        estimate = _estimate(replay, sample)
        is_complete = not estimate.scores.unmeasured and _UNSURE not in estimate.costs.values()
        if is_complete or estimate.is_too_large or replay.spent / sample.share > 2 * replay.work:
            return estimate
        whole = replay.costing()
        return estimate if whole.is_too_large else whole


def _estimate(replay: ModelReplay, sample: RowSample) -> Costing:
    """A score that moves when the model learns from a quarter of the sample would move on."""
    found = replay.costing(sample)
    if found.scores.unmeasured:
        return found
    unscored = ModelScores(replay.model, unmeasured=_UNSURE)
    if _overfits(found.scores):
        return Costing(unscored, found.costs | dict.fromkeys(replay.plans, _UNSURE))
    costs = {number: cost.impact for number, cost in found.costs.items() if isinstance(cost, Cost)}
    telling = [number for number, impact in costs.items() if _effect(impact) > (impact.noise or 0)]
    fewer = replay.costing(sample._replace(stride=4), only=telling)
    metric, ends = str(found.scores.metric), (_ends(found.scores), _ends(fewer.scores))

    def is_borne_out(number: int, impact: Impact) -> bool:
        plan, on_fewer = replay.plans[number], fewer.costs.get(number)
        most_noise = max(_effect(impact) / 4, 2 * _tolerance(metric, impact.corrected))
        if not sample.keeps(plan) or (impact.noise or 0) > most_noise:
            return False
        if number not in telling:
            return _are_steady(metric, *(pair[1:] for pair in ends))
        if not isinstance(on_fewer, Cost) or any(each.change in _BY_MEMORY for each in plan):
            return False
        return _are_steady(metric, _ends(impact), _ends(on_fewer.impact))

    unsure = [number for number, impact in costs.items() if not is_borne_out(number, impact)]
    scores = replace(found.scores, training=None)  # it is higher on few rows
    is_whole = all(map(sample.keeps, replay.plans.values())) and not unsure
    if not (is_whole and _are_steady(metric, *ends)):
        scores = unscored
    return Costing(scores, found.costs | dict.fromkeys(unsure, _UNSURE))


def _overfits(scores: ModelScores) -> bool:
    """Then more rows would raise its score. A forest knows its training rows at any size."""
    core, held_out = core_estimator(scores.model.estimator), _ends(scores)[1]
    if scores.training is None or (core and core.short_name.startswith(FORESTS)):
        return False
    return abs(scores.training - held_out) > 5 * _tolerance(str(scores.metric), held_out)


def _effect(impact: Impact) -> float:
    return abs(impact.as_written - impact.corrected)


def _ends(scores: ModelScores | Impact) -> tuple[float, float]:
    """The score as written and the corrected one. NaN if there is none."""
    if scores.as_written is None:
        return math.nan, math.nan
    return scores.as_written, scores.as_written if scores.corrected is None else scores.corrected


def _are_steady(metric: str, ours: Sequence[float], theirs: Sequence[float]) -> bool:
    return np.allclose(ours, theirs, rtol=0, atol=_tolerance(metric, max(ours)))


def _tolerance(metric: str, size: float) -> float:
    return limits.LARGEST_DRIFT * (3 * size if metric in ERRORS else 1)
