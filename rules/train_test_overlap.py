"""The scored model has seen rows that were meant to be held out.

## Why it matters

A model can recall the rows that it was trained on. Each of them among the held-out rows makes the
score a measure of memory, not of how the model will do on new rows.

## Example

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

visits = pd.read_csv("visits.csv")  # exported twice, so most rows are there twice
X, y = visits.drop(columns="ill"), visits["ill"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(RandomForestClassifier().fit(X_train, y_train).score(X_test, y_test))
```

## Use instead

```python
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

visits = pd.read_csv("visits.csv").drop_duplicates()
X, y = visits.drop(columns="ill"), visits["ill"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(RandomForestClassifier().fit(X_train, y_train).score(X_test, y_test))
```
"""

from collections.abc import Iterator

from leakcheck.context import Project
from leakcheck.findings import Finding, Severity
from leakcheck.registry import rule
from leakcheck.tables import overlaps


@rule("train-test-overlap", Severity.ERROR)
def check(project: Project) -> Iterator[Finding]:
    yield from in_data(project)


def in_data(project: Project) -> Iterator[Finding]:
    for dataset in project.datasets:
        yield from overlaps.shared_rows(dataset)
        yield from overlaps.split_duplicates(dataset)
