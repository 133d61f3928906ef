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

from leakcheck.facts import algebra
from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep
from leakcheck.facts.records import Model
from leakcheck.facts.rows import Reorder, Side, Span
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule

MOST_BARS = 6
HELP = "shuffle the rows first, or use `train_test_split` with `stratify`"


def _fixes() -> Proposers:
    from leakcheck.fixes import split_options

    return [split_options.shuffle]


@rule(
    "unshuffled-split",
    Severity.WARNING,
    needs_data=True,
    stage="split",
    correction=Change.AT_RANDOM,
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        yield from _in_code(model)
    yield from _in_data(project)


def _in_code(model: Model) -> Iterator[Finding]:
    for score in model.held_out if model.label and model.task == "classification" else ():
        split = algebra.division(model.rows, score.rows)
        if split and _is_positional(split) and (why := _why_ordered(model, split)):
            step = TraceStep(split.place, "the rows are cut here, in that order")
            yield Finding(
                f"the rows are {why} and cut by position, so the sides hold different classes",
                HELP,
                split.place,
                trace_of(model, step, score=score),
                models=(model,),
            )
            return


def _is_positional(split: algebra.Division) -> bool:
    if isinstance(split.event, Side):
        name = split.event.split.call.short_name
        return not split.random and name in ("train_test_split", "validation_split", "KFold")
    return isinstance(split.event, Span) and not split.random and not split.grouped


def _why_ordered(model: Model, split: algebra.Division) -> str | None:
    label = model.label
    orders = [event for event in split.before if isinstance(event, Reorder)]
    if label and orders and orders[-1].by[:1] == (label.origin,):
        return f"sorted by `{label.origin}`"
    # A mask or a helper that could not be followed may have mixed the blocks.
    return (
        "stacked one class after another"
        if label and label.in_blocks and not split.before
        else None
    )


def _in_data(project: Project) -> Iterator[Finding]:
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
                HELP,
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
