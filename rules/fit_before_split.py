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

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Step
from leakcheck.facts.rows import Side, Span
from leakcheck.facts.traces import reached_by, trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models, is_tested
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _fixes() -> Proposers:
    from leakcheck.fixes import later_columns, later_steps, training_sides

    return [training_sides.fit_step, later_steps.move, later_columns.move]


@rule(
    "fit-before-split",
    Severity.WARNING,
    correction=Change.REFIT,
    clean=clean_models("No preprocessing is fitted before the split", is_tested),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        steps = holdout.causes(step for step in model.features.steps if step.learns)
        trials = holdout.trials(model) if steps else []
        for step in steps:
            trial = next((trial for trial in trials if _has_seen(step, trial, model)), None)
            if trial:
                yield _finding(model, step, trial)


def _has_seen(step: Step, trial: holdout.Trial, model: Model) -> bool:
    if not algebra.overlap(step.rows, model.rows) or not algebra.overlap(step.rows, trial.rows):
        return False
    if holdout.stays_on_its_side(step, model.rows, trial.rows):
        return False
    # A search ranks candidates that gain alike, and a fit's own validation rows only monitor it.
    inner = any(side.split.call.name == "validation_split" for side in trial.rows.events(Side))
    already_split = any(step.rows.events(Side)) or any(step.rows.events(Span))
    if (model.searched or inner) and already_split and not step.sees_labels:
        return False
    return not algebra.covers(trial.rows, step.rows)


def _finding(model: Model, step: Step, trial: holdout.Trial) -> Finding:
    folds = any(side.split.folds for side in trial.rows.events(Side))
    learns = "sees the labels of" if step.sees_labels else "learns from"
    learn = "see the labels of" if step.sees_labels else "learn from"
    fault = TraceStep(step.place, f"{step.title} {learns} all of the rows here")
    return Finding(
        f"{step.title} {learns} rows that are later held out",
        "do this step in a pipeline with the model, so that each fold learns it from its own "
        "training rows"
        if folds
        else "split first, learn this from the training rows alone, and apply it to both sides",
        step.place,
        trace_of(
            model,
            *reached_by(model, step, "all of the rows are passed here"),
            fault,
            score=trial.score,
        ),
        models=(model,),
        cause=step,
        group=f"fill statistics {learn} rows that are later held out"
        if step.use == "fill"
        else None,
        severity=Severity.ERROR if step.sees_labels else None,
    )
