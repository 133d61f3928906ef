"""Carry recipes on through fitted steps, folds, the model's fit and its score."""

from __future__ import annotations

from collections.abc import Callable

from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.flow.operations import recording
from leakcheck.flow.operations.coercion import known_table, map_tables
from leakcheck.flow.operations.recorded_arguments import recipe_of
from leakcheck.flow.operations.recording import noted, recorded
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import PATHS
from leakcheck.flow.state.recorded_tests import may_ask_data, recipe_of_test
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Bundle, LibraryObject, Map, Seq, Unknown, Value, items_of

_FITS = ("fit", "fit_transform", "fit_predict", "partial_fit")
_DATA = ("X", "y", "raw_documents", "data")
_METRIC_DATA = ("y_true", "y1", "y2", "y_pred", "y_score", "y_prob", "y_proba")
_BOOSTER_DATA = frozenset(
    "data label reference enable_categorical feature_name feature_names free_raw_data".split()
)
_BOOSTER_TRAINING = frozenset(
    "params dtrain train_set num_boost_round evals valid_sets valid_names verbose_eval "
    "early_stopping_rounds callbacks".split()
)
_CROSS_VALIDATION = frozenset(
    "estimator X y groups cv scoring method n_jobs verbose error_score return_train_score".split()
)
_DRAWS = {"shuffle": recipes.SHUFFLE, "resample": recipes.RESAMPLE}
_SCALERS = {"scale": "StandardScaler", "minmax_scale": "MinMaxScaler", "normalize": "Normalizer"}


def of_estimator(site: Site, work: Callable[[], Value]) -> Value:
    """A pipeline is recorded a step at a time, so that the project's own steps are too."""
    estimator, name = site.object, site.name
    delegates = estimator.kind in ("pipeline", "function", "frozen") and not estimator.tuned
    if recording.is_paused() or delegates:
        return work()
    data = [*site.args, *(site.kwargs[key] for key in _DATA if key in site.kwargs)]
    data = [_unbundled(each, site) for each in data if each is not None]
    options = {key: value for key, value in site.kwargs.items() if key not in _DATA}
    is_recorded = bool(data and recipe_of(data[0]))
    result = recording.paused(work) if is_recorded else work()
    if name == "set_params" and estimator.tuned:
        estimator.tuned, estimator.spread = None, (Unknown(),)
    elif name in _FITS:
        is_afresh = is_recorded and name != "partial_fit"
        fit = noted(recipes.FIT, [estimator, *data], options, site) if is_afresh else None
        fit = _on_this_path(fit, site) if fit and estimator.model else fit
        _fitted(estimator, fit, site)
        lost = (each.recorded_at for each in data if isinstance(each, Table) and not each.recipe)
        if estimator.model and (place := next(filter(None, lost), None)):
            estimator.model.recipe = recipes.composed(recipes.UNRECORDED, (), {}, place)
        if fit and name != "fit":
            op, given = ("predict()", data[:1]) if name == "fit_predict" else (f"{name}()", data)
            return recorded(op, [fit, *given], {}, site, lambda: result)
    elif name == "fit_resample" and is_recorded and len(data) == 2:
        sides = [
            recorded(recipes.RESAMPLED, [data[at], at, estimator, *data], options, site, made.but)
            for at, made in enumerate(items_of(result))
            if isinstance(made, Table)
        ]
        return Seq(sides, "tuple") if len(sides) == 2 else result
    elif name == "split" and is_recorded:
        _number_folds(result, site)
    elif estimator.recipe:
        return asked(site, estimator, data[0] if data else None, result)
    return result


def _on_this_path(fit: Recipe, site: Site) -> Recipe:
    """A test that chose its inputs, and that the data may decide, is kept even with no recipe."""
    guards = [guard.condition for guard in site.run.guards]
    tests = [
        (recipe, holds)
        for test, holds in PATHS.assumed.outcomes.items()
        if (recipe := recipe_of_test(test)) or (test not in guards and may_ask_data(test))
    ]
    options = {**fit.kwargs, recipes.REACHED_IF: tests}
    return recipes.composed(fit.op, fit.args, options, fit.place) if tests else fit


def _unbundled(data: Value, site: Site) -> Value:
    return known_table(data, site) if isinstance(data, Bundle) else data


