"""PyCaret, whose functions act on the latest experiment."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.flow.operations import learning
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.paths import settled
from leakcheck.flow.state.table import Table, stacked
from leakcheck.flow.state.values import Library, LibraryObject, Seq, Unknown, Value, items_of
from leakcheck.libraries.pandas.frame_columns import drop_columns
from leakcheck.libraries.table_trainers.labelled_fits import (
    dealt,
    fit_table,
    inputs_for,
    own_validation,
    score_table,
    table_from,
)

_TASKS = ("classification", "regression")
_TRAINING = (
    "create_model compare_models tune_model ensemble_model blend_models stack_models "
    "calibrate_model automl"
)
_OUTPUTS = ("prediction_label", "prediction_score", "Label", "Score")


def _experiment(site: Site) -> LibraryObject | None:
    found = settled(site.receiver or site.run.singletons.get("pycaret"))
    return found if isinstance(found, LibraryObject) and "train" in found.attrs else None


def _side(experiment: LibraryObject, name: str, site: Site) -> Table:
    return table_from(settled(experiment.attrs[name]), site)


@function("pycaret", "setup")
@method("experiment", "setup")
def _setup(site: Site) -> Value:
    experiment = site.object if site.receiver else LibraryObject("experiment", site.name)
    task = next((task for task in _TASKS if task in experiment.name.lower()), None)
    if task is None:
        return unknown_call(site)
    table = table_from(site.arg(0, "data"), site)
    table = drop_columns(table, site.kwargs.get("ignore_features") or Seq(), site)
    if (given := site.kwargs.get("test_data")) is not None:
        train, test = table, table_from(given, site)
    else:
        options = {name: site.kwargs.get(name) for name in ("train_size", "session_id")}
        is_random = site.kwargs.get("data_split_shuffle") is not False
        train, test = dealt(table, site, options, random=is_random)
    label = site.arg(1, "target")
    experiment.attrs.update(train=train, test=test, target=label, task=task)
    experiment.kwargs = site.kwargs
    site.run.singletons["pycaret"] = experiment
    return experiment


def _fitted(experiment: LibraryObject, table: Table, site: Site) -> LibraryObject:
    learner, task = LibraryObject("predictor", "pycaret.model"), experiment.attrs["task"]
    learner.declaration = learner.declaration._replace(task=str(task))
    fit_table(site, learner, table, settled(experiment.attrs["target"]))
    return learner


@function("pycaret", _TRAINING)
@method("experiment", _TRAINING)
def _train(site: Site) -> Value:
    if not (experiment := _experiment(site)):
        return unknown_call(site)
    learner, settings = (
        _fitted(experiment, _side(experiment, "train", site), site),
        experiment.kwargs,
    )
    is_plain = settings.get("fold_strategy") in (None, "kfold", "stratifiedkfold")
    own_validation(site, learner, random=settings.get("fold_shuffle") is True, grouped=not is_plain)
    return Seq([learner], open=True) if site.kwargs.get("n_select", 1) != 1 else learner


@method("experiment", "save_model load_model")
def _stored(site: Site) -> Value:
    return site.call(Library(f"pycaret.classification.{site.name}"), *site.args, **site.kwargs)


@function("pycaret", "finalize_model")
@method("experiment", "finalize_model")
def _finalise(site: Site) -> Value:
    if not (experiment := _experiment(site)):
        return unknown_call(site)
    sides = [_side(experiment, name, site) for name in ("train", "test")]
    return _fitted(experiment, stacked(sides), site)


@function("pycaret", "predict_model")
@method("experiment", "predict_model")
def _predict(site: Site) -> Value:
    """It scores the hold-out, or other rows that have labels."""
    learner, data = learning.learner_of(items_of(site.arg(0, "estimator"))[0]), site.arg(1, "data")
    experiment = _experiment(site)
    if learner is None or (data is None and not experiment):
        return unknown_call(site)
    table = (
        _side(experiment, "test", site) if experiment and data is None else table_from(data, site)
    )
    is_kept_back = learner.model and algebra.division(learner.model.rows, table.rows)
    if data is None or is_kept_back:
        score_table(site, learner, table)
    output = learning.predict(site, learner, inputs_for(learner, table, site))
    for name in _OUTPUTS:
        table = table.assigned(name, output.merged(site.place))
    return table


_SHOWING = "plot_model evaluate_model interpret_model pull get_logs get_metrics models"
function("pycaret", _SHOWING)(lambda site: Unknown())
method("experiment", _SHOWING)(lambda site: Unknown())
