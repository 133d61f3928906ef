"""Forecasters: darts, sktime, Prophet, Nixtla's, AutoGluon's and PyTorch Forecasting."""

from __future__ import annotations

from leakcheck.facts import algebra
from leakcheck.flow.operations import forecasts, indexing, learning, row_filters
from leakcheck.flow.operations.coercion import as_table, labelled, tables_in
from leakcheck.flow.operations.dispatch import is_class
from leakcheck.flow.operations.unknown_calls import unknown_call
from leakcheck.flow.running.handlers import PARENTS, construct, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.declarations import package_of
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import (
    Bundle,
    LibraryObject,
    Map,
    Seq,
    Slice,
    Unknown,
    Value,
    blend,
    items_of,
    pair,
    text_of,
)
from leakcheck.libraries.batches import named_rows
from leakcheck.libraries.networks import choice_by, parts_of, validate
from leakcheck.libraries.roles.catalogue import role
from leakcheck.libraries.table_trainers.horizons import mark_short_lags
from leakcheck.libraries.table_trainers.labelled_fits import dealt, table_from

PARENTS["series_model"] = "estimator"
_SERIES = ("series", "y", "df", "train_data", "data")
_COVARIATES = ("X", "past_covariates", "future_covariates")
_NIXTLA = ("statsforecast", "mlforecast", "neuralforecast")
_COLUMNS = {"prophet": ["yhat"], "autogluon": ["mean"]}


@role("forecaster")
def _forecaster(site: Site) -> Value:
    """A class that is fitted to a series, and predicts what follows it."""
    return construct(site, "series_model") if is_class(site) else unknown_call(site)


function("sktime", "make_reduction")(lambda site: construct(site, "series_model"))


@function("darts", "from_dataframe from_series from_csv from_values from_group_dataframe")
@function("autogluon", "TimeSeriesDataFrame from_data_frame from_path")
def _series(site: Site) -> Value:
    table = table_from(first_argument(site), site)
    names = site.arg(2 if site.short_name == "from_dataframe" else None, "value_cols")
    if names is not None:
        table = indexing.select_columns(table, Seq(items_of(names)), site)
    if package_of(site.name) == "autogluon":
        return table.but(dialect="time_series_frame")
    return Seq([table], open=True) if site.short_name == "from_group_dataframe" else table.but()


function("darts", "from_times_and_values")(lambda site: as_table(site.arg(1, "values"), site))


@method("table", "concatenate")
@function("darts", "concatenate")
def _join_series(site: Site) -> Value:
    """Forecasts that are joined are one forecast. A series that they extend keeps its rows."""
    parts = tables_in(Seq([site.receiver, site.arg(0)]))
    if not parts or site.arg(1, "axis", default=0) not in (0, "time"):
        return unknown_call(site)
    known = [part for part in parts if not part.predictions]
    return row_filters.stack_rows(known, site) if known else parts[0].but()


def _cut(table: Table, point: Value, site: Site) -> list[Table]:
    """Before and after a date, a position or a share of the length."""
    site.run.drafts.evaluates = True
    if isinstance(point, str):  # unlike a slice by labels, it gives each date to one side
        before = row_filters.between_labels(table, None, point, site, inclusive=False)
        return [before, row_filters.between_labels(table, point, None, site, inclusive=True)]
    if isinstance(point, float):
        point = algebra.length(table.rows).times(point)
    return [
        row_filters.select_rows(table, s, site) for s in (Slice(None, point), Slice(point, None))
    ]


@method("table", "split_before split_after drop_after drop_before")
def _split_series(site: Site) -> Value:
    before, after = _cut(site.table, first_argument(site), site)
    return {"drop_after": before, "drop_before": after}.get(site.name) or pair(before, after)


@method("time_series_frame", "train_test_split")
def _last_window(site: Site) -> Value:
    """AutoGluon's test side is the whole series, of which the last window is scored."""
    return pair(dealt(site.table, site, {"shuffle": False}, random=False)[0], site.table.but())


def _given_series(site: Site) -> Value:
    return site.arg(None, *_SERIES) or next(filter(tables_in, site.args), None)


