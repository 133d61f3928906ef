"""What a fault costs. A `score` is a finding's impact or a model's replayed score."""

from leakcheck.metrics.evaluation import ERRORS
from leakcheck.output.json import Document
from leakcheck.output.wording import within_noise


def compared(score: Document | None) -> bool:
    return score is not None and None not in (score["as_written"], score["corrected"])


def negligible(score: Document | None) -> bool:
    """Whether it was measured, and made no difference."""
    return score is not None and compared(score) and within_noise(score)


def size(score: Document | None) -> float:
    """How far fixing moves the score. Errors come in the label's units, so theirs is relative."""
    if score is None or not compared(score) or within_noise(score):
        return 0.0
    before, after = float(score["as_written"]), float(score["corrected"])
    unit = max(before, after) if score["metric"] in ERRORS else 1.0
    return abs(before - after) / unit
