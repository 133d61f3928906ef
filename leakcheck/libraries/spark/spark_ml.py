"""Spark ML, whose stages name the columns that they read and write."""

from __future__ import annotations

from leakcheck.facts.records import Column, StepKind
from leakcheck.facts.scales import AS_LABEL, AS_SCORES, Compared, ValueScale
from leakcheck.flow.operations import indexing, learning, model_outputs
from leakcheck.flow.operations.coercion import as_table
from leakcheck.flow.operations.unknown_calls import mark_of
from leakcheck.flow.running.handlers import PARENTS, attribute, first_argument, function, method
from leakcheck.flow.running.run import Site
from leakcheck.flow.state import lineage
from leakcheck.flow.state.table import Table, side_by_side
from leakcheck.flow.state.values import LibraryObject, Map, Seq, Unknown, Value, items_of, text_of
from leakcheck.libraries.estimators import described, kind_of
from leakcheck.libraries.roles.table_roles import fitted_step
from leakcheck.libraries.statsmodels_models import design

_RECODING = (StepKind.SCALER, StepKind.IMPUTER, StepKind.CODER)
_METRICS = {"areaUnderROC": "roc_auc", "areaUnderPR": "average_precision"} | {
    name: name for name in ("accuracy", "rmse", "mse", "mae", "r2")
}
_DEFAULT_METRICS = {"BinaryClassificationEvaluator": "areaUnderROC", "RegressionEvaluator": "rmse"}

PARENTS.update(
    (f"spark_{kind}", "spark_stage")
    for kind in ("step", "model", "evaluator", "pipeline", "search")
)
method("spark_stage", "write")(lambda site: LibraryObject("writer", args=[site.object]))


class _Vector:
    """The identity of an assembled column, which remembers what it holds."""

    def __init__(self, parts: Table) -> None:
        self.parts = parts


@method("spark_stage", "*")
def _accessor(site: Site) -> Value:
    """Spark gives each parameter, such as `labelCol`, a `setLabelCol` and a `getLabelCol`."""
    stage, verb, option = site.object, site.name[:3], site.name[3:4].lower() + site.name[4:]
    if verb == "set":
        given = site.kwargs if option == "params" else {option: first_argument(site)}
        stage.kwargs = {**stage.kwargs, **given}
        return stage
    if verb != "get" and site.name not in ("explainParam", "explainParams", "extractParamMap"):
        learning.escape([stage], mark_of(site).gap)
    return stage.kwargs.get(option, Unknown()) if verb == "get" else Unknown()


def _frame(site: Site) -> Table:
    return as_table(site.arg(0, "dataset"), site, "frame").but(dialect="spark", kind="frame")


@method("spark_step", "fit")
def _fit_step(site: Site) -> Value:
    fitted, how = site.object.copy(), site.object.declaration
    kind, rows = kind_of(fitted) or StepKind.STATELESS, _frame(site).rows
    fitted.step = fitted_step(site, kind, described(fitted), rows, how.supervised)
    return fitted


def _assembled(inputs: Table, site: Site) -> Column:
    return lineage.combined(inputs.every, site.place)._replace(identity=_Vector(inputs), steps=())


def _output(stage: LibraryObject, inputs: Table, site: Site) -> Column:
    if stage.short_name == "VectorAssembler":
        return _assembled(inputs, site)
    column = inputs.merged(site.place)
    if stage.declaration.step not in _RECODING:
        column = column._replace(origin=None, formula=None)
    return lineage.with_steps(column, (stage.step,) if stage.step else ())


class _AllNames(tuple[Value, ...]):
    """A frame's list of names, until the code changes it. `dropped` are not among them."""

    dropped: frozenset[str]


@attribute("spark", "columns")
def _columns(site: Site) -> Value:
    table, names = site.table, site.run.attribute(site.table.but(dialect=""), "columns", site)
    if isinstance(names, Seq) and table.rest and all(column.sure for column in table.every):
        names.items = whole = _AllNames(names.items)
        whole.dropped = table.dropped
    return names


def _inputs(table: Table, names: Value, site: Site) -> Table:
    if isinstance(names, Seq) and isinstance(whole := names.items, _AllNames):
        return table.without([*whole.dropped, *(key for key in table.columns if key not in whole)])
    return indexing.select_columns(table, names, site)


def _by_formula(stage: LibraryObject, table: Table, site: Site) -> Table:
    """`RFormula` assembles the features, and copies the label."""
    label, inputs = design(stage.kwargs["formula"], table, site.place)
    for name, column in (
        ("features", _assembled(inputs, site)),
        ("label", label.merged(site.place)),
    ):
        table = table.assigned(text_of(stage.kwargs.get(f"{name}Col", name)), column)
    return table


