"""When each of a model's predictions is made, by the settings or else by the code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakcheck.data.assembly.assembling import AssembledTable
from leakcheck.data.assembly.contributions import describing
from leakcheck.data.assembly.join_records import Feeds, JoinQuestion
from leakcheck.data.assembly.key_samples import join_keys
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.columns import column_names
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe

DAY = 86_400
_LATER_SIDE = {"<": 1, "<=": 1, ">": 0, ">=": 0, "-": 0}  # the operand that should be the later
_KEEPS_TIME = ("pandas.to_datetime", "dt", "date", "normalize()", "values")


class PredictionTime(NamedTuple):
    times: Any  # in seconds, for each of the model's rows
    name: str
    is_stated: bool = True
    needs_history: bool = False  # it may be the date on which the row's subject began


def seconds(dates: pd.Series) -> Any:
    naive = dates.dt.tz_convert(None) if dates.dt.tz else dates
    return (naive - pd.Timestamp(0)).dt.total_seconds().to_numpy(float, na_value=np.nan)


def complete_dates(frame: pd.DataFrame) -> dict[str, pd.Series]:
    """A date with gaps is of something that may never happen, and not of the row."""
    dates = ((str(name), column) for name, column in frame.items() if column.dtype.kind == "M")
    return {name: column for name, column in dates if column.notna().mean() >= 0.99}


def prediction_time(table: AssembledTable, question: JoinQuestion) -> PredictionTime | None:
    """Of several that the code suggests, the latest, so that none is taken too early."""
    reader = _Bounds(table, question)
    if question.time in reader.every_date:
        return reader.of_column(question.time)
    bounds = list(reader.stated())
    by_row = [bound for bound in bounds if np.ndim(bound.times)]
    named = [name for name in reader.dates if column_names.says_prediction_time(name)]
    found = by_row or [*bounds, *map(reader.of_column, named)]
    if not by_row and not named and (own := reader.own_time()):
        found.append(reader.of_column(own)._replace(is_stated=False))
    if not found:
        only = list(reader.dates)
        if len(only) != 1 or column_names.says_start_or_end(only[0]):
            return None
        return reader.of_column(only[0])._replace(is_stated=False, needs_history=True)
    latest = np.fmax.reduce([np.broadcast_to(each.times, len(table.frame)) for each in found])
    return max(found, key=lambda each: np.nanmean(each.times))._replace(times=latest)


class _Bounds:
    def __init__(self, table: AssembledTable, question: JoinQuestion) -> None:
        self._table = table
        self._own = {step for end in (table.base, *table.later) for step in end.line}
        self._of_label = set(_sides([question.label]))
        self._of_features = _sides(question.features)
        *_, self._root = table.base.line
        # The label may come with its own date, in a table that is joined on.
        made = {each.title for step in self._own for each in step.makes}
        labelled = {each.title for feed in question.label for each in feed.recipe.makes}
        names = [name for name in table.frame if name not in made or name in labelled]
        self.dates = complete_dates(table.frame[names])
        with suppress(Refused):
            for part in describing(table):
                for name, dates in complete_dates(table.sample.frame(part.read)).items():
                    times = pd.to_datetime(pd.Series(part.latest(seconds(dates))), unit="s")
                    self.dates.setdefault(name, times)
        self.every_date = {str(n): c for n, c in table.frame.items() if c.dtype.kind == "M"}
        self.every_date |= self.dates
        # A cut-off may be worked out from the row's own date, before anything is joined on.
        early = takewhile(lambda step: step.op not in recipes.JOINS, [*table.base.line][:-1][::-1])
        own = (step for step in early if step.files == self._root.files)
        worked_out = {each.title for step in own for each in step.makes}
        self._bounding = self.dates.keys() | (worked_out & self.every_date.keys())

    def of_column(self, name: str) -> PredictionTime:
        return PredictionTime(seconds(self.every_date[name]), f"`{name}`")

    def stated(self) -> Iterator[PredictionTime]:
        """Where events are cut off, where the label's period starts, or what ages count from."""
        for step in recipes.in_order([self._table.base, *self._table.later]):
            if step.op == "pandas.merge_asof":
                yield from self._bound(step.kwargs.get("left_on") or step.kwargs.get("on"), step)
            elif step.op == "between()" and step in self._of_features and step.args[2:]:
                yield from self._bound(step.args[2], step)
            elif step.op in _LATER_SIDE and len(step.args) == 2:
                later, earlier = (
                    step.args[_LATER_SIDE[step.op]],
                    step.args[1 - _LATER_SIDE[step.op]],
                )
                is_age = step.op == "-"
                of_features = step in self._of_features or (is_age and step not in self._of_label)
                # On the model's own rows, a constant may be where they are split.
                of_features |= step not in self._of_label and bool(self._shift(later))
                if of_features and self._is_event(earlier):
                    yield from self._bound(later, step)
                elif step in self._of_label and not is_age and self._is_event(later):
                    yield from self._bound(earlier, step)

    def own_time(self) -> str | None:
        """The date of a row that is an event itself: the code orders by it, or a key recurs."""
        sorts = (step for step in self._own if step.op == "sort_values()")
        keys = (np.atleast_1d(step.kwargs.get("by", step.args[1:2])).ravel() for step in sorts)
        if ordering := [name for names in keys for name in names if name in self.dates]:
            return str(min(ordering))
        if len(self.dates) != 1 or self._root.op != recipes.READ:
            return None
        rows = self._table.executor.result(self._root).value
        joined = {name for key in join_keys(list(self._own)) for name in key if name in rows}
        recurs = joined and not any(rows[name].is_unique for name in joined)
        return next(iter(self.dates)) if recurs else None

    def _value(self, operand: Any) -> Any:
        with suppress(Refused):
            if isinstance(operand, Recipe) and not _is_in_lambda(operand):
                return self._table.executor.result(operand).value
        return operand

    def _is_event(self, operand: Any) -> bool:
        value = self._value(operand)
        return isinstance(value, pd.Series) and value.dtype.kind == "M" and not self._shift(operand)

    def _shift(self, operand: Any) -> tuple[str, float] | None:
        """One of the model's own dates, and the seconds that are added to it."""
        if not isinstance(operand, Recipe):
            return None
        if operand.op == recipes.GET and isinstance(name := operand.args[1], str):
            is_ours = self._root.files <= operand.files
            return (name, 0) if name in self._bounding and is_ours else None
        found = self._shift(operand.args[0]) if operand.args else None
        if found and operand.op in ("+", "-"):
            with suppress(TypeError, ValueError):
                offset = (pd.Timestamp(0) + self._value(operand.args[1])).timestamp()
                return found[0], found[1] + (offset if operand.op == "+" else -offset)
        return found if operand.op in _KEEPS_TIME else None

    def _bound(self, operand: Any, step: Recipe) -> Iterator[PredictionTime]:
        is_name = isinstance(operand, str) and operand in self._bounding
        if shift := (operand, 0) if is_name else self._shift(operand):
            times, name, *_ = self.of_column(shift[0])
            # Ages, and windows that end early, still count from the moment itself.
            yield PredictionTime(times + max(shift[1], 0), name)
        elif isinstance(value := self._value(operand), str | date):
            with suppress(ValueError):
                name = f"the cut-off on line {step.place.line} of {step.place.path.name}"
                yield PredictionTime(pd.Timestamp(value).timestamp(), name)


def _is_in_lambda(recipe: Recipe) -> bool:
    inner = recipes.in_order([recipe]) if not recipe.files else ()
    return any(step.op == recipes.PARAMETER for step in inner)


def _sides(columns: Iterable[Feeds]) -> set[Recipe]:
    """All the work on the tables that are joined on, or summed up, for these columns."""
    feeds = (feed for column in columns for feed in column)
    return set(recipes.in_order(feed.recipe.inputs[feed.number or 0] for feed in feeds))
