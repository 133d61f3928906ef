"""How much work a replay may do. Work is estimated, never timed, so results are repeatable."""

from __future__ import annotations

import math
from itertools import islice
from typing import Any

MAX_FILE_BYTES = 200_000_000
SAMPLE_ROWS = 20_000  # of a table that no code explains
LONG_TABLE = 500_000  # rows; past that, a sample is tried before the whole table
REPLAYED_ROWS = 50_000  # about so many are in that sample
LARGEST_DRIFT = 0.015  # of a score, from a quarter of it to all; three times that share of an error
MAX_FOLDS = 50
SVM_WORK = 5 * 10**9  # rounds times rows
FEWEST_TREES = 40
# In rough seconds of one core.
MODEL_WORK = 60.0
FURTHER_MODEL_WORK = 3.0  # for a model that no finding still waits for
PROJECT_WORK = 120.0


class Unmeasurable(Exception):
    """The message says why there is no score."""


class TooLarge(Unmeasurable):
    """A sample may still give one."""


def needs_run(reason: str) -> str:
    return f"{reason}; use `leakcheck run` to measure it"


def fit_work(estimator: Any, rows: int, width: int, classes: int) -> float:
    """The rough cost of fitting a scikit-learn estimator, with those inside it, and predicting."""
    name, own = _class_name(estimator), getattr(estimator, "__dict__", {})
    if "steps" in own:
        work = 0.0
        for _, step in estimator.steps:
            work += fit_work(step, rows, width, classes)
            width = width_after(step, width)
        return work
    if name.endswith("SearchCV"):
        return _search(estimator, rows, width, classes)
    members = [item[1] for key in _MEMBERS for item in own.get(key) or ()]
    members += [own[key] for key in _HELD if own.get(key) is not None]
    inner = sum(fit_work(member, rows, width, classes) for member in members)
    if name.startswith(("AdaBoost", "Bagging")):
        depth = 1 if name.startswith("Ada") else None
        return max(1, int(own["n_estimators"])) * (inner or _tree(rows, width, depth))
    if name.startswith("RFE"):
        step = own["step"]
        rounds = width / step if step >= 1 else 1 / max(step, 1e-3)
        return float(inner * rounds * (0.5 if name == "RFE" else 3))
    if members and "max_depth" not in own:  # a forest holds a blank tree
        return inner * (6 if name.startswith(("Stacking", "Calibrated")) else 1) + 0.005
    if hasattr(estimator, "stand_in"):
        return fit_work(estimator.stand_in(), rows, width, classes)
    if not own:  # `passthrough` or `drop`
        return 0.0
    return 0.005 + max(0.0, _single(name, own, rows, width, classes if classes > 2 else 1))


_MEMBERS = ("estimators", "transformers", "transformer_list")
# Any other may factorise its table.
_LINEAR_IN_WIDTH = frozenset(
    """BernoulliNB ComplementNB GaussianNB LinearSVC LinearSVR LogisticRegression MaxAbsScaler
    MinMaxScaler MultinomialNB Normalizer Perceptron RobustScaler SGDClassifier SGDRegressor
    SimpleImputer StandardScaler VarianceThreshold""".split()
)
_HELD = ("estimator", "final_estimator", "regressor")


def _search(search: Any, rows: int, width: int, classes: int) -> float:
    from sklearn.base import clone
    from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv

    if hasattr(search, "param_grid"):
        candidates = ParameterGrid(search.param_grid)
    else:
        candidates = ParameterSampler(search.param_distributions, search.n_iter, random_state=0)
    some = [clone(search.estimator).set_params(**each) for each in islice(candidates, 200)]
    mean = sum(fit_work(each, rows, width, classes) for each in some) / len(some)
    return float(mean * (1 + len(candidates) * (check_cv(search.cv).get_n_splits() - 1)))


def width_after(step: Any, width: int) -> int:
    if _class_name(step) == "PolynomialFeatures":
        return math.comb(width + step.degree, step.degree)
    if "OneHotEncoder" in map(_class_name, getattr(step, "get_params", dict)().values()):
        return 3 * width
    kept = getattr(step, "k", None) or getattr(step, "n_components", None)
    return min(width, kept) if isinstance(kept, int) else width


def _class_name(value: object) -> str:
    return type(value).__name__


def _tree(rows: int, width: float, depth: int | None) -> float:
    levels = min(depth or 99, 1.3 * math.log2(rows + 2))
    return 0.001 + 1.8e-8 * rows * (width + 1) * (levels + 3)


def _single(name: str, own: dict[str, Any], rows: int, width: int, outputs: int) -> float:
    if name.startswith("Hist"):
        size: float = max(1, min(own["max_leaf_nodes"] or rows, rows / 20) / 31)
        return size * int(own["max_iter"]) * outputs * (0.002 + 6e-9 * rows * width + 1e-5 * width)
    if "max_depth" in own:
        tried = width**0.5 if own.get("max_features") in ("sqrt", "log2") else width
        trees = int(own.get("n_estimators", 1)) * (outputs if "Boosting" in name else 1)
        return trees * _tree(rows, tried, own["max_depth"])
    if name in ("SVC", "SVR", "NuSVC", "NuSVR"):
        return (5 if own.get("probability") is True else 1) * 1e-9 * rows**2 * (30 + width)
    if name.startswith(("KNeighbors", "KNNImputer")):
        return 1e-10 * rows**2 * (20 + width) * (10 if name == "KNNImputer" else 1)
    if name.startswith("MLP"):
        hidden = own["hidden_layer_sizes"]
        sizes = [width, *([hidden] if isinstance(hidden, int) else hidden), outputs]
        weights = sum(sizes[index] * size for index, size in enumerate(sizes[1:]))
        return float(min(own["max_iter"], 300) * rows * (2e-6 + 4e-10 * weights))
    rounds = min(own.get("max_iter") or 20, 300) * (5 if name.endswith("CV") else 1)
    is_linear = name in _LINEAR_IN_WIDTH and own.get("solver") != "newton-cholesky"
    return float(2e-9 * rows * width * (rounds * outputs + (0 if is_linear else min(width, rows))))
