"""Fit a clone of the user's own estimator on the observed rows, under a plan of corrections."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.facts.rows import Resample, Side
from leakcheck.observer import cell_hashes, step_probes
from leakcheck.observer.ancestry import Ancestry
from leakcheck.observer.cell_hashes import Indices, Matrix, rows_of
from leakcheck.observer.containment import harmless_clone, harmless_options, members
from leakcheck.observer.estimator_calls import dotted
from leakcheck.observer.happenings import Fitting, Measuring, Resampling
from leakcheck.observer.interception import Foreign
from leakcheck.observer.readings import Scoring
from leakcheck.observer.redealing import RowPool, redealt
from leakcheck.observer.remaking import Remaker
from leakcheck.observer.sightings import Sighting
from leakcheck.observer.strands import Cell, Unwinder
from leakcheck.observer.trainings import DEFAULT_METRICS, Training
from leakcheck.replay.corrections import Change, Plan
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.scoring import Metric, Outcome, Predictions

_KEEPS_SIDES = (Change.DROP_SOURCE, Change.REFIT)
_FEWEST_ORIGINALS = 0.98  # of a resampler's rows, that must still be among the observed ones


class Stint(NamedTuple):
    """One fit, and the scoring that stands for it."""

    training: Training
    train: Sighting
    labels: Sighting
    test: Sighting
    truth: Sighting
    scoring: Scoring


class OwnMetric(Metric):
    """The function that the code calls, with its options."""

    by: Measuring
    is_swapped = False

    def of(self, given: Predictions) -> float:
        pair = (given.predicted, given.truth) if self.is_swapped else (given.truth, given.predicted)
        try:
            return float(self.by.function(*pair, **self.by.options))
        except ValueError:  # these rows leave it undefined
            return float("nan")


def own_metric(scoring: Scoring, task: str | None) -> OwnMetric:
    """Accuracy or R² stands for a report that is no single number, and for the model's `score`."""
    by, name = scoring.by, scoring.metric
    is_single = name not in ("confusion_matrix", "classification_report")
    if not (isinstance(by, Measuring) and by.function and is_single):
        function = DEFAULT_METRICS.get(task or "" if is_single else "classification")
        if function is None or name in ("other", "loss"):
            raise Unmeasurable("its score comes from no metric of scikit-learn's")
        by = Measuring(by.site, dotted(function), None, function=function)
        name = Scoring(by, None).metric
    metric = OwnMetric(name)
    metric.by, metric.is_swapped = by, scoring.is_swapped
    return metric


