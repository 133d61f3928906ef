"""Too few held-out rows to support the score.

## Why it matters

Two right out of four is an accuracy of 0.50, and fits any true accuracy from 0.15 to 0.85. Two
models cannot be ranked on such rows, and another seed gives another score.

The note appears when the 95% interval of the accuracy is over 0.15 wide, when fewer than 40 rows
are held out, or when one of two classes has under 10 of them.

## Example

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

plants = pd.read_csv("plants.csv")  # 120 rows
X, y = plants[["light", "water"]], plants["flowers"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.1, random_state=0)
print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))
```

## Use instead

Cross-validation scores every row once.

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

plants = pd.read_csv("plants.csv")
print(cross_val_score(LogisticRegression(), plants[["light", "water"]], plants["flowers"]).mean())
```
"""

import math
from collections.abc import Iterator
from functools import partial

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Rows, Side
from leakcheck.facts.split_sizes import row_count
from leakcheck.facts.traces import trace_of
from leakcheck.metrics.evaluation import REGRESSION, TITLES, Evaluation, shown
from leakcheck.metrics.intervals import wilson
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule

FEW_ROWS = 40
FEW_OF_A_CLASS = 10
WIDE = 0.15
TYPICAL_ACCURACY = 0.8
HELP = "cross-validate or hold out more rows, and report the interval with the score"


@rule("small-test-set", Severity.NOTE)
def check(project: Project) -> Iterator[Finding]:
    for evaluation in project.evaluations:
        if evaluation.side != "train" and (message := _judged(evaluation)):
            trace = (TraceStep(evaluation.place, f"the {evaluation.origin}"),)
            yield Finding(message, HELP, evaluation.place, trace)
    evaluated = {evaluation.place.path for evaluation in project.evaluations}
    evaluated |= {e.model.entry for e in project.evaluations if e.model}
    noted: set[Rows] = set()  # many scripts may rebuild one split
    for model in project.models:
        if model.entry in evaluated or model.task is None or not model.held_out:
            continue
        if model.held_out[-1].rows not in noted:
            for finding in _by_size(model, project):
                noted.add(model.held_out[-1].rows)
                yield finding


def _judged(evaluation: Evaluation) -> str | None:
    metric = next(name for name in ("mae", "accuracy", "roc_auc") if name in evaluation.metrics)
    low, high = evaluation.intervals[metric]
    if evaluation.rows < FEW_ROWS or (metric == "accuracy" and high - low > WIDE):
        return _message(evaluation.rows, metric, evaluation.metrics[metric], low, high)
    rare = min(evaluation.classes, key=lambda found: found.rows, default=None)
    if rare and len(evaluation.classes) == 2 and rare.rows < FEW_OF_A_CLASS:
        low, high = wilson(rare.recall, rare.rows)
        return (
            f"only {rare.rows} of the {evaluation.rows:,} held-out rows are of the rarer class:"
            f" its recall of {shown(rare.recall, 2)} has a 95% interval of {shown(low, 2)} to"
            f" {shown(high, 2)}"
        )
    return None


def _message(rows: int, metric: str, value: float, low: float, high: float) -> str:
    figure = partial(shown, digits=2 if metric == "accuracy" else 3)
    return (
        f"only {rows:,} rows are held out: {TITLES[metric]} of {figure(value)} has a 95% interval"
        f" of {figure(low)} to {figure(high)}"
    )


def _by_size(model: Model, project: Project) -> Iterator[Finding]:
    score = model.held_out[-1]
    if any(side.split.folds for found in model.held_out for side in found.rows.events(Side)):
        return
    replayed, dataset = project.scores_of.get(model), project.dataset_of.get(model)
    total = dataset.rows if dataset else None
    is_replayed = replayed and all(found.rows == score.rows for found in model.held_out)
    rows = replayed.test_rows if replayed and is_replayed else None
    if not rows and total and any(score.rows.events(Side)):
        rows = row_count(score.rows, total)
    if not rows:
        return
    accuracy = None
    if replayed and replayed.metric == "accuracy" and replayed.test_rows == rows:
        accuracy = replayed.as_written
    assumed = TYPICAL_ACCURACY if accuracy is None else accuracy
    low, high = wilson(assumed, rows)
    is_regression = model.task == REGRESSION
    if rows >= FEW_ROWS and (is_regression or high - low <= WIDE):
        return
    if is_regression:
        # The sampling error of a standard deviation, for errors that are roughly normal.
        reach = 1.96 / math.sqrt(2 * rows)
        message = f"only {rows} rows are held out: an RMSE's 95% interval is about ±{reach:.0%}"
    else:
        message = _message(rows, "accuracy", assumed, low, high)
        if accuracy is None:
            message = message.replace(": accuracy", ": an accuracy").replace(
                " has ", " would have "
            )
    yield Finding(message, HELP, score.place, trace_of(model, score=score), models=(model,))
