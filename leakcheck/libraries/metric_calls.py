"""Calls of metric functions and metric objects: which argument is the truth, and if it matters."""

from __future__ import annotations

from collections.abc import Sequence

from leakcheck.facts.terms import Call
from leakcheck.flow.operations import batch_values, learning
from leakcheck.flow.operations.coercion import known_table, tables_in
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.declarations import Declaration
from leakcheck.flow.state.values import Unknown, Value

_TRUTH = ("y_true", "target", "references")
_PREDICTED = ("y_pred", "preds", "input", "predictions", "prediction_scores")
# Before torchmetrics asked for a `task`, these pooled their classes unless told otherwise.
_MICRO_OF_OLD = ("F1Score", "Precision", "Recall", "f1_score", "precision", "recall")


def measured(site: Site, how: Declaration, call: Call, values: Sequence[Value]) -> Unknown:
    result = learning.compare(site, how.metric or "other", values, call)
    swapped = _is_swapped(site, how) if result.scores and minds_order(how, call) else None
    for made, _, _ in result.scores:
        made.compared = made.compared and made.compared._replace(swapped=swapped, task=how.task)
    if not _pools(how, call) or any(t.kind == "row" for value in values for t in tables_in(value)):
        return result  # a mean over single examples, such as masks, is meant as it is
    return batch_values.of_batch(result, call.short_name, site)


def _average(call: Call) -> object:
    task = call.args[0] if call.args else call.kwargs.get("task")
    return call.kwargs.get("average", "micro" if task in ("multiclass", "multilabel") else None)


def _pools(how: Declaration, call: Call) -> bool:
    """Whether it is no mean over rows. Over all classes together, F1 and the like are accuracy."""
    if how.metric in ("roc_auc", "average_precision"):
        return True
    if call.short_name in _MICRO_OF_OLD and not (call.args or {"task", "average"} & {*call.kwargs}):
        return how.truth != "second"
    by_class = (None, "none", "binary", "macro", *["weighted"] * (how.metric != "recall"))
    return (how.metric in ("f1", "precision", "recall") or how.pools) and _average(call) in by_class


def minds_order(how: Declaration, call: Call) -> bool:
    """Pooled over classes, precision equals recall. F1 minds only through its weights."""
    average = _average(call)
    if how.metric == "f1":
        return bool(how.truth) and average == "weighted"
    is_by_class = average in (None, "none", "binary", "macro", "weighted", "samples")
    return bool(how.truth) and is_by_class and call.kwargs.get("beta") != 1


def _is_swapped(site: Site, how: Declaration) -> bool | None:
    position = int(how.truth == "second")
    if position and any(map(tables_in, site.args[2:])):
        return None  # the call is meant for a loss of the project's own
    truth = known_table(site.arg(position, *_TRUTH), site)
    output = known_table(site.arg(1 - position, *_PREDICTED), site)
    if not truth or not output or bool(truth.predictions) == bool(output.predictions):
        return None
    if output.predictions:
        return False
    # Unknown code may have given another model's predictions, which are judged by these.
    is_unknown = output.marks or all(source.opaque for source in output.rows.sources)
    is_label = any(p.rows.sources == output.rows.sources for p in truth.predictions)
    return True if is_label or not is_unknown else None
