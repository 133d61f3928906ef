"""A model's program for each fold, as written or with some of its faults corrected."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from leakcheck.data.assembly.execution import Positions
from leakcheck.data.assembly.pandas_calls import ALONG_ROWS, Refused
from leakcheck.facts import algebra, recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Model, Score
from leakcheck.facts.rows import Side
from leakcheck.replay import feature_corrections, programs, score_corrections
from leakcheck.replay.corrections import Change, Plan, subjects
from leakcheck.replay.divisions import SplitPoint, column_of, group_codes
from leakcheck.replay.later_resampling import EarlyResampling
from leakcheck.replay.programs import Program, but, taken
from leakcheck.replay.row_identities import RowIdentities
from leakcheck.replay.splitting import FOLDS, NewSplit
from leakcheck.replay.training_only import refitted

_RESPLITS = {Change.BY_GROUP, Change.BY_TIME, Change.AT_RANDOM}
_FILLS = {"ffill", "bfill", "interpolate", "rank"}  # these make no table a series in time
_LARGE = 10_000  # rows; from here, one split is as steady as five folds


class Corrector:
    """A model that the code never scores is cross-validated."""

    def __init__(
        self, model: Model, score: Score | None, plan: Plan, identities: RowIdentities
    ) -> None:
        self._model, self._score, self._plan = model, score, plan
        self._identities, self._executor = identities, identities.executor
        self._changes = {correction.change for correction in plan}
        self._changes |= set() if score else {Change.CROSS_VALIDATE}
        self._refits = subjects(plan, Change.REFIT)
        self._twins: pd.Series | None = None

    def programs(self, written: Program, over_folds: bool, classifies: bool) -> list[Program]:
        program = self._distinct(written) if Change.DISTINCT in self._changes else written
        if self._score and Change.FROM_SCORES in self._changes:
            program = score_corrections.from_scores(program, self._score)
        if self._score and Change.ONE_SCALE in self._changes:
            program = score_corrections.on_one_scale(program, self._model, self._score)
        program = feature_corrections.corrected(program, self._plan, self._model, self._executor)
        moves = not self._changes.isdisjoint({Change.RESAMPLE_LATER, Change.CROSS_VALIDATE})
        if Change.CROSS_VALIDATE in self._changes and (unused := _on_unused_side(program)):
            self._changes.remove(Change.CROSS_VALIDATE)
            program = unused
        early = EarlyResampling(program, self._identities) if moves else None
        if early and not early.is_found and Change.RESAMPLE_LATER in self._changes:
            raise Refused("the resampled rows do not reach the replayed score")
        program = early.without if early else program
        learned = [step for step in self._model.features.steps if step.learns]
        if crosses := Change.CROSS_VALIDATE in self._changes:
            self._refits += [step.place for step in learned]
            folds = self._cross_validated(program, classifies)
        elif self._changes & _RESPLITS:
            folds = self._split_anew(program, classifies)
        else:
            folds = self._turns(program) if over_folds else iter([program])
        if Change.UNSEEN in self._changes:
            self._refits += [s.place for s in learned if algebra.same(s.rows, self._model.rows)]
        found = []
        for fold in folds:
            fold = self._apart(fold)
            fold = refitted(fold, self._refits, self._identities) if self._refits else fold
            if early and early.is_found:
                fold = early.on_training(
                    fold, None if crosses else SplitPoint(fold, self._identities)
                )
            found.append(fold)
        return found

    def _turns(self, program: Program) -> Iterator[Program]:
        (fold,) = (step for step in program.steps if step.op == recipes.FOLD)
        for number in range(len(self._executor.folds(fold))):
            yield program.swapped({fold: but(fold, args=(number, *fold.args[1:]))})

    def _split_anew(self, program: Program, classifies: bool) -> Iterator[Program]:
        point = SplitPoint(program, self._identities)
        order, sides = point.order(), (point.train, point.test)
        in_order = Change.BY_TIME in self._changes
        if in_order and (time := subjects(self._plan, Change.BY_TIME)[0] or point.sorted_dates()):
            times = column_of(sides, time, self._identities)
            times = times if times.dtype.kind in "iufM" else pd.to_datetime(times)
            order = order[np.argsort(times.to_numpy()[order], kind="stable")]
        names = subjects(self._plan, Change.BY_GROUP)
        groups = group_codes(sides, names[0], self._identities)[order] if names else None
        first, _ = point.sides(program.labels, program.truth)
        if first not in point.pairs:
            raise Refused("its labels are not split as its features are")
        labels = self._executor.value(point.pool(first))
        stratify = classifies and np.ndim(labels) == 1
        labels = np.asarray(labels)[order] if stratify else order
        division = algebra.division(self._model.rows, self._score.rows) if self._score else None
        split = division.event.split if division and isinstance(division.event, Side) else None
        share = len(self._identities.of(point.test)) / len(order)
        for train, test in NewSplit.like(split, share, in_order).sides(labels, groups, stratify):
            yield point.anew(order[train], order[test])

    def _cross_validated(self, program: Program, classifies: bool) -> Iterator[Program]:
        rows = self._identities.of
        if not np.array_equal(rows(program.inputs), rows(program.scored)):
            raise Refused("it is scored on only some of its training rows")
        labels = np.asarray(self._executor.value(program.labels))
        names = subjects(self._plan, Change.BY_GROUP)
        groups = group_codes([program.inputs], names[0], self._identities) if names else None
        in_order = Change.BY_TIME in self._changes or any(
            step.op.removesuffix("()") in ALONG_ROWS - _FILLS for step in program.steps
        )
        split = NewSplit(0.25, FOLDS if len(labels) < _LARGE else 0, 0, in_order)
        for train, test in split.sides(labels, groups, classifies):
            yield _on_rows(program, train, test)

    def _apart(self, program: Program) -> Program:
        """Without the training rows that are held out too, or that are copies of those."""
        if Change.UNSEEN not in self._changes and self._twins is None:
            return program
        ours, theirs = map(self._identities.of, (program.inputs, program.scored))
        if self._twins is not None:
            ours, theirs = (self._twins[rows].to_numpy() for rows in (ours, theirs))
        kept = np.flatnonzero(~np.isin(ours, theirs))
        for side in (step for step in program.scored.line if step.op == recipes.SPLIT):
            # Corrected code would have them in the order of the split's other side.
            other = self._identities.of(but(side, args=(side.args[0], 0)))
            if self._twins is None and np.array_equal(np.sort(other), np.sort(ours[kept])):
                kept = kept[pd.Index(ours[kept]).get_indexer(other)]
        return program.fitted_to(lambda table: taken(table, kept))

    def _distinct(self, program: Program) -> Program:
        """Within the tables that are split, repeated rows are dropped before the split."""
        ours, theirs = (self._reads(table) for table in (program.inputs, program.scored))
        frames = {read: self._executor.value(read) for read in (*ours, *theirs)}
        ignored = subjects(self._plan, Change.DISTINCT)[0]
        table = pd.concat(frames.values(), join="inner")
        if pairs := subjects(self._plan, Change.EITHER_WAY):
            table = pd.DataFrame(np.sort(table[list(pairs[0])].to_numpy(str), axis=1))
        table = table.drop(columns=list(ignored), errors="ignore")
        rows = np.concatenate([self._identities.of(read) for read in frames])
        self._twins = pd.Series(pd.util.hash_pandas_object(table, index=False).to_numpy(), rows)
        trained, scored = map(self._identities.of, (program.inputs, program.scored))
        if self._twins.is_unique and not np.isin(scored, trained).any():
            raise Refused("the copies are not equal as they are read, so they cannot be dropped")
        if ours != theirs:
            return program
        is_first = ~self._twins.duplicated()
        return program.swapped(
            {
                read: taken(read, np.flatnonzero(is_first[self._identities.of(read)]))
                for read in ours
            }
        )

    def _reads(self, table: Recipe) -> list[Recipe]:
        *_, root = table.line
        pieces = self._identities.pieces(root)
        return list(dict.fromkeys(read for piece in pieces for read in self._reads(piece))) or [
            root
        ]


def _on_rows(program: Program, train: Positions, test: Positions) -> Program:
    program = program.predicting(lambda table: taken(table, test))
    program = program._replace(truth=taken(program.truth, test))
    return program.fitted_to(lambda table: taken(table, train))


def _on_unused_side(program: Program) -> Program | None:
    """The score of the rows that a split sets apart, where the code scores its training side."""
    side = next((step for step in program.scored.line if step.op == recipes.SPLIT), None)
    if side is None or side.args[1] != 0:
        return None

    def other(old: Recipe, new: Recipe) -> Recipe | None:
        if old.op == recipes.FIT:
            return old
        if old.op == recipes.SPLIT and old.place == side.place:
            return but(old, args=(old.args[0], 1))
        if old.op == "fit_transform()" and new != old:
            return but(new, "transform()", new.args[:2])
        return new.args[0] if old.op == recipes.RESAMPLED and new != old else None

    return Program(program.fit, *programs.edited(program[1:], other))
