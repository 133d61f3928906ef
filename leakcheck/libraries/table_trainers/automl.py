"""AutoGluon, FLAML and H2O."""

from __future__ import annotations

from collections.abc import Mapping

from leakcheck.flow.operations import indexing, learning, storage
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.running.handlers import PARENTS, attribute, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Library, LibraryObject, Map, Seq, Unknown, Value, items_of
from leakcheck.libraries.networks import choice_by
from leakcheck.libraries.pandas.frame_columns import drop_columns
from leakcheck.libraries.table_trainers.labelled_fits import (
    dealt,
    fit_table,
    inputs_for,
    own_validation,
    score_table,
    table_from,
    tune_on,
)

PARENTS.update(autogluon="predictor", flaml="predictor", h2o="predictor")

function("autogluon", "TabularDataset")(lambda site: table_from(first_argument(site), site))
function("h2o", "H2OFrame")(lambda site: table_from(first_argument(site), site))
function("h2o", "import_file upload_file")(lambda site: table_from(first_argument(site), site))


@method("predictor", "predict predict_proba")
def _predict(site: Site) -> Value:
    learner = site.object
    return learning.predict(site, learner, inputs_for(learner, first_argument(site), site))


def _without_ignored(table: Table, options: Mapping[str, Value], site: Site) -> Table:
    names = options.get("ignored_columns")
    return table if names is None else drop_columns(table, names, site)


@method("autogluon", "fit")
def _fit_autogluon(site: Site) -> Value:
    predictor, tuning = site.object, site.arg(None, "tuning_data")
    if tuning is None and predictor.short_name == "TabularPredictor":
        tuning = site.arg(1)
    table = table_from(site.arg(0, "train_data"), site)
    if isinstance(options := predictor.kwargs.get("learner_kwargs"), Map):
        table = _without_ignored(table, options.items, site)
    fit_table(site, predictor, table, predictor.option(0, "label"))
    tune_on(site, predictor, tuning, "search")
    predictor.attrs["is tuned apart"] = tuning is not None
    if (folder := predictor.kwargs.get("path")) is not None:
        storage.save(folder, predictor, site)
    return predictor


@function("autogluon", "TabularPredictor.load MultiModalPredictor.load")
def _load_predictor(site: Site) -> Value:
    saved = storage.load(site.arg(0, "path"), site)
    name = site.name.rpartition(".")[0]
    return saved if isinstance(saved, LibraryObject) else LibraryObject("autogluon", name)


@method("autogluon", "evaluate leaderboard fit_summary")
def _evaluate(site: Site) -> Value:
    predictor, data = site.object, site.arg(0, "data")
    if data is not None and site.name != "fit_summary":
        return score_table(site, predictor, data)
    return Unknown() if predictor.attrs.get("is tuned apart") else own_validation(site, predictor)


@method("autogluon", "evaluate_predictions")
def _evaluate_predictions(site: Site) -> Value:
    return learning.compare(site, "other", [site.arg(0, "y_true"), site.arg(1, "y_pred")])


@method("autogluon", "calibrate_decision_threshold")
def _calibrate(site: Site) -> Value:
    data, model = site.arg(0, "data"), site.object.model
    if data is not None and model:
        model.choices.append(choice_by(table_from(data, site), "threshold", site))
    return Unknown()


method("autogluon", "feature_importance refit_full persist")(lambda site: Unknown())


@method("flaml", "fit")
def _fit_flaml(site: Site) -> None:
    search, frame = site.object, site.arg(2, "dataframe")
    label = site.arg(3, "label")
    if frame is None:
        inputs = as_table(site.arg(0, "X_train", default=Unknown()), site)
        label = "the label"
        frame = inputs.assigned(label, learning.label_of(site.arg(1, "y_train"), site))
    model = fit_table(site, search, table_from(frame, site), label)
    model.gives_classes = {**search.kwargs, **site.kwargs}.get("task") == "classification"
    tune_on(site, search, site.kwargs.get("X_val"), "search")


@attribute("flaml", "best_loss best_result best_loss_per_estimator")
def _best_loss(site: Site) -> Value:
    model = site.object.model
    return Unknown() if model and model.choices else own_validation(site, site.object)


@method("frame", "split_frame")
def _split_frame(site: Site) -> Value:
    ratios = site.arg(0, "ratios")
    ways = len(ratios.items) + 1 if isinstance(ratios, Seq) else 2
    options = {"ratios": ratios, "random_state": site.arg(2, "seed")}
    return Seq(dealt(site.table, site, options, ways))


@method("frame", "rbind cbind")
def _bind(site: Site) -> Value:
    frames = Seq([site.table, *items_of(site.arg(0, "data"))])
    return site.call(Library("pandas.concat"), frames, axis=int(site.name == "cbind"))


method("table", "asfactor asnumeric ascharacter as_data_frame")(lambda site: site.table.but())


@method("h2o", "train")
def _train(site: Site) -> Value:
    """The label is taken out of `x` if it is there. With no label, nothing is supervised."""
    learner, names, label = site.object, site.arg(0, "x"), site.arg(1, "y")
    if label is None and not site.spread:
        return learner
    table = table_from(site.arg(2, "training_frame"), site)
    table = _without_ignored(table, {**learner.kwargs, **site.kwargs}, site)
    if names is not None and isinstance(label, str):
        table = indexing.select_columns(table, names, site).assigned(label, table.column(label))
    fit_table(site, learner, table, label)
    is_automl = learner.short_name == "H2OAutoML"
    if is_automl:  # it stops by cross-validation, unless that is switched off
        stops = learner.kwargs.get("nfolds") == 0
    else:
        stops = learner.kwargs.get("stopping_rounds") not in (None, 0)
    tune_on(site, learner, site.kwargs.get("validation_frame"), "early stopping" if stops else None)
    tune_on(site, learner, site.kwargs.get("leaderboard_frame"), "search")
    return learner


@method("h2o", "model_performance")
def _performance(site: Site) -> Value:
    """With no rows it gives the training metrics, which a forest measures out of bag."""
    learner, data = site.object, site.arg(0, "test_data")
    if data is not None:
        return score_table(site, learner, data)
    if site.kwargs.get("xval") is True:
        return own_validation(site, learner)
    may_be_forest = learner.short_name in ("H2ORandomForestEstimator", "H2OAutoML")
    if may_be_forest or site.kwargs.keys() - {"train"} or not learner.model:
        return Unknown()
    return score_table(site, learner, learner.attrs.get("its table"))


function("h2o", "get_leaderboard")(
    lambda site: site.run.attribute(site.arg(0), "leaderboard", site)
)
attribute("h2o", "leader")(lambda site: site.object)
attribute("h2o", "leaderboard")(_best_loss)
