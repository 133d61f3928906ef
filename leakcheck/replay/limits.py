"""How much work a replay may do. Work is estimated, never timed, so results are repeatable."""

from __future__ import annotations

import math
from typing import Any

WHOLE_TABLE_ROWS = 60_000  # a table up to this size is used whole, so its split is the user's own
SAMPLE_ROWS = 20_000  # of a larger one
ORDERED_TABLE_ROWS = 300_000  # lags and windows need every row
MAX_CELLS = 20_000_000
MAX_FOLDS = 10
MIN_ROWS = 500  # the training rows are not thinned below this
# In rough seconds of one core.
STEP_WORK = 2.0
MODEL_WORK = 24.0
FURTHER_MODEL_WORK = 3.0  # for a model that no finding still waits for
PROJECT_WORK = 60.0
# scikit-learn ships these tables, so loading them downloads nothing.
BUNDLED = ("load_breast_cancer", "load_diabetes", "load_digits", "load_iris", "load_wine")


class Unmeasurable(Exception):
    """The message says why there is no score."""


def fit_work(estimator: Any, rows: int, width: int, classes: int) -> float:
    """The rough cost of fitting a scikit-learn estimator, with those inside it, and predicting."""
    name, own = _class_name(estimator), getattr(estimator, "__dict__", {})
    if name == "Pipeline":
        work = 0.0
        for _, step in estimator.steps:
            work += fit_work(step, rows, width, classes)
            width = _width_after(step, width)
        return work
    if name == "GridSearchCV":
        from sklearn.base import clone

        settings = ({key: grid[key][0] for key in grid} for grid in estimator.param_grid)
        candidates = (clone(estimator.estimator).set_params(**chosen) for chosen in settings)
        return float(estimator.cv * sum(fit_work(c, rows, width, classes) for c in candidates))
    members = [item[1] for key in _MEMBERS for item in own.get(key) or ()]
    members += [own[key] for key in ("estimator", "final_estimator") if own.get(key) is not None]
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
    if not own:  # `passthrough` or `drop`
        return 0.0
    return 0.005 + max(0.0, _single(name, own, rows, width, classes if classes > 2 else 1))


_MEMBERS = ("estimators", "transformers", "transformer_list")


def _width_after(step: Any, width: int) -> int:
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
        sizes = [width, *own["hidden_layer_sizes"], outputs]
        weights = sum(sizes[index] * size for index, size in enumerate(sizes[1:]))
        return float(min(own["max_iter"], 300) * rows * (2e-6 + 4e-10 * weights))
    rounds = min(own.get("max_iter") or 20, 300) * (5 if name.endswith("CV") else 1)
    return float(2e-9 * rows * width * (rounds * outputs + min(width, rows)))


def check_width(estimator: Any, rows: int, width: int) -> None:
    """Refuse polynomial features, however deeply nested, that would not fit in memory."""
    for part in (estimator, *estimator.get_params().values()):
        if _class_name(part) == "PolynomialFeatures":
            width = _width_after(part, width)
            if rows * width > 3 * MAX_CELLS:
                raise Unmeasurable("its polynomial features are too many to train on")
