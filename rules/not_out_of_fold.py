"""A feature is a prediction or a label statistic that was made with the row's own label.

## Why it matters

A category's mean label includes the label of each of its rows, and a model's predictions for its
own training rows are far better than those for new ones. The next model learns to lean on such a
feature, which is then much weaker on rows that it has not seen. The held-out score is honest, but
it is that of a model which learned the wrong weights.

It stays quiet for encoders that cross-fit or leave the row out, for predictions from
`cross_val_predict` or from other rows, and where the table shows that the categories have 30 rows
or more on average. If held-out labels are learned too, `fit-before-split` or `fit-on-test`
reports that instead. An encoder that only ranks the categories is not reported, and one that
is given every column of a table which cannot be read gets a note.

## Example

```python
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
means = train.groupby("street")["rent"].mean()
train["usual"], test["usual"] = train["street"].map(means), test["street"].map(means)
model = RandomForestRegressor().fit(train[["usual"]], train["rent"])
print(model.score(test[["usual"]], test["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import TargetEncoder

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
encoder = TargetEncoder()
usual = encoder.fit_transform(train[["street"]], train["rent"])
model = RandomForestRegressor().fit(usual, train["rent"])
print(model.score(encoder.transform(test[["street"]]), test["rent"]))
```
"""

import math
from collections.abc import Iterator

from leakcheck.data.columns import column_names
from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep, listed
from leakcheck.facts.records import Model, Step, StepKind
from leakcheck.facts.rows import Side
from leakcheck.facts.traces import reached_by, trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, reaches
from leakcheck.rulebook.registry import rule

LARGE = 30  # rows for each category, at which a row's own label weighs little
FEW_COLUMNS = 4
_COUNTS = ("count", "size", "nunique")
_STACKS_IN_SAMPLE = ("mlxtend", ("StackingClassifier", "StackingRegressor"))


@rule(
    "not-out-of-fold",
    Severity.WARNING,
    stage="features",
    unmeasured="replay does not cross-fit features",
)
def check(project: Project) -> Iterator[Finding]:
    fitted = {model.place: model for model in project.models}
    for reach in reaches(project):
        model = reach.model
        if not model or model.statistical:  # two-stage least squares does this on purpose
            continue
        for step in _with_own_label(model):
            if base := fitted.get(step.place) if step.inputs == _label(model) else None:
                if not _gives_embeddings(base):
                    yield _stacked(model, step)
            elif step.kind is not StepKind.STATISTIC or _is_by_category(step):
                yield from _encoded(reach, model, step)
        package, classes = _STACKS_IN_SAMPLE
        if model.estimator.name.startswith(f"{package}.") and model.estimator.short_name in classes:
            name = model.estimator.short_name
            yield Finding(
                f"`{name}` trains its last model on predictions for the first ones' training rows",
                f"use `{name.replace('Stacking', 'StackingCV')}`",
                model.place,
                trace_of(model),
                models=(model,),
            )


def _label(model: Model) -> set[object]:
    return {model.label.identity} if model.label else set()


def _with_own_label(model: Model) -> Iterator[Step]:
    """The steps that learned from the labels of all its training rows, and of no held-out row."""
    lineages = [column.steps for column in model.features.every if not column.past]
    found: dict[Step, None] = {}
    for steps in (*lineages, model.inner_steps):
        taught = [step for step in steps if _learns_labels(step, model)]
        whole = [step for step in taught if algebra.covers(step.rows, model.rows)]
        # Beside those of folds, the whole table's values are for new rows or for gaps.
        by_folds = (e.split.folds for s in taught if s not in whole for e in s.rows.events(Side))
        if not any(by_folds):
            found |= dict.fromkeys(whole)
    leaks = {
        (step.call.name, step.within)
        for trial in (holdout.trials(model) if found else ())
        for step in (*found, *trial.features.steps)
        if _learns_labels(step, model) and algebra.overlap(step.rows, trial.rows)
    }
    return (step for step in found if (step.call.name, step.within) not in leaks)


def _learns_labels(step: Step, model: Model) -> bool:
    if step.kind is StepKind.STATISTIC:
        is_of_label = step.inputs == _label(model) and step.call.name not in _COUNTS
        return is_of_label and not step.cross_fitted
    is_known = bool(step.inputs)  # a declared call that sees the label may well cross-fit
    return step.kind is StepKind.ENCODER and step.sees_labels and is_known and not step.cross_fitted


def _gives_embeddings(model: Model) -> bool:
    """A PyTorch module's output may as well be that of an inner layer."""
    return model.family == "network" and model.task is None


def _is_by_category(step: Step) -> bool:
    """A statistic of each period is nearly always joined to a later one."""
    in_time = step.momentary or any(map(column_names.says_time, step.within))
    return bool(step.within) and not in_time


def _stacked(model: Model, step: Step) -> Finding:
    return Finding(
        f"the predictions of {step.title} for its own training rows are a feature of another model",
        "train the second model on out-of-fold predictions, as from `cross_val_predict`",
        model.place,
        trace_of(
            model,
            TraceStep(step.place, "the first model learns these rows' labels here"),
            fit_note="and its predictions for them reach the second one here",
        ),
        models=(model,),
        cause=step,
    )


def _encoded(reach: Reach, model: Model, step: Step) -> Iterator[Finding]:
    keys = sorted(step.within or (key for key in step.inputs if isinstance(key, str)))
    known = [reach.summaries[key] for key in keys if key in reach.summaries]
    evidence = []
    if known and len(known) == len(keys):
        coded = [summary for summary in known if summary.kind is not Kind.NUMBER] or known
        together = math.prod(summary.distinct for summary in known)
        count = together if step.within else max(summary.distinct for summary in coded)
        if (rows := reach.verdicts.rows) >= LARGE * count:
            return
        if not step.within or len(keys) == 1:
            evidence = [f"there are {count:,} categories in {rows:,} rows", *reach.sampling]
    what = f"{step.title} of the label for each {listed(keys)}" if step.within else step.title
    fault = TraceStep(step.place, "each training row's own label is learned here")
    yield Finding(
        f"{what} codes training rows with their own labels",
        "code each fold of the training rows from the other folds, as the `fit_transform` of "
        "scikit-learn's `TargetEncoder` does",
        step.place,
        trace_of(
            model,
            *reached_by(model, step, "the training rows are passed here"),
            fault,
            after_split=True,
        ),
        evidence=tuple(evidence),
        severity=Severity.NOTE if not known and _takes_any_column(step, model) else None,
        models=(model,),
        cause=step,
    )


def _takes_any_column(step: Step, model: Model) -> bool:
    """Columns that are picked out for this have many categories. Most others have few."""
    if step.within or step.call.kwargs.keys() & {"cols", "variables"}:
        return False
    is_all = len(step.inputs) > FEW_COLUMNS and step.inputs.issuperset(model.features.origins)
    return is_all or bool(model.features.rest and model.features.rest.identity in step.inputs)
