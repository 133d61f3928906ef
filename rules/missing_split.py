"""A model is trained, and nothing in its project splits the data or scores a model.

## Why it matters

With no held-out score, no one knows whether the model is better than a guess.

## Example

```python
import joblib
import pandas as pd
from sklearn.linear_model import Ridge

homes = pd.read_csv("homes.csv")
X, y = homes.drop(columns="rent"), homes["rent"]
joblib.dump(Ridge().fit(X, y), "model.joblib")
```

## Use instead

```python
import joblib
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

homes = pd.read_csv("homes.csv")
X, y = homes.drop(columns="rent"), homes["rent"]
print(cross_val_score(Ridge(), X, y).mean())
joblib.dump(Ridge().fit(X, y), "model.joblib")
```
"""

from collections.abc import Iterator

from leakcheck.facts import holdout
from leakcheck.facts.findings import Finding, Severity
from leakcheck.facts.mentions import model_mention
from leakcheck.facts.rows import Side, Span
from leakcheck.facts.traces import trace_of
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import rule


@rule("missing-split", Severity.WARNING, unmeasured="the code computes no score to correct")
def check(project: Project) -> Iterator[Finding]:
    for model in project.models:
        if model.entry in project.facts.evaluating or model.inference or not model.has_known_scores:
            continue
        # Rows that are generated or bundled with a library illustrate a method.
        from_files = all(source.path for source in model.rows.sources)
        is_split = any(model.rows.events(Side)) or any(model.rows.events(Span))
        if from_files and not is_split and not holdout.trials(model):
            yield Finding(
                f"{model_mention(model)} is trained, but never tested on held-out rows",
                "split the rows and score the held-out side, or cross-validate",
                model.place,
                trace_of(model),
                models=(model,),
            )