def _fitted(estimator: LibraryObject, fit: Recipe | None, site: Site) -> None:
    if not fit and not estimator.recipe and estimator.kind != "search":
        return
    estimator.recipe = fit
    if estimator.model:
        estimator.model.recipe = fit
    best, settings = (estimator.attrs.get(name) for name in ("best_estimator_", "best_params_"))
    if estimator.kind == "search" and isinstance(best, LibraryObject):
        best.tuned = best.recipe = fit and noted("best_estimator_", [fit], {}, site)
        best.spread = () if fit else (Unknown(),)
    if estimator.kind == "search" and isinstance(settings, Unknown):
        settings.recipe = fit and noted("best_params_", [fit], {}, site)


def asked(site: Site, estimator: Value, inputs: Value, result: Value, name: str = "") -> Value:
    """The result of a fitted estimator's method, with its recipe."""
    name = name or site.name
    fit = estimator.recipe if isinstance(estimator, LibraryObject) else None
    if fit is None or recording.is_paused():
        return result
    if name == "score":
        predicted = noted("predict()", [fit, inputs], {}, site, recipe_of(inputs))
        if predicted and "sample_weight" not in site.kwargs and len(site.args) < 3:
            recording.scored(result, site.arg(1, "y"), predicted, site, by_scorer=True)
        return result
    options = {k: v for k, v in site.kwargs.items() if k not in _DATA and name == site.name}
    given = [fit] if inputs is None else [fit, inputs]
    return recorded(f"{name}()", given, options, site, lambda: recording.renewed(result))


def of_fitted(site: Site, work: Callable[[], Value]) -> Value:
    """An attribute, such as `feature_importances_`."""
    fit, result = site.object.recipe, work()
    if fit and site.name == "best_score_" and isinstance(result, Unknown):
        _best_settings_by_fold(fit, result, site)
    if fit is None or not isinstance(result, Unknown) or result.scores or result.recipe:
        return result
    return recorded(site.name, [fit], {}, site, lambda: recording.renewed(result))


def _best_settings_by_fold(search: Recipe, score: Unknown, site: Site) -> None:
    """A search's best score is that of its best settings on its own folds."""
    if len(search.args) != 3 or search.kwargs:
        return
    blank, inputs, labels = search.args
    best = _step(site, "best_estimator_", search)
    splitting = 0, blank.kwargs.get("cv"), best, inputs, labels, None
    fold = recipes.composed(recipes.FOLD, splitting, {"inside": True}, site.place)
    first, second = (_step(site, recipes.GET, fold, side) for side in (0, 1))
    given = (_step(site, recipes.TAKE, table, first, rows_of=table) for table in (inputs, labels))
    fit = _step(site, recipes.FIT, best, *given)
    held_out = _step(site, recipes.TAKE, inputs, second, rows_of=inputs)
    recording.scored(
        score, labels, _step(site, "predict()", fit, held_out, rows_of=held_out), site, True
    )
    for model in (each.prediction.model for each in score.scores):
        if model:
            model.recipe = fit


def _step(site: Site, op: str, *args: object, rows_of: Recipe | None = None) -> Recipe:
    return recipes.composed(op, args, {}, site.place, rows_of)


def _number_folds(folds: Value, site: Site) -> None:
    """Two folds stand for all in a loop. Outside it, they are the first and the last."""
    given = [site.object, None, site.arg(0, "X"), site.arg(1, "y"), site.arg(2, "groups")]
    pairs = items_of(folds)
    for number, sides in zip((0, -1)[-len(pairs) :], pairs, strict=False):
        fold = noted(recipes.FOLD, [number, *given], {}, site)
        for at, index in enumerate(items_of(sides)):
            if fold and isinstance(index, Table):
                index.recipe = noted(recipes.GET, [fold, at], {}, site)


def gather_fold(target: Table | None, key: Value, value: Value, site: Site) -> None:
    """After `target[key] = value`, which may store one fold's predictions at their rows."""
    rows, predicted = recipe_of(key), recipe_of(value)
    if not (target and target.predictions and target.kind == "array" and rows and predicted):
        return
    if rows.op == recipes.GET and rows.args[0].op == recipes.FOLD and rows.args[1] == 1:
        target.recipe = noted(recipes.POOLED, [predicted], {}, site, predicted)


def inner_fold(site: Site, estimator: Value, inputs: Value, labels: Value) -> Recipe | None:
    """The first fold of a call that deals the folds itself."""
    if not recipe_of(inputs) or not site.kwargs.keys() <= _CROSS_VALIDATION or site.args[3:]:
        return None
    given = [0, site.kwargs.get("cv"), estimator, inputs, labels, site.kwargs.get("groups")]
    return noted(recipes.FOLD, given, {"inside": True}, site)


