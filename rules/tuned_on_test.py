"""The held-out rows steer a choice, and also give the final score.

## Why it matters

Early stopping, a best checkpoint, a search or a tuned threshold keeps whatever did best on those
rows, luck included. Their score is then the best of many tries, not an estimate for new rows.

## Example

```python
import pandas as pd
from sklearn.model_selection import train_test_split
from xgboost import XGBRegressor

homes = pd.read_csv("homes.csv")
X, X_test, y, y_test = train_test_split(homes[["area"]], homes["rent"], random_state=0)
model = XGBRegressor(early_stopping_rounds=10).fit(X, y, eval_set=[(X_test, y_test)])
print(model.score(X_test, y_test))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import train_test_split
from xgboost import XGBRegressor

homes = pd.read_csv("homes.csv")
X, X_test, y, y_test = train_test_split(homes[["area"]], homes["rent"], random_state=0)
X, X_val, y, y_val = train_test_split(X, y, random_state=0)
model = XGBRegressor(early_stopping_rounds=10).fit(X, y, eval_set=[(X_val, y_val)])
print(model.score(X_test, y_test))
```
"""

from collections.abc import Iterator

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Choice, Model, Score
from leakcheck.facts.rows import Rows, Side, Span
from leakcheck.facts.traces import reached_by, trace_of
from leakcheck.rulebook.clean import clean_models, is_tested
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule

_WHAT = {
    "early stopping": "decide when training stops",
    "checkpoint": "choose the checkpoint",
    "search": "choose the model or its settings",
    "threshold": "choose a threshold or a weight",
}


def _is_judged(model: Model) -> bool:
    """Unknown code that is given the model may score it on the rows that chose it."""
    return is_tested(model) and not (model.choices and (model.escaped or _only_steers(model)))


def _only_steers(model: Model) -> bool:
    """Whether it has no test but the rows that chose it, even if others are kept for one."""
    return all(
        any(algebra.covers(choice.rows, score.rows) for choice in model.choices)
        for score in model.held_out
        if not score.watched
    ) and any(not score.watched for score in model.held_out)


@rule(
    "tuned-on-test",
    Severity.WARNING,
    stage="choose",
    unmeasured="its cost shows only on rows that the project has not used yet",
    clean=clean_models("The rows of the final score steer no choice in the code", _is_judged),
)
def check(project: Project) -> Iterator[Finding]:
    blurred = {model.place for model in project.models if model.is_blurred}
    for model in project.models:
        told: set[bool] = set()  # a threshold is a fault of its own
        for choice in () if model.place in blurred else model.choices:
            if (is_threshold := choice.what == "threshold") in told:
                continue
            final = next((s for s in _tests(model) if _is_steered(s, choice)), None)
            if final and not _is_validation(final) and not _has_other_test(project, model, choice):
                what = _WHAT[choice.what]
                note = "these scores are compared"
                call = reached_by(model, choice.by, note)
                call += (TraceStep(choice.by.place, note),) if choice.by else ()
                fault = TraceStep(choice.place, f"held-out rows {what}")
                yield Finding(
                    f"the rows that give the final score also {what}",
                    "make the choice on a validation split of the training rows, and score the "
                    "test rows once",
                    choice.place,
                    trace_of(
                        model,
                        *call,
                        fault,
                        score=final,
                        after_split=True,
                        after_fit=choice.order > model.order,
                    ),
                    models=(model,),
                )
                told.add(is_threshold)


def _tests(model: Model) -> list[Score]:
    """Rows of their own that may or may not repeat training rows are no better for that."""
    if model.held_out or not model.rows or any(gap.upstream for gap in model.gaps):
        return model.held_out
    return [s for s in model.scores if s.rows and not algebra.overlap(model.rows, s.rows)]


def _is_steered(score: Score, choice: Choice) -> bool:
    if score.watched or score.order < choice.order or not algebra.covers(choice.rows, score.rows):
        return False
    own_folds = set(score.rows.events(Side)) - set(choice.rows.events(Side))
    return not any(side.split.folds for side in own_folds)


def _is_validation(score: Score) -> bool:
    """Whether the code keeps still other rows back, which are then the real test."""
    sides = [side for side in score.rows.events(Side) if side.split.call.name != "sample"]
    spans = list(score.rows.events(Span))
    in_the_middle = bool(spans) and bool(
        spans[-1].start and spans[-1].stop and spans[-1].stop.terms
    )
    return in_the_middle or any(side.index < side.split.ways - 1 for side in sides)


def _is_published(rows: Rows) -> bool:
    """Whether the data set itself says which of its sides is the test."""
    return any(side.split.call.name == holdout.PUBLISHED for side in rows.events(Side))


def _has_other_test(project: Project, model: Model, choice: Choice) -> bool:
    """Its test may have been kept on another path through the fit, with the same choice."""

    def is_alike(own: Choice) -> bool:
        is_on_them = not model.held_out or algebra.overlap(own.rows, choice.rows)
        return own.place == choice.place and is_on_them

    paths = (other for other in project.models if other.place == model.place)
    return any(
        _tested_apart(project, other, own)
        for other in paths
        if not model.held_out or (other.entry, other.via) == (model.entry, model.via)
        for own in other.choices
        if own is choice or (other is not model and is_alike(own))
    )


def _tested_apart(project: Project, model: Model, choice: Choice) -> bool:
    """Whether this model, or a later one beside it, has a test set that steered nothing."""
    later = (m for m in project.models if m.entry == model.entry and m.place != model.place)
    first = min(c.order for c in model.choices if (c.place, c.rows) == (choice.place, choice.rows))
    steering = {c.rows for c in model.choices if c.place == choice.place}  # on any path
    return any(
        not score.watched
        and score.order >= first
        and not (_is_published(choice.rows) and _is_validation(score))
        and not any(algebra.overlap(score.rows, rows) for rows in steering)
        and not algebra.overlap(score.rows, model.rows)
        for other in (model, *(m for m in later if algebra.overlap(m.rows, model.rows)))
        for score in other.scores
    )
