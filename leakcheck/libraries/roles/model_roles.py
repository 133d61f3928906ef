"""Roles of calls that train, predict or score."""

from __future__ import annotations

from leakcheck.flow.operations import learning
from leakcheck.flow.operations.coercion import as_table, tables_in
from leakcheck.flow.operations.dispatch import is_class, reveal_learner
from leakcheck.flow.running.handlers import construct
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.plain_data import call_of
from leakcheck.flow.state.values import LibraryObject, Unknown, Value
from leakcheck.libraries.metric_calls import measured
from leakcheck.libraries.roles.catalogue import role


def _parts(site: Site) -> tuple[LibraryObject | None, list[Value]]:
    """The model that a method belongs to or that a function is given first, and the rest."""
    owner, values = site.receiver, site.values
    if owner is None and values and learning.learner_of(values[0]):
        owner, *values = values
    if isinstance(owner, Unknown) and not owner.learner:
        reveal_learner(owner, "model")
    return learning.learner_of(owner), values


def _inputs(values: list[Value]) -> Value:
    return next(filter(tables_in, values), values[0] if values else Unknown())


@role("trains", "task family", public=True)
def _trains(site: Site) -> Value:
    learner, values = _parts(site)
    learner, data = learner or construct(site, "model"), list(filter(tables_in, values))
    if is_class(site) and not data:
        return learner
    inputs = _inputs(values)
    if len(data) < 2:  # the label is one of the table's columns, and is surely left out
        inputs = as_table(inputs, site).doubted()
    learning.fit(site, learner, inputs, data[1] if data[1:] else Unknown())
    return site.receiver or learner


@role("predicts", public=True)
def _predicts(site: Site) -> Value:
    learner, values = _parts(site)
    return learning.predict(site, learner, _inputs(values))


@role("scores", "metric task truth pools", public=True)
def _scores(site: Site) -> Value:
    """It compares predictions with labels, or is given a model and the inputs to score it on."""
    how = site.declaration
    metric = how.metric or "other"
    if site.kwargs.get("squared") is False:
        metric = "rmse"
    elif metric == "accuracy" and site.kwargs.get("average", "micro") != "micro":
        metric = "other"
    learner, values = _parts(site)
    if not any(table.predictions for value in values for table in tables_in(value)):
        if is_class(site) and not any(map(tables_in, site.args)):
            meter = construct(site, "loss")
            meter.declaration = how._replace(metric=metric)
            return meter
        if learner and values:
            return learning.score_inputs(site, learner, _inputs(values), [metric])
    options = {name: value for name, value in site.kwargs.items() if not tables_in(value)}
    data = values[: len(how.parameters) or None]
    return measured(site, how._replace(metric=metric), call_of(site.name, (), options), data)
