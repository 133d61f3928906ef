"""PyTorch, torchvision and Lightning."""

from __future__ import annotations

from leakcheck.flow import learning, selection
from leakcheck.flow.coercion import as_bundle, as_table, known_table, map_tables, tables_in
from leakcheck.flow.libraries.dispatch import opaque
from leakcheck.flow.libraries.networks import examples, folder, obey, validate
from leakcheck.flow.libraries.registry import (
    attribute,
    classes,
    construct,
    first_argument,
    function,
    method,
    module,
    receiver,
)
from leakcheck.flow.run import Site
from leakcheck.flow.table import side_by_side, stacked
from leakcheck.flow.values import (
    MISSING,
    Bundle,
    Instance,
    Seq,
    Thing,
    Unknown,
    Value,
    blend,
    items_of,
    pair,
)

classes("torch", "Sequential Linear LSTM GRU RNN", "network")
classes("lightning", "Trainer", "lightning")
classes("lightning", "EarlyStopping ModelCheckpoint", "callback")
function("torch", "DataParallel DistributedDataParallel compile SubsetRandomSampler")(
    first_argument
)
method("network loss layer", "to cuda cpu double float train eval half")(receiver)
method("network", "parameters named_parameters zero_grad __init__ save_hyperparameters")(
    lambda _: Unknown()
)
attribute("network", "module")(receiver)
attribute("Bundle", "dataset")(receiver)
_LOSSES = {"mse_loss": "mse", "MSELoss": "mse", "l1_loss": "mae", "L1Loss": "mae"}


@module("torch.nn keras.losses keras.metrics torchmetrics")
def _nn(site: Site) -> Value:
    name = site.short_name
    measures = not site.name.startswith("torch.nn") or "loss" in name.lower() or "entropy" in name
    metric = _LOSSES.get(name, "accuracy" if name.lower() == "accuracy" else "loss")
    if metric == "loss" and "metrics" in site.name:
        metric = "other"
    if name[:1].isupper():
        return construct(site, "loss" if measures else "layer", metric=metric)
    return (
        learning.compare(site, metric, site.values) if measures else opaque(site, keeps_rows=True)
    )


@method("loss", "__call__ update update_state add_batch compute")
def _loss(site: Site) -> Value:
    if not site.values:
        return Unknown()
    return learning.compare(site, site.receiver.attrs["metric"], site.values)


method("layer", "__call__")(first_argument)


@module("torchvision.models timm")
def _pretrained(site: Site) -> Value:
    return construct(site, "network")


@method("network", "__call__ forward")
def _forward(site: Site) -> Value:
    tables = [table for value in site.values for table in tables_in(value)]
    if len(tables) > 1 and tables[0].predictions and not tables[1].predictions:
        return learning.compare(site, "loss", tables)  # a loss written as a module
    labels = site.kwargs.get("labels")
    inputs = [table for table in tables if table is not labels and not table.predictions]
    data = (
        side_by_side(inputs).doubted()
        if len(inputs) > 1
        else (inputs or tables or site.values or [Unknown()])[0]
    )
    return learning.predict(site, site.receiver, data)


@method("Unknown", "__call__")
def _call_unknown(site: Site) -> Value:
    """A loss function or a network that was passed in from where we cannot see."""
    tables = tables_in(Seq(site.args[:2]))
    if len(tables) == 2 and tables[0].predictions and not tables[1].predictions:
        return learning.compare(site, "other", tables)
    return opaque(site)


@attribute("array", "loss")
def _own_loss(site: Site) -> Value:
    return learning.score(site, "loss", site.receiver.predictions, learning.label_of(None, site))


@method("Unknown", "backward gradient")
def _backward(site: Site) -> Value:
    for _, prediction, label in blend(site.receiver, *site.args[:1]).scores:
        learning.update(site, prediction, label or learning.label_of(None, site))
    return Unknown()


method("object", "backward gradient")(_backward)
method("object", "scale")(first_argument)
method("object", "prepare")(lambda site: Seq(site.args, "tuple") if site.args[1:] else site.arg(0))


@method("network", "apply reset_parameters")
def _reset(site: Site) -> Value:
    site.receiver.model = None
    return site.receiver


@function("torch", "TensorDataset")
def _tensor_dataset(site: Site) -> Value:
    tables = [as_table(value, site) for value in site.args or site.spread]
    return Bundle(pair(*(table.but(rows=tables[0].rows, kind="array") for table in tables)))


