"""What a replay changes to take a finding's fault away."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from leakcheck.facts.findings import Finding
from leakcheck.facts.holdout import cause_of
from leakcheck.facts.records import Model, Score, Step

if TYPE_CHECKING:
    from leakcheck.data.assembly.cut_offs import CutOff
    from leakcheck.data.assembly.join_records import Lateness
from leakcheck.replay.limits import Unmeasurable


class Change(Enum):
    DROP_SOURCE = auto()  # a column of the table, and all that is computed from it
    DROP_FEATURE = auto()  # a feature by name; one over a window gets the past rows only
    CUT_OFF = auto()  # leave the events that come after the prediction out of an aggregate
    REFIT = auto()  # the steps at a place, on the training rows
    RESAMPLE_LATER = auto()
    UNSEEN = auto()  # take the held-out rows out of the training rows
    DISTINCT = auto()  # drop rows that repeat in all but these columns
    EITHER_WAY = auto()  # with that, rows repeat if they hold one pair in these two columns
    CROSS_VALIDATE = auto()
    BY_GROUP = auto()
    BY_TIME = auto()
    AT_RANDOM = auto()
    BALANCED_METRIC = auto()  # the fit stays as it is, and is scored by balanced accuracy
    IN_ORDER = auto()  # these three change only what the metric is given
    FROM_SCORES = auto()
    ONE_SCALE = auto()


class Correction(NamedTuple):
    change: Change
    subject: Hashable = None


Plan = frozenset[Correction]
NOTHING: Plan = frozenset()


class Fault(NamedTuple):
    """A finding, on one of the models that it reaches."""

    finding: Finding
    model: Model
    score: Score | None  # the one that is replayed
    time: str | None  # the declared time of the prediction
    cut_off: Callable[[Lateness], CutOff] | None = None  # if its tables were assembled


# A rule names a change, or else works out the plan, and raises `Unmeasurable` if there is none.
Remedy = Change | Callable[[Fault], Plan]


def plan_for(remedy: Remedy, fault: Fault) -> Plan:
    if not isinstance(remedy, Change):
        return remedy(fault)
    return frozenset(Correction(remedy, subject) for subject in _changed(remedy, fault))


def _changed(change: Change, fault: Fault) -> Iterable[Hashable]:
    finding = fault.finding
    match change:
        case Change.DROP_SOURCE | Change.DROP_FEATURE:
            return finding.columns
        case Change.BY_GROUP:
            return finding.columns[:1]
        case Change.REFIT if isinstance(step := finding.cause, Step):
            given = [fault.model.features, *(score.features for score in fault.model.scores)]
            steps = (each for features in given for each in features.steps)
            return [step.place, *(s.place for s in steps if cause_of(s) == cause_of(step))]
        case Change.REFIT:
            return [finding.place]
        case Change.BY_TIME:
            return [fault.time]
        case Change.BALANCED_METRIC:
            return []
        case Change.IN_ORDER | Change.FROM_SCORES | Change.ONE_SCALE:
            score = fault.score
            if not score or not score.compared or score.compared.place != finding.place:
                raise Unmeasurable("another of this model's scores is the one that is replayed")
            if change is Change.IN_ORDER and not is_swapped(score):
                raise Unmeasurable("the code gives this metric no true labels")
            if score.metric == "classification_report":
                raise Unmeasurable("its metric is one for each class")
    return [None]


def is_swapped(score: Score | None) -> bool:
    """Whether a library's metric gets the truth and the predictions, each in the other's place."""
    return bool(score and score.call and score.compared and score.compared.swapped)


def subjects(plan: Plan, change: Change) -> list[Any]:
    return sorted(
        (correction.subject for correction in plan if correction.change is change), key=repr
    )
