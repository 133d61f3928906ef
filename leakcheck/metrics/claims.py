"""What a named value claims. A score that cannot be compared is kept, with the reason."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from decimal import Decimal

from leakcheck.core.places import Place
from leakcheck.metrics import claim_names as names
from leakcheck.metrics.evaluation import ERRORS, TITLES, Claim

NUMBER = r"[-+]?(?:\d{1,20}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?"
NO_NUMBER = r"(?i:[-+]?\.?(?:nan|inf(?:inity)?)|null|none|n/?a)"
PLUS_MINUS = r"(?:±|\+/?-)"
SEVERAL = "[]"  # stands for a list of numbers
_MISSING = re.compile(rf"{NO_NUMBER}|[-~]?")
_VALUE = re.compile(
    rf"(?:(?:np\.float\d\d|tensor)\()?(?P<number>{NUMBER})\)?\s*(?P<percent>%?)"
    rf"(?:\s*(?:\(?{PLUS_MINUS}|\()\s*(?P<spread>{NUMBER})\s*%?\)?)?"
)
_SIGNED = {"r2": -math.inf, "mcc": -1, "kappa": -1}  # the lowest value of each


def is_value(written: str) -> bool:
    """Whether it stands where a score would, and is no name."""
    return bool(_MISSING.fullmatch(written) or re.fullmatch(rf"[~≈<>= ]*{_VALUE.pattern}", written))


def read_claim(keys: Sequence[str], written: str, place: Place) -> Claim | None:
    """The claim that a value makes under these keys, outermost first. None if it is no score."""
    written = written.strip()
    named = [found for found in map(names.metrics_in, keys) if found]
    if not keys or not _is_score(keys, written, len(named)):
        return None
    # In a classification report, the row of the accuracy lies under other metrics' headings.
    is_accuracy = "accuracy" in keys
    metrics = ["accuracy"] if is_accuracy else named[-1] if named else [""]
    name = " ".join(keys)
    words = names.other_words(name)
    is_aside = bool(names.OTHER_SUBJECT.search(words))
    side = "other" if is_aside else names.side_of(name)
    claim = Claim(metrics[0], math.nan, 0, place, tuple(keys), side)
    if claim.metric not in TITLES:
        return claim._replace(doubt="leakcheck does not compute this metric")
    if len(metrics) > 1 or names.DERIVED.search(words):
        return claim._replace(doubt="its name makes it another measure, which is not computed")
    claim = _valued(claim, written, words)
    if not claim.doubt and (names.NO_SCORE.search(words) or names.QUALIFIER.search(words)):
        return claim._replace(doubt="it differs, and its name may make it another figure")
    return claim


def _is_score(keys: Sequence[str], written: str, naming: int) -> bool:
    """`naming` of the keys name a metric."""
    marked = (key for key in keys if names.NO_SCORE.search(names.other_words(key)))
    if any(names.says_only(names.NO_SCORE, key) for key in marked):
        return False
    last = names.words_of(keys[-1])
    if not names.metrics_in(last) and names.BOOKKEEPING.search(last):
        return False
    if not naming:  # a fraction under an unknown name may be a metric that we lack
        is_setting = names.SETTING.search(last) or names.NO_SCORE.search(last)
        return not is_setting and bool(
            _VALUE.fullmatch(written) and re.search("[.%]|[eE]-", written)
        )
    if not written:
        return naming == 1
    has_figure = written == SEVERAL or re.search(r"(?<![\w.])\.?\d", written)
    is_its_place = names.is_plain(last) and (names.metrics_in(last) or last in ("value", "score"))
    return bool(has_figure or is_value(written) or is_its_place)


def _valued(claim: Claim, written: str, words: str) -> Claim:
    found = _VALUE.fullmatch(written)
    if not found:
        is_missing = _MISSING.fullmatch(written)
        cause = "it is empty, null, NaN or infinite" if is_missing else "it is not a single number"
        return claim._replace(doubt=cause)
    metric, value = claim.metric, float(found["number"])
    unit = 10.0 ** int(Decimal(found["number"]).as_tuple().exponent)
    spread = abs(float(found["spread"] or 0))
    is_error = metric in ERRORS
    if is_error and re.search(r"\bneg", words):
        value = abs(value)
    in_percent = "%" in found["percent"] + claim.name or re.search(r"\b(?:pct|percent)", words)
    if in_percent and is_error and metric != "mape":
        return claim._replace(doubt="it is a percentage of an unknown whole")
    if in_percent or (value > 1 and not is_error):
        value, unit, spread = round(value / 100, 15), unit / 100, spread / 100
    elif value in (0, 1) and not is_error:
        unit = min(unit, 0.01)  # programs write a rounded 1.00 as 1.0
    if value < _SIGNED.get(metric, 0) or (value > 1 and not is_error):
        return claim._replace(doubt="it lies outside the metric's range")
    return claim._replace(value=value, rounding=unit / 2, spread=spread)
