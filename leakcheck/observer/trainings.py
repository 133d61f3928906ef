"""Gather, for each fit of a model, the rows that trained it and the rows that tested it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
from sklearn import metrics
from sklearn.model_selection import check_cv

from leakcheck.facts.rows import Split
from leakcheck.facts.terms import Call
from leakcheck.observer.ancestry import Ancestry
from leakcheck.observer.cell_hashes import Indices
from leakcheck.observer.estimator_calls import FOLDS_KEPT, dotted
from leakcheck.observer.happenings import (
    Applying,
    Fitting,
    Folding,
    Happening,
    Measuring,
    Validating,
)
from leakcheck.observer.interception import Foreign
from leakcheck.observer.readings import Reading, Scoring, of_column
from leakcheck.observer.sightings import Sighting

DEFAULT_METRICS = {"classification": metrics.accuracy_score, "regression": metrics.r2_score}
RIVALS_KEPT = 5
_NO_TABLE = "its inputs are no array or data frame, so their rows could not be observed"
_NO_FOLDS = "its folds come from a generator that was not observed; pass the splitter as `cv`"


class Examination(NamedTuple):
    """Rows that a model was given. Without a scoring, nothing was seen to judge the answers."""

    rows: Sighting
    truth: Sighting | None
    scoring: Scoring | None
    order: int
    is_watched: bool = False


@dataclass(eq=False, repr=False)
class Training:
    """A cross-validation is one for each of its folds."""

    fitting: Fitting
    order: int
    rows: Sighting | None
    labels: Sighting | None
    examinations: list[Examination] = field(default_factory=list)
    stopping: Sighting | None = None  # the rows that decide when it stops
    doubt: str = ""


def trainings_of(
    happenings: Sequence[Happening], scorings: Sequence[Scoring], ancestry: Ancestry
) -> list[Training]:
    scored: dict[Happening | None, list[Scoring]] = {}
    for scoring in scorings:
        scored.setdefault(scoring.prediction, []).append(scoring)
    orders = {each: order for order, each in enumerate(happenings)}
    found: dict[Fitting | None, list[Training]] = {}
    repeats = _repeats(happenings)
    for each in happenings:
        if each in repeats:
            continue
        ours = scored.get(each, [])
        ancestry.add(each, ours[0].truth if ours else each.labels)
        if isinstance(each, Validating):
            found[each] = list(_folds(each, orders[each], ancestry))
        elif isinstance(each, Fitting) and each.is_model:
            found[each] = [_training(each, orders[each], ancestry)]
            if each.earlier in found and not _was_used(found[each.earlier][0]):
                del found[each.earlier]
        elif isinstance(each, Applying) and each.method != "transform":
            for training in found.get(each.fitting, ()):
                training.examinations += _examinations(training, each, ours, orders)
    transformers = {
        e.fitting for e in happenings if isinstance(e, Applying) and e.method == "transform"
    }
    every = (training for group in found.values() for training in group)
    return [each for each in every if each.examinations or each.fitting not in transformers]


def _repeats(happenings: Sequence[Happening]) -> set[Happening]:
    """Where a line fits a class on one table again and again, the last few fits stand for all."""
    alike: dict[object, list[Happening]] = {}
    for each in happenings:
        if isinstance(each, Fitting) and each.is_model and not each.earlier:
            alike.setdefault((each.site, each.name, each.inputs, each.labels), []).append(each)
    return {each for fits in alike.values() for each in fits[:-RIVALS_KEPT]}


def _was_used(training: Training) -> bool:
    return any(not each.is_watched for each in training.examinations)


def _examinations(
    training: Training, prediction: Applying, scorings: list[Scoring], orders: dict[Happening, int]
) -> Iterator[Examination]:
    rows, watched = prediction.inputs, prediction.is_watched
    if rows is None:
        training.doubt = training.doubt or _NO_TABLE
    elif isinstance(training.fitting, Validating):  # each row is predicted by its own fold
        for fold in training.examinations[:1]:
            yield from (fold._replace(scoring=each, order=orders[each.by]) for each in scorings)
    elif not scorings:
        yield Examination(rows, None, None, orders[prediction], watched)
    else:
        yield from (Examination(rows, s.truth, s, orders[s.by], watched) for s in scorings)


def _training(fitting: Fitting, order: int, ancestry: Ancestry) -> Training:
    made = Training(fitting, order, fitting.inputs, fitting.labels, doubt=fitting.doubt)
    watched: list[tuple[Sighting, Sighting | None]] = list(fitting.watched)
    if not fitting.inputs:
        made.doubt = _NO_TABLE
    elif fitting.held_back:
        every = np.arange(len(fitting.inputs))
        cut = int(len(every) * (1 - fitting.held_back))
        split = Split(fitting, fitting.site.place, Call("validation_split"), random=False)
        made.rows, held = ancestry.divide(fitting, split, (every[:cut], every[cut:]))
        made.labels, truth = (_part(fitting.labels, rows) for rows in (every[:cut], every[cut:]))
        watched = [(held, truth)]
    loss = Scoring(Measuring(fitting.site, "", None), None)
    made.examinations = [Examination(rows, truth, loss, order, True) for rows, truth in watched]
    made.stopping = watched[-1][0] if watched and fitting.stops_early else None
    return made


def _part(labels: Sighting | None, rows: Indices) -> Sighting | None:
    return labels and labels.part(rows)


def splitter_of(made: Validating) -> Foreign:
    if isinstance(made.cv, Folding):
        return made.cv.splitter
    labels = made.labels and made.labels.values()
    return check_cv(made.cv, labels, classifier=made.task == "classification")


def _folds(made: Validating, order: int, ancestry: Ancestry) -> Iterator[Training]:
    if not made.inputs or not made.labels or isinstance(made.cv, Iterator):
        yield Training(made, order, None, None, doubt=_NO_FOLDS if made.inputs else _NO_TABLE)
        return
    splitter, groups = splitter_of(made), made.groups and np.ravel(made.groups.values())
    if isinstance(made.cv, Folding):
        folds = made.cv.folds
    else:
        dealt = splitter.split(np.zeros((len(made.inputs), 1)), made.labels.values(), groups)
        folds = [(np.asarray(a), np.asarray(b)) for a, b in islice(dealt, FOLDS_KEPT)]
    scorings = [_scoring(made, scorer) for scorer in made.scorers]
    for each in scorings[1:]:
        each.by.value = None
    given: Sequence[Scoring | None] = scorings if scorings else [None]
    for (train, test), (ours, held) in zip(
        folds, ancestry.fold(made, splitter, folds), strict=True
    ):
        truth = made.labels.part(test)
        tests = [Examination(held, truth, each, order, made.is_search) for each in given]
        yield Training(made, order, ours, made.labels.part(train), tests)


def _scoring(made: Validating, scorer: Foreign) -> Scoring:
    """As if the code had called the scorer's metric itself. Its value is that of all the folds."""
    scorer = metrics.get_scorer(scorer) if isinstance(scorer, str) else scorer
    function = DEFAULT_METRICS.get(made.task or "") if scorer is None else None
    by = Measuring(made.site, "", None, function=getattr(scorer, "_score_func", function))
    by.name, by.options = dotted(by.function), getattr(scorer, "_kwargs", {})
    if made.value is not None and scorer is not None and by.function:
        by.value = made.value * scorer._sign
    else:
        by.value = made.value
    wanted = getattr(scorer, "_response_method", "predict")
    methods = [wanted] if isinstance(wanted, str) else wanted
    method = next((name for name in methods if hasattr(made.blank, name)), "predict")
    is_binary = made.labels and len(np.unique(made.labels.hashes)) == 2
    reading = of_column(-1) if method != "predict" and is_binary else Reading()
    return Scoring(by, Applying(made.site, method, None, fitting=made, method=method), reading)
