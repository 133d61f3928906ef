"""A feature whose values give the label away.

## Why it matters

A refund is only paid after a customer has left, so a model that sees it scores perfectly and
predicts nothing. A strong column is not enough for this rule: it needs a mechanism, such as a copy,
a recoding, a threshold, a telltale gap, flags that make up the label, a comparison, or arithmetic.
Noisy copies and pure slices get a warning. Every route that is found is named, such as the parts of
a leaky total, so that dropping one column does not uncover the next.

Only columns that reach a model are judged.

## Example

```python
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

customers = pd.read_csv("customers.csv")
X = customers.drop(columns="churned")
print(cross_val_score(HistGradientBoostingClassifier(), X, customers["churned"], scoring="f1"))
```

## Use instead

Drop the column. If it really is known when the prediction is made, list it under `allow`.

```python
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

customers = pd.read_csv("customers.csv")
X = customers.drop(columns=["churned", "refund"])
print(cross_val_score(HistGradientBoostingClassifier(), X, customers["churned"], scoring="f1"))
```
"""

from collections.abc import Iterator

from leakcheck.data import shown_rows
from leakcheck.data.columns.column_verdicts import Kind, Leak, Mechanism
from leakcheck.facts.findings import Finding, Severity, listed
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_tables
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import Reach, column_fixes, once_per_file, reaches
from leakcheck.rulebook.registry import rule


@rule(
    "leaky-column",
    Severity.ERROR,
    needs_data=True,
    about_features=True,
    gives_way_to=("future-in-features", "label-in-features", "post-outcome-feature", "id-feature"),
    correction=Change.DROP_SOURCE,
    fixes=column_fixes,
    clean=clean_tables(
        "No feature's values give the label away", lambda table: bool(table.verdicts.task)
    ),
)
@once_per_file
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        if reach.verdicts.leaks:
            arriving = {*reach.columns, *_transformed(reach)}
            for leak in reach.verdicts.leaks:
                columns = [name for name in leak.columns if name in arriving]
                if columns and arriving.issuperset(leak.needed) and not _needs_label(reach, leak):
                    yield _finding(reach, leak, columns)
        for name, why in shown_rows.copies(reach.shown, reach.label):
            if name in reach.columns:
                yield _finding(reach, Leak((name,), Mechanism.COPY, why, None, False), [name])


def _needs_label(reach: Reach, leak: Leak) -> bool:
    """Whether the route takes a feature that the code makes from the label, which is the fault."""
    label = reach.model and reach.model.label
    made = (c for c in reach.features if label and label.identity in c.inputs)
    return len(leak.columns) > 1 and any(column.name in leak.needed for column in made)


def _transformed(reach: Reach) -> Iterator[str]:
    """Columns that arrive as a function of themselves alone. A date's month says little of it."""
    identities = {feature.identity for feature in reach.features}
    return (s.name for s in reach.verdicts.columns if s.name in identities and s.kind != Kind.DATE)


def _finding(reach: Reach, leak: Leak, columns: list[str]) -> Finding:
    evidence = [leak.evidence]
    if absent := [name for name in leak.columns if name not in columns]:
        evidence.append(f"the model does not get {listed(absent)}")
    if changed := [name for name in columns if name not in reach.columns]:
        evidence.append(f"the model gets a function of {listed(changed)}")
    certain = leak.certain and not changed and not (absent and leak.needed)
    many = len(columns) > 1
    verb = "may give" if not certain else "give" if many else "gives"
    return reach.finding(
        f"{listed(columns)} {verb} away `{reach.label}`",
        f"drop {listed(columns)} from the features; if {'they are' if many else 'it is'} known at "
        f"prediction time, list {'them' if many else 'it'} under `allow`",
        columns,
        *evidence,
        chart=leak.chart,
        severity=Severity.ERROR if certain else Severity.WARNING,
    )
