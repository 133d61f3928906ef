"""Lightning's trainer, data modules and callbacks."""

from __future__ import annotations

import ast
from typing import TypeGuard

from leakcheck.facts import algebra
from leakcheck.facts.records import Gap
from leakcheck.flow.operations import batch_values, learning
from leakcheck.flow.operations.coercion import as_bundle, as_table, map_tables
from leakcheck.flow.operations.iterations import iterating
from leakcheck.flow.operations.unknown_calls import mark_of
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import Scored
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    MISSING,
    Bundle,
    Function,
    Instance,
    Library,
    LibraryObject,
    Seq,
    Unknown,
    Value,
    items_of,
)
from leakcheck.libraries.networks import best_weights, choice_by, examples, restore, scaled_inside
from leakcheck.libraries.torch.modes import evaluating

_LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader", "predict_dataloader")


def _defines(value: Value, *names: str) -> TypeGuard[Instance]:
    return isinstance(value, Instance) and any(value.cls.find(n) is not MISSING for n in names)


def _providers(module: Value, site: Site) -> list[Instance]:
    """The data module and the network, set up for this stage as the trainer does each time."""
    attrs = site.object.attrs
    given = [value for value in site.values if value is not module and _defines(value, *_LOADERS)]
    attrs["data module"] = given[0] if given else attrs.get("data module")
    providers = [value for value in (attrs["data module"], module) if _defines(value, *_LOADERS)]
    for provider in providers:
        if _defines(provider, "prepare_data") and "prepared" not in provider.core.attrs:
            provider.core.attrs["prepared"] = True
            site.send(provider, "prepare_data")
        if _defines(provider, "setup"):
            site.send(provider, "setup", site.name)
    return providers


def _loader(given: Value, stage: str, providers: list[Instance], site: Site) -> Value:
    if given is not None and not _defines(given, *_LOADERS):
        return given
    hook = f"{stage}_dataloader"
    return next((site.send(owner, hook) for owner in providers if _defines(owner, hook)), None)


def _score(module: Value, network: LibraryObject, stage: str, data: Bundle, site: Site) -> Unknown:
    """Follow the module's step on a batch, to see what it measures. The trainer reports that."""
    scores = network.model.scores if network.model else []
    before = len(scores)
    endings = [
        hook for hook in (f"{stage}_epoch_end", f"on_{stage}_epoch_end") if _defines(module, hook)
    ]
    if _defines(module, f"{stage}_step"):
        batch = map_tables(data.item, Table.but)
        with evaluating(network):
            with iterating(site.run, [batch]):
                outputs = Seq([site.send(module, f"{stage}_step", batch, Unknown())], open=True)
                batch_values.note_gathering(outputs, site)
            for hook in endings:
                site.send(module, hook, outputs)
    if len(scores) == before or endings:  # which may measure more than could be followed
        learning.score_inputs(site, network, data, ["other"])
    logged, predictions = Unknown(), network.model.predicted if network.model else []
    logged.scores = tuple(
        Scored(score, each, None)
        for each in predictions
        for score in each.scores
        if score in scores[before:]
    )
    learning.report_at(site, logged)
    site.object.attrs.update(callback_metrics=logged, logged_metrics=logged)
    return logged


@method("network", "log log_dict")
def _log(site: Site) -> Value:
    """In a validation or test step, the epoch's value is the mean of those that are logged."""
    if site.kwargs.get("on_epoch") is not False:
        batch_values.reported_as_mean(Seq(site.values), site.place)
    return Unknown()


def _is_validation_metric(monitor: Value, module: Value) -> bool:
    if not isinstance(monitor, str):
        return False
    step = module.cls.find("validation_step") if isinstance(module, Instance) else None
    nodes = ast.walk(step.node) if isinstance(step, Function) else ()
    return "val" in monitor or any(
        isinstance(n, ast.Constant) and n.value == monitor for n in nodes
    )


@method("lightning", "fit")
def _fit(site: Site) -> None:
    trainer, module = site.object, site.with_operands().arg(0, "model")
    network = learning.learner_of(module)
    if network is None:
        reason = "the module that is trained here is not known; make it with its class"
        learning.suspect(site, Gap(site.place, reason), None)
        return
    trainer.attrs["module"] = module
    providers = _providers(module, site)
    given = site.arg(1, "train_dataloaders", "train_dataloader")
    inputs, labels = examples(_loader(given, "train", providers, site) or Unknown(), None, site)
    model = learning.fit(site, network, scaled_inside(network, inputs), labels, continues=True)
    data = as_bundle(_loader(site.arg(2, "val_dataloaders"), "val", providers, site), site)
    if data is None:
        return
    held = as_table(data, site)
    for score, _, _ in _score(module, network, "validation", data, site).scores:
        score.watched = not algebra.overlap(model.rows, held.rows)
    callbacks = items_of(operand(trainer.kwargs.get("callbacks")))
    savers = [each for each in callbacks if getattr(each, "short_name", "") == "ModelCheckpoint"]
    for callback in callbacks:
        if isinstance(callback, LibraryObject) and callback.kind == "callback":
            stops = callback.short_name == "EarlyStopping"
            if not _is_validation_metric(callback.option(0 if stops else 2, "monitor"), module):
                continue
            if stops:
                model.choices.append(choice_by(held, "early stopping", site))
            else:
                best = best_weights(network, held, site)
                best.kind = "checkpoint"
                callback.attrs["best_model_path"] = best
                if callback is savers[0]:  # the trainer's own best is that of its first
                    trainer.attrs.update(best=best, checkpoint_callback=callback)


function("lightning", "Trainer.add_argparse_args")(lambda site: site.arg(0, "parent_parser"))


@function("lightning", "Trainer.from_argparse_args")
def _from_options(site: Site) -> Value:
    return site.call(Library("lightning.Trainer"), **site.kwargs)


@method("network", "load_from_checkpoint")
def _reload(site: Site) -> Value:
    """It gives a network of the same class."""
    twin = site.object.copy()
    return restore(twin, site.arg(0, "checkpoint_path"), site)


@method("lightning", "test validate predict")
def _test(site: Site) -> Value:
    attrs, given = site.object.attrs, site.with_operands().arg(0, "model")
    module = given if learning.learner_of(given) else attrs.get("module")
    if isinstance(module, LibraryObject) and module.instance:  # loaded from a checkpoint
        restored, module = module, module.instance
        module.core.model = restored.model
    network, weights = learning.learner_of(module), site.arg(2, "ckpt_path")
    if weights == "best" or (weights is None and given is None):
        weights = attrs.get("best")
    if network and isinstance(weights, LibraryObject):
        restore(network, weights, site)
    loader = site.arg(1, "dataloaders", "test_dataloaders", "val_dataloaders")
    stage = "val" if site.name == "validate" else site.name
    data = as_bundle(_loader(loader, stage, _providers(module, site), site), site)
    if network is None or data is None:
        learning.escape([network], mark_of(site).gap)
        return Unknown()
    if site.name == "predict":
        return learning.predict(site, network, data)
    return _score(module, network, "validation" if stage == "val" else stage, data, site)
