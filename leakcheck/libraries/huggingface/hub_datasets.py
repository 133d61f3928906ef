"""Hugging Face datasets."""

from __future__ import annotations

from leakcheck.flow.operations import indexing, row_filters, storage
from leakcheck.flow.operations.coercion import as_table, column_from, known_table, tables_in
from leakcheck.flow.operations.operators import joined_path
from leakcheck.flow.running.handlers import first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.plain_data import plain
from leakcheck.flow.state.table import Table, side_by_side, stacked
from leakcheck.flow.state.values import Map, Seq, Slice, Unknown, Value, items_of, text_of
from leakcheck.libraries import batches
from leakcheck.libraries.huggingface import hub_files
from leakcheck.libraries.pandas.frame_building import concatenate, is_across
from leakcheck.libraries.pandas.frame_columns import drop_columns
from leakcheck.libraries.torch.dataset_transforms import read_from

_PARTS = ("train", "validation", "test")
_NOT_ROWS = ("path", "data_files", "split", "cache_dir", "streaming", "token", "trust_remote_code")
function("datasets", "DatasetDict")(lambda site: site.arg(0, default=Map(dict(site.kwargs))))
method("datasets", "shard")(lambda site: batches.shard(site.table, site))


def _as_dataset(table: Table) -> Table:
    return table.but(dialect="datasets", kind="frame")


def _read(path: Value, site: Site) -> Table:
    separator = site.arg(None, "sep", "delimiter")
    options = {"sep": separator, "names": site.kwargs.get("column_names")}
    given = {name: plain(value) for name, value in options.items() if value is not None}
    reading = site.having()
    if site.short_name == "load_dataset":
        reading.name = f"datasets.Dataset.from_{text_of(site.arg(0, 'path'))}"
    return _as_dataset(storage.read_table(path, reading, given))


function("datasets", "from_csv from_parquet")(lambda site: _read(first_argument(site), site))


@function("datasets", "load_dataset")
def _load_dataset(site: Site) -> Value:
    path, files = site.arg(0, "path"), site.arg(3, "data_files")
    options = (value for name, value in sorted(site.kwargs.items()) if name not in _NOT_ROWS)
    version = (*site.args[1:3], *options, *site.spread)

    listed = [text_of(name) for name in files.items] if isinstance(files, Map) else []

    def part(name: str) -> Table:
        if name == "all" and name not in listed:
            return stacked([part(each) for each in listed or _PARTS])
        own = files.items.get(name) if isinstance(files, Map) else files
        if isinstance(own, str) and path in ("csv", "parquet"):
            return _read(own, site)
        key = (own, path) if own is not None and isinstance(files, Map) else (path, own, name)
        stored = hub_files.of_split(name, path, own, site)
        return _as_dataset(batches.named_rows(site, *key, *version, stored=stored))

    def described(split: Value) -> Table:
        return batches.described_rows(text_of(split), part, site)

    split = site.arg(4, "split")
    if isinstance(split, Seq):
        return Seq(map(described, split.items), open=split.open)
    if isinstance(split, Map):
        return Map({name: described(text) for name, text in split.items.items()})
    if split is not None:
        return described(split)
    if isinstance(files, Map):
        return Map({name: part(name) for name in files.items}, files.open)
    if isinstance(files, str):
        return Map({"train": part("train")})
    return Map({name: part(name) for name in _PARTS}, open=True)


@function("datasets", "from_json from_text")
def _from_records(site: Site) -> Value:
    files = first_argument(site)
    return _as_dataset(batches.named_rows(site, files, stored=items_of(files)))


@function("datasets", "load_from_disk")
def _load_from_disk(site: Site) -> Value:
    folder = first_argument(site)
    if not isinstance(loaded := storage.load(folder, site), Unknown):
        return loaded

    def split(*name: str) -> Table:
        stored = [joined_path(folder, *name)]
        return _as_dataset(batches.named_rows(site, folder, *name, stored=stored))

    names = hub_files.saved_splits(folder, site)
    if names is None:
        return loaded
    return Map({name: split(name) for name in names}) if names else split()


