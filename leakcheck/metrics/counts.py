"""Classification metrics from counts alone, in plain Python: `check` uses them on notebooks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from leakcheck.core import gate
from leakcheck.core.places import Place
from leakcheck.metrics import intervals
from leakcheck.metrics.evaluation import (
    AVERAGED,
    AVERAGES,
    CLASSIFICATION,
    OF_CLASSES,
    ClassFigures,
    Confusion,
    Evaluation,
    for_class,
)
from leakcheck.metrics.intervals import Interval

MAX_SHOWN_CLASSES = 50
_POSITIVE_NAMES = frozenset({"1", "true", "yes", "y", "positive", "pos"})


class Tally(NamedTuple):
    """One class: its rows, the rows predicted as it, and those that are both."""

    label: str
    rows: int
    predicted: int
    hits: int

    @property
    def precision(self) -> float:
        return self.hits / self.predicted if self.predicted else 0.0

    @property
    def recall(self) -> float:
        return self.hits / self.rows if self.rows else 0.0

    @property
    def f1(self) -> float:
        return 2 * self.hits / (self.rows + self.predicted) if self.hits else 0.0

    def interval(self, metric: str) -> Interval:
        if metric == "f1":
            return intervals.of_f1(self.hits, self.rows + self.predicted - 2 * self.hits)
        rows = self.rows if metric == "recall" else self.predicted
        return intervals.wilson(getattr(self, metric), rows)


def tallies_of(confusion: Confusion) -> list[Tally]:
    predicted = [sum(column) for column in zip(*confusion.counts, strict=True)]
    return [
        Tally(label, sum(row), predicted[index], row[index])
        for index, (label, row) in enumerate(zip(*confusion, strict=True))
    ]


def is_yes(label: str) -> bool:
    return label.lower() in _POSITIVE_NAMES


def usual_positive(tallies: Sequence[Tally]) -> int:
    """Of two classes, the one named like a yes; else the rarer one."""
    named = [index for index, tally in enumerate(tallies) if is_yes(tally.label)]
    return named[0] if named else int(tallies[1].rows <= tallies[0].rows)


def of_classes(metric: str, tallies: Sequence[Tally], average: int | str = "macro") -> float:
    """`average` is the position of the positive class, or one of `AVERAGES`."""
    match metric:
        case "accuracy":
            return _accuracy(tallies)
        case "balanced_accuracy":
            return fmean(tally.recall for tally in tallies if tally.rows)
        case "mcc":
            return _mcc(tallies, _accuracy(tallies))
        case "kappa":
            return _kappa(tallies, _accuracy(tallies))
    share, among = _shares(metric, tallies, average)
    weights = [t.rows for t in _averaged(tallies, average)] if average == "weighted" else None
    return fmean([getattr(tally, share) for tally in among], weights)


def evaluate_tallies(
    place: Place,
    origin: str,
    tallies: Sequence[Tally],
    confusion: Confusion | None = None,
    positive: int | None = None,
) -> Evaluation:
    """With two classes or a `positive` one, precision, recall and F1 are its own; else macro."""
    if positive is None and len(tallies) == 2:
        positive = usual_positive(tallies)
    average: int | str = "macro" if positive is None else positive
    names = gate.class_names([t.label for t in tallies], [t.rows for t in tallies])
    tallies = [tally._replace(label=name) for tally, name in zip(tallies, names, strict=True)]
    confusion = confusion and confusion._replace(labels=tuple(names))
    seen = _averaged(tallies, "macro")
    majority = max(tallies, key=lambda tally: tally.rows)
    rows = sum(tally.rows for tally in tallies)
    constant = [
        t._replace(predicted=rows, hits=t.rows) if t is majority else Tally(t.label, t.rows, 0, 0)
        for t in tallies
    ]
    metrics = {name: of_classes(name, tallies, average) for name in OF_CLASSES}
    alternatives = {name: _averagings(seen, name) for name in AVERAGED}
    if len(tallies) == 2:  # code often passes predicted classes to `roc_auc_score`
        alternatives["roc_auc"] = {"from the predicted classes": metrics["balanced_accuracy"]}
    return Evaluation(
        place,
        origin,
        CLASSIFICATION,
        rows,
        metrics,
        _intervals(tallies, average),
        baseline={name: of_classes(name, constant, average) for name in OF_CLASSES},
        positive=None if positive is None else tallies[positive].label,
        confusion=confusion if len(tallies) <= MAX_SHOWN_CLASSES else None,
        classes=tuple(ClassFigures(t.label, t.rows, t.precision, t.recall, t.f1) for t in seen),
        alternatives=alternatives,
    )


def _averaged(tallies: Sequence[Tally], average: int | str) -> list[Tally]:
    if isinstance(average, int):
        return [tallies[average]]
    return [tally for tally in tallies if tally.rows or tally.predicted]


def _shares(metric: str, tallies: Sequence[Tally], average: int | str) -> tuple[str, list[Tally]]:
    """The property to average, and over what. Specificity is the recall of a class's rest."""
    among = _averaged(tallies, average)
    if metric == "specificity":
        n = sum(tally.rows for tally in tallies)
        metric = "recall"
        among = [
            Tally("", n - t.rows, n - t.predicted, n - t.rows - t.predicted + t.hits) for t in among
        ]
    if average == "micro":
        among = [Tally("", *map(sum, zip(*(tally[1:] for tally in among), strict=True)))]
    return metric, among


