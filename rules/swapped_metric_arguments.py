"""Predictions stand in the truth's place, in a metric where the order matters.

## Why it matters

Swapped, precision is reported as recall and recall as precision, R² is measured against the
spread of the predictions, and a percentage error is a share of the prediction. Nothing fails, and
the figure looks plausible. scikit-learn and Keras take the truth first; PyTorch and torchmetrics
take the predictions first.

It also reports `model.score(X, model.predict(X))`, which is perfect for any model. It stays quiet
where the order changes nothing: accuracy, MAE, MSE, F1 unless it is weighted, and micro averages.
A confusion matrix is only transposed.

## Example

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = Ridge().fit(train[["area"]], train["rent"])
print(r2_score(model.predict(test[["area"]]), test["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = Ridge().fit(train[["area"]], train["rent"])
print(r2_score(test["rent"], model.predict(test[["area"]])))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Score
from leakcheck.facts.traces import trace_of
from leakcheck.metrics.evaluation import shown
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule

_EFFECTS = {
    "precision": "it gives the recall",
    "recall": "it gives the precision",
    "classification_report": "precision and recall change places, and support counts predictions",
    "f1": "the classes are weighted by how often they are predicted",
    "balanced_accuracy": "it gives the mean precision of the classes",
    "r2": "the errors are set against the spread of the predictions",
    "mape": "each error is taken as a share of the prediction",
}


def _is_in_order(model: Model) -> bool:
    """A score that is not known, or is written by hand, may mind the order too."""
    unjudged = (s for s in model.scores if not s.compared or s.compared.swapped is None)
    is_judged = any(s.compared and s.compared.swapped is False for s in model.scores)
    symmetric = ("accuracy", "mse", "rmse", "mcc", "confusion_matrix")
    return is_judged and not model.escaped and all(s.metric in symmetric for s in unjudged)


def _fixes() -> Proposers:
    from leakcheck.fixes import metric_inputs

    return [metric_inputs.swap]


@rule(
    "swapped-metric-arguments",
    Severity.ERROR,
    stage="score",
    correction=Change.IN_ORDER,
    clean=clean_models("Metrics get the truth and the predictions in order", _is_in_order),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.facts.models:
        for score in model.scores:
            if (compared := score.compared) and compared.swapped:
                message, advice, *evidence = _words(score, compared.truth is None)
                step = TraceStep(compared.place, "the predictions stand in the truth's place here")
                yield Finding(
                    message,
                    advice,
                    compared.place,
                    trace_of(model, step, score=score),
                    evidence=(*evidence, *_from_saved(project, model, score)),
                    models=(model,),
                    cause=score,
                    group="metrics get the predictions in the truth's place",
                )


def _from_saved(project: Project, model: Model, score: Score) -> Iterator[str]:
    is_mirrored = score.metric in ("precision", "recall") and not (score.call and score.call.kwargs)
    for saved in project.evaluations if is_mirrored else ():
        if saved.model is model and saved.positive and {"precision", "recall"} <= {*saved.metrics}:
            precision, recall = (shown(saved.metrics[name]) for name in ("precision", "recall"))
            yield f"{saved.where}, precision is {precision} and recall is {recall}"


def _words(score: Score, lacks_truth: bool) -> tuple[str, ...]:
    """The message, the help and any evidence."""
    if lacks_truth:
        return (
            "the model is scored against its own predictions",
            "pass the true labels of these rows",
            "any model gets a perfect score this way",
        )
    effect = (f"swapped, {_EFFECTS[score.metric]}",) if score.metric in _EFFECTS else ()
    if score.call is None:
        return "the errors are measured against the predictions", "divide by the truth", *effect
    message = f"`{score.call.short_name}` gets the predictions in the truth's place"
    return message, "swap the two arguments", *effect
