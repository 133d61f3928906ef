"""How a column's scale follows what is done to its values."""

from __future__ import annotations

from leakcheck.core.places import Place
from leakcheck.facts.records import Column, StepKind
from leakcheck.facts.scales import Rescaling, ScaleChange, ValueScale
from leakcheck.flow.state.heap import token

MAX_RESCALINGS = 12


def changed(
    column: Column, change: ScaleChange | None, place: Place, factor: float | None = None
) -> ValueScale:
    """After a function of each value alone, which leaves classes as classes. None is any such."""
    scale = column.scale
    if change is None or len(scale.history) >= MAX_RESCALINGS:
        return ValueScale(token(), (), scale.classed_at)
    return scale._replace(history=(*scale.history, Rescaling(change, place, factor)))


def rescaled(column: Column, change: ScaleChange | None, place: Place) -> Column:
    return column._replace(scale=changed(column, change, place))


def lost(column: Column) -> Column:
    return column._replace(scale=ValueScale(token()))


def cut(column: Column, place: Place) -> Column:
    """Cut to classes, as by a threshold."""
    classed_at = (column.scale.classed_at or place) if column.predictions else None
    return column._replace(scale=ValueScale(token(), (), classed_at))


def rounded(column: Column, place: Place) -> Column:
    """Whole numbers keep their scale. Of scores that were not stretched, they are classes."""
    scale = column.scale
    is_stretched = not all(each.factor and each.factor <= 1 for each in scale.history)
    if not column.predictions or is_stretched or scale.classed_at:
        return column
    return column._replace(scale=scale._replace(classed_at=place))


def averaged(column: Column) -> Column:
    """A mean or a sum of classes is a count of votes."""
    scale = column.scale
    return column._replace(scale=scale._replace(classed_at=None)) if scale.classed_at else column


def of_sum(first: ValueScale, second: ValueScale) -> ValueScale:
    """Predictions that are blended keep a scale which they share, but for their weights."""
    ours, theirs = (
        ValueScale(
            s.since, tuple(each for each in s.history if not (each.factor and each.factor < 1))
        )
        for s in (first, second)
    )
    return of_either(ours, theirs)


def of_either(first: ValueScale, second: ValueScale) -> ValueScale:
    if first == second:
        return first
    classed_at = second.classed_at and first.classed_at
    if first._replace(classed_at=None) == second._replace(classed_at=None):
        if bool(first.classed_at) == bool(second.classed_at):
            return first
    return ValueScale(token(), (), classed_at)


def pinned(column: Column) -> ValueScale:
    """Its scale, for a column with another identity that holds the same values."""
    scale = column.scale
    return scale if scale.of is not None else scale._replace(of=column.identity)


def accounted(column: Column) -> ValueScale:
    """Its scale, unless a scaler has reached it by a way that was not followed."""
    is_scaled = any(step.kind is StepKind.SCALER for step in column.steps)
    is_noted = any(each.change is ScaleChange.SCALE for each in column.scale.history)
    if is_scaled and not is_noted:
        return ValueScale(column.scale.since or column.steps[-1].place, of=pinned(column).of)
    return pinned(column)
