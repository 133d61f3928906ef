"""Predictions that do no better than a constant, or that never find a class.

## Why it matters

Calling all of 190 healthy and 10 failed machines healthy is 95% accurate, and finds no failure.
The rule reads saved predictions and the confusion matrices and classification reports that
notebooks store. It compares balanced accuracy or R² with that of a constant guess. Scores
with no predicted classes and no `threshold` are judged by their ROC AUC.

It leaves alone a `DummyClassifier` and other deliberate baselines, and a missed class with too few
rows to judge.

## Example

```toml title="leakcheck.toml"
[[evaluations]]
predictions = "always_healthy.csv"
```

```python
import pandas as pd

machines = pd.read_csv("machines.csv")
guesses = pd.DataFrame({"y_true": machines["state"], "y_pred": "healthy"})
guesses.to_csv("always_healthy.csv", index=False)
```

## Use instead

Weight the classes or move the threshold, and judge the model by the rare class.

```toml title="leakcheck.toml"
[[evaluations]]
predictions = "by_vibration.csv"
```

```python
import pandas as pd

machines = pd.read_csv("machines.csv")
guess = (machines["vibration"] > 5).map({True: "failed", False: "healthy"})
pd.DataFrame({"y_true": machines["state"], "y_pred": guess}).to_csv("by_vibration.csv", index=False)
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep
from leakcheck.metrics.evaluation import REGRESSION, ClassFigures, Evaluation, shown
from leakcheck.rulebook.clean import clean_evaluations
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule

# A lead over the constant that is this small, and within the noise, is none.
NEGLIGIBLE_LEAD = 0.02
ENOUGH_TO_JUDGE = ((30, 0), (5, 0.01), (3, 0.1))  # a class's rows, and its share of all rows
MAX_NAMED = 5


@rule(
    "no-better-than-baseline",
    Severity.WARNING,
    stage="score",
    clean=clean_evaluations(
        "The predictions beat a constant",
        lambda evaluation: bool(evaluation.baseline) and not evaluation.deliberate,
    ),
)
def check(project: Project) -> Iterator[Finding]:
    for evaluation in project.evaluations:
        if evaluation.deliberate:
            continue
        if evaluation.task == REGRESSION:
            yield from _numbers(evaluation)
        elif not evaluation.has_predictions and "roc_auc" in evaluation.metrics:
            yield from _scores(evaluation)
        else:
            yield from _classes(evaluation)


def _is_constant(evaluation: Evaluation, metric: str) -> bool:
    constant = evaluation.baseline[metric]
    is_unproven = evaluation.intervals[metric][0] <= constant
    return is_unproven and evaluation.metrics[metric] <= constant * (1 + 2 * NEGLIGIBLE_LEAD)


def _scores(evaluation: Evaluation) -> Iterator[Finding]:
    if _is_constant(evaluation, "roc_auc"):
        auc, constant = evaluation.metrics["roc_auc"], evaluation.baseline["roc_auc"]
        yield Finding(
            f"the scores {evaluation.where} rank the rows no better than chance",
            "check that the scores are of the positive class and aligned, then the features",
            evaluation.place,
            trace=(TraceStep(evaluation.place, "the scores"),),
            evidence=(f"ROC AUC is {shown(auc)}, and {shown(constant)} for any constant",),
            chart=Chart("ROC AUC", (Bar("model", auc), Bar("a constant", constant))),
        )


def _numbers(evaluation: Evaluation) -> Iterator[Finding]:
    r2, error = evaluation.metrics["r2"], evaluation.metrics["rmse"]
    if r2 <= 1e-9:
        constant = evaluation.baseline["rmse"]
        yield Finding(
            f"the predictions {evaluation.where} do no better than the mean: R² is {shown(r2)}",
            "check that predictions and labels are aligned and in one unit, then the features",
            evaluation.place,
            trace=(TraceStep(evaluation.place, "the predictions"),),
            evidence=(f"RMSE is {shown(error)}, and {shown(constant)} for the mean",),
            chart=Chart("RMSE", (Bar("model", error), Bar("the mean", constant)), shares=False),
        )


def _classes(evaluation: Evaluation) -> Iterator[Finding]:
    score = evaluation.metrics["balanced_accuracy"]
    constant = evaluation.baseline["balanced_accuracy"]
    is_constant = _is_constant(evaluation, "balanced_accuracy")
    missed = [found for found in evaluation.classes if _is_missed(found, evaluation.rows)]
    if not is_constant and not missed:
        return
    names = ", ".join(f"`{found.label}`" for found in missed[:MAX_NAMED])
    more = f" and {len(missed) - MAX_NAMED} more" if len(missed) > MAX_NAMED else ""
    faults = ["do no better than a constant guess"] if is_constant else []
    faults += [f"never find class {names}{more}"] if missed else []
    shown_classes = sorted(evaluation.classes, key=lambda found: found.recall)[:10]
    yield Finding(
        f"the predictions {evaluation.where} {' and '.join(faults)}",
        "weight the classes, move the threshold or add features, and report each class's recall",
        evaluation.place,
        trace=(TraceStep(evaluation.place, f"the {evaluation.origin}"),),
        evidence=(
            f"accuracy is {shown(evaluation.metrics['accuracy'])}, and"
            f" {shown(evaluation.baseline['accuracy'])} for always guessing the largest class",
            f"balanced accuracy is {shown(score)}, and {shown(constant)} for any constant",
            *(f"0 of the {c.rows:,} `{c.label}` rows are found" for c in missed[:MAX_NAMED]),
        ),
        chart=Chart(
            "Recall by class",
            tuple(Bar(c.label, c.recall, c.rows) for c in shown_classes if c.rows >= 10),
        ),
    )


def _is_missed(found: ClassFigures, rows: int) -> bool:
    return found.recall == 0 and any(
        found.rows >= max(count, share * rows) for count, share in ENOUGH_TO_JUDGE
    )
