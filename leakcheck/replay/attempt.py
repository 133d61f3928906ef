"""Train and score one model, with any set of its faults corrected."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from leakcheck.data.assembly.execution import where
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Model, Score
from leakcheck.metrics.evaluation import OF_SCORES
from leakcheck.replay import limits, written_metrics
from leakcheck.replay.corrected_programs import Corrector
from leakcheck.replay.corrections import Change, Plan, is_swapped, subjects
from leakcheck.replay.limits import TooLarge, Unmeasurable, needs_run
from leakcheck.replay.programs import Program, but, taken, then
from leakcheck.replay.raw_tables import RawTables
from leakcheck.replay.row_identities import RowIdentities
from leakcheck.replay.row_samples import RowSample
from leakcheck.replay.scoring import Outcome, Predictions
from leakcheck.replay.training_executor import SCORES, OverAllowance, TrainingExecutor, height

MAX_TRAINING_SCORED = 2_000
FEW_CLASSES = 10
_FAILURES = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RuntimeError)
_DRAWS = (recipes.SPLIT, recipes.RESAMPLE, recipes.SHUFFLE, "sample()")


@contextmanager
def as_reason() -> Iterator[None]:
    """A library's refusal of the data. Its message may quote rows, so only its kind is told."""
    try:
        yield
    except Refused as error:
        raise Unmeasurable(needs_run(str(error))) from error
    except _FAILURES as error:
        reason = f"its split or its score fails on this data ({type(error).__name__})"
        raise Unmeasurable(needs_run(reason)) from error


