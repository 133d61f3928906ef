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
from functools import cache, partial

from leakcheck.core.places import Place
from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Step, StepKind
from leakcheck.facts.traces import follows_fit, reached_by, trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models, is_tested
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _serving_other_files(project: Project, fit: Place) -> list[Step]:
    """The steps that, on some path to this fit, rightly serve a held-out file."""
    found: set[Step] = set()
    for model in (each for each in project.models if each.place == fit):
        own = set(model.features.steps)
        for score in model.held_out:
            files, steps = set(score.rows.sources), score.features.steps
            found |= own.intersection(s for s in steps if files.isdisjoint(s.rows.sources))
    return list(found)


def _is_twin(step: Step, other: Step) -> bool:
    """Whether it is the same call, on a path on which an option names another data set."""
    is_same_call = (other.place, other.via[-1:]) == (step.place, step.via[-1:])
    return is_same_call and set(other.rows.sources).isdisjoint(step.rows.sources)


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
    rightful = cache(partial(_serving_other_files, project))
    for model in project.models:
        for trial in holdout.trials(model):
            fitted = (step for step in trial.features.steps if step.kind is not StepKind.STATELESS)
            for step in holdout.causes(fitted):
                if holdout.stays_on_its_side(step, model.rows, trial.rows):
                    continue
                if (
                    algebra.disjoint(step.rows, model.rows)
                    and algebra.overlap(step.rows, trial.rows)
                    and not any(_is_twin(step, other) for other in rightful(model.place))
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
