"""Hugging Face transformers: pretrained networks, tokenisers, the Trainer, and its metrics."""

from __future__ import annotations

from leakcheck.flow.operations import learning, row_filters, storage
from leakcheck.flow.operations.coercion import as_table, tables_in
from leakcheck.flow.operations.dispatch import show
from leakcheck.flow.operations.quotes import note_prompt
from leakcheck.flow.operations.unknown_calls import derived, row_wise
from leakcheck.flow.running.handlers import (
    attribute,
    construct,
    declaration_of,
    first_argument,
    function,
    method,
)
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.drafts import Chosen
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Function,
    Instance,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    text_of,
)
from leakcheck.libraries.batches import label_apart
from leakcheck.libraries.networks import choice_by, examples, parts_of, validate

method("network", "prepare_tf_dataset")(first_argument)
_SCHEDULES = ("eval_strategy", "evaluation_strategy")
_METRICS = ("accuracy", "precision", "recall", "f1", "roc_auc", "mae", "mse")
_OUTPUT = ("predictions", "label_ids")


@function("evaluate", "load combine")
@function("datasets", "load_metric")
def _load_metric(site: Site) -> Value:
    meter, name = construct(site, "loss"), text_of(site.arg(0, "path"))
    metric = name if name in _METRICS else "other"
    truth = "second" if metric in ("precision", "recall", "f1") else ""
    meter.declaration = meter.declaration._replace(metric=metric, truth=truth)
    return meter


@function("transformers", "from_pretrained from_config")
@function("trl", "from_pretrained")
@function("setfit", "from_pretrained")
def _from_pretrained(site: Site) -> Value:
    owner = site.name.rpartition(".")[0]
    how = declaration_of(owner)
    if how.kind not in ("network", "tokeniser"):
        return row_wise(site)
    saved = storage.load(first_argument(site), site) if how.kind == "network" else None
    if isinstance(saved, LibraryObject):
        return saved
    made = LibraryObject(how.kind, owner, site.values[:1])
    made.declaration, made.made_at = how, site.place
    return made


@function("transformers", "network.from_pretrained")
def _own_from_pretrained(site: Site) -> Value:
    """The project's subclass is built from a configuration and the remaining arguments."""
    options = dict(site.kwargs)
    saved = storage.load(site.arg(1, "pretrained_model_name_or_path"), site)
    made = site.call(site.arg(0), options.pop("config", Unknown()), *site.args[2:], **options)
    if isinstance(saved, LibraryObject) and (network := learning.learner_of(made)):
        network.model = saved.model
    return made


@method("network", "generate")
def _generate(site: Site) -> Value:
    return site.send(site.object, "__call__", *site.values)


@method("tokeniser", "*")
def _tokenise(site: Site) -> Value:
    note_prompt(site, *site.args[:1])
    tables = [table for value in site.values for table in tables_in(value)]
    return derived(tables, site) if tables else Unknown()


@method("trainer", "__init__")
def _initialise(site: Site) -> None:
    site.object.args, site.object.kwargs = site.args, site.kwargs


def _option(owner: LibraryObject, position: int | None, name: str) -> Value:
    """An argument of a trainer or its settings, unless the code has set the attribute since."""
    given = owner.attrs.get(name)
    was_set = given is not None and not (isinstance(given, Unknown) and given.bound)
    return operand(given if was_set else owner.option(position, name))


def _setting(trainer: LibraryObject, position: int | None, name: str) -> Value:
    options = _option(trainer, 1, "args")
    if isinstance(options, Instance):
        return operand(options.attrs.get(name, options.cls.attrs.get(name)))
    return _option(options, position, name) if isinstance(options, LibraryObject) else None


def _network(trainer: LibraryObject) -> LibraryObject:
    network = learning.learner_of(trainer.attrs.get("network", trainer.option(0, "model")))
    network = trainer.attrs["network"] = network or LibraryObject("network", trainer.name)
    network.attrs[learning.FROZEN] = None  # it depends on what the trainer did last
    return network


attribute("trainer", "model")(lambda site: _network(site.object))


def _examples(dataset: Value, site: Site) -> tuple[Table, Value]:
    """The trainer drops the columns that the network does not take, and finds the label by name."""
    inputs, labels = examples(Unknown() if dataset is None else dataset, None, site)
    name = next((name for name in ("labels", "label") if name in inputs.columns), None)
    if name:
        inputs, labels = label_apart(inputs, name)
    return inputs.doubted(), labels


