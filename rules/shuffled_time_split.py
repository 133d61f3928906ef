"""Rows in time are split so that the model trains on the future of its held-out rows.

## Why it matters

In use, a model knows only the past. One that has trained on the days around a held-out day fills a
gap instead of making a forecast, which is much easier.

## Example

```toml title="leakcheck.toml"
[[datasets]]
path = "sales.csv"
time = "day"
```

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

sales = pd.read_csv("sales.csv")
train, test = train_test_split(sales, random_state=0)
model = Ridge().fit(train[["price"]], train["sold"])
print(model.score(test[["price"]], test["sold"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

sales = pd.read_csv("sales.csv").sort_values("day")
train, test = train_test_split(sales, shuffle=False)
model = Ridge().fit(train[["price"]], train["sold"])
print(model.score(test[["price"]], test["sold"]))
```
"""

from collections.abc import Iterator

from leakcheck.facts import algebra, holdout
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook import overlaps
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _fixes() -> Proposers:
    from leakcheck.fixes import split_options

    return [split_options.by_time]


@rule(
    "shuffled-time-split",
    Severity.WARNING,
    helped_by_data=True,
    stage="split",
    correction=Change.BY_TIME,
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        yield from _in_code(model)
    for dataset in project.datasets:
        yield from overlaps.overlapping_periods(dataset)


def _in_code(model: Model) -> Iterator[Finding]:
    mark = next((column.past for column in model.features.every if column.past), None)
    for trial in holdout.trials(model) if mark and not model.searched else ():
        split = algebra.division(model.rows, trial.rows)
        if mark and split and split.random:
            faults = (
                TraceStep(mark.place, f"{mark.what} ties each row to its neighbours"),
                TraceStep(split.place, "and the rows are split at random"),
            )
            yield Finding(
                f"rows that {mark.what} ties to their neighbours in time are split at random",
                "split by time, with `shuffle=False` or `TimeSeriesSplit`, or by whole unit",
                split.place,
                trace_of(model, *faults, score=trial.score),
                models=(model,),
            )
            return
