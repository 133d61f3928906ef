"""The scale of a column's values, and what a metric was given."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from leakcheck.core.places import Place

# `ValueScale.since`, of a model's output
AS_LABEL = "as its label"
AS_SCORES = "as probabilities or margins"
_SAME_UNIT = 8  # a smaller factor may be a weight or a calibration


class ScaleChange(StrEnum):
    LOG = "logged"
    EXP = "exponentiated"
    ROOT = "square-rooted"
    SQUARE = "squared"
    SCALE = "scaled"  # by a scaler, or divided by a statistic
    UNSCALE = "unscaled"
    TIMES = "multiplied"  # by a constant, or else by a statistic


_PAIRS = (
    (ScaleChange.LOG, ScaleChange.EXP),
    (ScaleChange.ROOT, ScaleChange.SQUARE),
    (ScaleChange.SCALE, ScaleChange.UNSCALE),
)
_INVERSES = dict(_PAIRS) | {second: first for first, second in _PAIRS}


@dataclass(frozen=True)
class Rescaling:
    change: ScaleChange
    place: Place = field(compare=False)
    factor: float | None = None


class ValueScale(NamedTuple):
    """Two columns' `history` can be compared if they have one `of` and one `since`."""

    since: Hashable = None  # the last change that was not understood
    history: tuple[Rescaling, ...] = ()
    classed_at: Place | None = None  # where predictions were cut to classes
    of: Hashable = None  # the column whose values these are, if not its own identity


class Compared(NamedTuple):
    """How predictions met the truth in a metric."""

    place: Place  # the metric's own call, even where a trainer makes it
    output: ValueScale
    truth: ValueScale | None = None
    swapped: bool | None = None  # None unless the order is known, and matters
    task: str | None = None  # that which the metric is declared for


def net(history: Iterable[Rescaling]) -> list[Rescaling] | None:
    """The changes that nothing has undone. None if one may or may not undo another."""
    kept: list[Rescaling] = []
    for new in history:
        last = kept[-1] if kept else None
        if last and last.factor and new.factor:
            kept[-1] = Rescaling(new.change, new.place, last.factor * new.factor)
        elif last and _undoes(new, last):
            kept.pop()
        elif (new.change is ScaleChange.TIMES and not new.factor) or (
            last and is_linear(last) and is_linear(new)
        ):
            return None
        else:
            kept.append(new)
        if kept and kept[-1].factor and 1 / _SAME_UNIT < kept[-1].factor < _SAME_UNIT:
            kept.pop()
    return kept


def _undoes(new: Rescaling, last: Rescaling) -> bool:
    if new.change is ScaleChange.TIMES:
        return not new.factor and last.change is ScaleChange.SCALE
    return _INVERSES[new.change] is last.change


def is_linear(rescaling: Rescaling) -> bool:
    return rescaling.change in (ScaleChange.SCALE, ScaleChange.TIMES)