@method("spark_step", "transform")
def _transform(site: Site) -> Value:
    stage, table = site.object, _frame(site)
    if "formula" in stage.kwargs:
        return _by_formula(stage, table, site)
    default = "features" if stage.declaration.step is StepKind.SELECTOR else Unknown()
    inputs = stage.option(None, "inputCol", "inputCols", "featuresCol", default=default)
    outputs = items_of(stage.option(None, "outputCol", "outputCols", default=Unknown()))
    groups = items_of(inputs) if len(outputs) > 1 else [inputs]
    for names, output in zip(groups, outputs, strict=False):
        column = _output(stage, _inputs(table, names, site), site)
        table = table.assigned(text_of(output), column)
    return table


def _unpacked(table: Table, depth: int = 0) -> Table:
    """The table with each assembled column replaced by its parts."""
    vectors = {
        key: _unpacked(column.identity.parts, depth + 1).with_steps(column.steps)
        for key, column in table.columns.items()
        if isinstance(column.identity, _Vector) and depth < 4
    }
    plain = {key: column for key, column in table.columns.items() if key not in vectors}
    return side_by_side([table.but(columns=plain), *vectors.values()], "frame")


def _features(stage: LibraryObject, table: Table, site: Site) -> Table:
    name = stage.option(None, "featuresCol", default="features")
    return _unpacked(indexing.select_columns(table, name, site))


@method("spark_model", "fit")
def _fit_model(site: Site) -> Value:
    fitted, table = site.object.copy(), _frame(site)
    label = fitted.option(None, "labelCol", "ratingCol", default="label")
    labels = indexing.select_columns(table, label, site)
    learning.fit(site, fitted, _features(fitted, table, site), labels)
    return fitted


@method("spark_model", "transform evaluate")
def _predict(site: Site) -> Value:
    stage, table = site.object, _frame(site)
    output = learning.predict(site, stage, _features(stage, table, site))
    if site.name == "evaluate":
        return learning.score(site, "other", output.predictions)
    for name in ("prediction", "probability", "rawPrediction"):
        given = stage.kwargs.get(f"{name}Col", name)
        scale = ValueScale(AS_SCORES)
        if name == "prediction":
            classes = stage.model and stage.model.task == "classification"
            scale = ValueScale(AS_LABEL, classed_at=site.place if classes else None)
        table = table.assigned(text_of(given), output.merged(site.place)._replace(scale=scale))
    return table


@attribute("spark_model", "coefficients featureImportances summary")
def _inspect(site: Site) -> Value:
    if model := site.object.model:
        model.inference = True
    return Unknown()


@method("spark_pipeline", "fit")
def _fit_pipeline(site: Site) -> Value:
    table: Value = _frame(site)
    stages = Seq()
    fitted = LibraryObject("spark_pipeline", site.object.name, kwargs={"stages": stages})
    for stage in items_of(site.object.option(0, "stages")):
        is_fitted = isinstance(stage, LibraryObject) and (stage.step or stage.model)
        stage = stage if is_fitted else site.send(stage, "fit", table)
        stages.items = [*stages.items, stage]
        fitted.model = learning.model_of(stage) or fitted.model
        if not learning.model_of(stage):
            table = site.send(stage, "transform", table)
    return fitted


@method("spark_pipeline", "transform")
def _apply_pipeline(site: Site) -> Value:
    table: Value = _frame(site)
    for stage in items_of(site.object.option(0, "stages")):
        table = site.send(stage, "transform", table)
    return table


@method("spark_search", "fit")
def _search(site: Site) -> Value:
    """The best candidate is fitted again on all the rows that the search was given."""
    site.run.drafts.evaluates = True
    return site.send(site.object.option(0, "estimator"), "fit", _frame(site))


@attribute("spark_stage", "avgMetrics validationMetrics")
def _search_scores(site: Site) -> Value:
    learning.escape([site.object], mark_of(site).gap)
    return Unknown()


@method("spark_evaluator", "evaluate")
@function("pyspark", "MulticlassMetrics BinaryClassificationMetrics RegressionMetrics")
def _evaluate(site: Site) -> Value:
    table = _frame(site)
    predictions = [p for column in table.every for p in table.holding(column).predictions][-1:]
    name, overrides, compared = None, site.arg(1, "params"), None
    if isinstance(overrides, Map):
        name = next(iter(overrides.items.values()), None)
    elif isinstance(evaluator := site.receiver, LibraryObject):
        name = evaluator.kwargs.get("metricName", _DEFAULT_METRICS.get(evaluator.short_name))
        compared = _given_to(evaluator, table, site)
    metric = _METRICS.get(text_of(name), "other")
    return learning.score(site, metric, predictions, compared=compared)


def _given_to(evaluator: LibraryObject, table: Table, site: Site) -> Compared | None:
    ranks = evaluator.short_name == "BinaryClassificationEvaluator"
    default = "rawPrediction" if ranks else "prediction"
    name = text_of(evaluator.kwargs.get(f"{default}Col", default))
    if name not in table.columns:
        return None
    truth = table.holding(table.column(text_of(evaluator.kwargs.get("labelCol", "label"))))
    label = learning.label_of(truth, site)
    return model_outputs.compared(table.holding(table.columns[name]), label, site)