def on_side(whole: Value, part: Value, fold: Recipe | None, side: int, site: Site) -> Value:
    """`part`, as one side of that fold of `whole`."""
    rows = fold and noted(recipes.GET, [fold, side], {}, site)
    if not isinstance(part, Table) or not rows:
        return part
    return recorded(recipes.TAKE, [whole, rows], {}, site, part.but)


def of_function(site: Site, work: Callable[[], Value]) -> Value:
    name, package = site.short_name, site.name.partition(".")[0]
    if package not in ("sklearn", "xgboost", "lightgbm"):
        return recording.of_function(site, work)
    result = work()
    if name == "train_test_split":
        return recording.of_split(site, result)
    if package == "sklearn" and site.declaration.role == "scores":
        data = [*site.args, *(site.kwargs[key] for key in _METRIC_DATA if key in site.kwargs)]
        others = (value for key, value in site.kwargs.items() if key not in _METRIC_DATA)
        if len(data) == 2 and not any(isinstance(value, Table) for value in others):
            recording.scored(result, data[0], data[1], site)
    elif name in _DRAWS:
        drawn = [
            recorded(_DRAWS[name], [given], site.kwargs, site, made.but)
            for given, made in zip(site.args, items_of(result), strict=False)
            if isinstance(made, Table)
        ]
        return Seq(drawn) if isinstance(result, Seq) else drawn[0] if drawn else result
    elif name in _SCALERS and len(site.args) == 1 and package == "sklearn":
        scaler = LibraryObject("transformer", f"sklearn.{_SCALERS[name]}", (), site.kwargs)
        if fit := noted(recipes.FIT, [scaler, *site.args], {}, site):
            return recorded("transform()", [fit, *site.args], {}, site, lambda: result)
    elif name in recipes.BUNDLED_TABLES:
        _from_bundled(result, site)
    elif isinstance(result, Bundle) and (site.args[2:] or site.kwargs.keys() - _BOOSTER_DATA):
        return map_tables(result, Table.but)  # its weights and the like are not recorded
    elif name == "log_evaluation" and isinstance(result, Unknown):
        result.recipe = noted(recipes.NEW, [site.name], {}, site)
    elif name == "train" and isinstance(result, LibraryObject):
        _trained_natively(result, site)
    return result


def _trained_natively(booster: LibraryObject, site: Site) -> None:
    """As the fit of an estimator."""
    settings, data = site.arg(0, "params"), site.arg(1, "dtrain", "train_set")
    watched = [items_of(each)[0] for each in items_of(site.arg(3, "evals", "valid_sets")) if each]
    bundles = [each.item for each in (data, *watched) if isinstance(each, Bundle)]
    is_known = site.kwargs.keys() <= _BOOSTER_TRAINING and len(site.args) <= 4
    if is_known and isinstance(settings, Map) and not settings.open and len(bundles) > len(watched):
        given = {"n_estimators": site.arg(2, "num_boost_round")}
        given["early_stopping_rounds"] = site.kwargs.get("early_stopping_rounds")
        own = {**settings.items, **{key: v for key, v in given.items() if v is not None}}
        blank = LibraryObject(booster.kind, site.name, (), own)
        options = {"eval_set": Seq(bundles[1:]), "callbacks": site.kwargs.get("callbacks") or Seq()}
        _fitted(booster, noted(recipes.FIT, [blank, *items_of(bundles[0])], options, site), site)


def _from_bundled(result: Value, site: Site) -> None:
    if site.kwargs.keys() - {"as_frame", "return_X_y"} or site.args:
        return

    frame = _step(site, recipes.BUNDLED, site.short_name)
    inputs = recipes.composed("drop()", (frame,), {"columns": "target"}, site.place, frame)
    labels, names = (
        _step(site, recipes.GET, frame, "target", rows_of=frame),
        _step(site, "columns", inputs),
    )
    if site.kwargs.get("as_frame") is not True:
        inputs, labels = (
            _step(site, "to_numpy()", each, rows_of=each) for each in (inputs, labels)
        )
    made = {"data": inputs, "target": labels, "frame": frame, "feature_names": names}
    parts = (
        result.items if isinstance(result, Map) else dict(zip(made, items_of(result), strict=False))
    )
    for key, recipe in made.items():
        if isinstance(part := parts.get(key), Table | Unknown):
            part.recipe = recipe
