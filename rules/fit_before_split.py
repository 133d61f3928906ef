"""Preprocessing learns from rows that are later held out.

## Why it matters

A scaler, imputer, vectoriser or selector that has seen the held-out rows has told the model about
them. A step that also sees their labels can make pure noise score well, so that is an error.

## Example

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler

visits = pd.read_csv("visits.csv")
X = StandardScaler().fit_transform(visits.drop(columns="ill"))
print(cross_val_score(LogisticRegression(), X, visits["ill"], scoring="f1"))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

visits = pd.read_csv("visits.csv")
model = make_pipeline(StandardScaler(), LogisticRegression())
print(cross_val_score(model, visits.drop(columns="ill"), visits["ill"], scoring="f1"))
```
"""

from collections.abc import Iterator

from leakcheck.context import Project
from leakcheck.findings import Finding, Severity, TraceStep
from leakcheck.flow import algebra, holdout
from leakcheck.flow.facts import Model, Step
from leakcheck.flow.rows import Side
from leakcheck.registry import rule
from leakcheck.traces import trace_of


@rule("fit-before-split", Severity.WARNING)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        steps = [step for step in model.features.steps if step.learns]
        trials = holdout.trials(model) if steps else []
        for step in steps:
            # A search only ranks its candidates, and they all gain alike from a blind step.
            if (model.searched and not step.sees_labels) or not algebra.overlap(
                step.rows, model.rows
            ):
                continue
            for trial in trials:
                if algebra.overlap(step.rows, trial.rows) and not algebra.covers(
                    trial.rows, step.rows
                ):
                    yield _finding(model, step, trial)
                    break


def _finding(model: Model, step: Step, trial: holdout.Trial) -> Finding:
    name = f"`{step.call.short_name}`"
    folds = any(side.split.folds for side in trial.rows.events(Side))
    learns = "sees the labels of" if step.sees_labels else "learns from"
    return Finding(
        f"{name} {learns} rows that are later held out",
        f"put {name} in a pipeline with the model, so that each fold fits it on its training rows"
        if folds
        else f"split first, take {name} from the training rows alone, and apply it to both sides",
        step.place,
        trace_of(model, TraceStep(step.place, f"{name} {learns} all of them"), score=trial.score),
        models=(model,),
        cause=step,
        severity=Severity.ERROR if step.sees_labels else None,
    )
