"""A distance- or gradient-based model gets features whose scales differ a hundredfold.

## Why it matters

Beside an area in square feet, a count of rooms changes no distance, so a nearest-neighbour model
ignores it. Gradient descent converges slowly on such features, and a penalty falls on them
unevenly. Trees and plain least squares do not depend on scale, and get no note.

## Example

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor

flats = pd.read_csv("flats.csv")
print(cross_val_score(KNeighborsRegressor(), flats[["square_feet", "rooms"]], flats["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

flats = pd.read_csv("flats.csv")
model = make_pipeline(StandardScaler(), KNeighborsRegressor())
print(cross_val_score(model, flats[["square_feet", "rooms"]], flats["rent"]))
```
"""

from collections.abc import Iterator

from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.facts.findings import Bar, Chart, Finding, Severity
from leakcheck.facts.records import Column, Model, Step, StepKind
from leakcheck.facts.terms import Formula
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, once_per_file, reaches
from leakcheck.rulebook.registry import rule

RATIO = 100
SCALED_LINEAR = (
    "SGD",
    "Logistic",
    "Perceptron",
    "PassiveAggressive",
    "LinearSV",
    "Lasso",
    "Elastic",
)


@rule("unscaled-features", Severity.NOTE, needs_data=True)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        if not (reach.model and _minds_scale(reach.model)):
            continue
        spreads = sorted(_spreads(reach))
        if spreads and spreads[-1][0] >= RATIO * spreads[0][0]:
            (low, narrow), (high, wide) = spreads[0], spreads[-1]
            bars = Bar(f"`{wide}`", high), Bar(f"`{narrow}`", low)
            yield reach.finding(
                f"`{wide}` varies {float(f'{high / low:.2g}'):,.0f} times as much as `{narrow}`, "
                "and the model depends on scale",
                "put a `StandardScaler` before the model, in a pipeline",
                [wide, narrow],
                f"their standard deviations are {high:,.10g} and {low:,.10g}",
                chart=Chart("Standard deviation", bars, shares=False),
            )


def _minds_scale(model: Model) -> bool:
    if not all(map(_keeps_scale, model.inner_steps)):
        return False
    if model.family == "linear":
        return not model.inference and any(n in repr(model.estimator) for n in SCALED_LINEAR)
    return model.family in ("distance", "network") and "Normaliz" not in repr(model.estimator)


def _keeps_scale(step: Step) -> bool:
    unchanged = step.kind in (StepKind.IMPUTER, StepKind.CODER)
    return unchanged or (step.kind is StepKind.STATISTIC and step.use == "fill")


def _spreads(reach: Reach) -> Iterator[tuple[float, str]]:
    for column in reach.features:
        summary = reach.summaries.get(column.origin or "")
        if summary and summary.spread and summary.kind is Kind.NUMBER and _is_raw(column):
            yield summary.spread, summary.name


def _is_raw(column: Column) -> bool:
    formula = column.formula
    while formula and formula.op == "fillna" and isinstance(formula.args[0], Formula):
        formula = formula.args[0]
    as_read = formula is not None and formula.op == "column" and not column.one_hot
    return as_read and all(map(_keeps_scale, column.steps))
