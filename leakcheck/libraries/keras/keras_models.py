"""Keras' models, callbacks and tuners, and the estimators of TensorFlow 1."""

from __future__ import annotations

from leakcheck.facts.rows import Side
from leakcheck.flow.operations import learning, row_filters, storage
from leakcheck.flow.operations.coercion import known_table, tables_in
from leakcheck.flow.running.handlers import declaration_of, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.declarations import Declaration
from leakcheck.flow.state.drafts import Chosen, Tag
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Function,
    Instance,
    Library,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    items_of,
    text_of,
)
from leakcheck.libraries.batches import named_rows
from leakcheck.libraries.keras.metric_functions import follow_functions
from leakcheck.libraries.networks import (
    add_parts,
    best_weights,
    choice_by,
    examples,
    note_settings,
    parts_of,
    rebuilds,
    validate,
)
from leakcheck.libraries.torch.gradients import passed_through

# Metrics that a text may name otherwise than by their class or function.
_SPELLINGS = {
    "acc": "Accuracy", "accuracy": "Accuracy", "auc": "AUC", "precision": "Precision",
    "recall": "Recall", "f1_score": "F1Score", "root_mean_squared_error": "RootMeanSquaredError",
}  # fmt: skip


@function("keras", "Input")
def _input(site: Site) -> Value:
    """A table without data, which gathers what the layers that it passes through have learned."""
    return named_rows(site, part=site.unique()).holding(lineage.fresh(), "array")


@function("keras", "clone_model")
def _clone(site: Site) -> Value:
    original = learning.learner_of(site.arg(0, "model"))
    twin = original.copy() if original else LibraryObject("network", site.name)
    twin.model = None
    return twin


@method("Instance", "fit")
def _fit_subclass(site: Site) -> Value:
    """A subclass holds its layers as attributes. The fit itself is inherited."""
    instance = site.receiver_as(Instance)
    if instance.core.kind == "network":
        add_parts(instance.core, list(instance.attrs.values()))
    return MISSING


@method("network", "compile")
def _compile(site: Site) -> None:
    def declared(value: Value) -> Declaration:
        """Of a loss or a metric, or of the one that a text names."""
        if isinstance(value, str):
            return declaration_of(f"keras.{_SPELLINGS.get(value, value)}")
        return declaration_of(value.name if isinstance(value, Library | LibraryObject) else "")

    network = site.object
    asked = [*items_of(site.arg(2, "metrics")), *items_of(site.kwargs.get("weighted_metrics"))]
    names = (declared(metric).metric for metric in asked if metric)
    network.attrs["measures"] = Seq(["loss", *("other" if n in ("", "loss") else n for n in names)])
    network.attrs["metrics"] = Seq(asked)
    network.attrs["task"] = declared(site.arg(1, "loss")).task
    add_parts(network, [site.arg(0, "optimizer")])


def _measures(network: LibraryObject) -> list[str]:
    return [text_of(name) for name in items_of(network.attrs.get("measures", "other"))]


def _received(
    network: LibraryObject, data: Value, labels: Value, site: Site
) -> tuple[Table, Value]:
    """The examples as the network sees them, after its own preprocessing layers."""
    inputs, labels = examples(data, labels, site)
    for output in tables_in(network.option(1, "outputs")):  # it augments in training alone
        inputs = inputs.with_steps(tuple(s for s in output.steps if not isinstance(s, Tag)))
    if inputs.kind == "frame" and _picks_columns(network, data):
        inputs = inputs.doubted()
    return passed_through(network, inputs), labels


def _picks_columns(network: LibraryObject, data: Value) -> bool:
    """Whether it may leave out some of the columns, by taking those that it wants by name."""
    wanted = network.option(0, "inputs")
    if isinstance(wanted, Seq | Map) and tables_in(wanted):
        return not isinstance(data, Seq | Map) or len(data.items) != len(wanted.items)
    return any(part.short_name == "DenseFeatures" for part in parts_of(network))


def _validation(network: LibraryObject, inputs: Table, site: Site) -> tuple[Table, Table | None]:
    """The rows that train, and those that validate. `validation_data` overrides the share."""
    given, share = site.kwargs.get("validation_data"), site.kwargs.get("validation_split")
    if isinstance(given, Seq) and given.items and not given.open:
        return inputs, _received(network, given.items[0], Unknown(), site)[0]
    if given is not None:
        return inputs, _received(network, given, None, site)[0]
    if share in (None, 0):
        return inputs, None
    options = {"test_size": share, "shuffle": False}
    split = row_filters.new_split(site, "validation_split", inputs.rows, options, random=False)
    return row_filters.narrowed(inputs, Side(split, 0)), row_filters.narrowed(
        inputs, Side(split, 1)
    )


