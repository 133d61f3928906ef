"""The code's metric, with the classes that it compares."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts.records import Score
from leakcheck.metrics.array_metrics import Array
from leakcheck.metrics.evaluation import AVERAGES, OF_CLASSES, OF_NUMBERS, OF_SCORES, PER_CLASS
from leakcheck.replay.scoring import Metric, Predictions

# These show the accuracy among other things, whatever their options.
_TABLES = ("confusion_matrix", "classification_report")
_USUAL: dict[str, tuple[Any, ...]] = {
    "zero_division": (0, "warn"),
    "multi_class": ("ovr",),
    "squared": (True, False),
    "normalize": (True,),
    "adjusted": (False,),
    "average": ("macro",),
}


def _name_of(score: Score) -> str:
    return "kappa" if score.call and score.call.short_name == "cohen_kappa_score" else score.metric


def is_single_number(score: Score) -> bool:
    return _name_of(score) in (*OF_CLASSES, *OF_SCORES, *OF_NUMBERS, "default")


class WrittenMetric:
    """`labels` are all the values that the classes are taken from."""

    def __init__(self, score: Score | None, classifies: bool, labels: Array) -> None:
        name = metric_name(score, classifies, len(pd.unique(labels)) == 2)
        self.classes = pd.Index([] if name in OF_NUMBERS else np.unique(labels))
        options = dict(score.call.kwargs) if score and score.call else {}
        options = {} if score and score.metric in _TABLES else options
        average, positive = "binary", options.pop("pos_label", None)
        if name in PER_CLASS:
            average = options.pop("average", average)
        for key, value in options.items():
            if value is not None and value not in _USUAL.get(key, ()):
                raise Refused(f"its metric is not computed with this `{key}`")
        if average not in ("binary", *AVERAGES):
            raise Refused("its metric is one for each class")
        if name in PER_CLASS and average == "binary":
            positive = 1 if positive is None else positive
            if len(self.classes) != 2 or positive not in list(self.classes):
                raise Refused("its metric has no positive class among the labels")
        position = (
            1 if positive is None or average != "binary" else list(self.classes).index(positive)
        )
        self.metric = Metric(name, average, position)

    def predictions(self, ids: Array, truth: Any, predicted: Any) -> Predictions:
        truth, predicted = flat(truth), flat(predicted)
        if truth.ndim > 1 or len(truth) != len(predicted):
            raise Refused("it is scored on several labels at once")
        if self.metric.name in OF_NUMBERS:
            return Predictions(ids, truth.astype(float), predicted.astype(float))
        if not self.metric.needs_scores:
            return Predictions(ids, self._codes(truth), self._codes(predicted))
        scores = predicted.astype(float)
        scores = scores if scores.ndim > 1 else np.column_stack([1 - scores, scores])
        if scores.shape[1] != len(self.classes):
            raise Refused("it does not predict each class that it is scored on")
        return Predictions(ids, self._codes(truth), scores.argmax(axis=1), scores)

    def _codes(self, values: Array) -> Array:
        """What is no class gets a code of its own, and so is wrong."""
        codes = {value: code for code, value in enumerate(self.classes)}
        return np.array([codes.setdefault(value, len(codes)) for value in values.tolist()])


def metric_name(score: Score | None, classifies: bool, is_binary: bool) -> str:
    if score is None or score.metric in ("default", *_TABLES):
        if score is None and classifies and is_binary:
            return "roc_auc"
        return "accuracy" if classifies or (score and score.metric in _TABLES) else "r2"
    if not is_single_number(score):
        raise Refused("its metric is not one that leakcheck computes")
    return "rmse" if score.metric == "mse" else _name_of(score)


def flat(values: Any) -> Array:
    array = np.asarray(values)
    return array.ravel() if array.ndim > 1 and array.size == len(array) else array
