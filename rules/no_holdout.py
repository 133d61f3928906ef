"""A model is scored only on the rows that it was trained on.

## Why it matters

A flexible model can recall its training rows and score perfectly on them while it has learned
nothing that carries over.

## Example

```python
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

homes = pd.read_csv("homes.csv")
X, y = homes.drop(columns="rent"), homes["rent"]
print(DecisionTreeRegressor().fit(X, y).score(X, y))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeRegressor

homes = pd.read_csv("homes.csv")
X, y = homes.drop(columns="rent"), homes["rent"]
print(cross_val_score(DecisionTreeRegressor(), X, y).mean())
```
"""

from collections import defaultdict
from collections.abc import Iterator

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.mentions import model_mention
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Resample
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _is_always_tested(model: Model) -> bool:
    """Whether no run can skip the held-out scores and show another."""
    held_out = model.held_out
    shows_other = any(not s.watched and s not in held_out for s in model.scores)
    return any(not s.conditional or not shows_other for s in held_out)


def _speaks_for(tested: Model, model: Model) -> bool:
    """A network's test says nothing of the other data sets that an option can give its fit."""
    is_other_path = (tested.place, tested.via) == (model.place, model.via)
    is_other_data = set(tested.rows.sources).isdisjoint(model.rows.sources)
    return not (is_other_path and is_other_data and model.family == "network")


def _fits_a_curve(model: Model) -> bool:
    """A polynomial through one variable describes its points, and how well is the result."""
    steps = {step.call.short_name for step in (*model.features.steps, *model.inner_steps)}
    is_polynomial = "PolynomialFeatures" in steps and model.task == "regression"
    return is_polynomial and model.features.is_one_variable


def _fixes() -> Proposers:
    from leakcheck.fixes import training_sides

    return [training_sides.score_held_out, training_sides.cross_validate]


@rule(
    "no-holdout",
    Severity.ERROR,
    gives_way_to=("resample-before-split",),
    stage="score",
    correction=Change.CROSS_VALIDATE,
    clean=clean_models("The score comes from held-out rows", _is_always_tested, observable=True),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    tested = defaultdict(list)
    for model in project.models:
        if model.held_out:
            tested[holdout.kind_of(model)].append(model)
    for model in project.models:
        scores = model.reported
        if (
            not scores
            or model.statistical
            or _fits_a_curve(model)
            or not model.has_known_scores
            or any(_speaks_for(other, model) for other in tested[holdout.kind_of(model)])
        ):
            continue
        if holdout.trials(model) or not all(algebra.covers(model.rows, s.rows) for s in scores):
            continue
        score = scores[0]
        draws = set(model.rows.events(Resample)) - set(score.rows.events(Resample))
        if all(draws.intersection(part.history) for part in model.rows.parts):
            continue  # a bootstrap leaves some rows out
        yield Finding(
            f"{model_mention(model)} is scored only on rows that it was trained on",
            "hold some rows out of the fit and score those, or cross-validate",
            score.place,
            trace_of(model, TraceStep(score.place, "and scored on the same rows"), score=score),
            models=(model,),
        )
