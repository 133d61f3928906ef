"""tf.data, TensorFlow Datasets, and the loaders of Keras."""

from __future__ import annotations

from dataclasses import replace

from leakcheck.facts import algebra
from leakcheck.facts.records import StepKind
from leakcheck.facts.rows import Resample
from leakcheck.facts.terms import Call
from leakcheck.flow.operations import row_filters, statistics
from leakcheck.flow.operations.augmenting import augmented_table
from leakcheck.flow.operations.coercion import (
    as_bundle,
    as_table,
    known_table,
    labelled,
    map_tables,
    tables_in,
)
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    Map,
    Seq,
    Slice,
    Unknown,
    Value,
    is_certain,
    items_of,
    pair,
)
from leakcheck.libraries import batches
from leakcheck.libraries.batches import named_examples, named_rows
from leakcheck.libraries.keras.batch_sizes import in_rows

MAX_PEEK = 3  # batches that are taken to be looked at, and are no side of a split
_FITTED_OPTIONS = ("featurewise_center", "featurewise_std_normalization", "zca_whitening")


@function("keras", "load_data")
def _load_data(site: Site) -> Value:
    return pair(*(named_examples(site, site.name, part).item for part in ("train", "test")))


@function("tensorflow_datasets", "load")
def _load_published(site: Site) -> Value:
    def part(name: str) -> Table:
        return named_rows(site, site.arg(0, "name"), name)

    def described(split: Value) -> Value:
        if not isinstance(split, str):
            return Unknown()
        return labelled(batches.described_rows(split, part, site))

    split = site.kwargs.get("split")
    data: Value = Seq(map(described, split.items)) if isinstance(split, Seq) else described(split)
    if split is None:
        data = Map({name: described(name) for name in ("train", "validation", "test")}, open=True)
    return pair(data, Unknown()) if site.kwargs.get("with_info") is True else data


def _subset(data: Bundle, options: dict[str, Value], site: Site) -> Value:
    """The side that `subset` asks for. With a seed, the files are shuffled before they are cut."""
    subset = site.kwargs.get("subset")
    if subset is None:
        return data
    random = "random_state" in options
    split = row_filters.new_split(site, "subset", as_table(data, site).rows, options, random=random)
    sides = [row_filters.side_of(data, split, index) for index in (0, 1)]
    if subset == "both":
        return Seq(sides)
    return sides[subset == "validation"] if subset in ("training", "validation") else Unknown()


def _class_folders(folder: Value, classes: Value, site: Site) -> Table:
    """Classes that are named are the only subfolders that are read."""
    names = classes.items if isinstance(classes, Seq) and not classes.open else []
    chosen = [joined_path(folder, name) for name in names] if all(map(is_certain, names)) else []
    key = [classes] if classes and site.name == "flow_from_directory" else []
    return named_rows(site, folder, *key, stored=chosen or [folder])


@function(
    "keras", "image_dataset_from_directory text_dataset_from_directory audio_dataset_from_directory"
)
def _from_directory(site: Site) -> Value:
    files = _class_folders(site.arg(0, "directory"), site.kwargs.get("class_names"), site)
    data = labelled(files.but(batch=site.kwargs.get("batch_size", 32)))
    data.reshuffled = site.kwargs.get("shuffle", True) is True and not site.spread
    options = {"test_size": site.kwargs.get("validation_split")}
    if site.kwargs.get("shuffle") is not False:
        options["random_state"] = site.kwargs.get("seed", pair(*site.spread))
    return _subset(data, options, site)


@method("images", "fit")
def _fit_images(site: Site) -> None:
    images = site.object
    if any(images.kwargs.get(name) is True for name in _FITTED_OPTIONS):
        table = as_table(site.arg(0, "x"), site)
        images.step = statistics.learned(table, images.name, site, StepKind.SCALER)


@method("images", "flow flow_from_directory flow_from_dataframe")
def _flow(site: Site) -> Value:
    images, given = site.object, site.arg(0, "x", "dataframe", "directory")
    if site.name == "flow_from_directory":
        table = _class_folders(given, site.kwargs.get("classes"), site)
    else:
        table = as_table(given, site).doubted()
    table = augmented_table(table, images, site)
    data = labelled(table.with_steps((images.step,) if images.step else ()))
    return _subset(data, {"test_size": images.kwargs.get("validation_split")}, site)


@function("keras", "TimeseriesGenerator timeseries_dataset_from_array")
def _windows(site: Site) -> Value:
    start, shuffle = (5, 7) if site.short_name == "TimeseriesGenerator" else (8, 6)
    bounds = Slice(site.arg(start, "start_index"), site.arg(start + 1, "end_index"))
    series = row_filters.select_rows(as_table(site.arg(0, "data"), site), bounds, site)
    data = labelled(row_filters.as_windows(series, site, site.arg(2, "length", "sequence_length")))
    return _shuffled(data, site) if site.arg(shuffle, "shuffle") is True else data


@function("keras", "split_dataset")
def _split_dataset(site: Site) -> Value:
    site.run.drafts.evaluates = True
    data = as_bundle(site.arg(0, "dataset"), site)
    if data is None:
        return Unknown()
    options = {"train_size": site.arg(1, "left_size"), "test_size": site.arg(2, "right_size")}
    options["random_state"] = site.arg(4, "seed")
    rows, random = as_table(data, site).rows, site.arg(3, "shuffle") is True
    split = row_filters.new_split(site, "split_dataset", rows, options, random=random)
    return pair(*(row_filters.side_of(Bundle(data.item), split, index) for index in (0, 1)))


