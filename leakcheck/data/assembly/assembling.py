"""One table with a row for each of a model's, and every column that its formulas name."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leakcheck.data.assembly.execution import Executor
from leakcheck.data.assembly.key_samples import KeySample
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.assembly.provenance import Line, taken
from leakcheck.data.read.fragments import Reader
from leakcheck.data.views import Assembly, TableRef
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Made, Recipe


class AssembledTable:
    """`frame` has the rows of the assembly's base, numbered from 0. Raises `Refused`.

    Its columns are those of the file that the rows come from, as they were read, and those that
    were made since, under their titles. `lost` says why any of them is lacking.
    """

    def __init__(self, assembly: Assembly, reader: Callable[[TableRef], Reader]) -> None:
        self.base, self.later = assembly
        self.sample = KeySample(recipes.in_order([self.base, *assembly.later]), reader)
        self.executor = Executor(self.sample.frame)
        self.line = Line(self.executor, self.base)
        self.lost: dict[str, str] = {}
        columns = dict(self._as_read(self.base, self.line).items())
        makers = (step for end in (self.base, *assembly.later) for step in [*end.line][::-1])
        for recipe in dict.fromkeys(makers):
            is_asked = recipe in assembly.later
            for made in recipe.makes:
                if is_asked or made.title == made.name or recipe in self.line.steps:
                    self._add(columns, recipe, made)
        self.frame = pd.DataFrame(columns)
        if self.frame.empty:
            raise Refused("no row is left")

    @cached_property
    def numbers(self) -> Any:
        """Each row's number in the file that it comes from. Else they count from 1."""
        *_, root = self.base.line
        if root.op != recipes.READ:
            return np.arange(1, len(self.frame) + 1)
        return np.append(self.sample.numbers[root], 0)[self.line.rows_in(root)]

    def _add(self, columns: dict[str, pd.Series], recipe: Recipe, made: Made) -> None:
        try:
            values = taken(self._column(recipe, made), self.line.rows_in(recipe))
        except Refused as refusal:
            self.lost[made.title] = str(refusal)
            return
        # The sides of a split may each be given the same column.
        earlier = columns.get(made.title)
        columns[made.title] = values if earlier is None else earlier.combine_first(values)

    def _column(self, recipe: Recipe, made: Made) -> pd.Series:
        value, lost, _ = self.executor.result(recipe)
        if isinstance(value, pd.DataFrame):
            if made.name in value.index.names and made.name not in value:
                value = value.index.get_level_values(made.name)
            elif made.name in value:
                value = value[made.name]
        if np.ndim(value) != 1:
            unnamed = f"line {recipe.place.line} gives no one column of that name"
            raise Refused(lost.get(str(made.name), unnamed))
        column = pd.Series(value)
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object).infer_objects()
        return column.dt.total_seconds() if column.dtype.kind == "m" else column

    def _as_read(self, recipe: Recipe, line: Line) -> pd.DataFrame:
        """The files' own columns, for a recipe's rows. An aggregate has none."""
        *_, root = recipe.line
        rows = line.rows_in(root)
        if root.op == recipes.READ:
            frame = self.sample.frame(root)
            frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
            return taken(frame, rows)
        if root.op != "pandas.concat":
            return pd.DataFrame(index=range(len(rows)))
        pieces = [self._as_read(piece, Line(self.executor, piece)) for piece in root.inputs]
        return taken(pd.concat(pieces), rows)
