"""The label, or a column computed from it, is among the features.

## Why it matters

The model reads the answer from its input. It scores almost perfectly, and is useless where the
label is not yet known.

## Example

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

homes = pd.read_csv("homes.csv")
homes["rent_per_m2"] = homes["rent"] / homes["area"]
print(cross_val_score(Ridge(), homes[["area", "rent_per_m2"]], homes["rent"]))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

homes = pd.read_csv("homes.csv")
print(cross_val_score(Ridge(), homes[["area"]], homes["rent"]))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep, listed
from leakcheck.facts.records import BY_HAND, Column, Model
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models, is_labelled
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import column_fixes, once_per_file
from leakcheck.rulebook.registry import rule


def _is_judged(model: Model) -> bool:
    return is_labelled(model) and not _may_be_mere_algebra(model)


@rule(
    "label-in-features",
    Severity.ERROR,
    helped_by_data=True,
    about_features=True,
    gives_way_to=("future-in-features",),
    correction=Change.DROP_FEATURE,
    fixes=column_fixes,
    clean=clean_models("The code passes no form of the label as a feature", _is_judged),
)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        label = model.label
        if label is None or label.predictions or _may_be_mere_algebra(model):
            continue
        for column in model.features.columns:
            if column.sure and label.identity in column.inputs and not column.future:
                if column.name or label.name or _is_read(model):
                    yield _finding(model, label, column)


def _may_be_mere_algebra(model: Model) -> bool:
    """Products of arrays that are not known to be data prove no model, and so no label."""
    return model.estimator.name == BY_HAND and all(source.opaque for source in model.rows.sources)


def _is_read(model: Model) -> bool:
    """Generated inputs and a label made from them are a demonstration, not a leak."""
    return all(source.path for source in model.rows.sources)


def _finding(model: Model, label: Column, column: Column) -> Finding:
    target = f"the label `{label.name}`" if label.name else "the label"
    feature = listed([column.name]) if column.name else "a feature"
    made_at = column.made_at
    if column.identity == label.identity and column.name == label.name:
        message, made_at = f"{target} is among the features", None
    elif column.identity == label.identity and label.made_at and not column.made_at:
        message, made_at = f"{target} is computed from {feature} alone", label.made_at
    else:
        message = f"{feature} is computed from {target}"
    faults = [TraceStep(made_at, message)] if made_at else []
    return Finding(
        message,
        f"drop {feature} from the features"
        + ("; or shift it, to use past values" if column.past else ""),
        model.place,
        trace_of(model, *faults, fit_note=f"{feature} reaches the model here"),
        columns=(column.name,) if column.name else (),
        models=(model,),
    )
