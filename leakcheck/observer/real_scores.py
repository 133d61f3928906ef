"""Recompute every metric from the predictions that the run really scored."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from leakcheck.core.errors import InputError
from leakcheck.core.places import Skipped
from leakcheck.facts import algebra
from leakcheck.facts.records import Model
from leakcheck.metrics.claim_names import words_of
from leakcheck.metrics.evaluation import OF_NUMBERS, OF_SCORES, Evaluation, PredictionOptions
from leakcheck.metrics.prediction_columns import Roles
from leakcheck.metrics.predictions import evaluate_table
from leakcheck.observer.happenings import Measuring, Validating
from leakcheck.observer.readings import Scoring
from leakcheck.observer.sightings import LostValues
from leakcheck.observer.trainings import RIVALS_KEPT, Training

_CONSTANT_MODELS = "sklearn.dummy"
Sitting = list[Scoring]  # those of one model on one set of rows


class RealScores:
    def __init__(self) -> None:
        self.evaluations: list[Evaluation] = []
        self.skipped: list[Skipped] = []
        self.of: dict[Scoring, Evaluation] = {}

    def add_models(self, runs: Iterable[Sequence[tuple[Training, Model]]]) -> None:
        """Each run is one model, or the folds of one."""
        by_fit: dict[object, list[Sequence[tuple[Training, Model]]]] = {}
        for run in runs:
            by_fit.setdefault((run[0][0].fitting.site, run[0][0].fitting.name), []).append(run)
        for rivals in by_fit.values():
            for run in rivals[-RIVALS_KEPT:]:
                self._add_model(run, has_rivals=len(rivals) > 1)

    def _add_model(self, run: Sequence[tuple[Training, Model]], has_rivals: bool) -> None:
        training, model = run[0]
        folds = [_sittings(*fold) for fold in run]
        if isinstance(training.fitting, Validating) or len(set(map(len, folds))) > 1:
            folds = folds[-1:]  # the call has pooled them itself
        found = []
        for alike in zip(*folds, strict=True):
            if evaluation := self._evaluate([sitting for _, sitting in alike], model.task):
                is_baseline = training.fitting.name.startswith(_CONSTANT_MODELS)
                side = "train" if alike[0][0] else ""
                evaluation = replace(evaluation, model=model, side=side)
                found.append(replace(evaluation, deliberate=has_rivals or is_baseline))
                self.of.update(dict.fromkeys(alike[0][1], found[-1]))
        own: Mapping[str, float] = next((each.metrics for each in found if each.side), {})
        tested = [replace(each, training=own) for each in found if not each.side]
        self.evaluations += tested or found

    def add_strays(self, scorings: Iterable[Scoring]) -> None:
        """Predictions that no observed call made. Of each line's, the last ones count."""
        sittings: dict[object, Sitting] = {}
        for each in {each.by.site: each for each in scorings}.values():
            sittings.setdefault((each.truth, each.by.site.via), []).append(each)
        for sitting in sittings.values():
            for given in dict.fromkeys(e.given for e in sitting if not _takes_scores(e)) or [None]:
                ours = [each for each in sitting if each.given is given or _takes_scores(each)]
                if evaluation := self._evaluate([ours], None):  # it may be a baseline by hand
                    self.evaluations.append(replace(evaluation, deliberate=True))

    def _evaluate(self, folds: list[Sitting], task: str | None) -> Evaluation | None:
        place = folds[0][0].by.site.place
        try:
            tables = [_table(sitting, task) for sitting in folds]
            table = pa.concat_tables(
                [table for table, _, _ in tables], promote_options="permissive"
            )
            evaluation = evaluate_table(place, table, *tables[0][1:])
        except (InputError, LostValues, pa.ArrowException) as error:
            why = error if isinstance(error, InputError) else "its predictions could not be read"
            self.skipped.append(Skipped("claim", place, f"this score was not recomputed: {why}"))
            return None
        pooled = [f"the predictions of {len(folds)} folds are pooled"] if folds[1:] else []
        return replace(evaluation, remarks=(*pooled, *evaluation.remarks))


def _sittings(training: Training, model: Model) -> list[tuple[bool, Sitting]]:
    """Each with whether its rows are the training rows."""
    found: dict[object, tuple[bool, Sitting]] = {}
    scored = (test for test in training.examinations if test.scoring)
    for test, score in zip(scored, model.scores, strict=True):
        if test.scoring and test.scoring.given and test.scoring.truth:
            is_own = algebra.same(model.rows, score.rows)
            key = test.rows.digest, test.scoring.truth.digest
            found.setdefault(key, (is_own, []))[1].append(test.scoring)
    return list(found.values())


def _takes_scores(scoring: Scoring) -> bool:
    return scoring.metric in (*OF_SCORES, "curve")


def _table(sitting: Sitting, task: str | None) -> tuple[pa.Table, Roles, PredictionOptions]:
    assert sitting[0].truth
    truth = np.asarray(sitting[0].truth.values())
    if truth.size > len(truth):
        raise InputError("it has several labels")
    columns, of_classes = {"truth": truth.ravel()}, {}
    labels, positive = np.unique(truth), None
    for each in sitting:
        assert each.given
        given = np.asarray(each.given.values()).reshape(len(truth), -1)
        if given.shape[1] == 1 or len(labels) == 2:
            columns["score" if _takes_scores(each) else "prediction"] = given[:, -1]
        elif given.shape[1] == len(labels):
            of_classes = {words_of(str(label)): f"score {k}" for k, label in enumerate(labels)}
            columns.update(zip(of_classes.values(), given.T, strict=True))
        if isinstance(each.by, Measuring):
            positive = each.by.options.get("pos_label", positive)
    if len(labels) == 2 and positive is None and "score" in columns:
        positive = labels[-1]
    if any(each.metric in OF_NUMBERS for each in sitting):
        task, positive = "regression", None
    prediction, score = (name if name in columns else None for name in ("prediction", "score"))
    roles = Roles("truth", prediction, score, of_classes, None)
    options = PredictionOptions(positive=None if positive is None else str(positive), task=task)
    return pa.table(columns), roles, options
