"""A number for each row of the tables that are read, which the row keeps through every step."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import sparse

from leakcheck.data.assembly import provenance
from leakcheck.data.assembly.execution import Positions
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.replay.amendments import POOL
from leakcheck.replay.training_executor import TrainingExecutor, height

STACKS = (POOL, "pandas.concat", "numpy.concatenate", "numpy.vstack", "numpy.hstack")
_TABLES = (*provenance.TABLES, list, pd.api.extensions.ExtensionArray)


class RowIdentities:
    """A copy or a blend of a row has its number. An aggregate's rows have their own."""

    def __init__(self, executor: TrainingExecutor) -> None:
        self.executor = executor
        self._first: dict[Recipe, int] = {}
        self._known: dict[Recipe, Positions] = {}
        self.count = 0

    def of(self, recipe: Recipe) -> Positions:
        """Raises `Refused`."""
        pending = []
        for step in recipe.line:
            if step in self._known:
                break
            pending.append(step)
        for step in reversed(pending):
            self._known[step] = self._traced(step)
        return self._known[recipe]

    def keep_only(self, kept: Collection[Recipe]) -> None:
        self._known = {each: rows for each, rows in self._known.items() if each in kept}

    def is_table(self, recipe: Recipe) -> bool:
        value = self.executor.result(recipe).value
        return isinstance(value, _TABLES) or sparse.issparse(value)

    def pieces(self, recipe: Recipe) -> list[Recipe]:
        """The tables whose rows it puts one after another, if it does."""
        if recipe.op not in STACKS:
            return []
        total = sum(height(self.executor.result(each).value) for each in recipe.inputs)
        return list(recipe.inputs) if total == height(self.executor.result(recipe).value) else []

    def _traced(self, recipe: Recipe) -> Positions:
        result, primary = self.executor.result(recipe), recipe.primary
        if pieces := self.pieces(recipe):
            return np.concatenate([self.of(piece) for piece in pieces])
        if primary is None:
            return self._fresh(recipe)
        earlier, number = self._known[primary], recipe.inputs.index(primary)
        rows = result.traced.get(number)
        if rows is None and self.is_table(recipe):
            is_labelled = isinstance(result.value, pd.DataFrame | pd.Series)
            if is_labelled and hasattr(self.executor.result(primary).value, "index"):
                rows = provenance.positions(self.executor, recipe, number)
            elif height(result.value) != len(earlier):
                raise Refused("its rows cannot be traced")
        if rows is None:
            return earlier
        if (rows < 0).any() or (recipe.op in recipes.JOINS and len(np.unique(rows)) < len(rows)):
            return self._fresh(recipe)
        return earlier[rows]

    def _fresh(self, recipe: Recipe) -> Positions:
        if not self.is_table(recipe):
            raise Refused("its rows cannot be traced")
        rows = height(self.executor.result(recipe).value)
        if recipe not in self._first:
            self._first[recipe], self.count = self.count, self.count + rows
        return np.arange(rows) + self._first[recipe]
