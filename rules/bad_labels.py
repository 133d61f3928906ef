"""Labels that are missing, or that differ between equal rows.

## Why it matters

A missing label that is coded like the others becomes a class of its own. Rows that are equal in
every feature and have different labels put a ceiling on any score, and often come from a faulty
join.

The note is quiet where the code drops the unlabelled rows, and where the columns have so few values
that equal rows are to be expected.

## Example

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import LabelEncoder
from sklearn.tree import DecisionTreeClassifier

parts = pd.read_csv("parts.csv")
y = LabelEncoder().fit_transform(parts["faulty"])
print(cross_val_score(DecisionTreeClassifier(), parts[["width"]], y, scoring="f1_macro"))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import LabelEncoder
from sklearn.tree import DecisionTreeClassifier

parts = pd.read_csv("parts.csv").dropna(subset=["faulty"])
y = LabelEncoder().fit_transform(parts["faulty"])
print(cross_val_score(DecisionTreeClassifier(), parts[["width"]], y, scoring="f1_macro"))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Where
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.reach import reaches, row_list, table_finding
from leakcheck.rulebook.registry import rule


@rule("bad-labels", Severity.NOTE, needs_data=True)
def check(project: Project) -> Iterator[Finding]:
    for reach in reaches(project):
        label, rows = reach.verdicts.label or "", reach.verdicts.rows
        problems = reach.verdicts.label_problems
        if problems.missing and not (reach.model and _drops_unlabelled(reach.model, label)):
            yield table_finding(
                reach,
                f"`{label}` is missing in {problems.missing:,} of {rows:,} rows",
                "drop those rows, or find their labels; do not fill them in",
                [label],
                row_list(problems.missing_rows, problems.missing),
            )
        # A pair or two in a large table are coincidences, and move no score.
        if problems.conflicting > min(max(4, rows / 1000), rows / 100):
            yield table_finding(
                reach,
                f"{problems.conflicting:,} of {rows:,} rows equal another row in all but `{label}`",
                "find out which label is right, or which feature would tell the rows apart",
                [label],
                row_list(problems.conflicting_rows, problems.conflicting),
            )


def _drops_unlabelled(model: Model, label: str) -> bool:
    dropped = (step.columns for step in model.rows.cleaning if step.name == "dropna")
    filtered = any(label in where.columns for where in model.rows.events(Where))
    return filtered or any(not columns or label in columns for columns in dropped)
