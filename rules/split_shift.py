"""Training and held-out rows differ enough to matter, or the held-out rows have unseen classes.

## Why it matters

A model that trains on winter and is scored on summer is asked about rows unlike any that it has
seen. That may be the intended test; if it is not, the score says little about either season.

A column counts when a quarter of one side would have to change for the sides to agree, beyond
what sampling explains. So a larger table does not raise the note more easily.

## Example

```python
import pandas as pd
from sklearn.linear_model import Ridge

train, test = pd.read_csv("winter.csv"), pd.read_csv("summer.csv")
model = Ridge().fit(train[["temperature", "wind"]], train["rentals"])
print(model.score(test[["temperature", "wind"]], test["rentals"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge

train, test = pd.read_csv("last_summer.csv"), pd.read_csv("summer.csv")
model = Ridge().fit(train[["temperature", "wind"]], train["rentals"])
print(model.score(test[["temperature", "wind"]], test["rentals"]))
```
"""

from collections.abc import Iterator

from leakcheck.data.dataset import Dataset, Holdout
from leakcheck.data.scan.scan_records import RARE_CLASSES
from leakcheck.facts.findings import Bar, Chart, Finding, Severity, listed
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule

MOST_NAMED = 5


@rule("split-shift", Severity.NOTE, needs_data=True)
def check(project: Project) -> Iterator[Finding]:
    for dataset in project.datasets:
        for holdout in dataset.holdouts:
            if not dataset.is_cut_in_label_order(holdout):  # that has its own rule
                yield from _note(dataset, holdout)


def _note(dataset: Dataset, holdout: Holdout) -> Iterator[Finding]:
    sides = holdout.comparison
    uses = [use for use in dataset.uses if not holdout.models or use.model in holdout.models]
    used = {dataset.target, *(name for use in uses for name in use.columns)}
    shifts = [shift for shift in sides.shifts if shift.column in used]
    unseen = sides.unseen if dataset.classes else 0
    if not shifts and not unseen:
        return
    named = [shift.column for shift in shifts[:MOST_NAMED]]
    more = f" (and {len(shifts) - len(named)} more)" if len(shifts) > len(named) else ""
    evidence = [
        f"{shift.distance:.0%} of one side would have to change for `{shift.column}` to agree"
        for shift in shifts[:2]
    ]
    message = f"training and held-out rows differ in {listed(named)}{more}"
    if unseen:
        classes = [name for name, (n, _) in sides.classes.items() if not n and name != RARE_CLASSES]
        evidence = [message, *evidence] if shifts else []
        message = (
            f"{unseen:,} of the {sides.test_rows:,} held-out rows have a class of "
            f"`{dataset.target}` that training lacks"
        ) + (f": {listed(classes[:MOST_NAMED])}" if classes else "")
    bars = tuple(Bar(*shift) for shift in shifts[:MOST_NAMED])
    yield Finding(
        message,
        "if the model will meet rows like the held-out ones, train on such rows too",
        holdout.place,
        dataset.holdout_trace(holdout, "these held-out rows are unlike the training rows"),
        columns=tuple(named),
        evidence=tuple(evidence),
        chart=Chart("Distance between the sides", bars) if bars else None,
        models=holdout.models,
    )
