"""scikit-learn's gradient-boosted trees, standing in for XGBoost's and LightGBM's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.utils.class_weight import compute_sample_weight

from leakcheck.data.assembly.pandas_calls import MAX_CELLS, Refused
from leakcheck.facts.terms import OPAQUE
from leakcheck.replay.allowed import CAPS

_ALIASES = {
    "max_iter": "n_estimators num_boost_round num_iterations",
    "learning_rate": "learning_rate eta",
    "max_depth": "max_depth",
    "max_leaf_nodes": "num_leaves max_leaves",
    "min_samples_leaf": "min_child_samples min_data_in_leaf",
    "l2_regularization": "reg_lambda lambda lambda_l2",
    "max_features": "colsample_bytree feature_fraction",
}
_RENAMED = {theirs: ours for ours, names in _ALIASES.items() for theirs in names.split()}
_DEFAULTS: dict[str, dict[str, Any]] = {
    "xgboost": {
        "learning_rate": 0.3,
        "max_depth": 6,
        "max_leaf_nodes": None,
        "l2_regularization": 1.0,
    },
    "lightgbm": {},
}
LIBRARIES = frozenset(_DEFAULTS)
_LOSSES = {
    "log_loss": "binary binary:logistic multiclass multi:softprob",
    "squared_error": "regression reg:squarederror l2 mse rmse",
    "absolute_error": "regression_l1 reg:absoluteerror l1 mae",
    "poisson": "poisson count:poisson",
}
_OBJECTIVES = {name: loss for loss, names in _LOSSES.items() for name in names.split()}
# The stand-in has none of these. They move a score by less than another seed does.
_SLIGHT = frozenset(
    """bagging_fraction bagging_freq deterministic device enable_categorical eval_metric
    force_col_wise force_row_wise importance_type metric n_jobs nthread num_class num_threads
    random_state seed silent subsample subsample_freq tree_method use_label_encoder verbose
    verbosity""".split()
)
_SLIGHT_UP_TO_ONE = frozenset("alpha gamma lambda_l1 min_split_gain reg_alpha".split())
_OTHERS = frozenset(
    """boosting_type booster class_weight early_stopping_rounds is_unbalance min_child_weight
    objective scale_pos_weight""".split()
)
PARAMETERS = frozenset(_RENAMED) | _SLIGHT | _SLIGHT_UP_TO_ONE | _OTHERS


class Patience(NamedTuple):
    """A callback that stops training after so many rounds that were no better."""

    rounds: int


def stand_in_for(library: str, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    kinds = {"XGBClassifier": BoostedClassifier, "LGBMClassifier": BoostedClassifier}
    kinds |= {"XGBRegressor": BoostedRegressor, "LGBMRegressor": BoostedRegressor}
    if name in ("early_stopping", "EarlyStopping"):
        return Patience(*args[:1] or [kwargs.get("stopping_rounds", kwargs.get("rounds"))])
    if name == "log_evaluation":
        return None
    if name == "train":
        rounds = {"n_estimators": 10 if library == "xgboost" else 100}
        return TrainedByFunction(library, name, **rounds | dict(kwargs))
    if name not in kinds or args:
        raise Refused(f"`{name}` is not carried out")
    return kinds[name](library, name, **kwargs)


class BoostedTrees(BaseEstimator):  # type: ignore[misc]
    """It takes the library's own parameters, so that a search can set them."""

    def __init__(self, library: str, name: str, **settings: Any) -> None:
        self.library, self.name, self.settings = library, name, settings

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"library": self.library, "name": self.name, **self.settings}

    def set_params(self, **settings: Any) -> Self:
        self.settings = self.settings | settings
        return self

    def stand_in(self) -> Any:
        given = {key: value for key, value in self.settings.items() if value is not None}
        for key, value in given.items():
            self._check(key, value)
        loss = _OBJECTIVES.get(given.get("objective", ""), "squared_error")
        classifies = is_classifier(self) or loss == "log_loss"
        settings = dict(_DEFAULTS[self.library])
        if self.library == "xgboost":  # its leaves need a weight, of which a row has a share
            weight = given.get("min_child_weight", 1) * (5 if classifies else 1)
            settings["min_samples_leaf"] = max(1, round(weight))
        for key in filter(_RENAMED.__contains__, given):
            is_unbounded = _RENAMED[key] in ("max_depth", "max_leaf_nodes") and given[key] <= 0
            settings[_RENAMED[key]] = None if is_unbounded else given[key]
        settings["max_features"] = float(settings.get("max_features", 1))
        settings |= {"categorical_features": "from_dtype", "early_stopping": False}
        if classifies:
            return HistGradientBoostingClassifier(**settings, random_state=0)
        return HistGradientBoostingRegressor(loss=loss, **settings, random_state=0)

    def _check(self, key: str, value: Any) -> None:
        if key in _SLIGHT:
            return
        if value is OPAQUE:
            raise Refused(f"`{key}` of `{self.name}` is not known")
        if (
            key not in PARAMETERS
            or (key in _SLIGHT_UP_TO_ONE and value > 1)
            or (key == "objective" and value not in _OBJECTIVES)
            or (key in ("booster", "boosting_type") and value not in ("gbtree", "gbdt"))
            or (_RENAMED.get(key) == "max_iter" and value > CAPS["n_estimators"])
        ):
            raise Refused(f"nothing stands in for `{self.name}` with this `{key}`")

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, eval_set: Any = (), callbacks: Any = ()
    ) -> Self:
        self.trees_, y = self.stand_in(), np.ravel(y)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        by_class = self.settings.get("class_weight")
        if by_class := "balanced" if self.settings.get("is_unbalance") else by_class:
            weights = weights * compute_sample_weight(by_class, y)
        if (positive := self.settings.get("scale_pos_weight")) and len(np.unique(y)) == 2:
            weights = weights * np.where(y == np.unique(y)[1], positive, 1)
        data = _dense(X), y, None if (weights == 1).all() else weights
        waits = [each.rounds for each in callbacks if each is not None]
        if patience := self.settings.get("early_stopping_rounds") or min(waits, default=0):
            self.trees_.set_params(max_iter=self._best_round(data, eval_set[-1], patience))
        self.trees_.fit(*data)
        if is_classifier(self.trees_):
            self.classes_ = self.trees_.classes_
        return self

    def _best_round(self, data: tuple[Any, ...], watched: tuple[Any, Any], patience: int) -> int:
        trees, (inputs, truth) = clone(self.trees_).set_params(warm_start=True), watched
        losses: list[float] = []
        for rounds in [*range(50, self.trees_.max_iter, 50), self.trees_.max_iter]:
            trees.set_params(max_iter=rounds).fit(*data)
            if is_classifier(trees):
                stages, loss = trees.staged_predict_proba, partial(log_loss, labels=trees.classes_)
            else:
                stages, loss = trees.staged_predict, partial(mean_squared_error)
            for predicted in islice(stages(_dense(inputs)), len(losses), None):
                losses.append(loss(truth, predicted))
                if len(losses) - np.argmin(losses) > patience:
                    return int(np.argmin(losses)) + 1
        return int(np.argmin(losses)) + 1

    def predict(self, X: Any) -> Any:
        return self.trees_.predict(_dense(X))


class BoostedClassifier(ClassifierMixin, BoostedTrees):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Any:
        return self.trees_.predict_proba(_dense(X))


class BoostedRegressor(RegressorMixin, BoostedTrees):  # type: ignore[misc]
    pass


class TrainedByFunction(BoostedTrees):
    """What the libraries' `train` returns. For classes, it predicts probabilities."""

    def predict(self, X: Any) -> Any:
        if not is_classifier(self.trees_):
            return super().predict(X)
        scores = self.trees_.predict_proba(_dense(X))
        return scores if "num_class" in self.settings else scores[:, 1]


def _dense(inputs: Any) -> Any:
    if not sparse.issparse(inputs):
        return inputs
    if np.prod(inputs.shape) > MAX_CELLS // 10:
        raise Refused("nothing stands in for a booster on so wide a sparse matrix")
    return inputs.toarray()
