"""Keras and tf.data, and what all neural networks share."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.flow import algebra, learning, selection, storage
from leakcheck.flow.coercion import (
    as_bundle,
    as_table,
    known_table,
    labelled,
    map_tables,
    tables_in,
)
from leakcheck.flow.facts import Choice, Model, StepKind
from leakcheck.flow.libraries.estimators import restore
from leakcheck.flow.libraries.registry import PARENTS, classes, construct, function, method
from leakcheck.flow.libraries.sklearn_classes import steps
from leakcheck.flow.rows import Source
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table, side_by_side
from leakcheck.flow.values import (
    Bundle,
    Chosen,
    Function,
    Instance,
    Map,
    Seq,
    Slice,
    Thing,
    Unknown,
    Value,
    items_of,
    key_of,
    pair,
    text_of,
)

classes("keras", "Sequential Model", "network")
classes("keras", "KerasClassifier KerasRegressor", "model")
classes("keras", "EarlyStopping ModelCheckpoint", "callback")
classes("keras", "ImageDataGenerator", "images")
steps("keras", StepKind.VECTORISER, "Tokenizer TextVectorization")
steps("keras", StepKind.SCALER, "Normalization")
PARENTS["network"] = "model"
method("network", "add summary build")(lambda site: None)
_KERAS_METRICS = {
    "accuracy": "accuracy", "acc": "accuracy", "binaryaccuracy": "accuracy",
    "categoricalaccuracy": "accuracy", "sparsecategoricalaccuracy": "accuracy", "auc": "roc_auc",
    "precision": "precision", "recall": "recall", "mae": "mae", "meanabsoluteerror": "mae",
    "mse": "mse", "meansquarederror": "mse", "rootmeansquarederror": "rmse",
}  # fmt: skip


@function("keras", "Embedding")
@function("torch", "Embedding")
def _embedding(site: Site) -> Value:
    site.run.embeds = True
    return construct(site, "network")


@method("network", "compile")
def _compile(site: Site) -> None:
    def name_of(value: Value) -> str:
        name = value if isinstance(value, str) else getattr(value, "name", "")
        return text_of(name).rpartition(".")[2].lower().replace("_", "")

    asked = items_of(site.arg(2, "metrics", default=Seq()))
    attrs = site.receiver.attrs
    attrs["measures"] = ["loss", *(_KERAS_METRICS.get(name_of(m), "other") for m in asked if m)]
    loss = name_of(site.arg(1, "loss"))
    attrs["task"] = (
        "classification" if "entropy" in loss else "regression" if loss in _KERAS_METRICS else None
    )


def _measures(network: Thing) -> list[str]:
    measures: list[str] = network.attrs.get("measures", ["other"])
    return measures


def examples(data: Value, labels: Value, site: Site) -> tuple[Table, Value]:
    """The inputs and labels, whether they come apart or in one dataset."""
    if labels is None and (
        isinstance(data, Bundle | Instance | Unknown) or getattr(data, "open", False)
    ):
        data = as_bundle(data, site) or data
    if isinstance(data, Bundle):
        item = data.item
        if isinstance(item, Seq) and len(item.items) > 1:
            return as_table(item.items[0], site), item.items[-1]
        return as_table(data, site).doubted(), labels
    if isinstance(data, Seq | Map) and not data.open and (tables := tables_in(data)):
        return side_by_side(tables), labels
    return as_table(data, site), labels


def _rebuilds(inputs: Table, labels: Value, site: Site) -> bool:
    target = known_table(labels, site)
    if target is None:
        return False
    return {column.identity for column in inputs.every} <= {
        i for c in target.every for i in c.inputs
    }


def validate(site: Site, network: Thing, model: Model, held: Table, metrics: list[str]) -> None:
    apart = not algebra.overlap(model.rows, held.rows)
    learning.score_inputs(site, network, held, metrics, watched=apart)


@method("network", "fit fit_generator train_on_batch")
def _fit(site: Site) -> Value:
    network: Thing = site.receiver
    given_labels = site.arg(1, "y") if site.name != "fit_generator" else None
    inputs, labels = examples(site.arg(0, "x", "generator"), given_labels, site)
    if _rebuilds(inputs, labels, site):
        return Unknown()
    given, share = site.kwargs.get("validation_data"), site.kwargs.get("validation_split")
    held = None
    if given is not None:
        is_pair = isinstance(given, Seq) and given.items and not given.open
        held = examples(given.items[0] if is_pair else given, None, site)[0]
    elif share not in (None, 0):
        options = {"test_size": share, "shuffle": False}
        split = selection.new_split(site, "validation_split", inputs.rows, options, random=False)
        inputs, held = (selection.side_of(inputs, split, index) for index in (0, 1))
    model = learning.fit(site, network, inputs, labels, continues=True)
    model.task = network.attrs.get("task")
    if held:
        validate(site, network, model, held, _measures(network))
        for callback in items_of(site.kwargs.get("callbacks")):
            if isinstance(callback, Thing) and callback.kind == "callback":
                obey(site, callback, network, held)
    return Unknown()


def obey(site: Site, callback: Thing, network: Thing, held: Table) -> None:
    """Note what a callback of Keras or Lightning chooses by the validation rows."""
    stops = callback.short_name == "EarlyStopping"
    monitor = callback.option(0 if stops else 1, "monitor", default="val_loss")
    if network.model is None or (isinstance(monitor, str) and "val" not in monitor):
        return
    choice = Choice(
        site.place, "early stopping" if stops else "checkpoint", held.rows, site.run.tick()
    )
    if stops:
        network.model.choices.append(choice)
    elif callback.kwargs.get("save_best_only") is True:
        best = network.copy()
        best.choices = (Chosen(choice, ()),)
        storage.save(callback.option(0, "filepath"), best, site)


@method("network", "evaluate evaluate_generator test_on_batch")
def _evaluate(site: Site) -> Value:
    inputs, _ = examples(site.arg(0, "x"), site.arg(1, "y"), site)
    return learning.score_inputs(site, site.receiver, inputs, _measures(site.receiver))


@method("network", "predict predict_generator predict_on_batch predict_classes predict_proba")
def _predict(site: Site) -> Value:
    data = site.arg(0, "x")
    return learning.predict(site, site.receiver, examples(data, Unknown(), site)[0])


@method("network", "save_weights save_pretrained")
def _save(site: Site) -> None:
    storage.save(site.arg(0, "filepath"), site.receiver, site)


method("network", "load_weights")(restore)


@method("network", "get_weights state_dict")
def _weights(site: Site) -> Value:
    weights = Thing("weights")
    weights.model, weights.choices = site.receiver.model, learning.active_choices(site.run)
    return weights


@method("network", "set_weights load_state_dict")
def _load_weights(site: Site) -> None:
    weights = site.arg(0)
    model = site.receiver.model = learning.model_of(weights)
    if model and isinstance(weights, Thing):
        learning.steer(site.run, model, weights.choices, "checkpoint")


def folder(site: Site, *key: Value) -> Bundle:
    """A labelled data set that these arguments name."""
    name = text_of(key[0]) if key and isinstance(key[0], str) else f"{site.short_name}(...)"
    source = Source(tuple(map(key_of, key)), name, site.place, reader=site.name)
    return labelled(Table.of(source))


@function("keras", "load_data")
def _load_data(site: Site) -> Value:
    return pair(*(folder(site, site.name, part).item for part in ("train", "test")))


def _subset(data: Bundle, share: Value, site: Site) -> Value:
    subset = site.kwargs.get("subset")
    if subset is None:
        return data
    options = {"test_size": share, "shuffle": False}
    split = selection.new_split(site, "subset", as_table(data, site).rows, options, random=False)
    sides = [selection.side_of(data, split, index) for index in (0, 1)]
    if subset == "both":
        return Seq(sides)
    return sides[subset == "validation"] if subset in ("training", "validation") else Unknown()


@function("keras", "image_dataset_from_directory text_dataset_from_directory")
def _from_directory(site: Site) -> Value:
    return _subset(
        folder(site, site.arg(0, "directory")), site.kwargs.get("validation_split"), site
    )


@method("images", "flow flow_from_directory flow_from_dataframe")
def _flow(site: Site) -> Value:
    given = site.arg(0, "x", "directory", "dataframe")
    if site.name == "flow_from_directory":
        data = folder(site, given, site.kwargs.get("classes"))
    else:
        data = labelled(as_table(given, site).doubted())
    return _subset(data, site.receiver.kwargs.get("validation_split"), site)


@function("keras", "TimeseriesGenerator timeseries_dataset_from_array")
def _windows(site: Site) -> Value:
    return labelled(selection.as_windows(as_table(site.arg(0, "data"), site), site))


@function("tensorflow", "numpy_input_fn pandas_input_fn")
def _input_function(site: Site) -> Value:
    return Bundle(pair(examples(site.arg(0, "x"), Unknown(), site)[0], site.arg(1, "y")))


classes("tensorflow", "DNNClassifier DNNRegressor LinearClassifier LinearRegressor", "canned")


@method("canned", "train fit evaluate predict")
def _canned(site: Site) -> Value:
    """An estimator of TensorFlow 1, which gets its data from a function."""
    data = site.arg(0, "input_fn", "x")
    inputs, labels = examples(
        site.call(data) if isinstance(data, Function) else data, site.arg(None, "y"), site
    )
    if site.name == "predict":
        return learning.predict(site, site.receiver, inputs)
    if site.name == "evaluate":
        return learning.score_inputs(site, site.receiver, inputs, ["other"])
    learning.fit(site, site.receiver, inputs, labels, continues=True)
    return site.receiver


@function("tensorflow", "from_tensor_slices")
def _from_slices(site: Site) -> Value:
    data = site.arg(0, "tensors")
    if isinstance(data, Seq) and data.kind == "tuple" and data.items:
        inputs = as_table(data.items[0], site)
        return Bundle(
            pair(inputs, *(as_table(item, site).but(rows=inputs.rows) for item in data.items[1:]))
        )
    return Bundle(as_table(data, site))


@method("Bundle", "shuffle")
def _shuffle(site: Site) -> Value:
    key = site.unique()
    shuffled = map_tables(site.receiver, lambda table: selection.shuffled(table, site, key=key))
    shuffled.reshuffled = site.arg(2, "reshuffle_each_iteration") is not False
    return shuffled


@method("Bundle", "take skip")
def _take(site: Site) -> Value:
    data, count = site.receiver, site.arg(0, "count")
    if data.reshuffled:
        # Each pass deals the rows anew, so what is taken now was skipped before.
        options = {"test_size": None, "random_state": None}
        split = selection.new_split(
            site, f"shuffle(...).{site.name}", as_table(data, site).rows, options
        )
        return selection.side_of(
            data, replace(split, seeded=True, redealt=True), site.name == "take"
        )
    bounds = Slice(None, count) if site.name == "take" else Slice(count, None)
    return map_tables(data, lambda table: selection.select_rows(table, bounds, site))


@method("Bundle", "cardinality __len__")
def _cardinality(site: Site) -> Value:
    return algebra.length(as_table(site.receiver, site).rows)
