"""Libraries that spread, scale or mix a training loop, and hand back what they were given."""

from __future__ import annotations

from leakcheck.flow.operations import dispatch, storage
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import LibraryObject, Seq, Unknown, Value, items_of, pair
from leakcheck.libraries.torch.gradients import backward

method(
    "accelerator",
    "unwrap_model prepare_model prepare_optimizer prepare_data_loader skip_first_batches gather "
    "gather_for_metrics pad_across_processes reduce setup_module to_device all_gather all_reduce",
)(first_argument)
method("accelerator", "backward")(lambda site: backward(site.with_operands()))
method("accelerator", "print log log_dict")(lambda site: dispatch.show(site.with_operands()))
method("accelerator", "get_state_dict")(lambda site: site.send(first_argument(site), "state_dict"))


@method("accelerator", "prepare setup setup_dataloaders setup_optimizers")
@method("mixer", "__call__")
def _each(site: Site) -> Value:
    """Mixup blends the examples of one batch, which are all on one side already."""
    return pair(*site.args) if site.args[1:] else site.arg(0)


@method("accelerator", "save")
def _save(site: Site) -> None:
    value, path = site.with_operands().arg(0, "obj"), site.arg(1, "f")
    is_fabric = site.object.short_name == "Fabric"  # which takes the path first
    storage.save(*((value, path) if is_fabric else (path, value)), site)


@function("timm", "ModelEma ModelEmaV2 ModelEmaV3")
def _moving_average(site: Site) -> Value:
    """Its weights are learned from the rows that the network's are."""
    average = LibraryObject("average", site.name)
    average.attrs.update(ema=site.arg(0, "model"), module=site.arg(0, "model"))
    return average


method("average", "update set")(lambda site: None)
method("average", "ema module")(lambda site: site.run.call(site.object.attrs[site.name], site))


@function("apex", "initialize")
def _initialise(site: Site) -> Value:
    network, optimiser = site.arg(0, "models"), site.arg(1, "optimizers")
    return network if optimiser is None else pair(network, optimiser)


@function("deepspeed", "initialize")
def _engine(site: Site) -> Value:
    data = site.arg(4, "training_data")
    return Seq([site.arg(1, "model"), site.arg(2, "optimizer") or Unknown(), data, Unknown()])


@method("loss_scaler", "__call__")
def _scaled_step(site: Site) -> Value:
    return backward(site.having(site.arg(0, "loss")))


@function("torch", "multiprocessing.spawn")
def _spawn(site: Site) -> None:
    """One process stands for all."""
    site.call(site.arg(0, "fn"), Unknown(), *items_of(site.arg(1, "args", default=Seq())))
