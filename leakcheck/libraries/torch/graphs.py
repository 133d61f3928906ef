"""PyTorch Geometric and the Open Graph Benchmark: sets of graphs, and single graphs of nodes."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.holdout import PUBLISHED
from leakcheck.flow.operations import learning, row_filters
from leakcheck.flow.operations.coercion import as_table, tables_in
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import construct, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Bundle, Map, Seq, Value, pair
from leakcheck.libraries.batches import named_rows
from leakcheck.libraries.torch.torch_data import published_part

_MASKS = ("train_mask", "val_mask", "test_mask")


def published_graph(site: Site) -> Map:
    """Its rows are the graphs of a set, or the nodes of one graph."""
    table = named_rows(site, site.short_name, part=published_part(site))
    labels = table.holding(lineage.fresh(), "array")
    inputs = {name: table.but(kind="array") for name in ("x", "pos")}
    return Map({**inputs, "y": labels}, open=True)


@function("torch_geometric", "Data")
def _own_graph(site: Site) -> Value:
    members = dict(zip(("x", "edge_index", "edge_attr", "y", "pos"), site.args, strict=False))
    return Map({**members, **site.kwargs}, open=True)


def published_sides(table: Table, site: Site) -> list[Value]:
    site.run.drafts.evaluates = True
    split = row_filters.new_split(
        site, PUBLISHED, table.rows, {}, random=False, ways=3, grouped=True
    )
    numbers = table.holding(lineage.position(), "index")
    return [row_filters.side_of(numbers, split, index) for index in range(3)]


@function("torch_geometric", "TUDataset QM7b QM9 ZINC MoleculeNet GNNBenchmarkDataset LRGBDataset")
@function("torch_geometric", "PPI MNISTSuperpixels ModelNet ShapeNet FAUST UPFD MalNetTiny")
@function("ogb", "PygGraphPropPredDataset")
def _graphs(site: Site) -> Value:
    return Bundle(published_graph(site))


@function("torch_geometric", "Planetoid Reddit Reddit2 Flickr Yelp WikiCS Actor WebKB")
@function("torch_geometric", "WikipediaNetwork Amazon Coauthor HeterophilousGraphDataset")
@function("ogb", "PygNodePropPredDataset")
def _nodes(site: Site) -> Value:
    dataset, graph = construct(site, "one_graph"), published_graph(site)
    graph.items.update(zip(_MASKS, published_sides(tables_in(graph)[0], site), strict=True))
    dataset.attrs["data"] = graph
    return dataset


method("one_graph", "__getitem__")(lambda site: site.object.attrs["data"])


@method("one_graph Bundle", "get_idx_split")
def _index_split(site: Site) -> Value:
    data = site.receiver if isinstance(site.receiver, Bundle) else site.object.attrs["data"]
    sides = published_sides(tables_in(data)[0], site)
    return Map(dict(zip(("train", "valid", "test"), sides, strict=True)))


@function("torch_geometric", "NeighborLoader")
def _neighbourhoods(site: Site) -> Value:
    """The loss is taken on the nodes that each batch is drawn around."""
    graph, nodes = site.arg(0, "data"), site.arg(2, "input_nodes")
    if not isinstance(graph, Map) or nodes is None or not graph.items.keys() >= {"x", "y"}:
        return unknown_call(site)
    x, y = (row_filters.select_rows(as_table(graph.items[n], site), nodes, site) for n in "xy")
    return Bundle(Map({"x": x, "y": y, "batch_size": algebra.length(x.rows)}, open=True))


@function("torch_geometric", "from_data_list")
def _batched(site: Site) -> Value:
    graphs = first_argument(site)
    return graphs.item if isinstance(graphs, Bundle) else unknown_call(site)


@method("Map", "__call__")
def _members(site: Site) -> Value:
    """A graph gives the members that it is asked for, with their names."""
    members = site.mapping.items
    if not site.args or not all(name in members for name in site.args):
        return unknown_call(site)
    return Seq(pair(name, members[name]) for name in site.args)


@method("graph_evaluator", "eval")
def _evaluate(site: Site) -> Value:
    given = first_argument(site)
    return learning.compare(site, "other", list(given.items.values()) if type(given) is Map else [])
