"""PyTorch's datasets, samplers and loaders, and torchvision's data sets."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import accumulate, pairwise
from weakref import WeakKeyDictionary

from leakcheck.facts import algebra
from leakcheck.facts.amounts import ZERO, Amount
from leakcheck.flow.operations import row_filters
from leakcheck.flow.operations.coercion import (
    as_bundle,
    as_table,
    known_table,
    labelled,
    map_tables,
    tables_in,
)
from leakcheck.flow.operations.dispatch import meaning_of
from leakcheck.flow.running.handlers import attribute, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.conditions import ends
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.paths import PATHS
from leakcheck.flow.state.values import (
    CONSTANTS,
    MISSING,
    Bundle,
    Instance,
    Library,
    LibraryObject,
    Map,
    Range,
    Seq,
    Slice,
    Unknown,
    Value,
    amount_of,
    items_of,
    key_of,
    pair,
    text_of,
)
from leakcheck.libraries.batches import chained, named_examples, named_rows
from leakcheck.libraries.torch.dataset_transforms import read_from, set_on_dataset, transformed
from leakcheck.libraries.torch.gradients import passed_through

_NOT_ROWS = (
    "root",
    "transform",
    "target_transform",
    "transforms",
    "download",
    "loader",
    "pre_transform",
)
# The dataset inside each loader and subset.
_WRAPPED: WeakKeyDictionary[Bundle, Value] = WeakKeyDictionary()


def _wrapping(given: Value, data: Bundle, outer: Bundle) -> Bundle:
    _WRAPPED[outer] = given if isinstance(given, Instance) else data
    return outer


attribute("Bundle", "dataset")(lambda site: _WRAPPED.get(site.bundle, site.bundle))
attribute("Bundle", "tensors")(lambda site: site.bundle.item)


@attribute("Bundle", "data targets labels indices xs y ys")
def _member(site: Site) -> Value:
    tables = tables_in(site.bundle)
    if not tables:
        return Unknown()
    if site.name == "indices":
        return tables[0].holding(lineage.position(), "index")
    return tables[0 if site.name in ("data", "xs") else -1].but()


@method("Bundle", "__setattr__")
def _replace_member(site: Site) -> None:
    """Code that replaces a dataset's examples keeps only some of them."""
    data, name = site.bundle, site.arg(0)
    if name in ("data", "samples", "imgs"):
        kept = row_filters.unknown_filter(site.unique(), site)
        given = tables_in(site.arg(1))
        rows = given[0].rows if given else as_table(data, site).rows.then(kept)
        data.item = map_tables(data.item, lambda table: table.but(rows=rows))
    elif name == "dataset":
        _WRAPPED[data] = site.arg(1)
        data.item = read_from(data.item, as_bundle(site.arg(1), site))
    elif data not in _WRAPPED:  # a subset never reads a transform of its own
        set_on_dataset(data, text_of(name), site.arg(1))


@function("torch", "TensorDataset")
def _tensor_dataset(site: Site) -> Value:
    tables = [as_table(value, site) for value in site.args or site.spread or [Unknown()]]
    return Bundle(pair(*(table.but(rows=tables[0].rows, kind="array") for table in tables)))


def _dataset(value: Value, site: Site) -> Bundle:
    if isinstance(value, str):  # a data set's name, on the path on which no branch has taken it
        PATHS.rule_out()
        value = Unknown()
    if known := as_bundle(value, site):
        return known
    data = named_examples(site, *_identity(value))
    classes = value.cls.libraries if isinstance(value, Instance) else [getattr(value, "name", "")]
    if "torch_geometric" in map(package_of, classes):  # its examples are graphs
        return Bundle(Map(dict(zip("xy", items_of(data.item), strict=True)), open=True))
    return data


def _identity(dataset: Value) -> list[Value]:
    """A library's dataset gives the same rows for the same arguments, if some text names them."""
    if not isinstance(dataset, LibraryObject):
        return [dataset]
    options = {k: v for k, v in dataset.kwargs.items() if k == "root" or k not in _NOT_ROWS}
    given = [*dataset.args, *(pair(name, options[name]) for name in sorted(options))]
    is_named = any(isinstance(value, str) for value in (*dataset.args, *options.values()))
    return [dataset.name, *given] if is_named else [dataset]


