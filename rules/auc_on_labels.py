"""ROC AUC, average precision or log loss gets predicted classes.

## Why it matters

These metrics judge how a model ranks the rows, or how sure it is, and classes have lost both. A
ROC curve drawn from classes has one point, and the area under it is the balanced accuracy, which
is usually well below the model's real AUC. Log loss charges each mistake as if the model had been
certain.

Classes come from a classifier's `predict`, a threshold, `argmax` or rounding, and from
`make_scorer` without `response_method`. It stays quiet for a model whose `predict` gives scores,
such as a Keras network, a booster from `train` or a statsmodels `Logit`.

## Example

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = LogisticRegression().fit(train[["area"]], train["sold"])
print(roc_auc_score(test["sold"], model.predict(test[["area"]])))
```

## Use instead

```python
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = LogisticRegression().fit(train[["area"]], train["sold"])
print(roc_auc_score(test["sold"], model.predict_proba(test[["area"]])[:, 1]))
```
"""

from collections.abc import Iterator

from leakcheck.facts.findings import Finding, Severity, TraceStep
from leakcheck.facts.records import Model, Score
from leakcheck.facts.scales import AS_SCORES
from leakcheck.facts.traces import trace_of
from leakcheck.metrics.evaluation import shown
from leakcheck.replay.corrections import Change
from leakcheck.rulebook.clean import clean_models
from leakcheck.rulebook.context import Project
from leakcheck.rulebook.registry import Proposers, rule

# The metrics that need scores: what each is called, and what classes make of it.
_OF_SCORES = {
    "roc_auc": ("ROC AUC", "from classes, it is the balanced accuracy under another name"),
    "curve": ("the curve", "classes give it one point, which straight lines join to the corners"),
    "average_precision": ("average precision", "from classes, it sees one threshold only"),
    "log_loss": ("log loss", "each mistake is charged as if the model had been certain"),
}


def _gets_scores(model: Model) -> bool:
    given = [score.compared for score in model.scores if score.metric in _OF_SCORES]
    are_scores = all(compared and compared.output.since == AS_SCORES for compared in given)
    return bool(given) and are_scores and not model.escaped


def _fixes() -> Proposers:
    from leakcheck.fixes import metric_inputs

    return [metric_inputs.pass_scores]


@rule(
    "auc-on-labels",
    Severity.WARNING,
    stage="score",
    correction=Change.FROM_SCORES,
    clean=clean_models("AUC and log loss are computed from scores", _gets_scores),
    fixes=_fixes,
)
def check(project: Project) -> Iterator[Finding]:
    for model in project.facts.models:
        for score in model.scores:
            compared = score.compared
            if score.metric not in _OF_SCORES or not compared or _is_fallback(score, model):
                continue
            if classed_at := compared.output.classed_at:
                name, effect = _OF_SCORES[score.metric]
                steps = (
                    TraceStep(classed_at, "the predictions become classes here"),
                    TraceStep(compared.place, f"{name} gets classes here"),
                )
                yield Finding(
                    f"{name} is computed from predicted classes",
                    _advice(is_scorer=classed_at == compared.place),
                    compared.place,
                    trace_of(model, *steps, score=score),
                    evidence=(effect, *_from_saved(project, model, score)),
                    models=(model,),
                    cause=score,
                    group="metrics that need scores are computed from predicted classes",
                )


def _is_fallback(score: Score, model: Model) -> bool:
    """As in `if hasattr(model, "predict_proba")`: another path gives the metric scores."""
    return score.conditional and any(
        other.conditional and other.metric == score.metric and other.rows == score.rows
        for other in model.scores
        if other.compared and not other.compared.output.classed_at
    )


def _from_saved(project: Project, model: Model, score: Score) -> Iterator[str]:
    """With two classes, the area under the curve of classes is the balanced accuracy."""
    for saved in project.evaluations if score.metric in ("roc_auc", "curve") else ():
        figures = saved.metrics
        if (
            saved.model is model
            and saved.positive
            and {"roc_auc", "balanced_accuracy"} <= {*figures}
        ):
            if figures["roc_auc"] != figures["balanced_accuracy"]:  # else it holds no scores
                yield (
                    f"{saved.where}, ROC AUC is {shown(figures['balanced_accuracy'])} from the "
                    f"classes and {shown(figures['roc_auc'])} from the scores"
                )


def _advice(is_scorer: bool) -> str:
    if is_scorer:
        return 'name the metric in `scoring`, or pass `response_method="predict_proba"`'
    return "pass probabilities or margins, as from `predict_proba` or `decision_function`"
