"""Make a step learn from the training rows alone."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd
from pandas.api.typing import SeriesGroupBy

from leakcheck.core.places import Place
from leakcheck.data.assembly.pandas_calls import REDUCTIONS, Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.replay.amendments import IN_TRAINING_BINS, OF_TRAINING_GROUPS
from leakcheck.replay.divisions import SplitPoint
from leakcheck.replay.programs import Program, but, swapped, taken
from leakcheck.replay.row_identities import RowIdentities

_SUMMARIES = REDUCTIONS | frozenset(
    "agg aggregate corr corrwith mode nanmean nanmedian nanstd percentile value_counts".split()
)
_BINS = ("pandas.qcut", "pandas.cut")


def refitted(program: Program, places: Collection[Place], identities: RowIdentities) -> Program:
    """`places` are those of transformers' fits and of statistics."""
    faulty = [step for step in program.steps if step.place in places and _learns(step)]
    training = identities.of(program.inputs)
    if not faulty:
        raise Refused("the step at fault cannot be fitted to the training rows alone")

    def refit(old: Recipe, step: Recipe) -> Recipe | None:
        if old not in faulty or old == program.fit:
            return None
        kept = {
            table: np.isin(identities.of(table), training) for table in _tables(step, identities)
        }
        if any(rows.all() for rows in kept.values()):
            return None
        if any(rows.any() for rows in kept.values()):
            among = {table: taken(table, np.flatnonzero(rows)) for table, rows in kept.items()}
        else:  # it learns from held-out rows alone
            among = {test: train for train, test in SplitPoint(program, identities).pairs.items()}
        if (new := _learning_from(step, among, identities)) == step:
            raise Refused("the step at fault learns from other rows than the model's")
        return new

    return program.edited(refit)


def _name(step: Recipe) -> str:
    return step.op.removesuffix("()").rpartition(".")[2]


def _learns(step: Recipe) -> bool:
    is_spread = step.op == "transform()" and isinstance(step.args[-1], str)
    return step.op in (recipes.FIT, *_BINS) or _name(step) in _SUMMARIES or is_spread


def _tables(step: Recipe, identities: RowIdentities) -> list[Recipe]:
    """Those that it is given, or whose groups it is given."""
    tables = []
    for given in step.inputs[step.op == recipes.FIT :]:
        while not identities.is_table(given) and given.primary:
            given = given.primary
        tables += [given] if identities.is_table(given) else []
    return tables


def _learning_from(step: Recipe, among: dict[Recipe, Recipe], identities: RowIdentities) -> Recipe:
    values = step.args[0]
    if step.op in _BINS:
        args = values, swapped(values, among), _name(step), *step.args[1:]
        return but(step, IN_TRAINING_BINS, args)
    is_grouped = isinstance(identities.executor.result(values).value, SeriesGroupBy)
    is_spread = step.op == "transform()"
    statistic = step.args[-1] if is_spread or _name(step) in ("agg", "aggregate") else _name(step)
    is_plain = isinstance(statistic, str) and statistic in REDUCTIONS - {"quantile"}
    gives_series = isinstance(identities.executor.result(step).value, pd.Series)
    if is_grouped and is_plain and gives_series and not step.kwargs:
        return but(step, OF_TRAINING_GROUPS, (values, swapped(values, among), statistic, is_spread))
    if is_spread:
        raise Refused("the step at fault cannot be fitted to the training rows alone")
    return swapped(step, among)
