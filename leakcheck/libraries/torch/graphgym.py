"""GraphGym, which builds the loaders and the network, and runs the project's own training loop."""

from __future__ import annotations

from leakcheck.flow.operations import learning, row_filters
from leakcheck.flow.operations.coercion import known_table, map_tables, tables_in
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import first_argument, function
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import any_of
from leakcheck.flow.state.values import (
    Bundle,
    Library,
    LibraryObject,
    Partial,
    Seq,
    Unknown,
    Value,
    items_of,
    pair,
)
from leakcheck.libraries.torch.graphs import published_graph, published_sides

_LOOPS = "GraphGym's training loops"


@function("torch_geometric", "graphgym.loader.create_loader")
def _loaders(site: Site) -> Value:
    """For training, validation and the test."""
    graph = published_graph(site)

    def loader(side: Value) -> Bundle:
        return Bundle(map_tables(graph, lambda table: row_filters.select_rows(table, side, site)))

    return Seq(map(loader, published_sides(tables_in(graph)[0], site)))


function("torch_geometric", "create_model")(lambda site: LibraryObject("network", site.name))


@function("torch_geometric", "compute_loss")
def _loss(site: Site) -> Value:
    output = known_table(site.arg(0, "pred"), site)
    if not output:
        return pair(Unknown(), Unknown())
    label = learning.label_of(None, site)
    return pair(learning.score(site, "loss", output.predictions, label), output)


@function("torch_geometric", "register_train")
def _register(site: Site) -> Value:
    loop, kept = site.arg(1, "module"), site.run.singletons
    if loop is None:  # it is used as a decorator
        return Partial(Library(site.name), (first_argument(site),))
    kept[_LOOPS] = Seq([*items_of(kept.get(_LOOPS, Seq())), loop])
    return loop


function("torch_geometric", "train_dict.get")(lambda site: Library("torch_geometric.train_dict"))


@function("torch_geometric", "train_dict")
def _run_registered(site: Site) -> Value:
    """The settings may name any of them."""
    if loops := items_of(site.run.singletons.get(_LOOPS, Seq())):
        return site.run.call(any_of(loops), site.again())
    return unknown_call(site)
