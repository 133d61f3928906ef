"""Rows are oversampled before the split, or the held-out rows are.

## Why it matters

Copies and blends of one row land on both sides, so the model is tested on rows that it has all but
seen. Held-out rows that are oversampled also no longer have the class shares that the model will
meet.

## Example

```python
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

cards = pd.read_csv("cards.csv")
X, y = SMOTE().fit_resample(cards.drop(columns="fraud"), cards["fraud"])
print(cross_val_score(RandomForestClassifier(), X, y, scoring="f1"))
```

## Use instead

```python
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

cards = pd.read_csv("cards.csv")
model = make_pipeline(SMOTE(), RandomForestClassifier())
print(cross_val_score(model, cards.drop(columns="fraud"), cards["fraud"], scoring="f1"))
```
"""

from collections.abc import Iterator

from leakcheck.facts import holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Resample
from leakcheck.facts.traces import reached_by, trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models, is_tested
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _fixes() -> Proposers:
    from leakcheck.fixes import later_steps

    return [later_steps.move]


def _has_no_copies(model: Model) -> bool:
    copies = (holdout.copies_on_both_sides(model, each.rows) for each in holdout.trials(model))
    return is_tested(model) and not any(map(any, copies))


@rule(
    "resample-before-split",
    Severity.ERROR,
    correction=Change.RESAMPLE_LATER,
    clean=clean_models("No rows are resampled before the split", _has_no_copies),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        for trial in holdout.trials(model):
            before = list(holdout.copies_on_both_sides(model, trial.rows))
            for event in before:
                what = "adds rows before the split, so that copies land on both sides"
                yield _finding(model, trial, event, what)
            for event in holdout.oversampling(model, trial.rows):
                if event not in before and trial.score:
                    yield _finding(model, trial, event, "adds rows to the held-out side")


def _finding(model: Model, trial: holdout.Trial, event: Resample, what: str) -> Finding:
    name = f"`{event.call.short_name}`"
    call = reached_by(model, event, "the rows are passed here")
    return Finding(
        f"{name} {what}",
        "split first and resample the training rows alone; in cross-validation, use an "
        "imbalanced-learn pipeline",
        event.place,
        trace_of(model, *call, TraceStep(event.place, f"{name} adds rows here"), score=trial.score),
        models=(model,),
        cause=event,
    )