@function("datasets", "from_pandas from_polars from_dict from_list")
def _from_table(site: Site) -> Value:
    return _as_dataset(as_table(first_argument(site), site))


@function("datasets", "concatenate_datasets")
def _concatenate(site: Site) -> Value:
    return concatenate(site.arg(0, "dsets"), is_across(site), site)


@method("datasets", "remove_columns")
def _remove_columns(site: Site) -> Value:
    return drop_columns(site.table, first_argument(site), site)


@method("datasets", "select_columns")
def _select_columns(site: Site) -> Value:
    return indexing.select_columns(site.table, Seq(items_of(first_argument(site))), site)


@method("datasets", "rename_column rename_columns")
def _rename(site: Site) -> Value:
    names = site.values
    mapping = Map({text_of(names[0]): names[1]}) if len(names) > 1 else first_argument(site)
    return site.send(site.table, "rename", mapping)


@method("datasets", "add_column")
def _add_column(site: Site) -> Value:
    column = column_from(site.arg(1, "column"), site)
    return site.table.assigned(text_of(site.arg(0, "name")), column)


def _call_on_row(site: Site) -> tuple[Table, Value]:
    """The row that the function is given, which it may change, and what it returns."""
    row, extra = site.table.but(kind="row", dialect=""), site.kwargs.get("fn_kwargs")
    options = extra.items if isinstance(extra, Map) else {}
    keywords = {name: value for name, value in options.items() if isinstance(name, str)}
    if "input_columns" in site.kwargs:
        return row, Unknown()
    return row, site.call(site.arg(0, "function"), row, **keywords)


@method("datasets", "map")
def _map(site: Site) -> Value:
    row, result = _call_on_row(site)
    table = drop_columns(row, site.kwargs.get("remove_columns") or Seq(), site)
    if isinstance(result, Map):
        for name, value in result.items.items():
            table = table.assigned(name, column_from(value, site))
    elif result is not row:
        made = lineage.obscured((c for t in tables_in(result) for c in t.every), site.place)
        table = side_by_side([table, table.holding(lineage.doubted(made))]).but(ordered=False)
    return _as_dataset(table).but(rows=site.table.rows)


@method("datasets", "with_transform set_transform")
def _transform(site: Site) -> Value:
    """It takes the place of any earlier one, and changes only how an example is read."""
    row = site.table.but(kind="row", dialect="")
    made = site.call(site.arg(0, "transform"), read_from(row, None))
    table = as_table(read_from(site.table, made), site)
    if site.name == "set_transform":
        site.table.become(table)
    return table


@method("datasets", "filter")
def _filter(site: Site) -> Value:
    test = known_table(_call_on_row(site)[1], site)
    events = (test and test.mask) or (row_filters.unknown_filter(site.unique(), site),)
    return row_filters.narrowed(site.table, *events)


@method("datasets", "shuffle")
def _shuffle(site: Site) -> Value:
    return row_filters.shuffled(site.table, site, site.arg(0, "seed"))


@method("datasets", "select take skip")
def _select(site: Site) -> Value:
    given = first_argument(site)
    key = {"take": Slice(None, given), "skip": Slice(given, None)}.get(site.name, given)
    return row_filters.select_rows(site.table, key, site)


@method("datasets", "train_test_split")
def _train_test_split(site: Site) -> Value:
    site.run.drafts.evaluates = True
    table = site.table
    options = {
        "test_size": site.arg(0, "test_size"),
        "train_size": site.arg(1, "train_size"),
        "stratify": True if site.arg(3, "stratify_by_column") else None,
        "random_state": site.arg(4, "seed", "generator"),
    }
    given = {name: value for name, value in options.items() if value is not None}
    random = site.arg(2, "shuffle") is not False
    split = row_filters.new_split(
        site, "datasets.train_test_split", table.rows, given, random=random
    )
    train, test = (row_filters.side_of(table, split, index) for index in (0, 1))
    return Map({"train": train, "test": test})