def _dataset(value: Value, site: Site) -> Bundle:
    return as_bundle(value, site) or folder(site, site.unique())


def _rows_of(data: Bundle, index: Value, site: Site) -> Value:
    return map_tables(data, lambda table: selection.select_rows(table, index, site))


@function("torch", "DataLoader")
@function("torch_geometric", "DataLoader")
def _loader(site: Site) -> Value:
    data = _dataset(site.arg(0, "dataset"), site)
    sampler = site.arg(3, "sampler", "batch_sampler")
    whole = sampler is None or (isinstance(sampler, Thing) and sampler.name.startswith("torch"))
    return data if whole else _rows_of(data, sampler, site)


classes(
    "torch", "RandomSampler SequentialSampler WeightedRandomSampler DistributedSampler", "sampling"
)


@function("torch", "Subset")
def _subset(site: Site) -> Value:
    return _rows_of(_dataset(site.arg(0, "dataset"), site), site.arg(1, "indices"), site)


@function("torch", "ConcatDataset")
def _concat(site: Site) -> Value:
    parts = [_dataset(item, site) for item in items_of(site.arg(0, "datasets"))]
    if not parts:
        return Unknown()
    rows = stacked([as_table(part, site) for part in parts]).rows
    return map_tables(parts[0], lambda table: table.but(rows=rows))


@function("torch", "random_split")
def _random_split(site: Site) -> Value:
    site.run.facts.evaluating.add(site.run.entry)
    data, lengths = _dataset(site.arg(0, "dataset"), site), site.arg(1, "lengths")
    sizes = items_of(lengths) if isinstance(lengths, Seq) else [lengths, lengths]
    options = {"test_size": sizes[-1] if sizes else None, "random_state": site.arg(2, "generator")}
    split = selection.new_split(
        site, site.name, as_table(data, site).rows, options, ways=len(sizes)
    )
    return Seq(selection.side_of(data, split, index) for index in range(len(sizes)))


@module("torchvision.datasets torchtext.datasets")
def _published(site: Site) -> Value:
    part = site.arg(
        1 if site.short_name != "ImageFolder" else None, "train", "split", "image_set", default=True
    )
    if site.short_name == "ImageFolder":
        return folder(site, site.arg(0, "root"))
    return folder(site, site.short_name, part)


def _loader_from(site: Site, position: int, stage: str) -> Value:
    """The loader that is passed to a Lightning trainer, or that its module provides."""
    given = site.arg(position, f"{stage}_dataloaders", f"{stage}_dataloader", "dataloaders")
    if given is not None and not (
        isinstance(given, Instance) and given.cls.find("train_dataloader") is not MISSING
    ):
        return given
    for owner in (site.kwargs.get("datamodule"), site.arg(1), site.arg(0, "model")):
        if isinstance(owner, Instance) and owner.cls.find(f"{stage}_dataloader") is not MISSING:
            for hook in ("prepare_data", "setup"):
                if owner.cls.find(hook) is not MISSING and hook not in owner.core.attrs:
                    owner.core.attrs[hook] = True
                    site.send(owner, hook, *([None] if hook == "setup" else []))
            return site.send(owner, f"{stage}_dataloader")
    return None


@method("lightning", "fit")
def _lightning_fit(site: Site) -> None:
    trainer, network = site.receiver, learning.learner_of(site.arg(0, "model"))
    if network is None:
        return
    inputs, labels = examples(_loader_from(site, 1, "train") or Unknown(), None, site)
    model = learning.fit(site, network, inputs, labels, continues=True)
    trainer.attrs["network"] = network
    if held := known_table(_loader_from(site, 2, "val"), site):
        validate(site, network, model, held, ["other"])
        for callback in items_of(trainer.kwargs.get("callbacks")):
            if isinstance(callback, Thing) and callback.kind == "callback":
                obey(site, callback, network, held)


@method("lightning", "test validate predict")
def _lightning_test(site: Site) -> Value:
    network = learning.learner_of(site.arg(0, "model")) or site.receiver.attrs.get("network")
    stage = "val" if site.name == "validate" else site.name
    held = known_table(_loader_from(site, 1, stage), site)
    if network is None or held is None:
        learning.escape([network])
        return Unknown()
    if site.name == "predict":
        return learning.predict(site, network, held)
    return learning.score_inputs(site, network, held, ["other"])
