"""Whether joined columns use rows from after the prediction, and whether a join repeats labels."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from leakcheck.data.assembly.assembling import AssembledTable
from leakcheck.data.assembly.contributions import Contribution, contributions
from leakcheck.data.assembly.join_records import (
    Dated,
    JoinQuestion,
    JoinVerdicts,
    Lateness,
    Repeats,
)
from leakcheck.data.assembly.key_samples import join_keys
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.assembly.prediction_times import (
    DAY,
    PredictionTime,
    complete_dates,
    prediction_time,
    seconds,
)
from leakcheck.data.columns import column_names
from leakcheck.data.scan.derive import derive
from leakcheck.facts import recipes

_STRAY_SHARE = 0.01  # fewer late rows are slips in the data
_FEWEST_LATE = 3
_WITH_HISTORY = 0.25  # of the rows; no event comes before a date of birth or of signing up
_FEWEST_LABELLED = 20  # a smaller table only translates codes
_LEAST_REPEATED = 0.1


def judge_joins(table: AssembledTable, question: JoinQuestion) -> JoinVerdicts:
    moment = prediction_time(table, question)
    kept = np.ones(len(table.frame), bool)
    for condition in question.conditions:
        kept &= derive(condition, table.frame).eq(True).to_numpy(bool, na_value=False)
    found: dict[Lateness, list[int]] = {}
    untraced: list[int] = []
    for feeds in dict.fromkeys(question.features):
        features = [at for at, others in enumerate(question.features) if others == feeds]
        try:
            for each in contributions(table, feeds):
                for late in _lateness(table, each, moment, kept):
                    found.setdefault(late, []).extend(features)
        except Refused:
            untraced += features
    lateness = (each._replace(features=tuple(sorted({*at}))) for each, at in found.items())
    return JoinVerdicts(
        tuple(lateness), _repeats(table, question, kept), tuple(untraced), table.sample.share
    )


def is_late(times: Any, moments: Any) -> Any:
    """A date without a time of day is neither before nor after a moment on that day."""
    if not np.nansum(times % DAY) or not np.nansum(moments % DAY):
        times, moments = times // DAY, moments // DAY
    return times > moments


def _lateness(
    table: AssembledTable, part: Contribution, moment: PredictionTime | None, kept: Any
) -> Iterator[Lateness]:
    """By the first date that shows it. A statistic of the model's own rows has other rules."""
    if part.read in table.base.line:
        return
    records, taken_in = list(record_times(table, part)), (part.step.digest, part.read.args[0].name)
    if part.pools and not records:
        timed = filter(column_names.says_time, map(str, table.sample.frame(part.read)))
        yield from [Lateness((), *taken_in, name, "") for name in timed][:1]
    grouping = [each for each in part.step.inputs[0].line if each.op == "groupby()"]
    keys = tuple(sorted(name for key in join_keys(grouping) for name in key))
    if part.step in table.base.line and any(column in keys for column, _, _ in records):
        return  # each of the model's rows sums up its own period
    for column, dated, times in records:
        where = (), *taken_in, column
        if moment is None or not (moment.is_stated or _bears_out(moment, table, part, times)):
            yield from [Lateness((), *taken_in, "", "")] if part.pools else []
            return
        latest, moments = part.latest(times)[kept], moment.times[kept]
        late = is_late(latest, moments)
        if late.sum() >= max(_FEWEST_LATE, _STRAY_SHARE * len(late)):
            days = int(np.ceil((latest - moments)[late].max() / DAY))
            counts = int(late.sum()), len(late), days
            yield Lateness(*where, dated, moment.name, moment.is_stated, *counts, keys)
            return


def _bears_out(
    moment: PredictionTime, table: AssembledTable, part: Contribution, times: Any
) -> bool:
    """Whether a guess holds: the code has no cut-off of its own, and events come before it."""
    for step in recipes.in_order([part.step]):
        if step.op in ("<", "<=", ">", ">=") and len(step.inputs) == 2:
            sides = (table.executor.result(each).value for each in step.inputs)
            if part.pools and all(isinstance(s, pd.Series) and s.dtype.kind == "M" for s in sides):
                return False
    has_history = is_late(moment.times, -part.latest(-times)).mean() >= _WITH_HISTORY
    return bool(has_history) or not moment.needs_history


def record_times(table: AssembledTable, part: Contribution) -> Iterator[tuple[str, Dated, Any]]:
    """The dates before which a file's row cannot have been known.

    An event is known from its earliest date on: a later one, such as a due date, may be planned.
    """
    frame = table.sample.frame(part.read)
    dates = complete_dates(frame.reset_index() if any(frame.index.names) else frame)
    steps = recipes.in_order([table.base, *table.later])
    keys = [name for key in join_keys(steps) for name in key if name in frame and name not in dates]
    are_events = bool(part.pools) or (bool(keys) and bool(frame.duplicated(keys).any()))
    first = min(dates, key=lambda name: dates[name].mean(), default=None)
    if first and are_events:
        yield first, Dated.HAPPENED, seconds(dates[first])
    for name, column in dates.items():
        is_stamp = column_names.says_written(name)
        if are_events and name != first and (is_stamp or _tells_versions(frame, keys, dates, name)):
            yield name, Dated.WRITTEN, seconds(column)
        elif is_stamp and not are_events:
            yield name, Dated.UPDATED, seconds(column)


def _tells_versions(
    frame: pd.DataFrame, keys: list[str], dates: dict[str, pd.Series], name: str
) -> bool:
    """Whether it is mostly the event's own time, and later only in a second row for that event."""
    for other, event in dates.items():
        versions = pd.DataFrame(
            {key: frame[key].to_numpy() for key in keys} | {"": event.to_numpy()}
        )
        is_later = is_late(seconds(dates[name]), seconds(event))
        if other != name and 0 < is_later.mean() < 0.5:
            if versions.duplicated(keep=False).to_numpy()[is_later].all():
                return True
    return False


def _repeats(table: AssembledTable, question: JoinQuestion, kept: Any) -> Repeats | None:
    """The label's own rows may be the model's first ones, or be joined on."""
    steps = list(table.base.line)
    joined = [feed for feed in question.label if feed.recipe in steps and feed.number is not None]
    with suppress(Refused):
        if joined:
            part = next(contributions(table, joined), None)
            return part and _repeated(part.rows[kept], joined[0].recipe)
        for join in reversed([step for step in steps if step.op in recipes.JOINS and step.primary]):
            if found := _repeated(table.line.rows_in(join.primary or join)[kept], join):
                own = table.executor.result(join).traced[join.inputs.index(join.primary or join)]
                if _repeated(own, join):
                    return found
    return None


def _repeated(rows: Any, join: recipes.Recipe) -> Repeats | None:
    rows = rows[rows >= 0]
    labelled, key = len(np.unique(rows)), next(join_keys([join]), None)
    if key and _FEWEST_LABELLED <= labelled <= (1 - _LEAST_REPEATED) * len(rows):
        follows_split = any(step.op in (recipes.SPLIT, "sample()") for step in join.line)
        return Repeats(min(key), len(rows), labelled, follows_split)
    return None
