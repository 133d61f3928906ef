"""The training and the held-out rows of each fold, as written or with some faults corrected."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.facts import algebra
from leakcheck.facts.records import Model, Score, Step
from leakcheck.facts.rows import Part, Resample, Rows, Side, Span, Where
from leakcheck.facts.terms import Call
from leakcheck.replay import splitting
from leakcheck.replay.concrete_rows import Array, ConcreteRows
from leakcheck.replay.corrections import Change, Plan, subjects
from leakcheck.replay.replay_data import ReplayData
from leakcheck.replay.row_sampling import RowSampler, group_codes

_RESPLITS = {Change.CROSS_VALIDATE, Change.BY_GROUP, Change.BY_TIME, Change.AT_RANDOM}
_LARGE = 10_000  # rows; from here, one split is as steady as five folds


class Fold(NamedTuple):
    train: ConcreteRows
    test: ConcreteRows
    fitted_on: dict[Step, Array]


class FoldLayout:
    """A model that the code never scores is cross-validated."""

    def __init__(
        self,
        model: Model,
        score: Score | None,
        data: ReplayData,
        plan: Plan,
        positions: Callable[[], Array],
    ) -> None:
        self._model, self._data, self._plan = model, data, plan
        self._test = score.rows if score else model.rows
        self._steps = [*model.features.steps, *(score.features.steps if score else ())]
        self._changes = {correction.change for correction in plan}
        if score is None:
            self._changes.add(Change.CROSS_VALIDATE)
        elif Change.CROSS_VALIDATE in self._changes and (unused := _unused_side(model.rows)):
            self._changes.remove(Change.CROSS_VALIDATE)
            self._test = unused
        self._resplits = bool(self._changes & _RESPLITS)
        division = algebra.division(model.rows, self._test)
        turns = (side for side in self._test.events(Side) if side.split.folds)
        self._dividing = division.event if division else next(turns, None)
        shared = list(self._test.events(Resample))
        skipped = []
        if self._changes & {Change.RESAMPLE_LATER, Change.CROSS_VALIDATE}:
            skipped += [event for event in shared if event.adds]
        if self._resplits:
            skipped += [event for event in model.rows.events(Resample) if event not in shared]
        self._later = [event for event in model.rows.events(Resample) if event in skipped]
        self._twins = self._row_keys() if Change.DISTINCT in self._changes else None
        self.sampler = RowSampler(data, positions, self._dividing, skipped, self._repeats())

    def folds(self) -> Iterator[Fold]:
        for train, test in self._resplit() if self._resplits else self._as_split():
            if Change.UNSEEN in self._changes:
                train = self._unseen(train, test)
            if self._twins is not None:
                train = train[~np.isin(self._twins[train.ids], self._twins[test.ids])]
            fitted_on = {step: self._fitted_on(step, train, test) for step in self._steps}
            originals = train
            for event in self._later:
                train = self.sampler.resampled(event, train, originals)
            labelled = self._data.labelled
            yield Fold(train[labelled[train.ids]], test[labelled[test.ids]], fitted_on)

    def _as_split(self) -> Iterator[tuple[ConcreteRows, ConcreteRows]]:
        sampler = self.sampler
        while sampler.fold < sampler.folds:
            yield sampler.rows(self._model.rows), sampler.rows(self._test)
            sampler.fold += 1

    def _resplit(self) -> Iterator[tuple[ConcreteRows, ConcreteRows]]:
        data = self._data
        train, test = self.sampler.rows(self._model.rows), self.sampler.rows(self._test)
        pool = ConcreteRows.joined([train, test[~np.isin(test.ids, train.ids)]])
        rank = np.zeros(len(data.frame), int)
        rank[data.order] = np.arange(len(data.order))
        pool = pool[np.argsort(rank[pool.ids], kind="stable")]
        for time in subjects(self._plan, Change.BY_TIME):
            pool = pool[data.sorting(pool.ids, (str(time),))]
        names = subjects(self._plan, Change.BY_GROUP)
        groups = group_codes(data, str(names[0]))[pool.ids] if names else None
        call, is_folded = self._new_split(len(test) / max(1, len(pool)), len(pool), bool(names))
        given = call, data.label[pool.ids], groups, data.classifies, 1.0
        for first, second in splitting.folds(*given) if is_folded else [splitting.cut(*given)]:
            yield pool[first], pool[second]

    def _new_split(self, test_share: float, rows: int, grouped: bool) -> tuple[Call, bool]:
        """The corrected split keeps the size, the folds and the seed of the code's own."""
        split = self._dividing.split if isinstance(self._dividing, Side) else None
        written = split.call if split else Call("")
        is_folded = bool(split and split.folds)
        in_order = Change.BY_TIME in self._changes
        if Change.CROSS_VALIDATE in self._changes:
            is_folded, test_share = rows < _LARGE, 0.25
            in_order = in_order or self._data.is_ordered
        elif isinstance(stated := written.kwargs.get("test_size"), float):
            test_share = stated
        in_order = in_order and not grouped
        options = {"random_state": splitting.seed_of(written), "shuffle": not in_order}
        if is_folded:
            count = max(2, splitting.replayed_folds(written)) if split and split.folds else 5
            name = "TimeSeriesSplit" if in_order else "StratifiedKFold"
            return Call(name, (), {**options, "n_splits": count}), True
        return Call("train_test_split", (), {**options, "test_size": test_share}), False

    def _unseen(self, train: ConcreteRows, test: ConcreteRows) -> ConcreteRows:
        unseen = train[~np.isin(train.ids, test.ids)]
        # The split's other side holds the same rows, in the order that corrected code would have.
        other = self.sampler.rows(_other_side(self._test))
        return other if np.array_equal(np.sort(other.ids), np.sort(unseen.ids)) else unseen

    def _fitted_on(self, step: Step, train: ConcreteRows, test: ConcreteRows) -> Array:
        if step.place in subjects(self._plan, Change.REFIT):
            return train.ids
        if Change.CROSS_VALIDATE in self._changes and step.learns:
            return train.ids
        if Change.UNSEEN in self._changes and algebra.same(step.rows, self._model.rows):
            return train.ids
        if self._resplits and algebra.disjoint(step.rows, self._test):
            return train.ids
        if self._resplits and algebra.disjoint(step.rows, self._model.rows):
            return test.ids
        ids = self.sampler.rows(step.rows).ids
        return ids if len(ids) else train.ids

    def _row_keys(self) -> Array:
        """Equal for copies of a row."""
        ignored = subjects(self._plan, Change.DISTINCT)[0]
        names = self._data.shared_columns([*self._model.rows.sources, *self._test.sources])
        table = self._data.frame[[name for name in names if name not in ignored]]
        keys: Array = pd.util.hash_pandas_object(table, index=False).to_numpy()
        return keys

    def _repeats(self) -> Array | None:
        """Within one table, repeats are dropped before the split."""
        if self._twins is None or self._model.rows.sources != self._test.sources:
            return None
        repeats: Array = pd.Series(self._twins).duplicated().to_numpy()
        return repeats


def _other_side(rows: Rows) -> Rows:
    """What the last narrowing of these rows left out. Unknown if their last event is another."""
    last = {part.history[-1] if part.history else None for part in rows.parts}
    event = last.pop() if len(last) == 1 else None
    rest = algebra.opposite(event) if isinstance(event, Side | Span | Where) else None
    if rest is None:
        return Rows()
    return Rows(tuple(Part(part.source, (*part.history[:-1], rest)) for part in rows.parts))


def _unused_side(training: Rows) -> Rows:
    """The rows that a split set apart, where the code then scores its training side."""
    other = _other_side(training)
    return other if other and isinstance(other.parts[0].history[-1], Side) else Rows()
