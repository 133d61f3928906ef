"""Training labels look ahead into the held-out period.

## Why it matters

A label such as the return over the next 20 days is known only 20 days later. If training stops the
day before the held-out period starts, its last 19 labels are made from held-out days, and much
resemble the first held-out labels. No model could have been trained so at the time. A backtest that
refits at each step gains at each step.

It follows labels that are made by `shift`, `diff`, `pct_change` or a forward window before the rows
are cut by position, by date or by `TimeSeriesSplit`. It stays quiet for a gap after which every
training label is known, for a horizon of one step, and for an overlap of under 1% of the held-out
rows. An overlap of up to four rows is a note, unless the code or the table shows its share.

## Example

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

days = pd.read_csv("prices.csv")
days["gain"] = days["close"].shift(-20) / days["close"] - 1
days = days.dropna()
print(cross_val_score(Ridge(), days[["volume"]], days["gain"], cv=TimeSeriesSplit()))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit, cross_val_score

days = pd.read_csv("prices.csv")
days["gain"] = days["close"].shift(-20) / days["close"] - 1
days = days.dropna()
print(cross_val_score(Ridge(), days[["volume"]], days["gain"], cv=TimeSeriesSplit(gap=20)))
```
"""

from collections.abc import Iterator

from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Horizon, Model
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule
from leakcheck.rulebook.time_cuts import TimeCut, time_cut

NEGLIGIBLE = 0.01  # of the held-out rows
FEW = 4


@rule(
    "label-horizon-overlap",
    Severity.WARNING,
    stage="split",
    unmeasured="replay does not leave gaps in time",
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        if horizon := model.label and model.label.horizon:
            dataset = project.dataset_of.get(model)
            yield from _overlaps(model, horizon, dataset.rows if dataset else None)


def _overlaps(model: Model, horizon: Horizon, total: int | None) -> Iterator[Finding]:
    for score in model.reported:
        # A label that is made after the cut ends with its own side.
        if not all(algebra.covers(horizon.over, rows) for rows in (model.rows, score.rows)):
            continue
        cut = time_cut(model.rows, score.rows, total)
        if not cut or (unripe := horizon.steps - 1 - cut.gap) <= 0:
            continue
        if cut.held_out and unripe < NEGLIGIBLE * cut.held_out:
            continue
        steps = (
            TraceStep(horizon.place, f"the label looks {horizon.steps:,} steps ahead"),
            TraceStep(cut.place, f"the rows are cut here, with {_gap(cut)}"),
        )
        is_slight = unripe <= FEW and not cut.held_out
        last = (
            f"last {unripe:,} training labels look" if unripe > 1 else "last training label looks"
        )
        yield Finding(
            f"the {last} ahead into the held-out period",
            f"leave a gap of {horizon.steps:,} steps between the training and the held-out rows",
            cut.place,
            trace_of(model, *steps, score=score),
            evidence=(
                f"the label looks {horizon.steps:,} steps ahead, and the cut has {_gap(cut)}",
            ),
            models=(model,),
            severity=Severity.NOTE if is_slight else None,
        )


def _gap(cut: TimeCut) -> str:
    return f"a gap of {cut.gap:,}" if cut.gap else "no gap"
