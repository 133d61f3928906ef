"""A random split has no seed.

## Why it matters

Each run holds out other rows and prints another score, so two runs cannot be compared and the
luckiest one tends to be kept.

## Example

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

train, test = train_test_split(pd.read_csv("homes.csv"))
model = Ridge().fit(train[["area"]], train["rent"])
print(model.score(test[["area"]], test["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split

train, test = train_test_split(pd.read_csv("homes.csv"), random_state=0)
model = Ridge().fit(train[["area"]], train["rent"])
print(model.score(test[["area"]], test["rent"]))
```
"""

from collections.abc import Iterator

from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.rows import Side
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _fixes() -> Proposers:
    from leakcheck.fixes import split_options

    return [split_options.seed]


@rule("unseeded-split", Severity.NOTE, fixes=_fixes)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        for score in model.held_out:
            found = algebra.division(model.rows, score.rows)
            if found and isinstance(found.event, Side) and not found.event.split.seeded:
                yield Finding(
                    f"`{found.event.split.call.short_name}` has no seed, so the score varies",
                    "give it a fixed seed, such as `random_state=0`",
                    found.place,
                    trace_of(
                        model, TraceStep(found.place, "the rows are split at random"), score=score
                    ),
                    models=(model,),
                )
