"""Which rows of its inputs each row of a recipe's result comes from."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from leakcheck.data.assembly.execution import Executor, Positions
from leakcheck.data.assembly.pandas_calls import CHOOSES_ROWS, KEEPS_POSITIONS, Refused
from leakcheck.facts.recipes import JOINS, Recipe

TABLES = (pd.DataFrame, pd.Series, np.ndarray, pd.Index)
_ADD_ROWS = JOINS | {"reindex()", "asfreq()", "pandas.concat", "combine_first()"}


def table_behind(executor: Executor, recipe: Recipe) -> Any:
    """Its result, or for a view such as `loc`, `dt` or a window, the table that it is of."""
    while not isinstance(value := executor.result(recipe).value, TABLES):
        if not recipe.inputs:
            raise Refused("its rows cannot be traced")
        recipe = recipe.inputs[0]
    return value


def positions(executor: Executor, recipe: Recipe, number: int) -> Positions | None:
    """For each of the result's rows, its row in that input. None if they are the same rows."""
    result = executor.result(recipe)
    if number in result.traced:
        return result.traced[number]
    ours, theirs = (table_behind(executor, each) for each in (recipe, recipe.inputs[number]))
    name = recipe.op.removesuffix("()")
    if name == "map" and number:
        return _by_label(theirs.index, pd.Index(table_behind(executor, recipe.inputs[0])))
    if recipe.op == "pandas.concat" and recipe.primary is None:
        start = sum(len(table_behind(executor, each)) for each in recipe.inputs[:number])
        rows = np.arange(len(ours)) - start
        return np.where((rows >= 0) & (rows < len(theirs)), rows, -1)
    is_labelled = hasattr(ours, "iloc") and hasattr(theirs, "iloc")
    if len(ours) == len(theirs) and name not in CHOOSES_ROWS:
        if not is_labelled or name in KEEPS_POSITIONS or ours.index.equals(theirs.index):
            return None
    if not is_labelled or recipe.kwargs.get("ignore_index"):
        raise Refused("its rows cannot be traced")
    return _by_label(theirs.index, ours.index)


def _by_label(index: pd.Index, labels: pd.Index) -> Positions:
    if not index.is_unique or index.nlevels != labels.nlevels:
        raise Refused("its rows cannot be traced")
    return np.asarray(index.get_indexer(labels), np.intp)


def followed(rows: Positions, step: Positions | None) -> Positions:
    return rows if step is None else np.append(step, -1)[rows]


class Line:
    """The rows of one recipe, as rows of others that come from the same ones."""

    def __init__(self, executor: Executor, recipe: Recipe) -> None:
        self._executor, self._last = executor, recipe
        self._rows = {recipe: np.arange(len(table_behind(executor, recipe)))}
        self.steps = set(recipe.line)

    def rows_in(self, other: Recipe) -> Positions:
        if other not in self.steps:
            return self._on_branch(other)
        while other not in self._rows and (primary := self._last.primary):
            step = positions(self._executor, self._last, self._last.inputs.index(primary))
            if step is not None and (step < 0).any() and self._last.op not in _ADD_ROWS:
                raise Refused("its rows cannot be traced")
            self._rows[primary], self._last = followed(self._rows[self._last], step), primary
        return self._rows[other]

    def _on_branch(self, other: Recipe) -> Positions:
        fork = next((step for step in other.line if step in self.steps), None)
        if fork is None:
            raise Refused("it is made from other rows than the model's")
        ours, theirs = self.rows_in(fork), Line(self._executor, other).rows_in(fork)
        if pd.Index(theirs[theirs >= 0]).has_duplicates:
            raise Refused("its rows cannot be traced")
        inverse = np.full(max(ours.max(initial=0), theirs.max(initial=0)) + 2, -1)
        inverse[theirs] = np.arange(len(theirs))
        inverse[-1] = -1
        return inverse[ours]


def taken(values: Any, rows: Positions) -> Any:
    """Those rows of a frame or a series, numbered from 0. Row -1 is missing."""
    values = values.reset_index(drop=True)
    return (values.reindex(rows) if (rows < 0).any() else values.take(rows)).reset_index(drop=True)
