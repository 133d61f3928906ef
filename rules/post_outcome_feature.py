"""A feature that is not known when the prediction is made.

## Why it matters

The number of days that a home stayed on the market helps to explain its price, and is unknown on
the day that the price is wanted. No statistic can tell that, so declare it: list such columns under
`unavailable`, or name the moment of prediction as `time`, and any date column with later times is
reported. So is a feature that the code computes from one of them.

A planned date, such as a due date, is later and yet known: list it under `allow`.

## Example

```toml title="leakcheck.toml"
[[datasets]]
path = "homes.csv"
unavailable = ["days_on_market"]
```

```python
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

homes = pd.read_csv("homes.csv")
print(cross_val_score(LinearRegression(), homes[["area", "days_on_market"]], homes["price"]))
```

## Use instead

```toml title="leakcheck.toml"
[[datasets]]
path = "homes.csv"
unavailable = ["days_on_market"]
```

```python
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

homes = pd.read_csv("homes.csv")
print(cross_val_score(LinearRegression(), homes[["area"]], homes["price"]))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Bar, Chart, Finding, Severity, listed
from leakcheck.facts.records import Column
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_tables
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, column_fixes, once_per_file, reaches
from leakcheck.rulebook.registry import rule

STRAY_SHARE = 0.05  # fewer late rows are slips in the data, which `impossible-dates` notes


@rule(
    "post-outcome-feature",
    Severity.ERROR,
    needs_data=True,
    about_features=True,
    correction=Change.DROP_SOURCE,
    fixes=column_fixes,
    clean=clean_tables(
        "No feature dates from after the prediction",
        lambda table: bool(table.unavailable or (table.time and table.profile)),
    ),
)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        unavailable = reach.dataset.unavailable if reach.dataset else ()
        for name in unavailable:
            yield from _findings(reach, name, "the settings list it under `unavailable`")
        for late in reach.verdicts.late_dates:
            share = late.count / late.compared
            if late.later not in unavailable and share > STRAY_SHARE:
                evidence = (
                    f"it is later than `{late.earlier}`, the time of the prediction, "
                    f"in {late.count:,} of {late.compared:,} rows"
                )
                bars = Bar("later", share, late.count), Bar("not later", 1 - share)
                chart = Chart(f"`{late.later}` against `{late.earlier}`", bars)
                yield from _findings(reach, late.later, evidence, chart)


def _findings(
    reach: Reach, name: str, evidence: str, chart: Chart | None = None
) -> Iterator[Finding]:
    if name in reach.columns or _is_in_the_rest(reach, name):
        lines, culprits = [evidence], f"`{name}`"
    elif derived := [column for column in reach.features if _is_made_from(column, name)]:
        culprits = listed(c.name for c in derived if c.name) or f"what is computed from `{name}`"
        lines = [evidence, f"it reaches the model through {culprits}"]
    else:
        return
    yield reach.finding(
        f"`{name}` is not known when the prediction is made",
        f"drop {culprits} from the features",
        [name],
        *lines,
        chart=chart,
    )


def _is_made_from(column: Column, name: str) -> bool:
    """On its own row, or as a statistic of a group in another table."""
    grouped = (step for step in column.steps if step.within and column.is_joined)
    return name in column.inputs or any(name in step.inputs for step in grouped)


def _is_in_the_rest(reach: Reach, name: str) -> bool:
    """With the table absent, the model may still be known to get all columns but a few."""
    if not reach.model or name == reach.label:
        return False
    features = reach.model.features
    named = any(column.name == name for column in features.columns)
    rest = features.rest
    return bool(rest and rest.sure and rest.origin) and not named and name not in features.dropped
