"""fastai's splitters, data loaders and learners."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.facts.amounts import ZERO
from leakcheck.flow.operations import indexing, learning, row_filters
from leakcheck.flow.operations.coercion import as_bundle, as_table, labelled, positions
from leakcheck.flow.running.handlers import PARENTS, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.paths import operand
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    LibraryObject,
    Range,
    Seq,
    Unknown,
    Value,
    items_of,
    pair,
)
from leakcheck.libraries.batches import label_apart, named_rows
from leakcheck.libraries.networks import choice_by, examples, parts_of, validate
from leakcheck.libraries.table_trainers.labelled_fits import dealt, table_from

PARENTS["learner"] = "network"
_RANDOM = ("RandomSplitter", "TrainTestSplitter", "RandomSubsetSplitter")
_CHOICES = {"EarlyStoppingCallback": "early stopping", "SaveModelCallback": "checkpoint"}


@function("fastai", "get_image_files get_text_files get_files")
def _files(site: Site) -> Table:
    key = (first_argument(site), *([site.kwargs["folders"]] if "folders" in site.kwargs else []))
    return named_rows(site, *key).holding(lineage.fresh(), "list")


def _numbers(table: Table, site: Site) -> Table:
    return positions(Range(ZERO, algebra.length(table.rows)), site)


function("fastai", "range_of")(lambda site: _numbers(as_table(first_argument(site), site), site))


def _at_random(table: Table, share: Value, seed: Value, site: Site) -> list[Table]:
    return dealt(table, site, {"test_size": share, "random_state": seed})


def _by_rule(table: Table, column: Value, site: Site) -> list[Table]:
    """The rows that a column, or else a rule of which nothing is known, picks for validation."""
    site.run.drafts.evaluates = True
    key = table.column(column).identity if isinstance(column, str) else site.unique()
    tests = (row_filters.unknown_filter(key, site, holds) for holds in (False, True))
    return [row_filters.narrowed(table, test) for test in tests]


def _sides(splitter: Value, table: Table, site: Site) -> list[Table]:
    if splitter is None:
        return _at_random(table, 0.2, None, site)
    if not isinstance(splitter, LibraryObject):
        return _by_rule(table, None, site)
    if splitter.short_name in _RANDOM:
        share, seed = splitter.option(0, "valid_pct"), splitter.option(1, "seed", "random_state")
        return _at_random(table, share, seed, site)
    is_column = splitter.short_name == "ColSplitter"
    return _by_rule(
        table, splitter.option(0, "col", default="is_valid") if is_column else None, site
    )


@method("fastai_splitter", "__call__")
def _split(site: Site) -> Value:
    table = as_table(first_argument(site), site)
    return pair(
        *_sides(site.object, table if table.kind == "index" else _numbers(table, site), site)
    )


def _loaders(train: Value, valid: Value, site: Site) -> LibraryObject:
    made = LibraryObject("loaders", site.name)
    made.attrs.update(train=train, valid=valid)
    return made


function("fastai", "DataLoaders")(lambda site: _loaders(site.arg(0), site.arg(1), site))
method("loaders", "dataloaders cuda to")(lambda site: site.object)
method("loaders", "show_batch one_batch")(lambda site: Unknown())


def _of_items(sides: list[Table], site: Site) -> LibraryObject:
    """Getters that are not followed make each item's input and label."""
    train, valid = (labelled(side.doubted()) for side in sides)
    return _loaders(train, valid, site)


def _items(source: Value, site: Site) -> Table:
    is_folder = isinstance(source, str) or (isinstance(source, Unknown) and not source.source)
    return named_rows(site, source) if is_folder else as_table(source, site)


@method("data_block", "dataloaders")
def _from_block(site: Site) -> Value:
    source, options = site.arg(0, "source"), site.object.kwargs
    if (getter := options.get("get_items")) is not None:
        source = site.call(getter, source)
    return _of_items(_sides(options.get("splitter"), _items(source, site), site), site)


