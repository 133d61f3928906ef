"""Train and score one model, with any set of its faults corrected."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, special

from leakcheck.facts.records import Model, Score, StepKind
from leakcheck.facts.rows import Resample
from leakcheck.replay import limits
from leakcheck.replay.concrete_rows import Array, ConcreteRows, scatter
from leakcheck.replay.corrections import Change, Correction, Plan
from leakcheck.replay.feature_values import Feature, features_of, is_touched
from leakcheck.replay.folds import Fold, FoldLayout
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.preparing import (
    FIT_ERRORS,
    Block,
    Preparer,
    coded,
    filled,
    is_composite,
    text_columns,
    values_at,
)
from leakcheck.replay.rebuilding import Builder
from leakcheck.replay.replay_data import ReplayData, TableCache, formula_of, is_ordered
from leakcheck.replay.resampling import resample
from leakcheck.replay.row_sampling import group_codes
from leakcheck.replay.scoring import Outcome, Predictions, metric_of

MAX_TRAINING_SCORED = 2_000
FEWEST_TREES = 40
_RAW, _CODED, _FILLED, _REFERENCE = range(4)  # what is tried, in turn, to make a fit work


@contextmanager
def as_reason() -> Iterator[None]:
    """A library's refusal of the data. Its message may quote rows, so only its kind is told."""
    try:
        yield
    except FIT_ERRORS as error:
        reason = f"its split or its fit fails on this data ({type(error).__name__})"
        raise Unmeasurable(reason) from error


