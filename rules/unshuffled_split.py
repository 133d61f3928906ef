"""A table that is ordered by its label is cut by position, so the sides hold different classes.

## Why it matters

The model is scored on classes that it has hardly seen, or never on those that it has. The score
then says where the cut fell, not how good the model is. A table in order of time is left alone.

## Example

```python
import pandas as pd
from sklearn.naive_bayes import GaussianNB

flowers = pd.read_csv("flowers.csv")  # one species after another
train, test = flowers[:100], flowers[100:]
model = GaussianNB().fit(train.drop(columns="species"), train["species"])
print(model.score(test.drop(columns="species"), test["species"]))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

flowers = pd.read_csv("flowers.csv")
train, test = train_test_split(flowers, stratify=flowers["species"], random_state=0)
model = GaussianNB().fit(train.drop(columns="species"), train["species"])
print(model.score(test.drop(columns="species"), test["species"]))
```
"""

from collections.abc import Iterator

from leakcheck.context import Project
from leakcheck.findings import Bar, Chart, Finding, Severity
from leakcheck.registry import rule

MOST_BARS = 6


@rule("unshuffled-split", Severity.WARNING, needs_data=True)
def check(project: Project) -> Iterator[Finding]:
    for dataset in project.datasets:
        cuts = [holdout for holdout in dataset.holdouts if dataset.is_cut_in_label_order(holdout)]
        for holdout in sorted(cuts, key=lambda cut: -cut.comparison.class_distance):
            sides = holdout.comparison
            gaps = sides.class_gaps
            classes = sorted(gaps, key=lambda name: -gaps[name])[:MOST_BARS]
            trained, held = sides.classes[classes[0]]
            yield Finding(
                f"`{dataset.path.name}` is ordered by `{dataset.target}` and cut by position, "
                "so the sides hold different classes",
                "shuffle the rows first, or use `train_test_split` with `stratify`",
                holdout.place,
                dataset.holdout_trace(holdout, "the rows are cut here, in the order of the file"),
                evidence=(
                    f"`{classes[0]}` has {trained:,} of the {sides.train_rows:,} training rows "
                    f"and {held:,} of the {sides.test_rows:,} held-out rows",
                ),
                chart=Chart(
                    f"Classes of `{dataset.target}` on each side",
                    tuple(
                        Bar(f"{name}, {side}", rows / total, rows)
                        for name in classes
                        for side, rows, total in zip(
                            ("training", "held out"),
                            sides.classes[name],
                            (sides.train_rows, sides.test_rows),
                            strict=True,
                        )
                    ),
                ),
                models=holdout.models,
            )