@method("network", "fit fit_generator train_on_batch")
def _fit(site: Site) -> Value:
    history = site.object.attrs["history"] = LibraryObject("history")
    _train(site.object, history, site)
    return history


def _train(network: LibraryObject, history: LibraryObject, site: Site) -> Table | None:
    """Fit the network, and give the rows that validate it."""
    given_labels = site.arg(1, "y") if site.name != "fit_generator" else None
    inputs, labels = _received(network, site.arg(0, "x", "generator"), given_labels, site)
    if (target := known_table(labels, site)) and rebuilds(inputs.every, target.every):
        return None
    inputs, held = _validation(network, inputs, site)
    note_settings(network, *site.kwargs.values())
    model = learning.fit(site, network, inputs, labels, continues=True)
    model.task = task if isinstance(task := network.attrs.get("task"), str) else None
    if held:
        scores = validate(site, network, model, held, _measures(network))
        follow_functions(network, scores, site)
        if site.kwargs.get("validation_data") is not None:
            history.attrs["scores"] = scores
        for callback in items_of(site.kwargs.get("callbacks")):
            if isinstance(callback, LibraryObject) and callback.kind == "callback":
                _obey(callback, network, held, site)
    return held


def _obey(callback: LibraryObject, network: LibraryObject, held: Table, site: Site) -> None:
    stops = callback.short_name == "EarlyStopping"
    monitor = callback.option(0 if stops else 1, "monitor", default="val_loss")
    if network.model is None or not text_of(monitor).startswith("val"):
        return
    if stops:
        network.model.choices.append(choice_by(held, "early stopping", site))
    elif callback.option(3, "save_best_only") is True:
        storage.save(callback.option(0, "filepath"), best_weights(network, held, site), site)


@method("history", "__getitem__ get")
def _curve(site: Site) -> Value:
    is_validation = text_of(site.arg(0)).startswith("val")
    return blend(site.object.attrs.get("scores")) if is_validation else Unknown()


def _supersede_history(network: LibraryObject) -> None:
    """Once the last weights are put to use, the history's best epoch was only a remark."""
    history = network.attrs.get("history")
    if isinstance(history, LibraryObject) and network.model:
        logged = [scored.score for scored in blend(history.attrs.pop("scores", None)).scores]
        network.model.choices[:] = (c for c in network.model.choices if c.by not in logged)


@method("network", "evaluate evaluate_generator test_on_batch")
def _evaluate(site: Site) -> Value:
    network = site.object
    _supersede_history(network)
    labels = site.arg(1, "y") if site.name != "evaluate_generator" else None
    inputs, labels = _received(network, site.arg(0, "x", "generator"), labels, site)
    scores = learning.score_inputs(site, network, inputs, _measures(network), labels=labels)
    follow_functions(network, scores, site)
    return scores


@method("network", "predict predict_generator predict_on_batch predict_classes predict_proba")
def _predict(site: Site) -> Value:
    _supersede_history(site.object)
    inputs, _ = _received(site.object, site.arg(0, "x", "generator"), Unknown(), site)
    output = learning.predict(site, site.object, inputs)
    if site.kwargs.get("return_y") is True:  # PyTorch Forecasting gives the labels too
        return Map({"output": output, "y": inputs.holding(lineage.fresh(), "array")}, open=True)
    return output


def _built(tuner: LibraryObject, settings: Value, site: Site) -> LibraryObject:
    hypermodel = tuner.option(0, "hypermodel")
    if isinstance(hypermodel, Function):
        made = site.call(hypermodel, settings)
    else:
        made = site.send(hypermodel, "build", settings)
    return learning.learner_of(made) or LibraryObject("network", tuner.name)


@method("tuner", "search")
def _search(site: Site) -> None:
    tuner, settings = site.object, Unknown()
    best = _built(tuner, Unknown(), site)
    if (held := _train(best, LibraryObject("history"), site)) and best.model:
        choice = choice_by(held, "search", site)
        best.model.choices.insert(0, choice)
        settings.choices = (Chosen(choice, ()),)
    tuner.attrs.update(get_best_models=Seq([best]), get_best_hyperparameters=Seq([settings]))


@method("tuner", "get_best_models get_best_hyperparameters")
def _best(site: Site) -> Value:
    return site.object.attrs.get(site.name, Unknown())


method("tuner", "build")(lambda site: _built(site.object, site.arg(0, "hp"), site))