def _rows_of(data: Bundle, index: Value, site: Site) -> Bundle:
    item = map_tables(data.item, lambda table: row_filters.select_rows(table, index, site))
    return _wrapping(site.arg(0, "dataset"), data, Bundle(item))


@function("torch", "DataLoader")
@function("torch_geometric", "DataLoader DenseDataLoader")
def _loader(site: Site) -> Value:
    data = _dataset(site.arg(0, "dataset"), site)
    sampler = site.arg(3, "sampler") or site.arg(4, "batch_sampler")
    loader = _rows_of(data, _drawn_by(sampler, data, site), site)
    size = site.arg(1, "batch_size", default=Unknown() if site.spread else 1)
    loader.item = map_tables(loader.item, lambda table: table.but(batch=size))
    return loader


@method("Instance", "__init__")
def _own_loader(site: Site) -> Value:
    """The project's subclass of a loader or a dataset yields what it hands to its base class."""
    own = site.receiver_as(Instance)
    for base in own.cls.libraries:
        handler = meaning_of(base).handler
        if handler is _loader or (handler is _published and own.cls.find("__getitem__") is MISSING):
            own.core.attrs["bundle"] = site.call(Library(base), *site.args, **site.kwargs)
            return None
    return MISSING


def _drawn_by(sampler: Value, data: Bundle, site: Site) -> Value:
    """The rows that a sampler draws from. One that is built on the dataset draws from all."""
    if isinstance(sampler, Instance):
        values = (end for value in sampler.attrs.values() for end in ends(value))
        held = [value for value in values if isinstance(value, Instance | Bundle)]
        if sampler.core.kind == "sampling" or any(as_bundle(one, site) is data for one in held):
            return None
        return known_table(site.send(sampler, "__iter__"), site) or sampler
    if isinstance(sampler, LibraryObject) and sampler.kind == "sampling":
        counted = sampler.option(0, "data_source")  # only its length counts
        return Slice(None, counted.stop.minus(counted.start)) if type(counted) is Range else None
    return sampler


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
    return Seq(_wrapping(given, data, Bundle(side, data.reshuffled)) for side in sides)


def published_part(site: Site) -> Hashable:
    """The arguments that choose a data set's rows. Training rows are the default."""
    options: list[Value] = [
        value for value in site.args[1:] if isinstance(value, (*CONSTANTS, Unknown))
    ]
    options += (value for name, value in site.kwargs.items() if name not in _NOT_ROWS)
    return frozenset(map(key_of, [*options, *site.spread])) - {True, "train", None}


@function("torchvision", "datasets.* ImageFolder DatasetFolder")
@function("torchtext", "datasets.*")
def _published(site: Site) -> Value:
    if package_of(site.name) == "torchtext" and not isinstance(site.kwargs.get("split"), str):
        return Unknown()  # it gives all of its parts
    folder = [site.arg(0, "root")] if site.short_name in ("ImageFolder", "DatasetFolder") else []
    images = named_rows(
        site, *folder or [site.short_name], part=published_part(site), stored=folder
    )
    return labelled(passed_through(Seq(site.values), transformed(images, site)))


@function("torchvision", "FakeData")
def _made_up(site: Site) -> Value:
    """Each call stands for data of its own."""
    return labelled(transformed(named_rows(site, site.short_name, part=site.unique()), site))


@method("array index", "split chunk")
def _pieces(site: Site) -> Value:
    """A tensor's `split` takes the pieces' sizes. With one size, a piece stands for all batches."""
    table, sizes = site.table, first_argument(site)
    if site.arg(1, "dim", default=0) != 0 or isinstance(sizes, str | None):
        return table.doubted()
    if not isinstance(sizes, Seq) or sizes.open:
        batches = Seq([table.but()], open=True)
        is_size = site.name == "split"
        share = (
            algebra.length(table.rows).times(1 / sizes) if sizes and type(sizes) is int else None
        )
        batches.width = amount_of(sizes) if is_size else share
        return batches
    bounds = accumulate(map(amount_of, sizes.items), Amount.plus, initial=ZERO)
    return Seq(row_filters.sliced_rows(table, *span, site) for span in pairwise(bounds))


method("array", "dim numel nelement new_zeros new_ones new_full")(lambda site: Unknown())


@method("array", "items")
def _named_members(site: Site) -> Value:
    """A loader's own function may make a dict of tensors of it, as a tokenizer does."""
    return Seq([pair(Unknown(), site.table.but())], open=True)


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
