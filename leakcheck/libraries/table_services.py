"""Services that hand out tables through an object: OpenML, Azure ML and Hopsworks."""

from __future__ import annotations

from leakcheck.core import gate
from leakcheck.facts.rows import Source
from leakcheck.flow.operations import indexing, learning
from leakcheck.flow.operations.unknown_calls import unknown_training
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import LibraryObject, Unknown, Value, key_of, pair
from leakcheck.libraries.table_trainers.labelled_fits import dealt


def _served(site: Site, *options: Value) -> Table:
    """The same request gives the same rows. Another may give some of them again."""
    asked = site.object
    key = (asked.name, *map(key_of, (*asked.args, *asked.kwargs.values(), *options)))
    name = gate.as_call(site.name)
    return Table.of(Source(key, name, site.place, reader=asked.name, opaque=True), "frame")


@function("openml", "get_dataset")
def _openml_dataset(site: Site) -> Value:
    return LibraryObject("openml_dataset", site.name, [site.arg(0, "dataset_id")])


@method("openml_dataset", "get_data")
def _openml_data(site: Site) -> Value:
    """Inputs, labels, which columns are categories, and the columns' names."""
    table, target, names = _served(site), site.arg(0, "target"), Unknown()
    names.is_name = True
    if isinstance(target, str):
        return pair(
            table.without([target]), indexing.get_item(table, target, site), Unknown(), names
        )
    return pair(table, None if target is None else table.holding(lineage.fresh()), Unknown(), names)


@function("azureml", "get_by_name get_by_id from_delimited_files from_parquet_files")
def _azure_dataset(site: Site) -> Value:
    named = site.args[site.short_name.startswith("get") :]  # after the workspace
    options = {name: value for name, value in site.kwargs.items() if name != "workspace"}
    return LibraryObject("azure_dataset", site.name, named, options)


@function("azureml", "AutoMLConfig")
def _azure_search(site: Site) -> Value:
    learning.suspect(site, unknown_training(site), None)
    return Unknown()


method("azure_dataset", "register")(lambda site: site.object)
method("azure_dataset", "to_pandas_dataframe")(_served)

function("hopsworks", "login")(lambda site: LibraryObject("feature_store", site.name))
method("feature_store", "get_feature_store")(lambda site: site.object)


@method("feature_store", "get_feature_view get_or_create_feature_view")
@method("feature_store", "get_feature_group get_or_create_feature_group")
def _stored_features(site: Site) -> Value:
    name = "hopsworks." + site.name.replace("or_create_", "")
    return LibraryObject("stored_features", name, [site.arg(0, "name"), site.arg(1, "version")])


method("stored_features", "read get_batch_data")(
    lambda site: _served(site, site.name, *site.values)
)


@method("stored_features", "get_training_data training_data")
def _training_data(site: Site) -> Value:
    table = _served(site, site.name, *site.values)
    return pair(table, table.holding(lineage.fresh()))


@method("stored_features", "train_test_split get_train_test_split")
def _training_split(site: Site) -> Value:
    """The store may cut by date, so its split is not taken to be a random one."""
    sides = dealt(_served(site, site.name, *site.values), site, {"shuffle": False})
    return pair(*sides, *(side.holding(lineage.fresh()) for side in sides))
