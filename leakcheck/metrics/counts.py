"""Classification metrics from counts alone, in plain Python: `check` uses them on notebooks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.metrics import intervals
from leakcheck.metrics.evaluation import CLASSIFICATION, ClassFigures, Confusion, Evaluation
from leakcheck.metrics.intervals import Interval

MAX_SHOWN_CLASSES = 50
_PER_CLASS = ("precision", "recall", "f1")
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


def usual_positive(tallies: Sequence[Tally]) -> int:
    """Of two classes, the one named like a yes; else the rarer one."""
    named = [index for index, t in enumerate(tallies) if t.label.lower() in _POSITIVE_NAMES]
    return named[0] if named else int(tallies[1].rows <= tallies[0].rows)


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
    seen = [tally for tally in tallies if tally.rows or tally.predicted]
    majority = max(tallies, key=lambda tally: tally.rows)
    rows = sum(tally.rows for tally in tallies)
    constant = [
        t._replace(predicted=rows, hits=t.rows) if t is majority else Tally(t.label, t.rows, 0, 0)
        for t in tallies
    ]
    metrics = _metrics(tallies, positive)
    return Evaluation(
        place,
        origin,
        CLASSIFICATION,
        rows,
        metrics,
        _intervals(tallies, positive, metrics),
        baseline=_metrics(constant, positive),
        positive=None if positive is None else tallies[positive].label,
        confusion=confusion if len(tallies) <= MAX_SHOWN_CLASSES else None,
        classes=tuple(ClassFigures(t.label, t.rows, t.precision, t.recall, t.f1) for t in seen),
        alternatives={name: _averagings(seen, name) for name in _PER_CLASS},
    )


def _averaged(tallies: Sequence[Tally], positive: int | None) -> list[Tally]:
    if positive is not None:
        return [tallies[positive]]
    return [tally for tally in tallies if tally.rows or tally.predicted]


def _accuracy(tallies: Sequence[Tally]) -> float:
    return sum(tally.hits for tally in tallies) / sum(tally.rows for tally in tallies)


def _metrics(tallies: Sequence[Tally], positive: int | None) -> dict[str, float]:
    averaged = _averaged(tallies, positive)
    accuracy = _accuracy(tallies)
    return {
        "accuracy": accuracy,
        "balanced_accuracy": fmean(tally.recall for tally in tallies if tally.rows),
        **{name: fmean(getattr(tally, name) for tally in averaged) for name in _PER_CLASS},
        "mcc": _mcc(tallies, accuracy),
    }


def _mcc(tallies: Sequence[Tally], accuracy: float) -> float:
    rows = sum(tally.rows for tally in tallies)
    chance = sum(tally.rows * tally.predicted for tally in tallies) / rows**2
    true_spread = 1 - sum(tally.rows**2 for tally in tallies) / rows**2
    predicted_spread = 1 - sum(tally.predicted**2 for tally in tallies) / rows**2
    if true_spread <= 0 or predicted_spread <= 0:
        return 0.0
    return max(-1.0, min(1.0, (accuracy - chance) / math.sqrt(true_spread * predicted_spread)))


def _intervals(
    tallies: Sequence[Tally], positive: int | None, metrics: dict[str, float]
) -> dict[str, Interval]:
    def mean_of(name: str, among: Sequence[Tally]) -> Interval:
        values = [getattr(tally, name) for tally in among]
        return intervals.of_average(values, [tally.interval(name) for tally in among])

    low, high = intervals.wilson(metrics["accuracy"], sum(tally.rows for tally in tallies))
    return {
        "accuracy": (low, high),
        "balanced_accuracy": mean_of("recall", [tally for tally in tallies if tally.rows]),
        **{name: mean_of(name, _averaged(tallies, positive)) for name in _PER_CLASS},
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


def _averagings(tallies: Sequence[Tally], name: str) -> tuple[float, ...]:
    values = [getattr(tally, name) for tally in tallies]
    weighted = fmean(values, [tally.rows for tally in tallies])
    # Among many classes, some class would explain any claim.
    own = values if len(values) <= 5 else []
    return (fmean(values), weighted, _accuracy(tallies), *own)