class Attempt:
    """`allowance` is the work for one outcome. The first outcome fixes how the rest are thinned."""

    def __init__(
        self, model: Model, score: Score | None, table_cache: TableCache, allowance: float
    ) -> None:
        self._model, self._score, self._allowance = model, score, allowance
        self.data = ReplayData(model, score, table_cache)
        self.metric = metric_of(model, score, self.data)
        self._fit_work = 0.0
        self._preparer = Preparer(self.data)
        self._outcomes: dict[Plan, Outcome] = {}
        self._written = [str(column.name) for column in self.data.columns(model.features)]
        self._attempt = _RAW
        self._kept: float | None = None  # the share of the rows that is trained on
        self._searches = True
        self._fewer_trees = False
        self._scales = False
        if score is None:
            self.data.notes["the code scores nothing, so rows are held out at random"] = None

    @property
    def work(self) -> float:
        return self._fit_work + self._preparer.work

    def outcome(self, plan: Plan) -> Outcome:
        while plan not in self._outcomes:
            stand_ins = self._attempt == _REFERENCE, self._scales
            with as_reason():
                found = self._run(plan)
            if stand_ins == (self._attempt == _REFERENCE, self._scales):
                self._outcomes[plan] = found
            else:
                self._outcomes.clear()  # scores of different models must not be compared
        return self._outcomes[plan]

    def check(self, correction: Correction) -> None:
        """Refuse a correction of something that the replay lacks: it would show as no effect."""
        data = self.data
        if correction.change in (Change.DROP_FEATURE, Change.DROP_SOURCE):
            columns = [c for c in data.columns(self._model.features) if is_touched(c, correction)]
            if not any(data.values(formula_of(column)) is not None for column in columns):
                raise Unmeasurable(
                    f"`{correction.subject}` is computed in a way that cannot be rebuilt"
                )
        elif correction.change is Change.REFIT:
            if not any(step.place == correction.subject for step in self._preparer.applied):
                raise Unmeasurable("the step at fault cannot be rebuilt")
        elif correction.change is Change.DISTINCT and data.share < 1:
            raise Unmeasurable("the table is replayed from a sample, which loses repeated rows")
        elif correction.change is Change.BY_GROUP:
            group_codes(data, str(correction.subject))
        elif correction.change is Change.RESAMPLE_LATER:
            events = self._score.rows.events(Resample) if self._score else ()
            if not any(event.adds for event in events):
                raise Unmeasurable("the resampled rows do not reach the replayed score")

    def _features(self, plan: Plan) -> tuple[list[Feature], list[Feature] | None]:
        """Those for training, and those of the held-out rows where their steps differ."""
        model = self._model
        ours = features_of(model.features, self.data, plan, model.label)
        if self._score is None or self._score.features.steps == model.features.steps:
            return ours, None
        scored = {c.name: c for c in self.data.columns(self._score.features)}
        theirs = [f._replace(column=scored.get(f.column.name, f.column)) for f in ours]
        return ours, theirs

    def _run(self, plan: Plan) -> Outcome:
        ours, theirs = self._features(plan)
        layout = FoldLayout(self._model, self._score, self.data, plan, self._positions(ours))
        folds = [self._whole(fold, ours) for fold in layout.folds()]
        results, training = [], []
        for fold in folds:
            if len(fold.train) < 2 or not len(fold.test):
                raise Unmeasurable("no rows are left on one side of the split")
            matrix = self._preparer.matrix(ours, fold.fitted_on)
            held_out = self._preparer.matrix(theirs, fold.fitted_on) if theirs else matrix
            if held_out.shape[1] != matrix.shape[1]:
                raise Unmeasurable("its held-out rows get other columns than its training rows")
            if self._kept is None:
                self._fit_to_allowance(matrix, len(fold.train), self._allowance / len(folds))
            tested, trained = self._fold(fold, matrix, held_out, ours)
            results.append(tested)
            training.append(self.metric.of(trained))
        return Outcome(self.metric, results, float(np.mean(training)))

    def _whole(self, fold: Fold, features: list[Feature]) -> Fold:
        """Code that drops incomplete rows would also drop those that a corrected window empties."""
        if not any(cleaning.name == "dropna" for cleaning in self._model.rows.cleaning):
            return fold
        is_whole = np.ones(len(self.data.frame), bool)
        for feature in features:
            if is_ordered(feature.column.formula):
                is_whole &= pd.notna(feature.values)
        train, test = (rows[is_whole[rows.ids]] for rows in (fold.train, fold.test))
        return fold._replace(train=train, test=test)

    def _positions(self, features: list[Feature]) -> Callable[[], Array]:
        """Where rows lie, for finding a row's neighbours."""

        @cache
        def positions() -> Array:
            plain = [f._replace(column=f.column._replace(steps=())) for f in features]
            points: Array = filled(coded(self._preparer.matrix(plain, {}))).to_numpy(float)
            scalers = [s for s in self._model.features.steps if s.kind is StepKind.SCALER]
            if any(not any(step.rows.events(Resample)) for step in scalers):
                points = points / np.maximum(points.std(axis=0), 1e-12)
            return points

        return positions

    def _estimator(self, matrix: Block) -> tuple[Any, Builder]:
        data, model = self.data, self._model
        builder = Builder({}, data.classifies, self._written, text_columns(matrix), self._searches)
        family = "linear" if sparse.issparse(matrix) else model.family
        build = builder.reference if self._attempt == _REFERENCE else builder.model
        estimator = build(model.estimator, family)
        if self._fewer_trees:
            for key, value in estimator.get_params().items():
                if key.endswith("n_estimators") and _is_forest(estimator, key):
                    estimator.set_params(**{key: min(value, FEWEST_TREES)})
                    builder.notes[f"the forest has {min(value, FEWEST_TREES)} trees"] = None
        if self._scales:
            from sklearn.pipeline import Pipeline
            from sklearn.preprocessing import StandardScaler

            *first, last = getattr(estimator, "steps", [("model", estimator)])
            scaler = "standardise", StandardScaler(with_mean=not sparse.issparse(matrix))
            estimator = Pipeline([*first, scaler, last])
            builder.notes["the features are standardised, so that the fit ends in time"] = None
        return estimator, builder

    def _work(self, matrix: Block, rows: float) -> float:
        estimator = self._estimator(matrix)[0]
        limits.check_width(estimator, int(rows), matrix.shape[1])
        width = (
            matrix.nnz // matrix.shape[0] * 4 + 1 if sparse.issparse(matrix) else matrix.shape[1]
        )
        return limits.fit_work(estimator, int(rows), width, len(self.data.classes))

    def _fit_to_allowance(self, matrix: Block, rows: int, allowance: float) -> None:
        """Give up the search, then trees, then rows, and at last the user's model."""
        self._searches = self._work(matrix, rows) <= allowance
        self._fewer_trees = self._work(matrix, rows) > allowance
        kept = 1.0
        while self._work(matrix, rows * kept) > allowance and rows * kept > limits.MIN_ROWS:
            kept *= 0.8
        if self._work(matrix, rows * kept) > 4 * allowance + 1:
            if self._attempt == _REFERENCE:
                raise Unmeasurable("even a reference model would take too long to train")
            self._attempt = _REFERENCE
            return self._fit_to_allowance(matrix, rows, allowance)
        self._kept = kept
        if kept < 1:
            self.data.notes[f"it is trained on {kept:.0%} of its rows, to bound the work"] = None

    def _fold(
        self, fold: Fold, matrix: Block, held_out: Block, features: list[Feature]
    ) -> tuple[Predictions, Predictions]:
        """The predictions for the held-out rows, and for some of the training rows."""
        train, test = fold.train, fold.test
        if self._kept is not None and self._kept < 1:
            train = train[scatter(train.ids) < self._kept]
            # A held-out row that was also trained on must stay so.
            if np.isin(test.ids, fold.train.ids).any():
                test = test[scatter(test.ids) < self._kept]
        self._fit_work += self._work(matrix, len(train))
        while True:
            estimator, builder = self._estimator(matrix)
            if self._attempt == _RAW and not is_composite(estimator):
                self._attempt = _CODED
            fitted = train
            for call in builder.samplers:
                adds = "under_sampling" not in call.name
                labels, positions = self.data.label, self._positions(features)
                fitted = resample(call, adds, fitted, fitted, labels, 1.0, positions)
            ours = self._shaped(matrix, estimator)
            theirs = ours if held_out is matrix else self._shaped(held_out, estimator)
            try:
                estimator.fit(values_at(ours, fitted), self.data.label[fitted.ids])
                tested = self._predict(estimator, theirs, test)
            except FIT_ERRORS:
                if self._attempt == _REFERENCE:
                    raise
                self._attempt += 1
                continue
            if not self._scales and _is_cut_short(estimator):
                self._scales = True
                continue
            self.data.notes.update(builder.notes)
            seen = train[:: 1 + len(train) // MAX_TRAINING_SCORED]
            return tested, self._predict(estimator, ours, seen)

    def _shaped(self, matrix: Block, estimator: Any) -> Block:
        if sparse.issparse(matrix):
            is_small = matrix.shape[0] * matrix.shape[1] < limits.MAX_CELLS
            is_dense = self._attempt == _FILLED and is_small
            return matrix.toarray() if is_dense else matrix
        if self._attempt == _RAW:
            first = getattr(estimator, "estimator", estimator).steps[0][1]
            takes_text = type(first).__name__.endswith("Vectorizer")
            return matrix.iloc[:, 0].fillna("") if takes_text else matrix
        matrix = coded(matrix)
        if self._attempt >= _FILLED and (whole := filled(matrix)) is not matrix:
            self.data.notes["missing values are filled with the median"] = None
            matrix = whole
        # Arrays spare scikit-learn its checks of each column's name and type.
        return matrix if is_composite(estimator) else matrix.to_numpy()

    def _predict(self, estimator: Any, matrix: Block, rows: ConcreteRows) -> Predictions:
        given = values_at(matrix, rows)
        truth = self.data.label[rows.ids]
        threshold = self._score.threshold if self._score else None
        threshold = threshold if len(self.data.classes) == 2 else None
        if not self.metric.needs_scores and threshold is None:
            return Predictions(rows.ids, truth, estimator.predict(given))
        if hasattr(estimator, "predict_proba"):
            known = estimator.predict_proba(given)
        else:
            margins = estimator.decision_function(given)
            margins = margins if margins.ndim > 1 else np.column_stack([-margins, margins])
            known = special.softmax(margins / max(1.0, np.abs(margins).max() / 10), axis=1)
        scores = np.zeros((len(rows), len(self.data.classes)))
        scores[:, estimator.classes_] = known
        predicted = scores.argmax(axis=1) if threshold is None else (scores[:, 1] > threshold) * 1
        return Predictions(rows.ids, truth, predicted, scores if self.metric.needs_scores else None)


def _is_cut_short(estimator: Any) -> bool:
    """Whether a support vector machine ran out of rounds, as they do on unscaled features."""
    last = estimator[-1] if hasattr(estimator, "steps") else estimator
    return bool(getattr(getattr(last, "best_estimator_", last), "fit_status_", 0))


def _is_forest(estimator: Any, key: str) -> bool:
    owner = key.rpartition("__")[0]
    return "Boost" not in type(estimator.get_params()[owner] if owner else estimator).__name__
