"""Scores recomputed from saved predictions or stored outputs, beside what the project claims."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from leakcheck.core.places import Place

if TYPE_CHECKING:
    from leakcheck.facts.records import Model, Score

CLASSIFICATION = "classification"
REGRESSION = "regression"
TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "f1": "F1",
    "specificity": "specificity",
    "mcc": "MCC",
    "kappa": "Cohen's kappa",
    "roc_auc": "ROC AUC",
    "average_precision": "average precision",
    "log_loss": "log loss",
    "brier": "Brier score",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "mape": "MAPE",
    "r2": "R²",
}
ERRORS = frozenset({"log_loss", "brier", "mae", "mse", "rmse", "mape"})  # lower is better
PER_CLASS = ("precision", "recall", "f1")
AVERAGED = (*PER_CLASS, "specificity")  # over the classes, unless one is the positive class
OF_CLASSES = ("accuracy", "balanced_accuracy", *AVERAGED, "mcc", "kappa")
OF_SCORES = ("roc_auc", "average_precision", "log_loss", "brier")
OF_NUMBERS = ("mae", "rmse", "r2", "mse", "mape")
AVERAGES = {word: f"as the {word} average" for word in ("macro", "weighted", "micro")}


def for_class(label: str) -> str:
    return f"with `{label}` as the positive class"


class Confusion(NamedTuple):
    """`counts[i][j]` rows of class `labels[i]` were predicted as `labels[j]`."""

    labels: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]


class ClassFigures(NamedTuple):
    label: str
    rows: int
    precision: float
    recall: float
    f1: float


class CurvePoint(NamedTuple):
    threshold: float
    precision: float
    recall: float


class Claim(NamedTuple):
    """A score that the project states."""

    metric: str  # empty if its name is unknown
    value: float  # percentages are turned into fractions; NaN if there is none to compare
    rounding: float  # how far the true value may lie from it, given its digits
    place: Place
    keys: tuple[str, ...] = ()  # its name as the project writes it, which is never shown
    side: str = ""  # `train`, `validation`, `test` or `other`, if its name says
    spread: float = 0.0  # what follows a ±
    doubt: str = ""  # why it is listed, and not contradicted, unless it fits

    @property
    def name(self) -> str:
        return " ".join(self.keys)

    @property
    def title(self) -> str:
        return TITLES.get(self.metric) or (f"`{self.metric}`" if self.metric else "score")


class ClaimCheck(NamedTuple):
    claim: Claim
    recomputed: float
    reading: str = ""  # how that was computed, if not as in the evaluation's `metrics`

    @property
    def remark(self) -> str:
        return f"the claimed {self.claim.title} of {self.claim.value:.6g} holds {self.reading}"


@dataclass(frozen=True)
class Evaluation:
    """One set of predictions. The mappings go by the metric names of the JSON report."""

    place: Place  # the predictions file, or the notebook cell
    origin: str  # `predictions`, `confusion matrix` or `classification report`
    task: str
    rows: int
    metrics: Mapping[str, float]
    intervals: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # 95%
    baseline: Mapping[str, float] = field(default_factory=dict)  # of the majority or the mean
    claimed: Mapping[str, float] = field(default_factory=dict)
    mismatches: tuple[ClaimCheck, ...] = ()
    accepted: tuple[ClaimCheck, ...] = ()
    unchecked: tuple[Claim, ...] = ()  # each with its `doubt`
    lacking: Mapping[str, str] = field(default_factory=dict)  # why a metric is not computed
    has_predictions: bool = True  # false if only scores were saved, and no threshold is set
    positive: str | None = None  # with two classes; with more, the averages are macro
    confusion: Confusion | None = None  # left out when there are too many classes to show
    classes: tuple[ClassFigures, ...] = ()
    curve: tuple[CurvePoint, ...] = ()  # by rising threshold
    threshold: float | None = None  # the cut of the scores that gives the predictions, if one does
    training: Mapping[str, float] = field(default_factory=dict)  # the same model's training scores
    remarks: tuple[str, ...] = ()  # what was assumed or left out, for the reader
    side: str = ""  # `train`, `validation` or `test`, if a heading says which rows these are
    deliberate: bool = False  # a dummy baseline or a clustering, which is not meant to score well
    slack: float = 0.0  # how far the metrics may be off, when rebuilt from rounded figures
    # What each metric is under other readings: another averaging, positive class or unit.
    alternatives: Mapping[str, Mapping[str, float]] = field(default_factory=dict, repr=False)
    model: Model | None = field(default=None, repr=False)
    score: Score | None = field(default=None, repr=False)  # the call whose output is stored

    @property
    def where(self) -> str:
        is_file = self.origin == "predictions"
        return f"in `{self.place.path.name}`" if is_file else f"in the stored {self.origin}"

    @property
    def other_readings(self) -> list[ClaimCheck]:
        """The accepted claims that the figure in `metrics` does not bear out."""
        return [
            each
            for each in self.accepted
            if each.reading and each.recomputed != self.metrics.get(each.claim.metric)
        ]


class PredictionOptions(NamedTuple):
    """How to read a predictions file. What is None is worked out from the file."""

    truth: str | None = None
    prediction: str | None = None
    score: str | None = None
    positive: str | None = None
    threshold: float | None = None
    task: str | None = None


def shown(value: float, digits: int = 3) -> str:
    """A score as messages print it."""
    if 0 < abs(value) < 0.01:
        return f"{value:.3g}"
    return f"{value:.{decimals(value, digits)}f}" if abs(value) < 1000 else f"{value:,.0f}"


def decimals(value: float, least: int) -> int:
    """Enough that a score short of 1 does not look perfect. Past nine, the rest is float error."""
    return next((n for n in range(least, 10) if not value < 1 <= round(value, n)), least)