class Attempt:
    """`allowance` is the work for one outcome."""

    def __init__(
        self,
        model: Model,
        score: Score | None,
        tables: RawTables,
        allowance: float,
        sample: RowSample | None = None,
    ) -> None:
        self._model, self._score, self._allowance = model, score, allowance
        self._executor = TrainingExecutor(partial(tables.frame, sample=sample))
        self._identities = RowIdentities(self._executor)
        self._outcomes: dict[Plan, Outcome] = {}
        self.notes, self._is_whole = self._executor.notes, True
        self._stride = sample.stride if sample else 1
        if sample:
            self.notes[sample.note] = None
        fit = model.recipe if model.estimator.name else self._reference_fit(tables)
        if fit is None or len(fit.inputs) < 3 or (score and not score.recipe):
            raise Refused(_why_unrecorded(model, score))
        self.classifies = is_classifier(self._executor.value(fit.inputs[0]))
        self.classifies |= model.task == "classification"
        self._written = self._program(fit)
        self._is_pooled = self._over_folds = False
        if turns := [step for step in self._written.steps if step.op == recipes.FOLD]:
            self._follow_folds(turns, score.recipe.kwargs if score and score.recipe else {})
        if any(map(_is_unseeded, self._written.steps)):
            self.notes["the split has no seed, so the code's own score varies"] = None
        if score is None:
            self.notes["the code scores nothing, so rows are held out at random"] = None

    @property
    def work(self) -> float:
        return self._executor.work

    def _follow_folds(self, turns: list[Recipe], how: Mapping[str, Any]) -> None:
        if len(turns) > 1:
            raise Refused("what it learns in one fold is carried into another")
        (fold,), written = turns, self._written
        is_gathered = any(step.op == recipes.POOLED for step in written.steps)
        if is_gathered or fold.kwargs:  # the library deals the folds, and is given all the labels
            self._over_folds, self._is_pooled = True, not how.get("by_scorer")
            rows = recipes.composed(recipes.GET, (fold, 1), {}, fold.place)
            self._written = written._replace(truth=then(written.truth, recipes.TAKE, rows))
        elif how.get("in_loop"):
            self._over_folds = True
        elif fold.args[0] and len(self._executor.folds(fold)) > 1:
            raise Refused("it is scored after a loop over folds, which may all have a part in that")

    def _reference_fit(self, tables: RawTables) -> Recipe:
        """For a table that no code explains."""
        model, (source,) = self._model, self._model.rows.sources
        read = recipes.composed(recipes.READ, (source.path, "sample"), source.options, model.place)
        label = model.label and model.label.name
        names = [column.name for column in model.features.columns if column.name != label]
        if not tables.sample(read, names):
            self._is_whole = False
            self.notes[f"a random {limits.SAMPLE_ROWS:,} rows are used"] = None
        table = then(read, "dropna()", subset=[label])
        labels = tables.frame(read)[label]
        has_classes = labels.dtype.kind not in "iuf" or labels.nunique() <= FEW_CLASSES
        classifies = model.task == "classification" if model.task else has_classes
        kind = "Classifier" if classifies else "Regressor"
        estimator = recipes.composed(
            recipes.NEW, (f"sklearn.HistGradientBoosting{kind}",), {}, model.place
        )
        self.notes["a reference model (gradient-boosted trees) stands in"] = None
        given = estimator, then(table, recipes.GET, names), then(table, recipes.GET, label)
        return recipes.composed(recipes.FIT, given, {}, model.place)

    def _program(self, fit: Recipe) -> Program:
        score, inputs = self._score, fit.inputs[1]
        if score and score.recipe:
            truth, predicted = score.recipe.args[:: -1 if is_swapped(score) else 1]
        else:
            truth = fit.inputs[2]
            predicted = recipes.composed("predict()", (fit, inputs), {}, fit.place, inputs)
        self._executor.allowance = self._allowance
        fit, truth, predicted = program = Program(fit, truth, predicted).edited(
            self._as_the_data_decides
        )
        seen = [
            written_metrics.flat(self._executor.value(each)) for each in (program.labels, truth)
        ]
        self.scale = written_metrics.WrittenMetric(score, self.classifies, _labels(*seen))
        self.metric = self.scale.metric
        by_scorer = not score or (score.recipe and score.recipe.kwargs.get("by_scorer"))
        of_classes = score and score.compared and score.compared.output.classed_at
        if by_scorer and self.metric.name in OF_SCORES and not of_classes:
            predicted = but(predicted, SCORES)
        return Program(fit, truth, predicted)

    def _as_the_data_decides(self, _: Recipe, step: Recipe) -> Recipe | None:
        if step.op == recipes.IF and step.primary:
            with suppress(Refused):  # it may lie on a branch that is not taken
                taken_branch: Recipe = step.args[1 if self._executor.value(step.args[0]) else 2]
                return taken_branch
        options = dict(step.kwargs)
        for test, holds in options.pop(recipes.REACHED_IF, ()):
            if test is None:
                raise Refused("it is not known which branch the code takes on the way to it")
            if bool(self._executor.value(test)) != holds:
                raise Unmeasurable("on this data, the code takes another branch than this model's")
        return but(step, kwargs=options) if len(options) < len(step.kwargs) else None

    def outcome(self, plan: Plan) -> Outcome:
        if not self._is_whole and any(each.change is Change.DISTINCT for each in plan):
            raise Unmeasurable("the table is replayed from a sample, which loses repeated rows")
        while plan not in self._outcomes:
            # The first outcome settles the size of a forest, so the others are given more room.
            self._executor.allowance = self._allowance * (3 if self._outcomes else 1)
            try:
                with as_reason():
                    self._outcomes[plan] = self._run(plan)
            except OverAllowance:
                if self._executor.most_trees or self._outcomes:
                    raise TooLarge(needs_run("it would take too long to train")) from None
                self._executor.most_trees = limits.FEWEST_TREES
                self._executor.keep_only(())
        return self._outcomes[plan]

    def check(self, plan: Plan) -> None:
        """Raises `Unmeasurable` unless these corrections can be made."""
        self._executor.allowance = self._allowance
        with as_reason():
            self._programs(plan)

    def _programs(self, plan: Plan) -> list[Program]:
        corrector = Corrector(self._model, self._score, plan, self._identities)
        programs = corrector.programs(self._written, self._over_folds, self.classifies)
        return programs if self._stride == 1 else list(map(self._on_fewer_rows, programs))

    def _on_fewer_rows(self, program: Program) -> Program:
        rows = np.arange(0, height(self._executor.value(program.inputs)), self._stride)
        return program.fitted_to(lambda table: taken(table, rows))

    def _run(self, plan: Plan) -> Outcome:
        folds, training = [], []
        kept, programs = set(self._written.steps), self._programs(plan)
        shared = set.intersection(*(set(program.steps) for program in programs))
        swaps = is_swapped(self._score) and not subjects(plan, Change.IN_ORDER)
        for program in programs:
            folds.append(self._predictions(program, swaps))
            training.append(self._training_score(program))
            self._executor.keep_only(kept | shared)
            self._identities.keep_only(kept)
        if self._is_pooled:
            folds = [Outcome(self.metric, folds, math.nan).pooled]
        return Outcome(self.metric, folds, float(np.mean(training)))

    def _predictions(self, program: Program, swaps: bool = False) -> Predictions:
        predicted, truth = map(self._executor.value, (program.predicted, program.truth))
        try:
            rows = self._identities.of(program.truth)
        except Refused:  # they only pair the rows of two outcomes, for the noise
            rows = np.arange(height(truth))
        return self.scale.predictions(rows, *((predicted, truth) if swaps else (truth, predicted)))

    def _training_score(self, program: Program) -> float:
        """NaN if the code rescales its predictions, and so perhaps its labels."""
        with suppress(Refused, *_FAILURES):
            if self.classifies or program.predicted in program.responses:
                count = height(self._executor.value(program.inputs))
                rows = np.arange(0, count, 1 + count // MAX_TRAINING_SCORED)
                seen = program.predicting(lambda _: taken(program.inputs, rows))
                seen = seen._replace(truth=taken(program.labels, rows))
                return self.metric.of(self._predictions(seen))
        return math.nan


def _labels(trained_on: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The classes of the score, which are also those of training unless the code recodes them."""
    is_shared = trained_on.ndim == truth.ndim == 1 and np.isin(truth, trained_on).any()
    return np.concatenate([trained_on, truth]) if is_shared else truth.ravel()


def _is_unseeded(step: Recipe) -> bool:
    shuffles = step.kwargs.get("shuffle", step.op in _DRAWS)  # a cross-validator's is stated
    return bool(shuffles) and step.kwargs.get("random_state") is None


def _why_unrecorded(model: Model, score: Score | None) -> str:
    if model.recipe and model.recipe.op == recipes.UNRECORDED:
        return f"its data cannot be rebuilt past {where(model.recipe)}"
    if model.recipe and score:
        return f"what is scored at line {score.place.line} cannot be rebuilt"
    if model.gaps:
        return f"the call at line {model.gaps[0].place.line} cannot be carried out"
    return f"what is fitted at line {model.place.line} cannot be rebuilt"
