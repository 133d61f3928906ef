"""How a column's lineage changes when it is recoded, combined or moved in time."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from leakcheck.core.places import Place
from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.facts.records import CENTRED, POSITION, Column, Horizon, Mark, Step
from leakcheck.facts.terms import Formula
from leakcheck.flow.state import rescaling
from leakcheck.flow.state.budget import joined
from leakcheck.flow.state.drafts import ByType
from leakcheck.flow.state.heap import token

MAX_FORMULA_SIZE = 40
ANY = "*"  # the origin of the columns of an unknown header, while they are only recoded


class Header:
    """The identity of a source's unknown columns. It collects the names that the code uses."""

    def __init__(self) -> None:
        self.serial = token().serial
        self.names: dict[str, None] = {}
        self.positions: dict[int, Column] = {}


def source_column(name: str, dtype: str | None = None) -> Column:
    return Column(name, name, name, frozenset((name,)), Formula("column", (name,)), dtype=dtype)


def unknown_columns() -> Column:
    return fresh(Header())._replace(origin=ANY, formula=Formula("column", (ANY,)))


def fresh(identity: Hashable = None) -> Column:
    """A column that owes nothing to any other."""
    identity = token() if identity is None else identity
    return Column(None, identity, None, frozenset((identity,)))


def position() -> Column:
    """Row numbers or index labels."""
    return fresh()._replace(dtype=POSITION)


def one_of(rest: Column, key: Hashable) -> Column:
    """The column of this name or position, among those that `rest` stands for."""
    if isinstance(key, str) and isinstance(rest.identity, Header):
        rest.identity.names[key] = None
        column = source_column(key)
        untouched = rest.formula is not None and rest.formula.op == "column"
        return rest._replace(
            name=key,
            identity=key,
            inputs=column.inputs,
            origin=key if rest.origin else None,
            formula=column.formula if untouched else None,
        )
    identity = (rest.identity, key)
    name = key if isinstance(key, str) else None
    inputs = frozenset((identity,))
    return rest._replace(name=name, identity=identity, origin=None, inputs=inputs, formula=None)


def formula(op: str | None, *args: Any) -> Formula | None:
    """None if the operation or a part of it is unknown, or if it has grown too large."""
    if op is None or any(arg is None for arg in args):
        return None
    made = Formula(op, args)
    pending = [made]
    for _ in range(MAX_FORMULA_SIZE):
        if not pending:
            return made
        pending += (arg for arg in pending.pop().args if isinstance(arg, Formula))
    return None


def with_steps(column: Column, steps: tuple[Step, ...]) -> Column:
    return column._replace(steps=joined(column.steps, steps)) if steps else column


def steps_of(columns: Iterable[Column]) -> tuple[Step, ...]:
    steps: tuple[Step, ...] = ()
    latest = steps
    for column in columns:
        if column.steps is not latest:  # neighbours mostly share theirs
            steps = joined(steps, latest := column.steps)
    return steps


def coarsened(column: Column, place: Place, how: Formula | None = None) -> Column:
    """A function of this column alone that merges its values, such as a threshold."""
    made_at = column.made_at or place
    scale = rescaling.changed(column, None, place)
    return column._replace(origin=None, formula=how, made_at=made_at, dtype=None, scale=scale)


def combined(columns: Sequence[Column], place: Place, how: Formula | None = None) -> Column:
    """A new column, computed from these on the same row."""
    identity = token()
    inputs: set[Hashable] = {identity}
    steps: tuple[Step, ...] = ()
    predictions: tuple[Any, ...] = ()
    past = future = None
    horizon: Horizon | None = None
    for column in columns:
        steps = joined(steps, column.steps)
        predictions = joined(predictions, column.predictions)
        past = past or column.past
        if column.sure:
            inputs |= column.inputs
            future = future or column.future
            if column.horizon and (not horizon or column.horizon.steps > horizon.steps):
                horizon = column.horizon
    lineage = frozenset(inputs)
    made = Column(None, identity, None, lineage, how, steps, past, future, place)
    return (
        made._replace(predictions=predictions, horizon=horizon) if predictions or horizon else made
    )


def obscured(columns: Iterable[Column], place: Place) -> Column:
    """A column made from these by code that may have used any of them, or none."""
    made = combined(list(columns), place)
    return made._replace(inputs=frozenset((made.identity,)), future=None, horizon=None)


