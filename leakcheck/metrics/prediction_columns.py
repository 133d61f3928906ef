"""Which columns of a predictions file hold the truth, the predictions and the scores."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from leakcheck.core import gate
from leakcheck.core.errors import InputError
from leakcheck.metrics.claim_names import words_of
from leakcheck.metrics.evaluation import PredictionOptions

MAX_LISTED = 20
_PREDICTED = r"pred|preds|predicted|predictions?|forecasts?|y ?hat|y ?pred|estimated?|fitted"
_PROBABLE = r"probs?|probas?|probability|probabilities"
# For each role: the usual names, and then names that merely contain a usual word.
_PATTERNS = {
    "truth": (
        r"y ?true|y ?test|y actual|true|truth|ground truth|actuals?|observed|gold|real"
        r"|(?:true|actual|real) (?:label|class|value|y)s?",
        r"labels?|targets?|y|y val|outcome|class",
        r"(?:true|actual|observed) .+|.+ (?:true|actual|observed)",
    ),
    "prediction": (
        rf"(?:y )?(?:{_PREDICTED})(?: (?:label|class|value|y)s?)?",
        rf"(?!.*\b(?:{_PROBABLE}|score|lower|upper|error|time|date|id)\b).*\b(?:{_PREDICTED})\b.*",
    ),
    "score": (
        rf"(?:y )?(?:(?:{_PREDICTED}) )?(?:{_PROBABLE})|(?:y|pred|prediction) scores?",
        r"scores?|p",
        rf".*\b(?:{_PROBABLE})\b.*",
    ),
}
_CLASS_SCORE = re.compile(
    rf"(?:y |pred |predicted )?(?:{_PROBABLE}|p|score)(?: |(?=\d))(?:class )?(.+)"
)
_SIDE_NAMES = frozenset({"split", "set", "subset", "dataset", "partition", "phase"})


class Roles(NamedTuple):
    truth: str
    prediction: str | None
    score: str | None
    class_scores: dict[str, str]  # columns such as `prob_cat`, by the words after the prefix
    side: str | None  # says which rows were for training

    @property
    def columns(self) -> list[str]:
        named = (self.truth, self.prediction, self.score, self.side, *self.class_scores.values())
        return list(dict.fromkeys(name for name in named if name is not None))


def find_roles(header: Sequence[str], options: PredictionOptions) -> Roles:
    given = {role: getattr(options, role) for role in _PATTERNS}
    for role, name in given.items():
        if name is not None and name not in header:
            raise InputError(f"there is no {role} column `{name}`; {_listing(header)}")
    if options.truth is not None and options.truth in (options.prediction, options.score):
        raise InputError(f"`{options.truth}` is named as both the truth and the prediction")
    free = [name for name in header if name not in given.values()]
    class_scores = {m[1]: name for name in free if (m := _CLASS_SCORE.fullmatch(words_of(name)))}
    if len(class_scores) < 2 or options.score is not None:
        class_scores = {}
    free = [name for name in free if name not in class_scores.values()]

    truth = options.truth or _only("truth", free, header)
    if truth is None:
        raise InputError(f"no column is named like the truth, so pass --truth; {_listing(header)}")
    free = [name for name in free if name != truth]
    prediction = options.prediction or _only("prediction", free, header)
    scores = _candidates("score", [name for name in free if name != prediction])
    score = options.score or (scores[0] if len(scores) == 1 else None)
    if prediction is None and score is None and not class_scores:
        raise InputError(
            "no single column is named like a prediction, so pass --prediction or --score; "
            + _listing(header)
        )
    side = next((name for name in free if words_of(name) in _SIDE_NAMES), None)
    return Roles(truth, prediction, score, class_scores, side)


def _candidates(role: str, names: Sequence[str]) -> list[str]:
    tiers = [[n for n in names if re.fullmatch(p, words_of(n))] for p in _PATTERNS[role]]
    if role == "truth" and tiers[0] and tiers[1]:
        return tiers[0] + tiers[1]
    return next(filter(None, tiers), [])


def _only(role: str, names: Sequence[str], header: Sequence[str]) -> str | None:
    found = _candidates(role, names)
    if len(found) > 1:
        choices = " or ".join(f"`{name}`" for name in found[:MAX_LISTED])
        raise InputError(f"the {role} could be {choices}, so pass --{role}; {_listing(header)}")
    return found[0] if found else None


def _listing(header: Sequence[str]) -> str:
    if gate.lacks_header(header):
        return gate.NO_HEADER
    more = f" and {len(header) - MAX_LISTED:,} more" if len(header) > MAX_LISTED else ""
    return "the columns are " + ", ".join(f"`{name}`" for name in header[:MAX_LISTED]) + more
