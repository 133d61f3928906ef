"""The truth and the predictions are on different scales.

## Why it matters

A model predicts on the scale of the label that it was trained on. If that label was logged or
scaled, and only one side of a metric is brought back, the error measures the distance between two
scales and says nothing of the model.

It follows logarithms, square roots, scalers, scaling written by hand and changes of unit, each with
its inverse. It stays quiet when both sides are on one scale, whichever it is, and for metrics that
ignore the scale, such as a correlation.

## Example

```python
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = Ridge().fit(train[["area"]], np.log1p(train["rent"]))
print(mean_absolute_error(test["rent"], model.predict(test[["area"]])))
```

## Use instead

```python
import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = Ridge().fit(train[["area"]], np.log1p(train["rent"]))
print(mean_absolute_error(test["rent"], np.expm1(model.predict(test[["area"]]))))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Score
from leakcheck.facts.scales import AS_LABEL, Compared, Rescaling, is_linear, net
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule

_ERRORS = ("mae", "mse", "rmse", "mape", "r2")


@rule("metric-scale-mismatch", Severity.ERROR, stage="score", correction=Change.ONE_SCALE)
def check(project: Project) -> Iterator[Finding]:
    for model in project.facts.models:
        for score in model.scores:
            if score.compared and _measures_distance(score, score.compared, model):
                yield from _mismatch(model, score, score.compared)


def _measures_distance(score: Score, compared: Compared, model: Model) -> bool:
    task = model.task if score.metric == "loss" else compared.task
    return score.metric in _ERRORS or task == "regression"


def _mismatch(model: Model, score: Score, compared: Compared) -> Iterator[Finding]:
    label, truth, output = model.scale, compared.truth, compared.output
    if not label or not truth or output.since != AS_LABEL or label.of is None:
        return
    if (label.of, label.since) != (truth.of, truth.since):
        return
    ours, theirs = net((*label.history, *output.history)), net(truth.history)
    if ours is None or theirs is None or _outline(ours) == _outline(theirs):
        return
    if any(each.factor and each.place in {own.place for own in output.history} for each in ours):
        return  # it may make a mean of several models' predictions
    steps = [
        TraceStep(each.place, f"the {subject} {each.change} here")
        for subject, history in (
            ("label is", label.history),
            ("predictions are", output.history),
            ("truth is", [each for each in truth.history if each not in label.history]),
        )
        for each in history
    ]
    yield Finding(
        f"the predictions are {_described(ours)}, and the truth is {_described(theirs)}",
        "bring both to one scale before they are compared, best the label's original one",
        compared.place,
        trace_of(model, *steps, TraceStep(compared.place, "they are compared here"), score=score),
        models=(model,),
        cause=score,
        group="metrics compare predictions and truth on different scales",
    )


def _outline(history: list[Rescaling]) -> list[object]:
    """A constant may be the very number that a scaler has learned."""
    return [is_linear(each) or each.change for each in history]


def _described(history: list[Rescaling]) -> str:
    words = ("scaled" if is_linear(each) else each.change for each in history)
    said = " and ".join(words).replace("unscaled", "scaled back once too often")
    return said or "on the original scale"
