"""Carry out recipes to their end: splits, fitted steps, resampling, the fit and its predictions."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn import datasets, model_selection, utils
from sklearn.base import clone, is_classifier

from leakcheck.data.assembly import pandas_calls
from leakcheck.data.assembly.execution import Executor, LostColumn, Positions, StepResult
from leakcheck.data.assembly.pandas_calls import MAX_CELLS, Refused
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.terms import Call, Reference
from leakcheck.replay import allowed, amendments, limits, rebuilding
from leakcheck.replay.boosted_trees import BoostedTrees
from leakcheck.replay.resampling import MAX_ROWS

SCORES = "scores()"  # probabilities or margins, whichever the estimator has, as a scorer takes them
_SCIPY = {
    "scipy.sparse.csr_matrix": sparse.csr_matrix,
    "scipy.sparse.hstack": sparse.hstack,
    "scipy.stats.zscore": stats.zscore,
}
FORESTS = ("RandomForest", "ExtraTrees")
_SILENT_FIT_OPTIONS = ("verbose", "eval_metric", "eval_names")


class OverAllowance(BaseException):
    """It ends the whole outcome, and is no fault of one step."""


class TrainingExecutor(Executor):
    """`notes` say where it departs from the code. A fit that costs over `allowance` is not made."""

    def __init__(self, read: Callable[[Recipe], pd.DataFrame]) -> None:
        super().__init__(read)
        self.notes: dict[str, None] = {}
        self.work = 0.0
        self.allowance = float("inf")
        self.most_trees: int | None = None

    def value(self, recipe: Recipe) -> Any:
        """Raises `Refused` if even one of its columns is lacking."""
        value, lost, _ = self.result(recipe)
        if lost:
            raise LostColumn(next(iter(lost.values())))
        return value

    def folds(self, fold: Recipe) -> list[Any]:
        """The positions on each side of this fold and its fellows."""
        cv, estimator, inputs, labels, groups = self._value(list(fold.args[1:]), {})
        classifies = estimator is not None and is_classifier(estimator)
        splitter = model_selection.check_cv(cv, labels, classifier=classifies)
        found = list(islice(splitter.split(inputs, labels, groups), limits.MAX_FOLDS + 1))
        if len(found) > limits.MAX_FOLDS:
            raise Refused(f"it has over {limits.MAX_FOLDS} folds")
        return found

    def keep_only(self, kept: Collection[Recipe]) -> None:
        self._results = {each: found for each, found in self._results.items() if each in kept}

    def call(self, op: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        name = op.removesuffix("()")
        if op == recipes.NEW:
            return rebuilding.build(args[0], args[1:], _spread(kwargs))
        if op == recipes.POOLED:
            return args[0]
        if op == recipes.BUNDLED:
            return getattr(datasets, args[0])(as_frame=True).frame
        if op in _SCIPY:
            return _SCIPY[op](*args, **kwargs)
        if op in amendments.OPERATIONS:
            return amendments.OPERATIONS[op](*args, **kwargs)
        if not args or not hasattr(args[0], "fit"):
            return pandas_calls.call(op, args, kwargs)
        if op == SCORES:
            name = "predict_proba" if hasattr(args[0], "predict_proba") else "decision_function"
        elif (
            name == "fit_transform"
        ):  # a target encoder gives other values for the rows that it saw
            is_crossed = any(type(each).__name__ == "TargetEncoder" for each in _parts(args[0]))
            return (
                clone(args[0]).fit_transform(*args[1:])
                if is_crossed
                else args[0].transform(args[1])
            )
        elif op in allowed.ATTRIBUTES:
            return getattr(args[0], op)
        if name not in allowed.METHODS:
            raise Refused(f"`{name}` is not carried out")
        return getattr(args[0], name)(*args[1:], **kwargs)

    def constant(self, given: Reference | Call) -> Any:
        if isinstance(given, Reference) and given.name.startswith("sklearn."):
            return rebuilding.score_function(given.name)
        return super().constant(given)

    def _carry_out(self, recipe: Recipe) -> StepResult:
        op = recipe.op
        if op not in (recipes.FIT, recipes.FOLD, recipes.RESAMPLED, *_CHOOSERS):
            result = super()._carry_out(recipe)
            return self._with_trace(recipe, result) if op == recipes.GET else result
        args, kwargs = self._value(list(recipe.args), {}), self._value(dict(recipe.kwargs), {})
        lost = self.result(recipe.args[0]).lost if op in _CHOOSERS else {}
        for each in recipe.inputs[op in _CHOOSERS :]:
            self.value(each)
        if op == recipes.FIT:
            return StepResult(self._fitted(args[0], args[1:], kwargs))
        if op == recipes.FOLD:
            return StepResult(self.folds(recipe)[args[0]])
        if op == recipes.RESAMPLED:
            _, which, sampler, inputs, labels = args
            made = sampler.resample(inputs, labels)
            return StepResult(made[which], traced={0: made.origins})
        rows = _CHOOSERS[op](np.arange(height(args[0])), *args[1:], **kwargs)
        return StepResult(utils._safe_indexing(args[0], rows), lost, {0: rows})

    def _with_trace(self, recipe: Recipe, result: StepResult) -> StepResult:
        """Where the rows that are picked from a series or an array come from."""
        view, key = self._value(list(recipe.args), {})
        indexer = getattr(view, "name", "") if hasattr(view, "obj") else ""
        table = view.obj if indexer in ("loc", "iloc") else view
        key = key[0] if isinstance(key, tuple) else key
        is_flat = isinstance(table, pd.Series | np.ndarray | list) or sparse.issparse(table)
        if not is_flat or not recipe.primary or not (isinstance(key, slice) or np.ndim(key) == 1):
            return result
        numbers: Any = np.arange(height(table))
        if isinstance(table, pd.Series):
            numbers = pd.Series(numbers, table.index)
            numbers = getattr(numbers, indexer) if indexer else numbers
        return result._replace(traced={0: np.asarray(numbers[key], np.intp)})

    def _fitted(self, blank: Any, data: list[Any], options: dict[str, Any]) -> Any:
        estimator, (inputs, *labels) = clone(blank), data
        parts = _parts(estimator)
        for part in parts:
            self._adapt(part, height(inputs))
        options = {key: v for key, v in options.items() if key not in _SILENT_FIT_OPTIONS}
        if unknown := options.keys() - {"sample_weight", "eval_set", "callbacks"}:
            raise Refused(f"`{min(unknown)}` of `fit` is not carried out")
        rows, width = height(inputs), _width(inputs, parts)
        classes = len(np.unique(labels[0])) if labels and is_classifier(estimator) else 1
        work = limits.fit_work(estimator, rows, width, classes)
        if work > self.allowance:
            raise OverAllowance
        self.work, self.allowance = self.work + work, self.allowance - work
        estimator.fit(*data, **options)
        if any(getattr(part, "fit_status_", 0) for part in _parts(estimator, fitted=True)):
            raise Refused("its support vector machine takes too long to converge")
        return estimator

    def _adapt(self, part: Any, rows: int) -> None:
        if isinstance(part, BoostedTrees):
            self.notes[
                f"a reference model (gradient-boosted trees) stands in for `{part.name}`"
            ] = None
        elif hasattr(part, "kernel") and getattr(part, "max_iter", 0) < 0:
            part.max_iter = limits.SVM_WORK // max(rows, 100)
        elif type(part).__name__.startswith(FORESTS) and self.most_trees:
            if part.n_estimators > self.most_trees:
                part.n_estimators = self.most_trees
                self.notes[f"only the forest's first {self.most_trees} trees are grown"] = None


def height(table: Any) -> int:
    return int(table.shape[0]) if hasattr(table, "shape") else len(table)


def _spread(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    given = dict(kwargs)
    return {**given.pop(recipes.SPREAD, {}), **given}


def _parts(estimator: Any, fitted: bool = False) -> list[Any]:
    estimator = getattr(estimator, "best_estimator_", estimator) if fitted else estimator
    return [estimator, *estimator.get_params().values()]


def _width(inputs: Any, parts: list[Any]) -> int:
    """As it bears on the work. Steps that would widen it past the memory are refused."""
    rows = height(inputs)
    if sparse.issparse(inputs):
        return int(inputs.nnz // rows * 4 + 1)
    widest = width = np.shape(inputs)[1] if np.ndim(inputs) > 1 else 1
    for part in parts:
        if type(part).__name__ == "PolynomialFeatures":
            widest = limits.width_after(part, widest)
        elif getattr(part, "sparse_output", True) is False:
            texts = pd.DataFrame(inputs).select_dtypes(exclude="floating")
            widest = max(widest, int(texts.nunique().sum()))
    if rows * widest > 4 * MAX_CELLS:
        raise Refused("it has too many features to train on")
    return int(width)


def _drawn(rows: Positions, **options: Any) -> Any:
    if (options.get("n_samples") or 0) > MAX_ROWS:
        raise Refused("`resample` makes too many rows")
    return utils.resample(rows, **pandas_calls.seeded(options))


# Each takes the numbers of its table's rows, and its other arguments, and gives those that stay.
_CHOOSERS: dict[str, Callable[..., Any]] = {
    recipes.SPLIT: pandas_calls.split_side,
    recipes.RESAMPLE: _drawn,
    recipes.SHUFFLE: lambda rows, **options: _drawn(rows, replace=False, **options),
    recipes.TAKE: lambda _, rows: np.frombuffer(rows, np.intp) if type(rows) is bytes else rows,
}