def _as_inputs(series: Value, site: Site) -> Table:
    """Its past values, with whatever was learned for the covariates."""
    table = row_filters.as_windows(table_from(series, site), site).doubted()
    others = [*site.args[1:], *(site.kwargs.get(name) for name in _COVARIATES)]
    return table.with_steps(tuple(step for t in tables_in(Seq(others)) for step in t.steps))


def _fit_series(learner: LibraryObject, series: Value, site: Site) -> None:
    inputs = learner.attrs["its series"] = _as_inputs(series, site)
    table = table_from(series, site)
    is_named = "y" in table.columns or package_of(learner.name) in ("prophet", *_NIXTLA)
    values = table.holding(table.column("y")) if is_named else table
    learner.attrs["its values"] = values
    model = learning.fit_rows(site, learner, inputs.rows, inputs.features(), None)
    model.scale = learning.label_of(values, site).scale


@function("pmdarima", "auto_arima")
def _search_orders(site: Site) -> Value:
    learner = construct(site, "series_model")
    _fit_series(learner, site.arg(0, "y"), site)
    return learner


@method("series_model", "fit")
def _fit(site: Site) -> Value:
    learner = site.object
    _fit_series(learner, _given_series(site) or site.arg(0) or learner.kwargs.get("df"), site)
    given = site.arg(None, "val_series", "tuning_data")
    if given is not None and (model := learner.model):
        held = _as_inputs(given, site.having())
        held = held.but(rows=forecasts.after(model.rows, held.rows))
        validate(site, learner, model, held, ["loss"])
        options = learner.kwargs.get("pl_trainer_kwargs")
        callbacks = parts_of(options.items.get("callbacks") if isinstance(options, Map) else None)
        if "tuning_data" in site.kwargs:
            model.choices.append(choice_by(held, "search", site))
        elif any(callback.short_name == "EarlyStopping" for callback in callbacks):
            model.choices.append(choice_by(held, "early stopping", site))
    return learner


def _output_names(learner: LibraryObject) -> list[str]:
    """The columns that hold its forecasts, where it gives a table with dates beside them."""
    if package_of(learner.name) not in _NIXTLA:
        return _COLUMNS.get(package_of(learner.name), [])
    models = learner.option(0, "models")
    if isinstance(models, Map):
        return [text_of(name) for name in models.items]
    known = (each for each in items_of(models) if isinstance(each, LibraryObject))
    return [text_of(each.kwargs.get("alias", each.short_name)) for each in known]


def _named(output: Table, learner: LibraryObject, beside: Table | None = None) -> Table:
    table = beside or Table(output.rows, {}, "frame")
    for name in (names := _output_names(learner)):
        table = table.assigned(name, output.every[0])
    return table if names else output


def _ahead(learner: LibraryObject, site: Site, with_history: bool = False) -> Table:
    periods = Unknown()
    periods.maker = "forecast"
    future, past = as_table(periods, site), learner.attrs.get("its series")
    inputs = past.but(rows=future.rows) if isinstance(past, Table) else future
    output = learning.predict(site, learner, inputs)
    for prediction in output.predictions:
        prediction.ahead, prediction.with_history = True, with_history
    return _named(output, learner)


@method("series_model", "make_future_dataframe")
def _future(site: Site) -> Value:
    periods = Unknown()
    periods.maker = "all periods" if site.kwargs.get("include_history", True) else "later periods"
    return as_table(periods, site, "frame")


@method("series_model", "predict forecast fit_predict predict_interval predict_quantiles")
def _predict(site: Site) -> Value:
    learner, given = site.object, _given_series(site)
    if site.name in ("forecast", "fit_predict"):
        _fit_series(learner, given or learner.kwargs.get("df"), site)
    is_prophet = package_of(learner.name) == "prophet"
    known = site.arg(None, "X", "X_df", "futr_df") or site.arg(1)
    if is_prophet and isinstance(given, Table):  # it ignores the other columns
        known = given.keeping([text_of(name) for name in items_of(learner.attrs.get("regressors"))])
    mark_short_lags(learner.model, learner.attrs.get("its values"), known, site)
    if not is_prophet:
        return _ahead(learner, site)
    dates = table_from(given, site) if given is not None else None
    makers = {source.reader for source in dates.rows.sources} if dates else {"all periods"}
    if dates is None or makers & {"all periods", "later periods"}:
        return _ahead(learner, site, with_history="all periods" in makers)
    return _named(learning.predict(site, learner, _as_inputs(dates, site)), learner)


