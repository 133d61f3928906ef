"""A claimed score that the predictions do not give.

## Why it matters

A score in a report outlives the run that made it. It may come from an older model, from other
rows, or from a slip in a formula. The saved predictions, or the confusion matrix that a notebook
stores, say what the score really is.

A claim is accepted if it is right to the digits that it gives, under any usual averaging and with
either class as the positive one; the report then says which. A claim that cannot be compared is
listed as skipped.

## Example

```toml title="leakcheck.toml"
[[evaluations]]
predictions = "predictions.csv"
claims = "metrics.json"
```

```json title="metrics.json"
{"accuracy": 0.93}
```

```python
# predictions.csv holds 200 rows, of which 172 are right.
print("accuracy: 0.93")
```

## Use instead

Write the predictions and their scores in the same run.

```json title="metrics.json"
{"accuracy": 0.86}
```

```python
import json

import pandas as pd
from sklearn.metrics import accuracy_score

saved = pd.read_csv("predictions.csv")
with open("metrics.json", "w") as file:
    json.dump({"accuracy": accuracy_score(saved["y_true"], saved["y_pred"])}, file)
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Bar, Chart, Finding, Severity, TraceStep
from leakcheck.metrics.evaluation import ERRORS, TITLES, ClaimCheck, shown
from leakcheck.rulebook.clean import clean_evaluations
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule


@rule(
    "metric-mismatch",
    Severity.ERROR,
    stage="score",
    extent=lambda finding: len(finding.evidence),  # a line for each false claim
    clean=clean_evaluations(
        "The claimed scores match the recomputed ones",
        lambda evaluation: bool(evaluation.claimed) and not evaluation.mismatches,
    ),
)
def check(project: Project) -> Iterator[Finding]:
    for evaluation in project.evaluations:
        if not evaluation.mismatches:
            continue
        claim, recomputed, reading = evaluation.mismatches[0]
        title = TITLES[claim.metric]
        claimed_at = dict.fromkeys(wrong.claim.place for wrong in evaluation.mismatches)
        yield Finding(
            f"{title} is claimed as {claim.value:.6g}, but is {shown(recomputed)}"
            f" {evaluation.where}{reading and ', '}{reading}",
            "compute the claimed scores and these predictions in one run, from the same rows",
            claim.place,
            trace=(
                TraceStep(evaluation.place, f"{evaluation.rows:,} rows are recomputed from here"),
                *(TraceStep(place, "the score is claimed here") for place in claimed_at),
            ),
            evidence=tuple(map(_evidence, evaluation.mismatches)),
            chart=Chart(
                title,
                (Bar("claimed", claim.value), Bar("recomputed", recomputed, evaluation.rows)),
                shares=claim.metric not in ERRORS and min(claim.value, recomputed) >= 0,
            ),
        )


def _evidence(mismatch: ClaimCheck) -> str:
    claim, recomputed, reading = mismatch
    figures = f"{claim.value:.6g} claimed, {shown(recomputed)} recomputed"
    return f"{TITLES[claim.metric]}: {figures} {reading}".rstrip()
