"""Metrics that are given to Keras as functions. It calls them for each batch, and averages."""

from __future__ import annotations

from leakcheck.flow.operations import batch_values
from leakcheck.flow.operations.iterations import iterating
from leakcheck.flow.running.handlers import function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Function, LibraryObject, Unknown, Value, items_of


@function("tensorflow", "py_function py_func numpy_function")
def _in_python(site: Site) -> Value:
    return site.call(site.arg(0, "func"), *items_of(site.arg(1, "inp")))


def follow_functions(network: LibraryObject, scores: Unknown, site: Site) -> None:
    """The trainer's own `scores` stand for them, and take on what they turn out to be."""
    functions = [each for each in items_of(network.attrs.get("metrics")) if type(each) is Function]
    if not functions or not scores.scores or not (model := network.model) or not model.label:
        return
    made, prediction, _ = scores.scores[-1]
    rows = Table(made.rows, {}, "array")
    truth = rows.holding(model.label._replace(made_at=None))
    output = rows.holding(lineage.fresh()._replace(predictions=(prediction,)))
    lists = model.scores, prediction.scores, site.run.scores
    lengths = [len(each) for each in lists]
    with iterating(site.run, [], has_batches=True):
        for each in functions:
            value = site.call(each, truth, output)
            batch_values.reported_as_mean(value, site.place)
    means = (score.batch_mean for score in reversed(model.scores[lengths[0] :]))
    made.batch_mean = next(filter(None, means), None)
    for scored, length in zip(lists, lengths, strict=True):
        del scored[length:]
