"""A feature uses later rows: a negative shift, a centred window, or a join to later events.

## Why it matters

When a forecast is made, later rows do not exist yet. A model that leans on them scores well on
history and cannot be run on today. Backward fills and two-way filters count too, and so does a lag
that is shorter than the horizon of a forecast.

With the data, it counts the rows whose joined or summed-up features use events, corrections or
figures that are dated after the prediction. That moment is `time`, or the code's cut-off.

## Example

```python
import pandas as pd
from sklearn.linear_model import Ridge

days = pd.read_csv("days.csv")
days["warmth"] = days["degrees"].rolling(7, center=True).mean()
past, later = days[:300], days[300:]
model = Ridge().fit(past[["warmth"]], past["sold"])
print(model.score(later[["warmth"]], later["sold"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge

days = pd.read_csv("days.csv")
days["warmth"] = days["degrees"].rolling(7).mean()
past, later = days[:300], days[300:]
model = Ridge().fit(past[["warmth"]], past["sold"])
print(model.score(later[["warmth"]], later["sold"]))
```
"""

from collections.abc import Iterator

from leakcheck.data.assembly.join_records import Lateness
from leakcheck.facts import algebra
from leakcheck.facts.findings import Finding, Severity, TraceStep, listed
from leakcheck.facts.records import NEXT_ROW, Column, Mark, Model
from leakcheck.facts.rows import Side, Span, Where
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change, Correction, Fault, Plan, plan_for
from leakcheck.replay.limits import Unmeasurable
from leakcheck.rulebook import late_events
from leakcheck.rulebook.clean import Clean, is_labelled
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule


def _fixes() -> Proposers:
    from leakcheck.fixes import time_windows

    return [time_windows.trailing, time_windows.drop]


def _correction(fault: Fault) -> Plan:
    if not isinstance(late := fault.finding.cause, Lateness):
        return plan_for(Change.DROP_FEATURE, fault)
    if not fault.cut_off:
        raise Unmeasurable("the values that it would have had at the prediction are not known")
    return frozenset([Correction(Change.CUT_OFF, fault.cut_off(late))])


def _judged(project: Project) -> Iterator[Model]:
    return (m for m in project.models if is_labelled(m) and late_events.are_ruled_out(m, project))


@rule(
    "future-in-features",
    Severity.ERROR,
    about_features=True,
    stage="features",
    correction=_correction,
    helped_by_data=True,
    clean=Clean("No feature is computed from later rows", _judged),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for dataset in project.datasets:
        yield from late_events.findings(dataset)
    for model in project.models:
        culprits: dict[Mark, list[Column]] = {}
        for column in model.features.every:
            if column.future and column.sure and _matters(column.future, model):
                culprits.setdefault(column.future, []).append(column)
        for mark, columns in culprits.items():
            names = tuple(dict.fromkeys(column.name for column in columns if column.name))
            subject = listed(names) if 0 < len(names) < 6 else "features"
            uses = "uses" if len(names) == 1 else "use"
            yield Finding(
                f"{subject} {uses} later rows, through {mark.what}",
                "build features from the same row and earlier ones only",
                mark.place,
                trace_of(model, TraceStep(mark.place, f"{mark.what} looks ahead")),
                columns=names,
                models=(model,),
            )


def _matters(mark: Mark, model: Model) -> bool:
    """A weak mark needs other signs that the rows are a series in time."""
    label_mark = model.label and model.label.future
    looks_back = any(column.past for column in model.features.every)
    if mark.what == NEXT_ROW:  # `row[i], row[i + 1]` may lead up to a label at `i + 2`
        return looks_back and not label_mark
    if not mark.weak or looks_back or (label_mark and not label_mark.weak):
        return True
    splits = (algebra.division(model.rows, score.rows) for score in model.held_out)
    return any(split and not split.random and _keeps_order(split.event) for split in splits)


def _keeps_order(cut: Side | Span | Where) -> bool:
    if isinstance(cut, Side):
        return not cut.split.folds or cut.split.call.short_name == "TimeSeriesSplit"
    return isinstance(cut, Span) or cut.op in "<>"
