"""Hugging Face datasets and Trainer."""

from __future__ import annotations

from leakcheck.flow import learning, lineage, selection
from leakcheck.flow.coercion import as_table, tables_in
from leakcheck.flow.facts import Choice
from leakcheck.flow.libraries.dispatch import derived
from leakcheck.flow.libraries.networks import examples, validate
from leakcheck.flow.libraries.registry import (
    attribute,
    classes,
    first_argument,
    function,
    method,
    receiver,
)
from leakcheck.flow.rows import Source
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table, stacked
from leakcheck.flow.values import Map, Seq, Thing, Unknown, Value, key_of, text_of

classes("transformers", "Trainer Seq2SeqTrainer", "trainer")
classes(
    "transformers", "TrainingArguments Seq2SeqTrainingArguments EarlyStoppingCallback", "options"
)
classes("evaluate", "load combine", "loss", metric="other")
classes("datasets", "load_metric", "loss", metric="other")
function("datasets", "DatasetDict")(lambda site: site.arg(0, default=Map(dict(site.kwargs))))
method(
    "datasets",
    "map with_format set_format remove_columns rename_column rename_columns cast_column class_encode_column flatten to_tf_dataset",
)(receiver)
method("trainer", "__init__")(lambda site: None)


@function("transformers", "from_pretrained")
def _from_pretrained(site: Site) -> Value:
    owner = site.name.rpartition(".")[0]
    is_network = "Model" in owner or "For" in owner
    return Thing("network" if is_network else "tokeniser", owner)


@method("tokeniser", "*")
def _tokenise(site: Site) -> Value:
    tables = [table for value in site.values for table in tables_in(value)]
    return derived(tables, site) if tables else Unknown()


def _part(site: Site, name: str, files: Value) -> Table:
    base, bracket, span = name.partition("[")
    key = (key_of(site.arg(0, "path")), key_of(site.arg(1, "name")), key_of(files), base)
    shown = text_of(files if isinstance(files, str) else site.arg(0, "path"))
    table = Table.of(Source(key, shown, site.place, reader=site.name)).but(dialect="datasets")
    return selection.narrowed(table, selection.somehow(span, site)) if bracket else table


@function("datasets", "load_dataset")
def _load_dataset(site: Site) -> Value:
    files, split = site.kwargs.get("data_files"), site.kwargs.get("split")
    if isinstance(split, Seq):
        return Seq(_part(site, text_of(name), files) for name in split.items)
    if split is not None:
        return _part(site, text_of(split), files)
    names = list(files.items) if isinstance(files, Map) else ["train", "validation", "test"]
    return Map({name: _part(site, text_of(name), files) for name in names}, open=True)


@function("datasets", "from_pandas from_dict from_list")
def _from_table(site: Site) -> Value:
    return as_table(first_argument(site), site).but(dialect="datasets", kind="frame")


@function("datasets", "concatenate_datasets")
def _concatenate(site: Site) -> Value:
    tables = tables_in(site.arg(0))
    return stacked(tables) if tables else Unknown()


@method("datasets", "shuffle")
def _shuffle(site: Site) -> Value:
    return selection.shuffled(site.receiver, site, site.arg(0, "seed"))


@method("datasets", "select")
def _select(site: Site) -> Value:
    return selection.select_rows(site.receiver, site.arg(0, "indices"), site)


@method("datasets", "filter shard")
def _filter(site: Site) -> Value:
    return selection.narrowed(site.receiver, selection.somehow(site.unique(), site))


@method("datasets", "train_test_split")
def _train_test_split(site: Site) -> Value:
    site.run.facts.evaluating.add(site.run.entry)
    table = site.receiver
    options = {"test_size": site.arg(0, "test_size"), "random_state": site.kwargs.get("seed")}
    random = site.kwargs.get("shuffle") is not False
    split = selection.new_split(
        site, "datasets.train_test_split", table.rows, options, random=random
    )
    return Map(
        {name: selection.side_of(table, split, i) for i, name in enumerate(("train", "test"))}
    )


def _network(trainer: Thing) -> Thing:
    if "network" not in trainer.attrs:
        given = learning.learner_of(trainer.option(0, "model"))
        trainer.attrs["network"] = given or Thing("network", trainer.name)
    network: Thing = trainer.attrs["network"]
    return network


@method("trainer", "train")
def _train(site: Site) -> Value:
    trainer, network = site.receiver, _network(site.receiver)
    inputs, _ = examples(trainer.option(3, "train_dataset", default=Unknown()), None, site)
    # It drops the columns that the network does not take.
    model = learning.fit(site, network, inputs.doubted(), None, continues=True)
    given = trainer.option(4, "eval_dataset")
    if given is not None:
        held, _ = examples(given, None, site)
        validate(site, network, model, held, ["other"])
        options = trainer.option(1, "args")
        if isinstance(options, Thing) and options.kwargs.get("load_best_model_at_end") is True:
            model.choices.append(Choice(site.place, "checkpoint", held.rows, site.run.tick()))
    return Unknown()


@method("trainer", "evaluate predict")
def _evaluate(site: Site) -> Value:
    trainer = site.receiver
    given = site.arg(0, "eval_dataset", "test_dataset") or trainer.option(4, "eval_dataset")
    held, _ = examples(given or Unknown(), None, site)
    output = learning.predict(site, _network(trainer), held)
    return output if site.name == "predict" else learning.score(site, "other", output.predictions)


@attribute("array", "metrics")
def _metrics(site: Site) -> Value:
    return learning.score(site, "other", site.receiver.predictions)


attribute("array", "label_ids")(lambda site: site.receiver.holding(lineage.fresh()))
attribute("trainer", "model")(lambda site: _network(site.receiver))
