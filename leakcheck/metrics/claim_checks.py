"""Compare claims with recomputed scores. Each one is accepted, contradicted or listed."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from leakcheck.metrics import claim_names as names
from leakcheck.metrics.evaluation import (
    AVERAGES,
    ERRORS,
    OF_SCORES,
    PER_CLASS,
    Claim,
    ClaimCheck,
    ClassFigures,
    Evaluation,
    for_class,
)

# Saved predictions are often rounded, which moves these metrics a little.
_CONTINUOUS = frozenset({"roc_auc", "average_precision", "r2", *ERRORS})
SPREADS = 3  # one run may lie this many of a claim's spreads from the mean of several


def with_claims(evaluation: Evaluation, claims: Iterable[Claim]) -> Evaluation:
    claims = list(claims)
    has_test = any(claim.side in ("", "test") and not claim.doubt for claim in claims)
    sides = ("", "test") if has_test else ("", "test", "validation")
    by_metric = defaultdict(list)
    for claim in claims:
        if claim.side in sides:
            by_metric[claim.metric].append(claim)
    for ours in by_metric.values():
        evaluation = _judged(evaluation, ours)
    aside = [claim for claim in claims if claim.side not in sides]
    doubt = "it is about other rows or another model"
    lone = [claim._replace(doubt=doubt) for claim in aside if claim.metric not in by_metric]
    titles = dict.fromkeys(claim.title for claim in aside if claim.metric in by_metric)
    remark = f"claims about other rows or models are not compared: {', '.join(titles)}"
    training = [claim for claim in aside if claim.side == "train" and not claim.doubt]
    if len({claim.metric for claim in training}) < len(training):
        training = []  # of several models
    return replace(
        evaluation,
        training={**{claim.metric: claim.value for claim in training}, **evaluation.training},
        unchecked=(*evaluation.unchecked, *lone),
        remarks=(*evaluation.remarks, *([remark] if titles else [])),
    )


def _judged(evaluation: Evaluation, claims: list[Claim]) -> Evaluation:
    """Of rival claims of one metric, the nearest is taken to be about these predictions."""
    accepted, unchecked, differing = [], [], []
    answered = set()  # the readings that some claim is right about
    classes = {names.words_of(figures.label): figures for figures in evaluation.classes}
    for claim in claims:
        readings = list(_readings(evaluation, claim, classes))
        if fitting := next((each for each in readings if _fits(evaluation, each)), None):
            accepted.append(fitting)
            answered |= set() if claim.doubt else {readings[0].reading}
        elif doubt := claim.doubt or _obstacle(evaluation, claim, readings):
            unchecked.append(claim._replace(doubt=doubt))
        else:
            differing.append(readings[0])
    mismatches = []
    for each in sorted(differing, key=lambda each: abs(each.claim.value - each.recomputed)):
        is_specific = each.reading or names.is_plain(each.claim.name)
        if each.reading in answered or (answered and not is_specific):
            doubt = "it differs, but a nearer claim of it is taken to be about these predictions"
            unchecked.append(each.claim._replace(doubt=doubt))
        else:
            mismatches.append(each)
            answered.add(each.reading)
    compared = [*mismatches, *sorted(accepted, key=lambda each: bool(each.reading))]
    return replace(
        evaluation,
        claimed={**evaluation.claimed, **{c.claim.metric: c.claim.value for c in compared[:1]}},
        accepted=(*evaluation.accepted, *accepted),
        mismatches=(*evaluation.mismatches, *mismatches),
        unchecked=(*evaluation.unchecked, *unchecked),
    )


def _readings(
    evaluation: Evaluation, claim: Claim, classes: dict[str, ClassFigures]
) -> Iterator[ClaimCheck]:
    """Each way to compute the claim's metric, from the one that its name asks for."""
    metric = claim.metric
    others = evaluation.alternatives.get(metric, {})
    for key in claim.keys if metric in PER_CLASS else ():
        said = names.other_words(key).removeprefix("class ")
        if said and (figures := classes.get(said)):
            yield ClaimCheck(claim, getattr(figures, metric), for_class(figures.label))
    for word in names.words_of(claim.name).split():
        if (reading := AVERAGES.get(word, "")) in others:
            yield ClaimCheck(claim, others[reading], reading)
    if metric in evaluation.metrics:
        yield ClaimCheck(claim, evaluation.metrics[metric])
    yield from (ClaimCheck(claim, value, reading) for reading, value in others.items())


def _fits(evaluation: Evaluation, comparison: ClaimCheck, room: float = 0) -> bool:
    claim = comparison.claim
    drift = 1e-3 * abs(claim.value) if claim.metric in ERRORS else 5e-4
    reach = claim.rounding + evaluation.slack + (drift if claim.metric in _CONTINUOUS else 1e-6)
    return math.isclose(comparison.recomputed, claim.value, abs_tol=reach + room)


def _obstacle(evaluation: Evaluation, claim: Claim, readings: list[ClaimCheck]) -> str:
    """Why a claim that differs is not thereby wrong."""
    if claim.metric not in evaluation.metrics:
        if claim.metric in OF_SCORES:
            usual = f"there are no probabilities {evaluation.where}"
        else:
            usual = f"it cannot be computed from what is {evaluation.where}"
        return evaluation.lacking.get(claim.metric, usual)
    if any(_fits(evaluation, each, SPREADS * claim.spread) for each in readings):
        return "it is a mean with a spread, which one set of predictions cannot confirm"
    return ""
