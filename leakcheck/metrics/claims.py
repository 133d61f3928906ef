"""What a named number claims, and whether a recomputed score bears it out."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal

from leakcheck.core.places import Place
from leakcheck.metrics.evaluation import ERRORS, TITLES, Claim, Evaluation, Mismatch

NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"

# A longer name comes before any that it contains.
_SPELLINGS = {
    "balanced_accuracy": r"bal(?:anced)? acc(?:uracy)?",
    "average_precision": r"average precision|avg precision|pr auc|auc ?pr|auprc",
    "roc_auc": r"roc auc|auc roc|auroc|rocauc|auc",
    "accuracy": r"accuracy|acc",
    "precision": r"precision",
    "recall": r"recall|sensitivity",
    "f1": r"f ?1(?:score)?|f measure",
    "mcc": r"mcc|matthews(?: corr\w*)?(?: coef\w*)?",
    "log_loss": r"log ?loss",
    "brier": r"brier(?: score)?(?: loss)?",
    "rmse": r"rmse|root mean squared? error",
    "mse": r"mse|mean squared? error",
    "mae": r"mae|mean absolute error",
    "r2": r"r ?2|r squared?|rsquared",
}
_METRIC = re.compile("|".join(rf"\b(?P<{name}>{text})\b" for name, text in _SPELLINGS.items()))
_SIDES = {
    "train": re.compile(r"\b(?:train(?:ing)?|in sample)\b"),
    "validation": re.compile(r"\b(?:val|valid|validation|dev)\b"),
    "test": re.compile(r"\b(?:test(?:ing)?|hold ?out|held out)\b"),
}
# Words that make a number something other than this model's score on these rows.
_SOMETHING_ELSE = re.compile(
    r"\b(?:std|sd|stdev|deviation|var|variance|top ?\d*|at|min|max|minimum|maximum|threshold|target"
    r"|goal|required|diff|difference|delta|gap|gain|drop|change|improvement|baseline|dummy|naive"
    r"|null|majority|ci ?\d*|lower|upper|low|high|cv|cross|k? ?folds?|oob|oof|prev|previous"
    r"|adj|adjusted|normali[sz]ed|scaled|log|neg|params|hyperparameters|config|epoch|history"
    r"|curve|support|count|n)\b"
)
_VALUE = re.compile(rf"({NUMBER})\s*(%?)")
# Saved predictions are often rounded, which moves these metrics a little.
_CONTINUOUS = frozenset({"roc_auc", "average_precision", "r2", *ERRORS})


def words_of(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("²", "2").replace("@", " at "))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def side_of(name: str) -> str:
    words = words_of(name)
    return next((side for side, pattern in _SIDES.items() if pattern.search(words)), "")


def other_words(name: str) -> list[str]:
    """What a name says besides its metric and its side."""
    words = _METRIC.sub(" ", words_of(name))
    for pattern in _SIDES.values():
        words = pattern.sub(" ", words)
    return words.split()


def read_claim(name: str, written: str, place: Place) -> Claim | None:
    """The claim that `name: written` makes, if it is a score of a known metric."""
    number = _VALUE.fullmatch(written.strip())
    if not number:
        return None
    words = words_of(name)
    metrics = {found.lastgroup for found in _METRIC.finditer(words)}
    if len(metrics) != 1 or _SOMETHING_ELSE.search(_METRIC.sub(" ", words)):
        return None
    metric = str(metrics.pop())
    value = float(number[1])
    unit = 10.0 ** int(Decimal(number[1]).as_tuple().exponent)
    in_percent = bool(number[2]) or "%" in name or bool(re.search(r"\b(?:pct|percent)", words))
    if metric in ERRORS:
        if in_percent or value < 0:
            return None
    elif in_percent or value > 1:
        value, unit = round(value / 100, 15), unit / 100
    elif value in (0, 1):
        unit = min(unit, 0.01)  # programs write a rounded 1.00 as 1.0
    if metric not in ERRORS and (value > 1 or (value < 0 and metric not in ("r2", "mcc"))):
        return None
    return Claim(metric, value, unit / 2, place, name, side_of(name))


def with_claims(evaluation: Evaluation, claims: Iterable[Claim]) -> Evaluation:
    """Of several claims of one metric, the nearest is taken to be about these predictions."""
    claims = list(claims)
    held_out = [claim for claim in claims if claim.side in ("", "test")]
    held_out = held_out or [claim for claim in claims if claim.side == "validation"]
    claimed: dict[str, float] = {}
    mismatches, unchecked = [], []
    for metric in dict.fromkeys(claim.metric for claim in held_out):
        ours = [claim for claim in held_out if claim.metric == metric]
        values = _recomputed(evaluation, metric)
        agreeing = [claim for claim in ours if agrees(evaluation, claim)]
        if agreeing or metric in evaluation.metrics or (values and metric == "mse"):
            nearest = min(agreeing or ours, key=lambda claim: abs(claim.value - values[0]))
            claimed[metric] = nearest.value
            if not agreeing:
                mismatches.append(Mismatch(nearest, values[0]))
        elif evaluation.origin == "predictions":
            unchecked.append(f"the claimed {TITLES[metric]} cannot be checked from these columns")
    training = [claim for claim in claims if claim.side == "train"]
    if len({claim.metric for claim in training}) < len(training):
        training = []  # of several models
    return replace(
        evaluation,
        claimed={**evaluation.claimed, **claimed},
        mismatches=(*evaluation.mismatches, *mismatches),
        training={**{claim.metric: claim.value for claim in training}, **evaluation.training},
        remarks=(*evaluation.remarks, *unchecked),
    )


def agrees(evaluation: Evaluation, claim: Claim) -> bool:
    drift = 1e-3 * abs(claim.value) if claim.metric in ERRORS else 5e-4
    reach = claim.rounding + evaluation.slack + (drift if claim.metric in _CONTINUOUS else 1e-6)
    values = _recomputed(evaluation, claim.metric)
    return any(math.isclose(value, claim.value, abs_tol=reach) for value in values)


def _recomputed(evaluation: Evaluation, metric: str) -> list[float]:
    own = [evaluation.metrics[metric]] if metric in evaluation.metrics else []
    return [*own, *evaluation.alternatives.get(metric, ())]
