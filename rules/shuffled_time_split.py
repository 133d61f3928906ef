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

from leakcheck.context import Project
from leakcheck.findings import Finding, Severity
from leakcheck.registry import rule
from leakcheck.tables import overlaps


@rule("shuffled-time-split", Severity.WARNING)
def check(project: Project) -> Iterator[Finding]:
    yield from in_data(project)


def in_data(project: Project) -> Iterator[Finding]:
    for dataset in project.datasets:
        yield from overlaps.overlapping_periods(dataset)
