"""PyTorch's datasets, samplers and loaders, and torchvision's data sets."""

from __future__ import annotations

from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary

from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.flow import lineage, row_filters
from leakcheck.flow.coercion import as_bundle, as_table, labelled, map_tables, tables_in
from leakcheck.flow.handlers import attribute, first_argument, function, method, package_of
from leakcheck.flow.run import Site
from leakcheck.flow.values import (
    CONSTANTS,
    Bundle,
    LibraryObject,
    Seq,
    Unknown,
    Value,
    amount_of,
    items_of,
    key_of,
    pair,
)
from leakcheck.libraries.batches import chained, named_examples, named_rows
from leakcheck.libraries.torch.gradients import passed_through

_NOT_ROWS = ("root", "transform", "target_transform", "transforms", "download", "loader")
# The dataset inside each loader and subset.
_WRAPPED: WeakKeyDictionary[Bundle, Bundle] = WeakKeyDictionary()


def _wrapping(inner: Bundle, outer: Bundle) -> Bundle:
    _WRAPPED[outer] = inner
    return outer


attribute("Bundle", "dataset")(lambda site: _WRAPPED.get(site.bundle, site.bundle))
attribute("Bundle", "tensors")(lambda site: site.bundle.item)


@attribute("Bundle", "data targets labels indices")
def _member(site: Site) -> Value:
    tables = tables_in(site.bundle)
    if not tables:
        return Unknown()
    if site.name == "indices":
        return tables[0].holding(lineage.position(), "index")
    return tables[0 if site.name == "data" else -1].but()


@method("Bundle", "__setattr__")
def _replace_member(site: Site) -> None:
    """Code that replaces a dataset's examples keeps only some of them."""
    data, name = site.bundle, site.arg(0)
    if name in ("data", "samples", "imgs"):
        kept = row_filters.unknown_filter(site.unique(), site)
        given = tables_in(site.arg(1))
        rows = given[0].rows if given else as_table(data, site).rows.then(kept)
        data.item = map_tables(data.item, lambda table: table.but(rows=rows))


@function("torch", "TensorDataset")
def _tensor_dataset(site: Site) -> Value:
    tables = [as_table(value, site) for value in site.args or site.spread or [Unknown()]]
    return Bundle(pair(*(table.but(rows=tables[0].rows, kind="array") for table in tables)))


def _dataset(value: Value, site: Site) -> Bundle:
    return as_bundle(value, site) or named_examples(site, value)


def _rows_of(data: Bundle, index: Value, site: Site) -> Bundle:
    item = map_tables(data.item, lambda table: row_filters.select_rows(table, index, site))
    return _wrapping(data, Bundle(item))


@function("torch", "DataLoader")
@function("torch_geometric", "DataLoader")
def _loader(site: Site) -> Value:
    data = _dataset(site.arg(0, "dataset"), site)
    sampler = site.arg(3, "sampler") or site.arg(4, "batch_sampler")
    takes_all = isinstance(sampler, LibraryObject) and sampler.kind == "sampling"
    return _rows_of(data, None if takes_all else sampler, site)


@function("torch", "Subset")
def _subset(site: Site) -> Value:
    return _rows_of(_dataset(site.arg(0, "dataset"), site), site.arg(1, "indices"), site)


@function("torch", "ConcatDataset")
def _concat(site: Site) -> Value:
    parts = [_dataset(item, site) for item in items_of(site.arg(0, "datasets"))]
    return chained(parts, site) if parts else Unknown()


@method("torch_generator", "manual_seed")
def _seed_generator(site: Site) -> Value:
    site.object.attrs["seed"] = site.arg(0, "seed")
    return site.object


def _draw_from(generator: Value) -> Value:
    """A generator's seed decides its first draw only."""
    if isinstance(generator, LibraryObject):
        seed: Value = generator.attrs.pop("seed", Unknown())
        return seed
    return generator


@function("torch", "random_split")
def _random_split(site: Site) -> Value:
    site.run.drafts.evaluates = True
    given, lengths = site.arg(0, "dataset"), site.arg(1, "lengths")
    data = _dataset(given, site)
    if not isinstance(lengths, Seq) or not lengths.items:
        lengths = pair(lengths, lengths)
    ways, seed = len(lengths.items), _draw_from(site.arg(2, "generator"))
    options = {"test_size": lengths.items[-1], "random_state": seed}
    split = row_filters.new_split(site, site.name, as_table(data, site).rows, options, ways=ways)
    sides = (row_filters.side_of(data.item, split, index) for index in range(ways))
    return Seq(_wrapping(data, Bundle(side, data.reshuffled)) for side in sides)


@function("torchvision", "datasets.* ImageFolder DatasetFolder")
@function("torchtext", "datasets.*")
def _published(site: Site) -> Value:
    """The arguments that choose rows name the data set. Training rows are the default."""
    if package_of(site.name) == "torchtext" and not isinstance(site.kwargs.get("split"), str):
        return Unknown()  # it gives all of its parts
    options: list[Value] = [
        value for value in site.args[1:] if isinstance(value, (*CONSTANTS, Unknown))
    ]
    options += (value for name, value in site.kwargs.items() if name not in _NOT_ROWS)
    part = frozenset(map(key_of, [*options, *site.spread])) - {True, "train", None}
    folder = [site.arg(0, "root")] if site.short_name in ("ImageFolder", "DatasetFolder") else []
    images = named_rows(site, *folder or [site.short_name], part=part, stored=folder)
    return labelled(passed_through(Seq(site.values), images))


@method("array index", "split chunk")
def _pieces(site: Site) -> Value:
    """A tensor's `split` takes the pieces' sizes. With one size, a piece stands for all batches."""
    table, sizes = site.table, first_argument(site)
    if site.arg(1, "dim", default=0) != 0 or isinstance(sizes, str | None):
        return table.doubted()
    if not isinstance(sizes, Seq) or sizes.open:
        return Seq([table.but()], open=True)
    bounds = accumulate(map(amount_of, sizes.items), Amount.plus, initial=ZERO)
    return Seq(row_filters.sliced_rows(table, *span, site) for span in pairwise(bounds))


@method("array", "repeat_interleave")
def _repeat(site: Site) -> Value:
    return site.send(site.table, "repeat", site.arg(0, "repeats"), site.arg(1, "dim"))


@method("array", "unfold")
def _unfold(site: Site) -> Value:
    """Each row becomes a window, whose columns are told apart by position."""
    table = site.table
    if site.arg(0, "dimension") != 0:
        return table.doubted()
    spread = table.but(columns={}, rest=lineage.obscured(table.every, site.place), ordered=False)
    overlaps = site.arg(1, "size") != site.arg(2, "step")
    return row_filters.as_windows(spread, site) if overlaps else spread
