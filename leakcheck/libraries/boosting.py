"""XGBoost, LightGBM and CatBoost."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.flow.operations import learning, row_filters, storage
from leakcheck.flow.operations.coercion import as_table, map_tables, tables_in
from leakcheck.flow.running.handlers import (
    PARENTS,
    attribute,
    construct,
    first_argument,
    function,
    method,
)
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.drafts import ChoiceDraft, Chosen
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    LibraryObject,
    Map,
    Seq,
    Unknown,
    Value,
    blend,
    is_certain,
    is_number,
    items_of,
    pair,
    text_of,
)
from leakcheck.libraries.batches import label_apart
from leakcheck.libraries.estimators import inputs_of, labels_of
from leakcheck.libraries.sklearn.model_selection import cross_predict

PARENTS["booster"] = "model"
_PATIENCE = (
    "early_stopping_rounds early_stopping_round early_stopping n_iter_no_change od_wait od_pval "
    "od_type"
)
_BOOSTING = ("boosting", "boosting_type", "boost")
_METRIC_OPTIONS = ("feval", "custom_metric", "metrics", "eval_metric", "metric")
_METRICS = dict.fromkeys(("logloss", "mlogloss", "binary_logloss", "multi_logloss"), "loss")
_METRICS |= dict.fromkeys(
    ("error", "merror", "binary_error", "multi_error", "accuracy"), "accuracy"
)


@function("xgboost", "DMatrix QuantileDMatrix")
@function("lightgbm", "Dataset")
@function("catboost", "Pool")
@method("Bundle", "create_valid")
def _matrix(site: Site) -> Value:
    data, label = site.arg(0, "data"), site.arg(1, "label")
    if isinstance(data, str):  # a file, which holds the labels too
        rows = storage.lines_of(data.partition("?")[0], site)
        data, label = label_apart(rows.but(kind="array"), None)
    return Bundle(pair(as_table(data, site), label))


def _labels(data: Value, given: Value = None) -> Value:
    if isinstance(data, Bundle) and isinstance(data.item, Seq) and len(data.item.items) > 1:
        return data.item.items[1]
    return given


method("Bundle", "get_label")(lambda site: _labels(site.bundle) or Unknown())


@method("Bundle", "slice subset")
def _subset(site: Site) -> Value:
    index = first_argument(site)
    return map_tables(site.bundle, lambda table: row_filters.select_rows(table, index, site))


def _booster(site: Site, params: Value) -> LibraryObject:
    """A booster whose options come in a dict."""
    given = params.items if isinstance(params, Map) else {}
    options = {name: value for name, value in given.items() if isinstance(name, str)}
    booster = LibraryObject("booster", site.name, (), options)
    booster.choices, booster.declaration = blend(params).choices, site.declaration
    return booster


function("catboost", "CatBoost")(lambda site: _booster(site, site.arg(0, "params")))


@function("xgboost", "Booster")
@function("lightgbm", "Booster")
def _saved_booster(site: Site) -> Value:
    booster = construct(site, "booster")
    if (path := site.arg(2, "model_file")) is not None:
        booster.model = learning.model_of(storage.load(path, site))
    return booster


def _evaluation_sets(given: Value) -> dict[str, Table]:
    """The inputs of each set, by its name or else its position."""
    items = items_of(given)
    is_one_pair = len(items) == 2 and not any(isinstance(item, Seq | Bundle) for item in items)
    sets = {}
    for position, item in enumerate([given] if is_one_pair else items):
        names = [part for part in items_of(item) if isinstance(part, str)]
        if tables := tables_in(items_of(item)[0] if items_of(item) else None):
            sets[names[0] if names else f"validation_{position}"] = tables[0]
    return sets


def _stopping_sets(
    booster: LibraryObject, sets: dict[str, Table], options: dict[str, Value]
) -> list[Table]:
    """Any of LightGBM's sets can stop it. The others go by their last one."""
    callbacks = items_of(options.get("callbacks"))
    stoppers = [c for c in callbacks if isinstance(c, LibraryObject) and c.kind == "stopper"]
    waits = [c.option(0, "stopping_rounds", "rounds", default=1) for c in stoppers]
    waits += (options.get(name) for name in _PATIENCE.split())
    stops = any(wait > 0 if is_number(wait) else wait for wait in waits)
    if package_of(booster.name) == "catboost":
        keeps_best = options.get("use_best_model")  # on by default, given an eval_set
        stops |= keeps_best is None or keeps_best is True
    if not stops:
        return []
    if package_of(booster.name) == "lightgbm":
        drops_trees = any(options.get(name) == "dart" for name in _BOOSTING)  # it never stops
        return [] if drops_trees else list(sets.values())
    if stoppers and (name := stoppers[0].option(2, "data_name")) is not None:
        return [sets[name]] if isinstance(name, str) and is_certain(name) and name in sets else []
    return list(sets.values())[-1:]


def _metrics(options: dict[str, Value]) -> list[str]:
    asked = next((options[name] for name in _METRIC_OPTIONS if options.get(name)), "logloss")
    return [_METRICS.get(text_of(name).lower(), "other") for name in items_of(asked)]