class Allowance:
    """The time that is left for refits."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self._end = seconds, time.perf_counter() + seconds

    def spend(self, seconds: float) -> None:
        if time.perf_counter() + seconds > self._end:
            raise Unmeasurable(f"the refits would take over the {self.seconds:,.0f} s allowed")


class Refitter:
    """`stints` are one fit, or the folds of one model."""

    def __init__(
        self,
        stints: Sequence[Stint],
        ancestry: Ancestry,
        unwinder: Unwinder,
        allowance: Allowance,
        is_in_order: bool,
    ) -> None:
        self._stints, self._ancestry, self._unwinder = stints, ancestry, unwinder
        self._allowance, self._is_in_order = allowance, is_in_order
        self._fitting = stints[0].training.fitting
        self.metric = own_metric(stints[0].scoring, self._fitting.task)
        self.outcome = cache(self._outcome)

    def steps(self, *tables: Sighting) -> list[Fitting]:
        """On the way to these tables, or else to any side of any fold."""
        tables = tables or tuple(table for s in self._stints for table in (s.train, s.test))
        strands = (each for table in tables for each in self._unwinder.strands(table))
        return list(dict.fromkeys(step for strand in strands for step in strand.steps))

    @cached_property
    def columns(self) -> dict[str, set[Cell]]:
        found: dict[str, set[Cell]] = {}
        for stint in self._stints:
            watched = (inputs for inputs, _ in stint.training.fitting.watched)
            for table in (stint.train, stint.test, *watched):
                strands = self._unwinder.inputs_of(stint.training.fitting, table)
                for name, (strand, column) in self._unwinder.raw_columns(strands).items():
                    found.setdefault(name, set()).add((strand.root, column))
        return found

    def _outcome(self, plan: Plan) -> Outcome:
        fitting = self._fitting
        if fitting.blank is None or fitting.earlier or fitting.is_network:
            raise Unmeasurable("its training cannot be repeated from a clone of the estimator")
        if not all(stint.scoring.reading.is_repeatable for stint in self._stints):
            raise Unmeasurable("the code changes its predictions in a way that cannot be repeated")
        if all(correction.change in _KEEPS_SIDES for correction in plan):
            folds = [self._on_its_sides(stint, plan) for stint in self._stints]
        else:
            folds = list(self._on_new_sides(plan))
        return Outcome(self.metric, folds, float("nan"))

    def _tables(self, stint: Stint, plan: Plan, *tables: Sighting) -> list[Matrix]:
        names = (str(each.subject) for each in plan if each.change is Change.DROP_SOURCE)
        blanks = {cell for name in names for cell in self.columns[name]}
        refits = [each.subject for each in plan if isinstance(each.subject, Fitting)]
        self._allowance.spend(sum(step.seconds for step in refits) / len(self._stints))
        remaker = Remaker(self._ancestry, stint.train, self.steps(stint.train), blanks, refits)
        made = [remaker.table(table) for table in tables]
        if blanks and _takes_any_columns(stint.training.fitting) and stint.train.is_flat:
            varies = cell_hashes.column_hashes(made[0]) != 0
            if len(varies) == stint.train.width and varies.any():
                kept = np.flatnonzero(varies | (stint.train.column_hashes == 0))
                made = [cell_hashes.columns_of(table, kept) for table in made]
        return made

    def _on_its_sides(self, stint: Stint, plan: Plan) -> Predictions:
        fitting = stint.training.fitting
        tables = (stint.train, stint.test, *(inputs for inputs, _ in fitting.watched))
        train, test, *watched = self._tables(stint, plan, *tables)
        options = dict(fitting.options)
        if watched:
            options["eval_set"] = list(
                zip(watched, (y.values() for _, y in fitting.watched), strict=True)
            )
        predicted = self._predict(stint, train, stint.labels.values(), test, options)
        ids = np.abs(self._ancestry[stint.test].ids)
        return Predictions(ids, _flat(stint.truth.values()), predicted)

    def _predict(
        self, stint: Stint, train: Matrix, labels: Matrix, test: Matrix, options: dict[str, Foreign]
    ) -> Matrix:
        fitting, prediction = stint.training.fitting, stint.scoring.prediction
        assert prediction
        self._allowance.spend(
            fitting.seconds / sum(s.training.fitting is fitting for s in self._stints)
        )
        estimator = harmless_clone(fitting.blank)
        estimator.fit(train.copy(), labels, **harmless_options(options))
        return _flat(
            stint.scoring.reading.apply(getattr(estimator, prediction.method)(test.copy()))
        )

    def _on_new_sides(self, plan: Plan) -> Iterator[Predictions]:
        stint, ancestry = self._stints[-1], self._ancestry
        fitting, history = stint.training.fitting, ancestry[stint.train].history
        samplers = [
            e.key for e in history if isinstance(e, Resample) and isinstance(e.key, Resampling)
        ]
        changes = {correction.change for correction in plan}
        if fitting.stops_early or any(map(_is_of_rows, fitting.options.values())):
            raise Unmeasurable("its fit takes weights or watched rows, which new sides would lack")
        if any(step_probes.kind_of_step(step)[1] for step in self.steps(stint.train)):
            raise Unmeasurable("a step before it learns from the labels of the sides as they are")
        if Change.RESAMPLE_LATER in changes and not samplers:
            raise Unmeasurable("its rows are resampled by code that was not observed")
        reading = stint.scoring.reading
        ids = np.concatenate([ancestry[stint.train].ids, ancestry[stint.test].ids])
        rows = self._originals(ids, samplers)
        inputs = rows_of(
            cell_hashes.stacked(self._tables(stint, plan, stint.train, stint.test)), rows
        )
        labels = np.concatenate(
            [_flat(stint.labels.values()), reading.unscale(_flat(stint.truth.values()))]
        )[rows]
        is_trained, is_held = (
            np.isin(ids[rows], ancestry[t].ids) for t in (stint.train, stint.test)
        )
        split = next(
            (e.split for e in ancestry[stint.test].history[::-1] if isinstance(e, Side)), None
        )
        pool = RowPool(
            lambda: self._raw(stint).loc[rows],
            labels,
            is_trained,
            is_held,
            fitting.task == "classification",
            split,
            ancestry.dealers[split] if split else None,
        )
        for train, test in redealt(pool, plan):
            given = rows_of(inputs, train), labels[train]
            for sampler in samplers:
                given = harmless_clone(sampler.blank).fit_resample(*given)
            predicted = self._predict(stint, *given, rows_of(inputs, test), dict(fitting.options))
            yield Predictions(np.abs(ids[rows][test]), reading.scale(labels[test]), predicted)

    def _originals(self, ids: Indices, samplers: list[Resampling]) -> Indices:
        """Where each row that no resampler made up first stands."""
        numbers, rows = np.unique(np.abs(ids), return_index=True)
        for sampler in samplers:
            assert sampler.inputs and sampler.output
            before, after = (self._ancestry[t].ids for t in (sampler.inputs, sampler.output))
            if np.isin(before, after).mean() < _FEWEST_ORIGINALS:
                raise Unmeasurable("its resampling drops rows, which new sides would need")
            is_real = ~np.isin(numbers, np.setdiff1d(after, before))
            numbers, rows = numbers[is_real], rows[is_real]
        return rows

    def _raw(self, stint: Stint) -> pd.DataFrame:
        """By position in the training rows and then the held-out ones."""
        train, test = (
            self._unwinder.frame(self._unwinder.strands(table))
            for table in (stint.train, stint.test)
        )
        raw = pd.concat([train, test.set_axis(test.index + len(stint.train))], join="inner")
        raw.attrs["is_in_order"] = self._is_in_order
        return raw


def _flat(values: Matrix) -> Matrix:
    array = np.asarray(values)
    return array.ravel() if array.size == len(array) else array


def _is_of_rows(option: Foreign) -> bool:
    return isinstance(option, np.ndarray | pd.Series | pd.DataFrame)


def _takes_any_columns(fitting: Fitting) -> bool:
    """Else a column is only blanked, since something may go by its name or its position."""
    parts = [each for each in members(fitting.blank) if not hasattr(each, "steps")]
    settings = (value for each in parts for value in vars(each).values())
    is_declared = all(step_probes.declared(each).role for each in parts)
    return is_declared and not any(
        isinstance(value, list | tuple | dict | np.ndarray) or callable(value)
        for value in (*settings, *fitting.options.values())
    )
