"""Preprocessing is fitted on the held-out rows alone.

## Why it matters

The held-out rows are then scaled, filled or coded by their own statistics, not by those that the
model learned with. The score describes a procedure that cannot be used on one new row, and codes
that are fitted twice can mean different things on the two sides.

## Example

```python
import pandas as pd
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
scaler = StandardScaler()
model = SVR().fit(scaler.fit_transform(train[["area"]]), train["rent"])
print(model.score(scaler.fit_transform(test[["area"]]), test["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
scaler = StandardScaler()
model = SVR().fit(scaler.fit_transform(train[["area"]]), train["rent"])
print(model.score(scaler.transform(test[["area"]]), test["rent"]))
```
"""

from collections.abc import Iterator

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Step, StepKind
from leakcheck.facts.traces import follows_fit, reached_by, trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models, is_tested
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _prepares_other_training(step: Step, model: Model, project: Project) -> bool:
    """Whether it is the model's own step, on a path on which an option names another data set.

    The same call then fits it, and that call's step rightly serves a held-out file.
    """
    paths = (other for other in project.models if other.place == model.place)
    return any(
        (own.place, own.via[-1:]) == (step.place, step.via[-1:])
        and own in other.features.steps
        and set(own.rows.sources).isdisjoint([*score.rows.sources, *step.rows.sources])
        for other in paths
        for score in other.held_out
        for own in score.features.steps
    )


def _fixes() -> Proposers:
    from leakcheck.fixes import refits

    return [
        refits.transform_only,
        refits.helper_with_training_rows,
        refits.keep_statistics,
        refits.training_statistic,
    ]


@rule(
    "fit-on-test",
    Severity.ERROR,
    correction=Change.REFIT,
    clean=clean_models("No preprocessing is fitted on the held-out rows", is_tested),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        for trial in holdout.trials(model):
            fitted = (step for step in trial.features.steps if step.kind is not StepKind.STATELESS)
            for step in holdout.causes(fitted):
                if holdout.stays_on_its_side(step, model.rows, trial.rows):
                    continue
                if (
                    algebra.disjoint(step.rows, model.rows)
                    and algebra.overlap(step.rows, trial.rows)
                    and not _prepares_other_training(step, model, project)
                ):
                    call = reached_by(model, step, "the held-out rows are passed here")
                    fault = TraceStep(step.place, f"{step.title} learns from them here")
                    yield Finding(
                        f"{step.title} learns from the held-out rows alone",
                        "learn this from the training rows, and only apply it to the held-out ones",
                        step.place,
                        trace_of(
                            model,
                            *call,
                            fault,
                            score=trial.score,
                            after_split=True,
                            after_fit=follows_fit(step, model),
                        ),
                        models=(model,),
                        cause=step,
                        group="fill statistics learn from the held-out rows alone"
                        if step.use == "fill"
                        else None,
                    )
