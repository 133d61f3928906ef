"""Ray Train calls a training function with its settings and its shard of each dataset.

A Ray dataset is a frame here.
"""

from __future__ import annotations

from leakcheck.flow.running.handlers import construct, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.values import Library, Map, Seq, Unknown, Value, text_of
from leakcheck.libraries.frameworks.wiring import keywords, lost, run_task

function(
    "ray", "TorchTrainer TensorflowTrainer DataParallelTrainer XGBoostTrainer LightGBMTrainer"
)(lambda site: construct(site, "ray_trainer"))


@method("ray_trainer", "fit")
def _fit(site: Site) -> Value:
    trainer = site.object
    loop = trainer.option(0, "train_loop_per_worker")
    site.run.wiring["ray datasets"] = trainer.kwargs.get("datasets")
    if loop is None:  # a ready-made trainer
        return site.call(Library(f"{trainer.name}.fit"), trainer.kwargs.get("datasets"))
    run_task(loop, site, [trainer.kwargs.get("train_loop_config") or Map()], {})
    return lost(site, "Ray's result, with its checkpoint, is not followed")


@function("ray", "get_dataset_shard")
def _shard(site: Site) -> Value:
    datasets = keywords(site.run.wiring.get("ray datasets"))
    found = datasets.get(text_of(first_argument(site)))
    return found or lost(site, "the trainer's dataset of this name is not known")


method("frame", "materialize")(lambda site: site.table)
method("frame", "random_shuffle")(
    lambda site: site.send(site.table, "sample", frac=1, random_state=site.kwargs.get("seed"))
)
method("frame", "iter_batches iter_torch_batches")(lambda site: Seq([site.table.but()], open=True))


@method("frame", "train_test_split")
def _split(site: Site) -> Value:
    options = {
        "shuffle": site.kwargs.get("shuffle", False),
        "random_state": site.kwargs.get("seed"),
    }
    size = site.arg(0, "test_size", default=Unknown())
    return site.call(Library("sklearn.train_test_split"), site.table, test_size=size, **options)