def repeated(column: Column, place: Place) -> Column:
    """Some of this column's values, which may be those of other rows."""
    return obscured([column], place)._replace(scale=rescaling.pinned(column))


def looking_ahead(made: Column, column: Column, horizon: Horizon | None) -> Column:
    """`made` reads `column` so far ahead, which may itself look further."""
    if horizon and column.horizon:
        horizon = horizon._replace(steps=horizon.steps + column.horizon.steps)
    return made._replace(horizon=horizon) if horizon and horizon.steps > 0 else made


def shifted(column: Column, mark: Mark, periods: int | None, forward: bool) -> Column:
    """The column's value on an earlier row or, if `forward`, on a later one."""
    identity = (column.identity, periods) if periods is not None else token()
    lasting = column.future if column.future and column.future.lasting else None
    return column._replace(
        identity=identity,
        origin=None,
        inputs=frozenset((identity,)),
        formula=formula("shift", column.formula, periods),
        past=column.past if forward else column.past or mark,
        future=(column.future or mark) if forward else lasting,
        horizon=None,
        made_at=mark.place,
        scale=rescaling.pinned(column),
    )


def on_row(column: Column, offset: Amount) -> Hashable:
    """The identity of a column's value, this many rows from a loop's own."""
    return column.identity if offset == ZERO else (column.identity, offset)


def in_window(column: Column, mark: Mark, start: Amount, stop: Amount) -> Column:
    """The column's values on a run of rows, counted from a loop's own."""
    made = shifted(column, mark, None, forward=False)._replace(horizon=column.horizon)
    if column.future and column.future.what == CENTRED and stop.sign != -1:
        made = made._replace(future=column.future)  # its last row reaches past the window
    offsets = {start, stop.minus(Amount(constant=1))}
    if not start.terms and not stop.terms and start.constant <= 0 < stop.constant:
        offsets.add(ZERO)
    return made._replace(inputs=made.inputs | {on_row(column, offset) for offset in offsets})


def windowed(column: Column, mark: Mark, how: Formula | None, forward: bool = False) -> Column:
    """A summary of the row's own value and its neighbours'."""
    made = combined([column], mark.place, how)
    return made._replace(
        name=column.name,
        sure=column.sure,
        past=column.past or mark,
        future=column.future or (mark if forward else None),
    )


def patched(column: Column, by: Column, place: Place) -> Column:
    """The column with some of its values replaced, as another column decides."""
    if not any(isinstance(name, str) for name in by.inputs - column.inputs):
        return column
    return column._replace(inputs=column.inputs | by.inputs, made_at=column.made_at or place)


def either(first: Column, second: Column) -> Column:
    """One column that holds values of both: on different rows, or on different paths."""
    if first is second:
        return first
    return first._replace(
        steps=joined(first.steps, second.steps),
        predictions=joined(first.predictions, second.predictions),
        past=first.past or second.past,
        sure=first.sure and second.sure,
        scale=rescaling.of_either(first.scale, second.scale),
    )


def doubted(column: Column) -> Column:
    if ByType in map(type, column.steps):
        steps = tuple(step for step in column.steps if type(step) is not ByType)
        return column._replace(sure=False, steps=steps)
    return column._replace(sure=False) if column.sure else column


def kept_by_type(column: Column, selection: ByType) -> Column:
    steps = (*column.steps, selection) if column.sure else column.steps
    return column._replace(sure=False, steps=steps)


def beside_label(column: Column, label: Column) -> Column:
    """The label is taken from the columns of some type, so it is surely among those."""
    is_shown = any(type(step) is ByType and step in label.steps for step in column.steps)
    return column._replace(sure=True) if is_shown and column.identity == label.identity else column


def on_either_path(first: Column, second: Column) -> Column:
    """One column for two that took different paths. It has the faults of both."""
    if first is second:
        return first
    return either(first, second)._replace(
        inputs=first.inputs | second.inputs,
        future=first.future or second.future,
        one_hot=first.one_hot or second.one_hot,
        made_at=first.made_at or second.made_at,
        formula=first.formula if first.formula == second.formula else None,
        dtype=first.dtype if first.dtype == second.dtype else None,
        origin=first.origin if first.origin == second.origin else None,
    )
