"""A training score far above the held-out one.

## Why it matters

A model that is right on every training row and on half of the others has memorised its training
set. A simpler model, or more rows, often scores better where it counts.

The two scores come from saved predictions, a metrics file, a notebook's stored output, or the
audit's replay. The note appears from a gap of 0.15. A replayed forest needs 0.25, since it fits its
training rows by design.

## Example

```python
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

loans = pd.read_csv("loans.csv")
X, y = loans[["income", "debt"]], loans["repaid"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(DecisionTreeClassifier(random_state=0).fit(X_train, y_train).score(X_test, y_test))
```

## Use instead

```python
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

loans = pd.read_csv("loans.csv")
X, y = loans[["income", "debt"]], loans["repaid"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
print(DecisionTreeClassifier(max_depth=2).fit(X_train, y_train).score(X_test, y_test))
```
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from leakcheck.core.places import Place
from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep
from leakcheck.facts.traces import trace_of
from leakcheck.metrics.evaluation import TITLES, shown
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule

GAP = 0.15
FOREST_GAP = 0.25
METRICS = ("accuracy", "r2", "roc_auc", "balanced_accuracy", "f1")


@rule("generalization-gap", Severity.NOTE)
def check(project: Project) -> Iterator[Finding]:
    stated = list(_stated(project))
    yield from stated
    noted = {finding.place.path for finding in stated}
    for scores in project.replayed:
        model = scores.model
        held_out = scores.as_written if scores.corrected is None else scores.corrected
        is_own = not any("reference model" in note for note in scores.substitutions)
        if scores.training is None or held_out is None or not is_own or not model.held_out:
            continue
        is_forest = any(word in repr(model.estimator) for word in ("Forest", "Trees", "Bagging"))
        metric, gap = str(scores.metric), FOREST_GAP if is_forest else GAP
        for found in _gap(model.place, {metric: scores.training}, {metric: held_out}, gap):
            if model.place.path not in noted:
                evidence = ("both scores are from the audit's replay, with any faults fixed",)
                yield replace(found, trace=trace_of(model), evidence=evidence, models=(model,))


def _stated(project: Project) -> Iterator[Finding]:
    for evaluation in project.evaluations:
        yield from _gap(evaluation.place, evaluation.training, evaluation.metrics)
    for first, second in pairwise(project.evaluations):
        is_pair = first.place[:3:2] == second.place[:3:2] and first.side == "train"
        if is_pair and second.side in ("test", "validation"):
            yield from _gap(second.place, first.metrics, second.metrics)
    for output in project.facts.outputs:
        if "train" in output.text.lower():
            from leakcheck.metrics.printed import printed_pairs

            place = Place(output.place.path, 1, output.place.cell)
            for training, held_out in printed_pairs(output.text, place):
                metric = training.metric
                yield from _gap(place, {metric: training.value}, {metric: held_out.value})


def _gap(
    place: Place, training: Mapping[str, float], held_out: Mapping[str, float], gap: float = GAP
) -> Iterator[Finding]:
    for metric in METRICS:
        if metric in training and metric in held_out and training[metric] - held_out[metric] >= gap:
            high, low = training[metric], held_out[metric]
            yield Finding(
                f"{TITLES[metric]} is {shown(high, 2)} on the training rows and {shown(low, 2)} on"
                f" held-out rows: a gap of {high - low:.2f}",
                "limit the model's size, regularise it or add rows, and report the held-out score",
                place,
                trace=(TraceStep(place, "the two scores"),),
                chart=Chart(
                    TITLES[metric], (Bar("training", high), Bar("held out", low)), low >= 0
                ),
            )
            return
