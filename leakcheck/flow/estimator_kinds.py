"""What an estimator's class says about its task and about how it treats its inputs."""

from __future__ import annotations

import re

from leakcheck.facts.terms import Call

_CLASSIFIER = re.compile(
    r"Classif|^Logi(t|stic)|SVC|NB$|NaiveBayes|Discriminant|^Perceptron|^NearestCentroid|^Label[SP]"
)
_REGRESSOR = re.compile(
    r"Regress|SVR|Ridge|Lasso|ElasticNet|Lars|^OrthogonalMatching|^[OWG]LS$|^Earth$"
)
_FAMILIES = {
    "tree": r"Tree|Forest|Boost|^XGB|^LGBM|^GBT|^Bagging|^(xgboost|lightgbm|catboost)\.",
    "distance": r"Neighbors|Centroid|^(Nu)?SV[CR]$|^KernelRidge|^GaussianProcess",
    "bayes": r"NB$|NaiveBayes",
    "network": r"^MLP|Perceptron[A-Z]|^Keras",
    "linear": r"^Linear|^Logi|Ridge|Lasso|ElasticNet|Lars|^SGD|^Perceptron|^Passive|^Huber|LS$",
    "recommender": r"^ALS$|^(surprise|implicit|lightfm)\.",
}
_FAMILY_PATTERNS = {family: re.compile(pattern) for family, pattern in _FAMILIES.items()}


def task_of(estimator: Call) -> str | None:
    if _CLASSIFIER.search(estimator.short_name):
        return "classification"
    return "regression" if _REGRESSOR.search(estimator.short_name) else None


def family_of(estimator: Call) -> str | None:
    for family, pattern in _FAMILY_PATTERNS.items():
        if pattern.search(estimator.short_name) or pattern.match(estimator.name):
            return family
    return None
