"""Accuracy is the only metric, and one class holds 80% of the rows or more.

## Why it matters

If 95% of the machines are healthy, a model that calls every machine healthy has an accuracy of
0.95, and finds no failure. Accuracy alone cannot tell a useful model from that one. `.score` and
scikit-learn's default scoring are accuracy too.

The class shares come from the table, from `leakcheck-profile.json`, or from counts in a notebook's
stored output.

## Example

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

machines = pd.read_csv("machines.csv")
X, y = machines.drop(columns="state"), machines["state"]
print(cross_val_score(LogisticRegression(), X, y))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

machines = pd.read_csv("machines.csv")
X, y = machines.drop(columns="state"), machines["state"]
print(cross_val_score(LogisticRegression(), X, y, scoring="balanced_accuracy"))
```
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from leakcheck.data.lookups import sole_input, subject_of
from leakcheck.data.scan.scan_records import RARE_CLASSES
from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep
from leakcheck.facts.records import Column, Model, Score
from leakcheck.facts.rows import Resample, Where
from leakcheck.facts.traces import trace_of
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule

IMBALANCED = 0.8
ACCURACY = ("accuracy", "default")
MOST_BARS = 8


def _fixes() -> Proposers:
    from leakcheck.fixes import added_metrics

    return [added_metrics.balanced_accuracy]


@rule(
    "accuracy-on-imbalanced",
    Severity.WARNING,
    needs_data=True,
    stage="score",
    correction=Change.BALANCED_METRIC,
    corrected_metric="balanced_accuracy",
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for models in _by_label(project):
        scored = [
            (model, score, classes)
            for model in models
            for score in _accuracies(model)
            if _is_imbalanced(classes := _classes(project, model, score))
        ]
        if scored and _accuracy_alone(project, models[0]):
            reached = tuple(dict.fromkeys(model for model, _, _ in scored))
            yield _finding(*min(scored, key=_prominence), reached)


def _by_label(project: Project) -> list[list[Model]]:
    groups: dict[tuple[Path, object], list[Model]] = {}
    for model in project.models:
        if model.label and model.task != "regression":
            groups.setdefault((model.entry, _key(model.label)), []).append(model)
    return list(groups.values())


def _key(label: Column) -> object:
    return label.origin or label.name or label.identity


def _accuracy_alone(project: Project, model: Model) -> bool:
    """Whether nothing else is measured for this label, as far as the code could be followed."""
    label = model.label and _key(model.label)
    return not any(
        other.escaped or any(score.metric not in (*ACCURACY, "loss") for score in other.scores)
        for other in project.by_entry[model.entry]
        if not (other.label and other.label.origin) or _key(other.label) == label
    )


def _accuracies(model: Model) -> Iterator[Score]:
    """Those measured on rows whose classes have the table's own shares."""
    label = model.label
    names = {label.origin, *(label.formula.columns if label.formula else ())} if label else set()
    for score in model.scores:
        filters = score.rows.events(Where)
        by_label = any(not where.columns or where.columns & names for where in filters)
        natural = len(score.rows.sources) == 1 and not any(score.rows.events(Resample))
        if score.metric in ACCURACY and natural and not by_label:
            yield score


def _classes(project: Project, model: Model, score: Score) -> Mapping[str, float]:
    source = score.rows.sources[0]
    for dataset in project.datasets:
        if model in dataset.models and dataset.profile and dataset.classes:
            if source.path == dataset.path:
                return dataset.classes
            for holdout in dataset.holdouts:
                if (model, score) in holdout.scored:
                    return {name: held for name, (_, held) in holdout.comparison.classes.items()}
    return _shown_classes(model.label, source.shown_counts) if model.label else {}


def _shown_classes(label: Column, shown: Mapping[str, Mapping[str, float]]) -> Mapping[str, float]:
    subject = subject_of(label, shown)
    if subject.name and not subject.formula:
        return shown[subject.name]
    if label.name and label.name in shown and label.name not in (label.origin, label.identity):
        return shown[label.name]  # counted after the code derived it
    counts = shown.get(sole_input(label) or "", {})
    return counts if len(counts) == 2 else {}


def _is_imbalanced(classes: Mapping[str, float]) -> bool:
    largest = max((rows for name, rows in classes.items() if name != RARE_CLASSES), default=0)
    total = sum(classes.values())
    return 0 < largest < total and largest / total >= IMBALANCED


def _prominence(scored: tuple[Model, Score, object]) -> tuple[bool, bool, int]:
    """The first score that is reported on held-out rows is the one that people quote."""
    model, score, _ = scored
    return score.watched, score not in model.held_out, score.order


def _finding(
    model: Model, score: Score, classes: Mapping[str, float], models: tuple[Model, ...]
) -> Finding:
    total = sum(classes.values())
    counted = total > 1.5  # else a notebook showed shares
    ranked = sorted(classes.items(), key=lambda item: -item[1])
    largest, rows = ranked[0]
    label = model.label and (model.label.origin or model.label.name)
    named = f"`{label}`" if label else "the label"
    bars = tuple(
        Bar(name, n / total, int(n) if counted else None) for name, n in ranked[:MOST_BARS]
    )
    among = f" ({rows:,.0f} of {total:,.0f})" if counted else ""
    return Finding(
        f"accuracy is the only metric, and {_percent(rows / total)} of {named} is `{largest}`",
        "also report balanced accuracy, or precision and recall for the rare class",
        score.place,
        trace_of(model, TraceStep(score.place, "only accuracy is measured here"), score=score),
        evidence=(f"always answering `{largest}` is right for {_percent(rows / total)}{among}",),
        chart=Chart(f"Classes of {named}", bars),
        models=models,
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share < 0.99 else f"{min(share, 0.9999):.2%}"
