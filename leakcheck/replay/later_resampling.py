"""Move resampling from before the split to the training rows."""

from __future__ import annotations

import numpy as np
import pandas as pd

from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.replay import programs
from leakcheck.replay.divisions import SplitPoint
from leakcheck.replay.programs import Program, but, taken, then
from leakcheck.replay.row_identities import RowIdentities
from leakcheck.replay.training_executor import height

_COUNTS = {recipes.RESAMPLE: "n_samples", "sample()": "n"}


class EarlyResampling:
    """The resampling that reaches the scored rows. `without` is the program that does none."""

    def __init__(self, program: Program, identities: RowIdentities) -> None:
        self._identities = identities
        steps = [*program.scored.line, *program.truth.line]
        self._samplers = [step for step in program.scored.line if step.op == recipes.RESAMPLED]
        self._by_hand = {step: table for step in steps if (table := self._copied_from(step))}
        self.is_found = bool(self._samplers or self._by_hand)
        removed = {step for step in steps if step.op == recipes.RESAMPLED}
        self.without = program.edited(
            lambda old, new: new.args[0] if old in removed else self._by_hand.get(old)
        )

    def _copied_from(self, step: Recipe) -> Recipe | None:
        """The table whose rows it repeats, by drawing them or by stacking its parts."""
        pieces = self._identities.pieces(step) or ([step.args[0]] if step.op in _COUNTS else [])
        rows = self._identities.of(step) if pieces else ()
        if len(np.unique(rows)) == len(rows):
            return None
        shared = (each for each in pieces[0].line if all(each in piece.line for piece in pieces))
        table = next(filter(self._identities.is_table, shared), None)
        value = self._identities.executor.value
        if table is None or np.shape(value(table))[1:] != np.shape(value(step))[1:]:
            raise Refused("the table that it resamples is not found")
        return table if len(np.unique(self._identities.of(table))) == height(value(table)) else None

    def on_training(self, program: Program, split: SplitPoint | None) -> Program:
        """It comes straight after the `split`, or else just before the fit."""
        for step in list(self._by_hand)[:1]:
            program = self._copying(program, step, split)
        for step in reversed(self._samplers):
            split = split and SplitPoint(program, self._identities)
            program = _sampling(program, step.args[2], split)
        return program

    def _copying(self, program: Program, step: Recipe, split: SplitPoint | None) -> Program:
        rows = self._identities.of
        training = rows(split.train if split else program.inputs)
        tables = {
            table: pd.Index(rows(table)).get_indexer(training) for table in self._by_hand.values()
        }
        share = len(training) / len(rows(self._by_hand[step]))

        def narrowed(old: Recipe, new: Recipe) -> Recipe | None:
            if old in tables:
                return taken(old, tables[old])
            count = new.kwargs.get(key := _COUNTS.get(old.op, ""))
            if not isinstance(count, int) or new == old:
                return None
            return but(new, kwargs={**new.kwargs, key: round(count * share)})

        if min(map(np.min, tables.values())) < 0:
            raise Refused("the table that it resamples is not the one that it splits")
        copies = pd.Index(training).get_indexer(rows(programs.edited([step], narrowed)[0]))
        if split is None:
            return program.fitted_to(lambda table: taken(table, copies))
        return program.swapped({first: taken(first, copies) for first in split.pairs})


def _sampling(program: Program, sampler: Recipe, split: SplitPoint | None) -> Program:
    inputs, labels = program.inputs, program.labels
    own = [each for each in labels.line if split and each in split.pairs and each != split.train]
    if split and own:
        inputs, labels = split.train, own[0]
    made = {
        table: then(table, recipes.RESAMPLED, which, sampler, inputs, labels)
        for which, table in enumerate((inputs, labels))
    }
    return program.swapped(made) if own else program.fitted_to(lambda table: made[table])
