"""XGBoost, LightGBM and CatBoost."""

from __future__ import annotations

from leakcheck.flow import algebra, learning
from leakcheck.flow.coercion import as_table, tables_in
from leakcheck.flow.facts import Choice, Model
from leakcheck.flow.libraries.estimators import inputs_of, labels_of
from leakcheck.flow.libraries.registry import PARENTS, classes, function, method
from leakcheck.flow.libraries.sklearn_selection import cross_predict
from leakcheck.flow.run import Site
from leakcheck.flow.values import Bundle, Map, Seq, Thing, Unknown, Value, blend, items_of, pair

classes(
    "xgboost",
    "XGBClassifier XGBRegressor XGBRanker XGBRFClassifier XGBRFRegressor Booster",
    "booster",
)
classes("lightgbm", "LGBMClassifier LGBMRegressor LGBMRanker Booster", "booster")
classes("catboost", "CatBoostClassifier CatBoostRegressor CatBoostRanker CatBoost", "booster")
classes("lightgbm", "early_stopping", "stopper")
classes("xgboost", "EarlyStopping early_stop", "stopper")
PARENTS["booster"] = "model"
_PATIENCE = ("early_stopping_rounds", "early_stopping_round", "early_stopping", "n_iter_no_change")


@function("xgboost", "DMatrix QuantileDMatrix")
@function("lightgbm", "Dataset")
@function("catboost", "Pool")
def _matrix(site: Site) -> Value:
    return Bundle(pair(as_table(site.arg(0, "data"), site), site.arg(1, "label")))


def _labels(data: Value, given: Value = None) -> Value:
    if isinstance(data, Bundle) and isinstance(data.item, Seq) and len(data.item.items) > 1:
        return data.item.items[1]
    return given


method("Bundle", "get_label")(lambda site: _labels(site.receiver, Unknown()))


def _watch(
    site: Site, booster: Thing, model: Model, watched: Value, options: dict[str, Value]
) -> None:
    """Score each evaluation set as training goes, and note if one of them stops it."""
    one_pair = (
        isinstance(watched, Seq)
        and watched.kind == "tuple"
        and not isinstance(watched.items[0], Seq | Bundle)
    )
    sets = [
        tables[0]
        for item in ([watched] if one_pair else items_of(watched))
        if (tables := tables_in(item))
    ]
    for table in sets:
        learning.score_inputs(site, booster, table, ["loss"], watched=True)
    callbacks = items_of(options.get("callbacks"))
    stops = any(getattr(callback, "kind", "") == "stopper" for callback in callbacks) or any(
        options.get(name) not in (None, 0, False) for name in _PATIENCE
    )
    if booster.name.startswith("catboost"):
        stops |= options.get("use_best_model") is not False  # on by default, given an eval_set
    steering = sets if booster.name.startswith("lightgbm") else sets[-1:]
    for table in steering if stops else ():
        if not algebra.same(table.rows, model.rows):
            model.choices.append(Choice(site.place, "early stopping", table.rows, site.run.tick()))


@method("booster", "fit")
def _fit(site: Site) -> Value:
    booster, data = site.receiver, inputs_of(site)
    model = learning.fit(site, booster, data, _labels(data, labels_of(site)))
    watched = site.kwargs.get("eval_set")
    if tables_in(watched):
        _watch(site, booster, model, watched, {**booster.kwargs, **site.kwargs})
    return booster


def _booster(site: Site) -> Thing:
    params = site.arg(0, "params")
    options = (
        {k: v for k, v in params.items.items() if isinstance(k, str)}
        if isinstance(params, Map)
        else {}
    )
    booster = Thing("booster", site.name, (), options)
    booster.choices = blend(params).choices
    return booster


@function("xgboost", "train")
@function("lightgbm", "train")
def _train(site: Site) -> Value:
    booster, data = _booster(site), site.arg(1, "dtrain", "train_set")
    model = learning.fit(site, booster, data, _labels(data))
    watched = site.arg(3, "evals", "valid_sets")
    if tables_in(watched):
        _watch(site, booster, model, watched, {**booster.kwargs, **site.kwargs})
    return booster


@function("xgboost", "cv")
@function("lightgbm", "cv")
def _cross_validate(site: Site) -> Value:
    data = site.arg(1, "dtrain", "train_set")
    shuffled = Thing(
        "splitter", "sklearn.model_selection.KFold", (), {"shuffle": True, "random_state": 0}
    )
    output = cross_predict(
        site, _booster(site), data, _labels(data), site.kwargs.get("folds", shuffled)
    )
    return learning.score(site, "other", output.predictions)
