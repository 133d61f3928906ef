"""Estimators that hold others: pipelines, column transformers and unions."""

from __future__ import annotations

from collections.abc import Sequence

from leakcheck.facts.records import Column
from leakcheck.flow.operations import access, indexing, learning, recorded_training
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.running.handlers import PARENTS, attribute, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import (
    MISSING,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Slice,
    Unknown,
    Value,
    items_of,
    key_of,
    pair,
)
from leakcheck.libraries.estimators import described, inputs_of, labels_of, set_params

PARENTS.update(pipeline="model", branches="estimator", function="estimator")


def _entries(estimator: LibraryObject) -> list[list[Value]]:
    """Its members, of which `set_params` may have replaced some."""
    options = estimator.kwargs
    return [
        [name, options.get(name, member) if isinstance(name, str) else member, *columns]
        for name, member, *columns in _as_given(estimator)
    ]


@method("pipeline branches", "set_params")
def _set_params(site: Site) -> Value:
    """A name such as `scale__with_mean` is an option of that member."""
    estimator = set_params(site)
    for name, member, *_ in _entries(site.object):
        if isinstance(member, LibraryObject):
            start = f"{name if isinstance(name, str) else member.short_name.lower()}__"
            own = {k.removeprefix(start): v for k, v in site.kwargs.items() if k.startswith(start)}
            if own:
                site.send(member, "set_params", **own)
    return estimator


@method("frozen", "*")
def _frozen(site: Site) -> Value:
    """It is the estimator that it wraps, and takes no notice of `fit`."""
    if site.name == "fit":
        return site.object
    name, inner = site.name.removeprefix("fit_"), site.object.option(0, "estimator")
    return site.send(inner, name, *site.args, **site.kwargs)


def _as_given(estimator: LibraryObject) -> list[list[Value]]:
    """Each member as its name, its estimator and, in a column transformer, its columns."""
    if estimator.short_name in ("make_pipeline", "make_column_transformer", "make_union"):
        return [[Unknown(), *(items_of(member) or [Unknown()])] for member in estimator.args]
    if estimator.short_name == "DataFrameMapper":
        features = (items_of(entry) for entry in items_of(estimator.option(0, "features")))
        return [[Unknown(), entry[1], entry[0]] for entry in features if len(entry) > 1]
    listed = estimator.option(0, "steps", "transformers", "transformer_list")
    entries = [list(items_of(entry)) for entry in items_of(listed)]
    return [entry if len(entry) > 1 else [Unknown(), Unknown()] for entry in entries]


def _stages(pipeline: LibraryObject) -> list[Value]:
    return [entry[1] for entry in _entries(pipeline) if not isinstance(entry[1], str | None)]


def _through(stages: Sequence[Value], site: Site, fitting: bool) -> tuple[Value, Value]:
    inputs, labels = inputs_of(site), labels_of(site)
    for stage in stages:
        if isinstance(stage, LibraryObject) and stage.kind == "sampler":
            if fitting:
                resampled = site.send(stage, "fit_resample", inputs, labels)
                inputs, labels = access.unpack(resampled, 2, site)
        elif fitting:
            inputs = site.send(stage, "fit_transform", inputs, labels)
        else:
            inputs = site.send(stage, "transform", inputs)
    return inputs, labels


def _only_transforms(stage: Value) -> bool:
    if isinstance(stage, Instance):
        return stage.cls.find("predict") is MISSING
    if isinstance(stage, LibraryObject) and stage.kind == "pipeline":
        return any(map(_only_transforms, _stages(stage)[-1:]))
    return isinstance(stage, LibraryObject) and stage.kind in (
        "transformer",
        "branches",
        "function",
    )


@method("pipeline", "fit")
def _fit(site: Site) -> Value:
    pipeline, given = site.object, as_table(inputs_of(site), site)
    stages = _stages(pipeline)
    if not stages or _only_transforms(stages[-1]):
        _through(stages, site, fitting=True)
        return pipeline
    inputs, labels = _through(stages[:-1], site, fitting=True)
    options = {
        name.rpartition("__")[2]: value for name, value in site.kwargs.items() if "__" in name
    }
    site.send(stages[-1], "fit", inputs, labels, **options)
    model = pipeline.model = learning.model_of(stages[-1])
    if model:
        outer = set(given.steps)

        def as_given(column: Column) -> Column:
            return column._replace(steps=tuple(step for step in column.steps if step in outer))

        features = model.features
        model.inner_steps += tuple(step for step in features.steps if step not in outer)
        rest = features.rest and as_given(features.rest)
        model.features = features._replace(
            columns=tuple(map(as_given, features.columns)), rest=rest
        )
        model.rows, model.estimator = given.rows, described(pipeline)
        learning.steer(site.run, model, pipeline.choices)
    return pipeline


