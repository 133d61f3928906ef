"""A few rows break an order that two date columns otherwise keep.

## Why it matters

A delivery that is dated before its order is a slip: swapped day and month, a wrong year, a default
value. Durations and labels that are computed from such rows are wrong too.

## Example

```toml title="leakcheck.toml"
[[datasets]]
path = "as_exported.csv"
target = "late"
```

```python
import pandas as pd

deliveries = pd.read_csv("as_exported.csv", parse_dates=["ordered", "delivered"])
```

## Use instead

Correct the rows at their source, or leave them out.

```toml title="leakcheck.toml"
[[datasets]]
path = "corrected.csv"
target = "late"
```

```python
import pandas as pd

deliveries = pd.read_csv("corrected.csv", parse_dates=["ordered", "delivered"])
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import reaches, row_list, table_finding
from leakcheck.rulebook.registry import rule


@rule("impossible-dates", Severity.NOTE, needs_data=True)
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        for order in reach.verdicts.broken_dates:
            yield table_finding(
                reach,
                f"`{order.earlier}` is before `{order.later}` in {order.count:,} of "
                f"{order.compared:,} rows, against the order of all the others",
                "correct those rows, or leave them out",
                [order.earlier, order.later],
                row_list(order.rows, order.count),
            )