def _rolling(
    learner: LibraryObject, series: Value, start: Value, site: Site
) -> tuple[Table, Table]:
    """Refit it on each longer past, and predict what follows. Gives those rows, and the output."""
    table, twin = table_from(series, site), learner.copy()
    if start is None:
        start = Unknown()  # the cuts move
    past, later = _cut(table, start, site)
    _fit_series(twin, past, site)
    return later, learning.predict(site, twin, _as_inputs(later, site))


@method("series_model", "historical_forecasts backtest")
def _backtest(site: Site) -> Value:
    learner, series, start = site.object, _given_series(site), site.kwargs.get("start")
    if site.kwargs.get("retrain") is not False:
        output = _rolling(learner, series, start, site)[1]
    elif isinstance(start, Unknown):
        output = forecasts.aligned(_ahead(learner, site), table_from(series, site))
    else:
        table = table_from(series, site)
        later = table if start is None else _cut(table, start, site)[1]
        output = learning.predict(site, learner, _as_inputs(later, site))
    return learning.score(site, "other", output.predictions) if site.name == "backtest" else output


@method("series_model", "cross_validation")
def _cross_validate(site: Site) -> Value:
    learner = site.object
    later, output = _rolling(learner, _given_series(site) or learner.kwargs.get("df"), None, site)
    return _named(output, learner, beside=later)


@function("prophet", "cross_validation")
@function("sktime", "model_evaluation.evaluate")
def _validate_forecaster(site: Site) -> Value:
    learner = learning.learner_of(first_argument(site))
    if learner is None:
        return unknown_call(site)
    series = site.arg(2, "y") if site.short_name == "evaluate" else learner.attrs.get("its series")
    later, output = _rolling(learner, series, None, site)
    if site.short_name == "evaluate":
        return learning.score(site, "other", output.predictions)
    return _named(output, learner, beside=later)


@method("series_model", "evaluate leaderboard")
def _evaluate(site: Site) -> Value:
    if (series := _given_series(site)) is None:
        return Unknown()
    return learning.compare(site, "other", [_ahead(site.object, site), table_from(series, site)])


@function("prophet", "performance_metrics")
@function("utilsforecast", "evaluate mae mse rmse mape smape mase")
def _score_columns(site: Site) -> Value:
    """One table holds the truth, and a column for each model."""
    table = as_table(site.arg(0, "df"), site)
    outputs = [table.holding(column) for column in table.every if column.predictions]
    truth = table.without([key for key, column in table.columns.items() if column.predictions])
    scores = [learning.compare(site, "other", [output, truth]) for output in outputs[:1]]
    return blend(*scores) if scores else learning.compare(site, "other", [table, table])


@method("series_model", "add_regressor")
def _add_regressor(site: Site) -> Value:
    names = site.object.attrs
    names["regressors"] = Seq([*items_of(names.get("regressors")), site.arg(0, "name")])
    return site.object


_SETTINGS = "add_seasonality add_country_holidays"
method("series_model", _SETTINGS)(lambda site: site.object)
method("series_model", "plot plot_components")(lambda site: Unknown())


@function("pytorch_forecasting", "TimeSeriesDataSet")
def _windows(site: Site) -> Value:
    return labelled(_as_inputs(site.arg(0, "data"), site.having()))


@function("pytorch_forecasting", "from_dataset")
def _from_dataset(site: Site) -> Value:
    """Windows like those of another dataset, or a network that is shaped for it."""
    if "TimeSeriesDataSet" not in site.name:
        return LibraryObject("network", site.name.rpartition(".")[0])
    training, table = site.arg(0, "dataset"), _as_inputs(site.arg(1, "data"), site.having())
    is_last = site.kwargs.get("predict") is True or "min_prediction_idx" in site.kwargs
    if is_last and isinstance(training, Bundle):
        table = table.but(rows=forecasts.after(as_table(training, site).rows, table.rows))
    return labelled(table)


method("darts_data", "load")(lambda site: named_rows(site, site.object.name))