def _accuracy(tallies: Sequence[Tally]) -> float:
    return sum(tally.hits for tally in tallies) / sum(tally.rows for tally in tallies)


def _chance(tallies: Sequence[Tally]) -> float:
    """The accuracy of the same predictions in a random order."""
    return sum(t.rows * t.predicted for t in tallies) / sum(t.rows for t in tallies) ** 2


def _kappa(tallies: Sequence[Tally], accuracy: float) -> float:
    chance = _chance(tallies)
    return max(-1.0, (accuracy - chance) / (1 - chance)) if chance < 1 else math.nan


def _mcc(tallies: Sequence[Tally], accuracy: float) -> float:
    rows, chance = sum(tally.rows for tally in tallies), _chance(tallies)
    true_spread = 1 - sum(tally.rows**2 for tally in tallies) / rows**2
    predicted_spread = 1 - sum(tally.predicted**2 for tally in tallies) / rows**2
    if true_spread <= 0 or predicted_spread <= 0:
        return 0.0
    return max(-1.0, min(1.0, (accuracy - chance) / math.sqrt(true_spread * predicted_spread)))


def _intervals(tallies: Sequence[Tally], average: int | str) -> dict[str, Interval]:
    def mean_of(name: str, among: Sequence[Tally]) -> Interval:
        values = [getattr(tally, name) for tally in among]
        return intervals.of_average(values, [tally.interval(name) for tally in among])

    low, high = intervals.wilson(_accuracy(tallies), sum(tally.rows for tally in tallies))
    return {
        "accuracy": (low, high),
        "balanced_accuracy": mean_of("recall", [tally for tally in tallies if tally.rows]),
        **{name: mean_of(*_shares(name, tallies, average)) for name in AVERAGED},
        "kappa": (_kappa(tallies, low), _kappa(tallies, high)),
        "mcc": _binary_mcc_interval(*tallies)
        if len(tallies) == 2
        else (_mcc(tallies, low), _mcc(tallies, high)),
    }


def _binary_mcc_interval(first: Tally, second: Tally) -> Interval:
    """Moves each class's recall to the ends of its interval, and adds the effects as errors."""

    def mcc(first_recall: float, second_recall: float) -> float:
        tn, tp = first_recall * first.rows, second_recall * second.rows
        fp, fn = first.rows - tn, second.rows - tp
        spread = first.rows * second.rows * (tp + fp) * (tn + fn)
        return (tp * tn - fp * fn) / math.sqrt(spread) if spread > 0 else 0.0

    value = mcc(first.recall, second.recall)
    below, above = (
        math.hypot(mcc(ours, second.recall) - value, mcc(first.recall, theirs) - value)
        for ours, theirs in zip(first.interval("recall"), second.interval("recall"), strict=True)
    )
    return max(-1.0, value - below), min(1.0, value + above)


def _averagings(tallies: Sequence[Tally], name: str) -> dict[str, float]:
    # Among many classes, some class would explain any claim.
    own = enumerate(tallies if len(tallies) <= 5 else ())
    return {
        **{for_class(tally.label): of_classes(name, tallies, index) for index, tally in own},
        **{reading: of_classes(name, tallies, word) for word, reading in AVERAGES.items()},
    }