@method("trainer", "train")
def _train(site: Site) -> Value:
    trainer = site.object
    if trainer.kwargs.get("model_init") is not None:
        trainer.attrs["network"] = LibraryObject("network", trainer.name)
    network = _network(trainer)
    inputs, labels = _examples(_option(trainer, 3, "train_dataset"), site)
    model = learning.fit(site, network, inputs, labels, continues=True)
    learning.steer(site.run, model, trainer.choices)
    given = _option(trainer, 4, "eval_dataset")
    if given is not None and not isinstance(given, Map):
        held, _ = _examples(given, site)
        if any(_setting(trainer, None, name) not in (None, "no") for name in _SCHEDULES):
            (loss,) = validate(site, network, model, held, ["loss"]).scores
            if isinstance(_option(trainer, None, "compute_metrics"), Function):
                for scored in _scores(trainer, _predicted(trainer, given, site), site).scores:
                    scored.score.watched = loss.score.watched
        else:
            learning.score_inputs(site, network, held, ["loss"], watched=True)
        callbacks = parts_of(_option(trainer, None, "callbacks"))
        keeps_best = _setting(trainer, None, "load_best_model_at_end")
        if (keeps_best.default if isinstance(keeps_best, Unknown) else keeps_best) is True:
            model.choices.append(choice_by(held, "checkpoint", site))
        elif any(callback.short_name == "EarlyStoppingCallback" for callback in callbacks):
            model.choices.append(choice_by(held, "early stopping", site))
    return Unknown()


@method("trainer", "add_callback")
def _add_callback(site: Site) -> None:
    site.object.attrs["callbacks"] = Seq([_option(site.object, None, "callbacks"), *site.values])


@method("trainer", "hyperparameter_search")
def _search(site: Site) -> Value:
    """The trainer's evaluation rows choose its settings, for any later training too."""
    trainer, best = site.object, Unknown()
    held, _ = _examples(_option(trainer, 4, "eval_dataset"), site)
    best.choices = trainer.choices = (Chosen(choice_by(held, "search", site), ()),)
    return best


@method("trainer", "log_metrics save_metrics log")
def _log(site: Site) -> None:
    show(site.with_operands())


@method("trainer", "save_model")
def _save(site: Site) -> None:
    folder = operand(site.arg(0, "output_dir")) or _setting(site.object, 0, "output_dir")
    storage.save(folder, _network(site.object), site)


@method("trainer", "evaluate predict")
def _evaluate(site: Site) -> Value:
    trainer = site.object
    given = operand(site.arg(0, "eval_dataset", "test_dataset", "dataset"))
    result = _predicted(trainer, given or _option(trainer, 4, "eval_dataset"), site)
    return result if site.name == "predict" else _scores(trainer, result, site)


def _predicted(trainer: LibraryObject, given: Value, site: Site) -> Seq:
    held, labels = _examples(given, site)
    output = learning.predict(site.having(), _network(trainer), held)
    truth = labels if isinstance(labels, Table) else held.holding(lineage.fresh(), "array")
    # The metrics of a prediction count as a score once the code looks at them.
    metrics = LibraryObject("unread metrics", args=[trainer])
    return Seq([output, truth, metrics], "prediction")


def _scores(trainer: LibraryObject, result: Seq, site: Site) -> Unknown:
    output, measure = as_table(result.items[0], site), _option(trainer, None, "compute_metrics")
    if isinstance(measure, Function):
        scores = blend(site.call(measure, Seq(result.items[:2], "prediction")))
        learning.report_at(site, scores)
        if scores.scores:
            return scores
    return learning.score(site, "loss" if measure is None else "other", output.predictions)


@function("setfit", "sample_dataset")
def _few_shots(site: Site) -> Value:
    options = {"n": site.arg(2, "num_samples"), "random_state": site.arg(3, "seed", default=42)}
    return row_filters.sampled(as_table(site.arg(0, "dataset"), site), site, options)


@attribute("Seq", "predictions label_ids metrics")
def _field(site: Site) -> Value:
    result = site.seq
    if result.kind != "prediction":
        return blend(result)
    if site.name in _OUTPUT:
        return result.items[_OUTPUT.index(site.name)]
    metrics = result.items[-1]
    trainer = metrics.option(0) if isinstance(metrics, LibraryObject) else None
    return _scores(trainer, result, site) if isinstance(trainer, LibraryObject) else Unknown()