@function("fastai", "from_folder from_name_func from_name_re from_path_func from_path_re")
@function("fastai", "from_label_func from_lists from_df from_csv")
def _from_factory(site: Site) -> Value:
    how, options = site.short_name, site.kwargs
    if how == "from_csv" and "Tabular" in site.name:
        table = table_from(site.arg(0, "csv"), site)
    else:
        has_files = how not in ("from_folder", "from_df", "from_csv")
        table = _items(site.arg(int(has_files), "fnames" if has_files else "df"), site)
    share = options.get("valid_pct", None if how == "from_folder" else 0.2)
    if share is None or "valid_col" in options or "valid_idx" in options:
        sides = _by_rule(table, options.get("valid_col"), site)
    else:
        sides = _at_random(table, share, options.get("seed"), site)
    if "splits" in options:
        sides = _at_numbers(table, options["splits"], site)
    return (_of_columns if "Tabular" in site.name else _of_items)(sides, site)


def _at_numbers(table: Table, splits: Value, site: Site) -> list[Table]:
    if not isinstance(splits, Seq) or len(splits.items) != 2:
        return _by_rule(table, None, site)
    return [row_filters.select_rows(table, numbers, site) for numbers in splits.items]


def _of_columns(sides: list[Table], site: Site) -> LibraryObject:
    """Its `procs` learn from the training side alone."""
    label = items_of(site.kwargs.get("y_names"))[0]
    lists = [site.kwargs.get(name) or Seq() for name in ("cat_names", "cont_names")]
    names = Seq(name for given in lists for name in items_of(given))

    def bundled(side: Table) -> Bundle:
        inputs, labels = label_apart(side, label)
        is_listed = names.items and all(isinstance(name, str) for name in names.items)
        chosen = indexing.select_columns(side, names, site) if is_listed else inputs.doubted()
        return Bundle(pair(chosen, labels))

    return _loaders(bundled(sides[0]), bundled(sides[1]) if sides[1:] else None, site)


@function("fastai", "TabularPandas")
def _tabular(site: Site) -> Value:
    table, splits = table_from(site.arg(0, "df"), site), site.kwargs.get("splits")
    return _of_columns([table] if splits is None else _at_numbers(table, splits, site), site)


method("loaders", "test_dl")(lambda site: labelled(_items(first_argument(site), site).doubted()))


def _examples(learner: LibraryObject, side: str, site: Site) -> Value:
    loaders = operand(learner.attrs.get("dls") or learner.option(0, "dls"))
    if isinstance(loaders, LibraryObject) and loaders.kind == "loaders":
        return loaders.attrs[side]
    return loaders.member(side) if isinstance(loaders, Unknown) else Unknown()


@method("learner", "fit fit_one_cycle fine_tune fit_flat_cos fit_sgdr")
def _fit(site: Site) -> None:
    learner = site.object
    inputs, labels = examples(_examples(learner, "train", site), None, site)
    model = learning.fit(site, learner, inputs, labels, continues=True)
    model.family = "recommender" if learner.short_name == "collab_learner" else "network"
    if valid := as_bundle(_examples(learner, "valid", site), site):
        held = as_table(valid, site)
        validate(site, learner, model, held, ["other"])
        for callback in parts_of(Seq([learner.kwargs.get("cbs"), site.kwargs.get("cbs")])):
            if what := _CHOICES.get(callback.short_name):
                model.choices.append(choice_by(held, what, site))


@method("learner", "validate get_preds tta")
def _apply(site: Site) -> Value:
    """`validate` on its own validation rows repeats what training has shown."""
    learner, given = site.object, site.arg(1, "dl")
    side = "train" if site.arg(0, "ds_idx") == 0 else "valid"
    inputs, labels = examples(given or _examples(learner, side, site), None, site)
    if site.name == "validate":
        return learning.score_inputs(site, learner, inputs, ["other"], watched=given is None)
    truth = labels or inputs.holding(lineage.fresh())
    return pair(learning.predict(site, learner, inputs), truth)


method("learner", "to_fp16 to_fp32 load")(lambda site: site.object)
method("learner", "predict lr_find freeze unfreeze freeze_to show_results")(lambda site: Unknown())
method("learner", "export")(lambda site: site.send(site.object, "save", site.arg(0, "fname")))
