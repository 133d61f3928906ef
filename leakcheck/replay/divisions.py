"""Where a program parts its training rows from its held-out ones, and how to part them anew."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from leakcheck.data.assembly.execution import Positions
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.columns.column_names import key_prefix
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.replay.amendments import POOL
from leakcheck.replay.programs import Program, taken
from leakcheck.replay.row_identities import RowIdentities

_SHUFFLES = ("sample()", recipes.SHUFFLE)


class SplitPoint:
    """`pairs` gives, for the first step of each table's training side, that of its other side."""

    def __init__(self, program: Program, identities: RowIdentities) -> None:
        self._program, self._identities = program, identities
        self.train, self.test = self.sides(program.inputs, program.scored)
        self.rows = np.concatenate([identities.of(self.train), identities.of(self.test)])
        self.pairs = {self.train: self.test}
        seconds = list(self._like(self.test))
        for first in self._like(self.train):
            partners = (each for each in seconds if self._outline(each) == self._outline(first))
            if first not in self.pairs and (second := next(partners, None)):
                self.pairs[first] = second

    def _value(self, recipe: Recipe) -> Any:
        return self._identities.executor.result(recipe).value

    def sides(self, ours: Recipe, theirs: Recipe) -> tuple[Recipe, Recipe]:
        """The first steps in which these two tables have rows of their own."""
        found = []
        for own, other in ((ours, theirs), (theirs, ours)):
            shared = set(other.line)
            steps = (step for step in own.line if step not in shared and self._changes_rows(step))
            found.append([None, *steps][-1])
        first, second = found
        if first is None or second is None:
            raise Refused("the step that splits its rows is not found")
        return first, second

    def _changes_rows(self, step: Recipe) -> bool:
        rows = self._identities.of
        return step.primary is None or not np.array_equal(rows(step), rows(step.primary))

    def _like(self, side: Recipe) -> Iterator[Recipe]:
        for step in self._program.steps:
            with suppress(Refused):
                if step.primary and self._identities.is_table(step) and self._changes_rows(step):
                    if np.array_equal(self._identities.of(step), self._identities.of(side)):
                        yield step

    def _outline(self, step: Recipe) -> tuple[Any, ...]:
        value = self._value(step)
        names = list(getattr(value, "columns", [getattr(value, "name", None)]))
        return step.primary, np.shape(value)[1:], names

    def order(self) -> Positions:
        """Positions in `rows`, in the order that the code had them in before any shuffle."""
        earlier = list(self.train.line)[1:]
        shuffles = [at for at, step in enumerate(earlier) if step.op in _SHUFFLES]
        earlier = earlier[shuffles[-1] + 1 :] if shuffles else earlier
        rank = np.zeros(self._identities.count, int)
        for step in earlier[:1]:
            rows = self._identities.of(step)
            rank[rows] = np.arange(len(rows))
        return np.argsort(rank[self.rows], kind="stable")

    def sorted_dates(self) -> str | None:
        """The column of dates that the code sorts by, if it does."""
        for step in (step for step in self.train.line if step.op == "sort_values()"):
            frame, by = self._value(step), step.kwargs.get("by", step.args[-1])
            for name in by if isinstance(by, list) else [by]:
                if isinstance(name, str) and name in frame and frame[name].dtype.kind == "M":
                    return name
        return None

    def pool(self, first: Recipe) -> Recipe:
        return recipes.composed(POOL, (first, self.pairs[first]), {}, first.place)

    def anew(self, train: Positions, test: Positions) -> Program:
        """The program with these positions in `rows` on each side."""
        swaps: dict[Recipe, Recipe] = {}
        for first, second in self.pairs.items():
            swaps |= {first: taken(self.pool(first), train), second: taken(self.pool(first), test)}
        return self._program.swapped(swaps)


def column_of(tables: Sequence[Recipe], name: str, identities: RowIdentities) -> pd.Series:
    """A column's value for each of these tables' rows, from the last step that still has it."""
    return pd.concat([_column(table, name, identities) for table in tables])


def _column(table: Recipe, name: str, identities: RowIdentities) -> pd.Series:
    for step in table.line:
        frame = identities.executor.result(step).value
        if isinstance(frame, pd.DataFrame) and name in (*frame.columns, *frame.index.names):
            values = frame[name] if name in frame else frame.index.get_level_values(name)
            by_row = pd.Series(values.array, identities.of(step))
            by_row = by_row[~by_row.index.duplicated()]
            if np.isin(identities.of(table), by_row.index).all():
                return by_row[identities.of(table)]
    raise Refused(f"`{name}` is not in the table that is split")


def group_codes(tables: Sequence[Recipe], name: str, identities: RowIdentities) -> Positions:
    keys = column_of(tables, name, identities)
    if keys.nunique() > 0.9 * len(keys):  # each row has its own name, which starts with its group's
        keys = keys.astype(str).map(key_prefix)
    if keys.nunique() < 2:
        raise Refused(f"the groups cannot be told from `{name}`")
    return np.asarray(pd.factorize(keys, sort=True)[0], np.intp)