@function("tensorflow", "from_tensor_slices")
def _from_slices(site: Site) -> Value:
    data = site.arg(0, "tensors")
    if isinstance(data, Seq) and data.kind == "tuple" and data.items:
        inputs = as_table(data.items[0], site)
        others = (as_table(item, site).but(rows=inputs.rows) for item in data.items[1:])
        return Bundle(pair(inputs, *others))
    return Bundle(as_table(data, site))


@function("tensorflow", "list_files TFRecordDataset TextLineDataset")
def _from_files(site: Site) -> Value:
    files = site.arg(0, "file_pattern", "filenames")
    stored = items_of(files) if site.short_name == "list_files" else ()
    table = known_table(files, site) or named_rows(site, files, stored=stored)
    reshuffled = site.short_name == "list_files" and site.arg(1, "shuffle") in (None, True)
    return Bundle(table.holding(lineage.fresh(), "array"), reshuffled)


@function("tensorflow", "from_generator")
def _from_generator(site: Site) -> Value:
    extra = items_of(site.kwargs.get("args", Seq()))
    return as_bundle(site.call(site.arg(0, "generator"), *extra), site) or Unknown()


@function("tensorflow", "zip")
def _zip(site: Site) -> Value:
    parts = items_of(site.args[0]) if len(site.args) == 1 else site.args
    datasets = [part for part in parts if isinstance(part, Bundle)]
    if not parts or len(datasets) < len(parts):
        return Unknown()
    return Bundle(pair(*(d.item for d in datasets)), any(d.reshuffled for d in datasets))


def _call_on_example(site: Site) -> Value:
    example = map_tables(site.bundle.item, lambda table: table.but(kind="row"))
    return site.call(site.arg(0, "map_func", "predicate"), *items_of(example))


@method("Bundle", "map")
def _map(site: Site) -> Value:
    data = site.bundle
    first = as_table(data, site)
    made = [known_table(item, site) or first.doubted() for item in items_of(_call_on_example(site))]
    if len(made) > len(tables_in(data)) and first.only and made[0] is not made[1]:
        # A label that is cut from a path or a window is not in what is left of it.
        made[1:] = [first.holding(lineage.fresh()) for _ in made[1:]]
    elif len(made) < len(tables_in(data)) and first.kind == "frame":
        made = [table.doubted() for table in made]
    tables = [table.but(rows=first.rows, kind=first.kind) for table in made]
    if not tables:
        return data
    return Bundle(pair(*tables) if tables[1:] else tables[0], data.reshuffled)


@method("Bundle", "filter")
def _filter(site: Site) -> Value:
    test = _call_on_example(site)
    events = test.mask if isinstance(test, Table) else None
    kept = events or (row_filters.unknown_filter(site.unique(), site),)
    return map_tables(site.bundle, lambda table: row_filters.narrowed(table, *kept))


def _shuffled(data: Bundle, site: Site) -> Bundle:
    key = site.unique()
    return Bundle(map_tables(data.item, lambda table: row_filters.shuffled(table, site, key=key)))


@method("Bundle", "shuffle")
def _shuffle(site: Site) -> Value:
    data, anew = _shuffled(site.bundle, site), site.arg(2, "reshuffle_each_iteration")
    data.reshuffled = site.bundle.reshuffled or anew is None or anew is True
    return data


method("Bundle", "cache snapshot")(lambda site: Bundle(site.bundle.item))  # it fixes the order
method("Bundle", "shard")(lambda site: batches.shard(site.bundle, site))


@method("Bundle", "take skip")
def _take(site: Site) -> Value:
    data, count = site.bundle, site.arg(0, "count")
    is_peek = site.name == "take" and isinstance(count, int) and count <= MAX_PEEK
    if is_peek or not data.reshuffled:
        count = in_rows(count, data, site)
        bounds = Slice(None, count) if site.name == "take" else Slice(count, None)
        return map_tables(data, lambda table: row_filters.select_rows(table, bounds, site))
    # Each pass deals the rows anew, so each cut is a split of its own. It is the middle one of
    # three sides, since nothing says whether it is meant to train or to test.
    rows = as_table(data, site).rows
    split = row_filters.new_split(site, f"shuffle(...).{site.name}", rows, {}, ways=3)
    return row_filters.side_of(data, replace(split, seeded=True, redealt=True), 1)


@method("Bundle", "repeat")
def _repeat(site: Site) -> Value:
    count = site.arg(0, "count")
    if not isinstance(count, int) or count < 2:
        return site.bundle
    copies = Resample(site.unique(), site.place, Call("repeat"))
    return map_tables(site.bundle, lambda table: row_filters.narrowed(table, copies))


@method("Bundle", "concatenate __add__")
def _concatenate(site: Site) -> Value:
    other = as_bundle(site.arg(0, "dataset"), site)
    return batches.chained([site.bundle, other], site) if other else Unknown()


@method("Bundle", "window")
def _window(site: Site) -> Value:
    shift = site.arg(1, "shift")
    if shift == 1:
        return map_tables(site.bundle, lambda table: row_filters.as_windows(table, site))
    if shift is None:
        return site.bundle
    some = row_filters.unknown_filter(site.unique(), site)  # a stride may leave rows out
    return map_tables(site.bundle, lambda table: row_filters.narrowed(table, some))


@method("Bundle", "next get_next __next__")
def _next(site: Site) -> Value:
    return map_tables(site.bundle.item, Table.but)


@method("Bundle", "cardinality __len__")
@function("tensorflow", "cardinality")
def _cardinality(site: Site) -> Value:
    table = known_table(site.arg(0, default=site.receiver), site)
    return algebra.length(table.rows) if table else Unknown()
