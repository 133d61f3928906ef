"""The cut-off that an aggregate lacks: which of its rows were known at the prediction."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from leakcheck.data.assembly.assembling import AssembledTable
from leakcheck.data.assembly.contributions import contributions
from leakcheck.data.assembly.join_records import Dated, JoinQuestion, Lateness
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.assembly.point_in_time import is_late, record_times
from leakcheck.data.assembly.prediction_times import prediction_time
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe


class CutOff(NamedTuple):
    aggregate: Recipe
    grouped: Recipe
    kept: bytes  # positions among the grouped rows
    rows: int


def cut_off(table: AssembledTable, question: JoinQuestion, late: Lateness) -> CutOff:
    """Raises `Refused` unless leaving rows out gives the features as they stood."""
    parts = (each for at in late.features for each in contributions(table, question.features[at]))
    part = next(each for each in parts if each.step.digest == late.step)
    moment = prediction_time(table, question)
    if table.sample.share < 1:
        raise Refused("its events are too many to replay")
    steps = recipes.in_order([part.step])
    is_revised = late.dated != Dated.HAPPENED and any(s.op == "drop_duplicates()" for s in steps)
    if moment is None or len(part.pools) != 1 or is_revised:
        raise Refused("the values that it would have had at the prediction are not known")
    ((groups, rows, grouped),) = part.pools
    known = np.fmax.reduce([times for _, _, times in record_times(table, part)])
    verdicts = []
    for extreme in (np.fmin, np.fmax):
        moments = np.full(groups.max(initial=0) + 2, np.nan)
        extreme.at(moments, part.rows[part.rows >= 0], moment.times[part.rows >= 0])
        verdicts.append(is_late(np.append(known, np.nan)[rows], moments[groups]))
    if not np.array_equal(*verdicts):
        raise Refused("one aggregate serves predictions that are made at different moments")
    return CutOff(part.step, grouped, np.flatnonzero(~verdicts[0]).tobytes(), len(groups))
