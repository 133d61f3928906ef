"""scikit-learn's metrics, and those that other libraries name alike."""

from __future__ import annotations

from leakcheck.facts.terms import Call
from leakcheck.flow import learning
from leakcheck.flow.coercion import tables_in
from leakcheck.flow.handlers import classes, function, module
from leakcheck.flow.run import Site
from leakcheck.flow.values import Library, LibraryObject, Map, Seq, Unknown, Value, blend, call_of

METRICS = {
    "accuracy_score": "accuracy",
    "zero_one_loss": "accuracy",
    "balanced_accuracy_score": "balanced_accuracy",
    "precision_score": "precision",
    "recall_score": "recall",
    "f1_score": "f1",
    "matthews_corrcoef": "mcc",
    "roc_auc_score": "roc_auc",
    "average_precision_score": "average_precision",
    "log_loss": "log_loss",
    "brier_score_loss": "brier",
    "mean_absolute_error": "mae",
    "mean_squared_error": "mse",
    "root_mean_squared_error": "rmse",
    "mean_absolute_percentage_error": "mape",
    "r2_score": "r2",
    "confusion_matrix": "confusion_matrix",
    "classification_report": "classification_report",
    "roc_curve": "curve",
    "precision_recall_curve": "curve",
    "precision_recall_fscore_support": "other",
    "cohen_kappa_score": "other",
    "fbeta_score": "other",
    "explained_variance_score": "other",
    "mean_squared_log_error": "other",
}
_NOT_SCORES = ("silhouette", "pairwise", "cosine", "euclidean", "calinski", "davies", "Display")
classes("sklearn", "make_scorer", "scorer")


@function("sklearn", " ".join(METRICS) + " from_predictions calibration_curve")
@module("sklearn.metrics imblearn.metrics scikitplot.metrics statsmodels.tools.eval_measures")
def _metric(site: Site) -> Value:
    if any(word in site.short_name for word in _NOT_SCORES) or site.short_name == "auc":
        return blend(*site.values)
    metric = METRICS.get(site.short_name, "other")
    if site.kwargs.get("squared") is False:
        metric = "rmse"
    data = [*site.args[:2], *(v for name, v in site.kwargs.items() if name.startswith("y"))]
    options = {name: value for name, value in site.kwargs.items() if not tables_in(value)}
    return learning.compare(site, metric, data, call_of(site.name, (), options))


@function(
    "sklearn", "from_estimator plot_confusion_matrix plot_roc_curve plot_precision_recall_curve"
)
def _display(site: Site) -> Value:
    learner = learning.learner_of(site.arg(0, "estimator"))
    if learner is None or "metrics" not in site.name or "PredictionError" in site.name:
        return Unknown()
    metric = "confusion_matrix" if "onfusion" in site.name else "curve"
    return learning.score_inputs(site, learner, site.arg(1, "X"), [metric])


def scoring_metrics(scoring: Value) -> list[tuple[str, Call | None]]:
    """The metrics that a `scoring` argument asks for."""
    if isinstance(scoring, Map | Seq):
        members = scoring.items.values() if isinstance(scoring, Map) else scoring.items
        return [
            m
            for member in members
            if not isinstance(member, Map | Seq)
            for m in scoring_metrics(member)
        ]
    if isinstance(scoring, LibraryObject) and isinstance(
        scorer := scoring.option(0, "score_func"), Library
    ):
        call = call_of(scorer.name, (), scoring.kwargs)
        return [(METRICS.get(call.short_name, "other"), call)]
    if not isinstance(scoring, str):
        return [("default" if scoring is None else "other", None)]
    name, _, average = scoring.removeprefix("neg_").rpartition("_")
    if average not in ("macro", "micro", "weighted"):
        name, average = scoring.removeprefix("neg_"), ""
    known = next((n for n in (name, f"{name}_score", f"{name}_loss") if n in METRICS), name)
    call = Call(f"sklearn.metrics.{known}", (), {"average": average} if average else {})
    return [(METRICS.get(known, "other"), call)]