@method("pipeline", "transform fit_transform")
def _transform(site: Site) -> Value:
    return _through(_stages(site.object), site, site.name == "fit_transform")[0]


@method("pipeline", "fit_resample")
def _fit_resample(site: Site) -> Value:
    return pair(*_through(_stages(site.object), site, fitting=True))


@method(
    "pipeline", "predict predict_proba predict_log_proba decision_function predict_classes score"
)
def _predict(site: Site) -> Value:
    pipeline = site.object
    stages = _stages(pipeline)
    if pipeline.model is None and stages and learning.model_of(stages[-1]):
        inputs, labels = _through(stages[:-1], site, fitting=False)  # its parts were fitted apart
        return site.send(stages[-1], site.name, inputs, labels)
    given, prepared = as_table(inputs_of(site), site), None
    if pipeline.model:  # the project's own steps may learn again as they transform
        prepared = as_table(_through(stages[:-1], site, fitting=False)[0], site)
        inner = pipeline.model.inner_steps
        given = given.with_steps(tuple(step for step in prepared.steps if step not in inner))
    if site.name == "score":
        result: Value = learning.score_inputs(
            site, pipeline, given, ["default"], labels=labels_of(site)
        )
    else:
        result = learning.predict(site, pipeline, given)
    return recorded_training.asked(site, stages[-1], prepared, result) if prepared else result


@attribute("pipeline branches", "named_steps named_transformers_")
def _by_name(site: Site) -> Value:
    return Map({key_of(entry[0]): entry[1] for entry in _entries(site.object)})


@attribute("pipeline", "steps")
def _steps(site: Site) -> Value:
    pipeline = site.object
    if pipeline.short_name == "Pipeline":
        return pipeline.option(0, "steps", default=Unknown())
    return Seq(pair(*entry) for entry in _entries(pipeline))


@method("pipeline", "__getitem__")
def _member(site: Site) -> Value:
    key = site.arg(0)
    if isinstance(key, str):
        return access.get_item(_by_name(site), key, site)
    found = access.get_item(Seq(_stages(site.object)), key, site)
    if isinstance(key, Slice) and isinstance(found, Seq):
        return LibraryObject("pipeline", "sklearn.pipeline.make_pipeline", found.items)
    return found


def _chosen_columns(table: Table, key: Value, site: Site) -> Table:
    if (
        not isinstance(key, LibraryObject)
        or key.kind != "column selector"
        or key.option(0, "pattern")
    ):
        return indexing.select_columns(table, key, site, by_position=True)
    types = (key.kwargs.get(name) for name in ("dtype_include", "dtype_exclude"))
    return as_table(site.send(table, "select_dtypes", *types), site)


@method("branches", "fit transform fit_transform")
def _branches(site: Site) -> Value:
    estimator, table = site.object, as_table(inputs_of(site), site)
    outputs, remainder = [], table

    def through(stage: Value, chosen: Table) -> Table:
        if stage in ("passthrough", None):
            return chosen
        given = site.having(chosen, labels_of(site))
        return as_table(_through(items_of(stage), given, site.name != "transform")[0], site)

    for _, stage, *columns in _entries(estimator):
        chosen = table
        if columns:
            chosen = _chosen_columns(table, columns[0], site)
            sure = [key for key, column in chosen.columns.items() if column.sure]
            remainder = (
                remainder.without(sure) if len(sure) == len(chosen.every) else remainder.doubted()
            )
        if stage != "drop":
            outputs.append(through(stage, chosen))
    if (last := estimator.option(None, "remainder", default="drop")) != "drop":
        outputs.append(through(last, remainder))
    if site.name == "fit":
        return estimator
    return side_by_side(outputs or [table.doubted()], "array").but(ordered=False)


@method("function", "fit transform fit_transform")
def _function(site: Site) -> Value:
    function, inputs = site.object.option(0, "func"), inputs_of(site)
    if site.name == "fit":
        return site.object
    given = site.object.kwargs.get("kw_args")
    options = (
        {str(key): value for key, value in given.items.items()} if isinstance(given, Map) else {}
    )
    result = inputs if function is None else site.call(function, inputs, **options)
    return result if isinstance(result, Table) else as_table(inputs, site).doubted()
