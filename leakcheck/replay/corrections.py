"""What a replay changes to take a finding's fault away."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto
from typing import Any, NamedTuple

from leakcheck.data.dataset import Holdout
from leakcheck.data.scan.scan_records import Copies
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding
from leakcheck.facts.records import Model, Score, Step
from leakcheck.replay.limits import Unmeasurable


class Change(Enum):
    DROP_SOURCE = auto()  # a column of the table, and all that is computed from it
    DROP_FEATURE = auto()  # a feature by name; one over a window gets the past rows only
    REFIT = auto()  # the steps at a place, on the training rows
    RESAMPLE_LATER = auto()
    UNSEEN = auto()  # take the held-out rows out of the training rows
    DISTINCT = auto()  # drop rows that repeat in all but these columns
    CROSS_VALIDATE = auto()
    BY_GROUP = auto()
    BY_TIME = auto()
    AT_RANDOM = auto()


class Correction(NamedTuple):
    change: Change
    subject: Hashable = None


Plan = frozenset[Correction]
NOTHING: Plan = frozenset()

_BY_COLUMN = {
    "leaky-column": Change.DROP_SOURCE,
    "id-feature": Change.DROP_SOURCE,
    "post-outcome-feature": Change.DROP_SOURCE,
    "label-in-features": Change.DROP_FEATURE,
    "future-in-features": Change.DROP_FEATURE,
}
_WHOLE = {
    "resample-before-split": Change.RESAMPLE_LATER,
    "no-holdout": Change.CROSS_VALIDATE,
    "unshuffled-split": Change.AT_RANDOM,
}
_BY_STEP = ("fit-before-split", "fit-on-test")
IMBALANCE = "accuracy-on-imbalanced"
REPLAYED = frozenset(
    {*_BY_COLUMN, *_WHOLE, *_BY_STEP, IMBALANCE}
    | {"train-test-overlap", "group-overlap", "shuffled-time-split"}
)
NEVER_REPLAYED = {
    "tuned-on-test": "its cost shows only on rows that the project has not used yet",
    "missing-split": "the code computes no score to correct",
}


def plan_for(finding: Finding, model: Model, score: Score | None, time: str | None) -> Plan:
    rule, cause = finding.rule, finding.cause
    if rule in _BY_COLUMN:
        return frozenset(Correction(_BY_COLUMN[rule], name) for name in finding.columns)
    if rule in _WHOLE:
        return frozenset({Correction(_WHOLE[rule])})
    if rule in _BY_STEP:
        causes = cause if isinstance(cause, tuple) else (cause,)
        places = [step.place for step in causes if isinstance(step, Step)] or [finding.place]
        return frozenset(Correction(Change.REFIT, place) for place in places)
    if rule == "train-test-overlap":
        if score is None:
            raise Unmeasurable("the model is not scored")
        copies = cause.comparison.copies if isinstance(cause, Holdout) else cause
        if isinstance(copies, Copies):
            return frozenset({Correction(Change.DISTINCT, tuple(copies.ignored))})
        if algebra.disjoint(model.rows, score.rows):
            raise Unmeasurable("a replay starts each fit afresh, so it cannot repeat this overlap")
        return frozenset({Correction(Change.UNSEEN)})
    if rule == "group-overlap":
        name = cause if isinstance(cause, str) else next(iter(finding.columns), None)
        return frozenset({Correction(Change.BY_GROUP, name)})
    if rule == "shuffled-time-split":
        return frozenset({Correction(Change.BY_TIME, time)})
    return NOTHING


def subjects(plan: Plan, change: Change) -> list[Any]:
    return sorted((mend.subject for mend in plan if mend.change is change), key=repr)