def _grow(booster: LibraryObject, data: Value, labels: Value, watched: Value, site: Site) -> None:
    """Fit, score each evaluation set as training goes, and note the sets that stop it."""
    earlier = learning.model_of(site.arg(None, "xgb_model", "init_model"))
    booster.model = earlier
    sets, options = _evaluation_sets(watched), {**booster.kwargs, **site.kwargs}
    inputs = as_table(data, site)
    inputs = inputs.doubted() if options.get("ignored_features") else inputs
    model = learning.fit(site, booster, inputs, _labels(data, labels), continues=True)
    metrics = _metrics(options)
    scores = [learning.score_inputs(site, booster, t, metrics, watched=True) for t in sets.values()]
    rounds = Unknown()
    for table in _stopping_sets(booster, sets, options):
        if not algebra.same(table.rows, model.rows):
            choice = ChoiceDraft(site.place, "early stopping", table.rows, site.run.tick())
            model.choices.append(choice)
            rounds.choices += (Chosen(choice, ()),)
    curves = Map(dict(zip(sets, scores, strict=True)), open=True)
    if package_of(booster.name) == "lightgbm":
        curves = Map({Unknown(): blend(*scores[-1:])}, open=True)  # its sets are named apart
    if isinstance(record := options.get("evals_result"), Map):
        record.items, record.open = curves.items, True
    booster.attrs.update({"rounds": rounds, "last score": blend(*scores[-1:]), "curves": curves})


@method("booster", "fit")
def _fit(site: Site) -> Value:
    watched = site.kwargs.get("eval_set")
    if (inputs := site.kwargs.get("eval_X")) is not None:
        watched = Seq(pair(each, None) for each in items_of(inputs))
    _grow(site.object, inputs_of(site), labels_of(site), watched, site)
    return site.object


@method("booster", "grid_search randomized_search")
def _search(site: Site) -> Value:
    """CatBoost's searches go on to fit the best settings to all the rows that they are given."""
    booster, table = site.object, as_table(site.arg(1, "X"), site)
    if site.kwargs.get("refit") is not False:
        _grow(booster, table, _labels(site.arg(1, "X"), site.arg(2, "y")), None, site)
    settings = Unknown()
    settings.choices = (Chosen(ChoiceDraft(site.place, "search", table.rows), ()),)
    return settings


def _params_and_data(site: Site) -> tuple[Value, Value]:
    data_first = package_of(site.name) == "catboost"
    params = site.arg(int(data_first), "params")
    return params, site.arg(1 - data_first, "dtrain", "train_set", "pool")


@function("xgboost", "train")
@function("lightgbm", "train")
@function("catboost", "train")
def _train(site: Site) -> Value:
    params, data = _params_and_data(site)
    booster = _booster(site, params)
    if package_of(site.name) == "xgboost" and len(site.args) > 7:
        # Its place before version 2.
        booster.kwargs = {**booster.kwargs, "early_stopping_rounds": site.args[7]}
    booster.choices = blend(params, site.arg(2, "num_boost_round")).choices
    position = None if package_of(site.name) == "catboost" else 3
    _grow(booster, data, None, site.arg(position, "evals", "valid_sets", "eval_set"), site)
    return booster


@method("booster", "predict predict_proba inplace_predict")
def _predict(site: Site) -> Value:
    """A number of trees that scores chose steers the model, as stopping there would."""
    booster = site.object
    if booster.model:
        learning.steer(site.run, booster.model, blend(*site.kwargs.values()).choices)
    return learning.predict(site, booster, inputs_of(site))


@attribute("booster", "evals_result_")
@method("booster", "evals_result get_evals_result")
def _curves(site: Site) -> Value:
    return site.object.attrs.get("curves", Unknown())


@attribute("booster", "best_iteration best_iteration_ best_ntree_limit tree_count_")
@method("booster", "get_best_iteration")
def _best_round(site: Site) -> Value:
    return site.object.attrs.get("rounds", Unknown())


@attribute("booster", "best_score best_score_")
@method("booster", "get_best_score")
def _best_score(site: Site) -> Value:
    return site.object.attrs.get("last score", Unknown())


@method("booster", "eval eval_metrics")
def _evaluate(site: Site) -> Value:
    return learning.score_inputs(site, site.object, site.arg(0, "data"), ["other"])


@method("booster", "get_score get_fscore feature_importance get_feature_importance")
@function("xgboost", "plot_importance plot_tree")
@function("lightgbm", "plot_importance plot_tree")
def _importances(site: Site) -> Value:
    booster = site.receiver or site.arg(0, "booster")
    return site.run.attribute(booster, "feature_importances_", site.having())


@function("xgboost", "cv")
@function("lightgbm", "cv")
@function("catboost", "cv")
def _cross_validate(site: Site) -> Value:
    params, data = _params_and_data(site)
    shuffles = site.kwargs.get("shuffle", True) is True and site.kwargs.get("type") != "TimeSeries"
    options = {"shuffle": True, "random_state": site.kwargs.get("seed", 0)} if shuffles else {}
    package = package_of(site.name)
    stratifies = site.kwargs.get("stratified", package != "xgboost") is not False
    name = f"sklearn.model_selection.{'Stratified' * stratifies}KFold"
    given = site.arg({"lightgbm": 3, "xgboost": 5}.get(package), "folds")
    folds = given or LibraryObject("splitter", name, (), options)
    booster = _booster(site, params)
    output = cross_predict(site, booster, data, _labels(data), folds)
    metrics = _metrics({**booster.kwargs, **site.kwargs})
    return blend(*(learning.score(site, metric, output.predictions) for metric in metrics))
