"""PySpark and its ML package, whose stages name the columns that they read and write."""

from __future__ import annotations

from leakcheck.flow import algebra, indexing, learning, lineage, selection, storage
from leakcheck.flow.coercion import as_table, column_from
from leakcheck.flow.facts import Step, StepKind
from leakcheck.flow.libraries.estimators import described
from leakcheck.flow.libraries.polars_frames import on
from leakcheck.flow.libraries.registry import (
    attribute,
    classes,
    construct,
    function,
    method,
    module,
    receiver,
)
from leakcheck.flow.run import Site
from leakcheck.flow.table import Table
from leakcheck.flow.values import Seq, Thing, Unknown, Value, items_of, text_of

_LEARNING = {
    StepKind.SCALER: "StandardScaler MinMaxScaler MaxAbsScaler RobustScaler",
    StepKind.IMPUTER: "Imputer",
    StepKind.ENCODER: "QuantileDiscretizer TargetEncoder",
    StepKind.VECTORISER: "CountVectorizer IDF Word2Vec",
    StepKind.REDUCER: "PCA",
    StepKind.SELECTOR: "ChiSqSelector UnivariateFeatureSelector VarianceThresholdSelector",
    StepKind.CODER: "StringIndexer OneHotEncoder OneHotEncoderEstimator VectorIndexer",
}
_SUPERVISED = ("ChiSqSelector", "UnivariateFeatureSelector", "TargetEncoder")
_METRICS = {
    "areaUnderROC": "roc_auc",
    "accuracy": "accuracy",
    "rmse": "rmse",
    "mae": "mae",
    "r2": "r2",
}

function("pyspark", "appName master config getOrCreate SparkSession SQLContext")(
    lambda _: Thing("session")
)
method("session", "*")(receiver)
attribute("session", "read")(receiver)
method("spark", "repartition coalesce alias checkpoint")(receiver)
method("spark", "count")(lambda site: algebra.length(site.receiver.rows))
method("spark", "show printSchema")(lambda site: None)
classes("pyspark", "Pipeline", "spark_pipeline")
classes("pyspark", "CrossValidator TrainValidationSplit", "spark_search")


@method("session", "csv parquet json load table sql createDataFrame")
def _read(site: Site) -> Value:
    given = site.arg(0, "path")
    if site.name == "createDataFrame":
        table = as_table(given, site, "frame")
    elif site.name in ("csv", "parquet", "load"):
        table = storage.read_table(given, site)
    else:
        table = Table.of(storage.source_of(given, site))
    return table.but(dialect="spark", kind="frame")


@method("spark", "withColumn")
def _with_column(site: Site) -> Value:
    table = site.receiver
    return table.assigned(text_of(site.arg(0)), column_from(on(table, site.arg(1, "col")), site))


@method("spark", "withColumnRenamed")
def _rename(site: Site) -> Value:
    return site.receiver.renamed({text_of(site.arg(0)): text_of(site.arg(1))})


@method("spark", "union unionAll unionByName")
def _union(site: Site) -> Value:
    return site.send(site.receiver, "append", site.arg(0))


@method("spark", "subtract exceptAll")
def _subtract(site: Site) -> Value:
    return selection.without_rows(site.receiver, site.arg(0), site)


@method("spark", "sample")
def _sample(site: Site) -> Value:
    replace = site.arg(0, "withReplacement") is True
    options = {"replace": replace, "random_state": site.arg(2, "seed")}
    return selection.sampled(site.receiver, site, options)


@method("spark", "randomSplit")
def _random_split(site: Site) -> Value:
    site.run.facts.evaluating.add(site.run.entry)
    table, weights = site.receiver, items_of(site.arg(0, "weights"))
    ways = max(2, len(weights))
    options = {"test_size": weights[-1] if weights else None, "random_state": site.arg(1, "seed")}
    split = selection.new_split(site, "randomSplit", table.rows, options, ways=ways)
    return Seq(selection.side_of(table, split, index) for index in range(ways))


module("pyspark.ml.feature")(lambda site: construct(site, "spark_step"))
module("pyspark.ml.evaluation")(lambda site: construct(site, "spark_evaluator"))
module("pyspark.ml.classification pyspark.ml.regression pyspark.ml.recommendation")(
    lambda site: construct(site, "spark_model")
)


@method("spark_step spark_model spark_evaluator spark_pipeline", "*")
def _setter(site: Site) -> Value:
    if not site.name.startswith("set") or len(site.name) < 4:
        learning.escape([site.receiver])
        return Unknown()
    site.receiver.kwargs[site.name[3].lower() + site.name[4:]] = site.arg(0)
    return site.receiver


def _frame(site: Site) -> Table:
    return as_table(site.arg(0, "dataset"), site, "frame").but(dialect="spark", kind="frame")


@method("spark_step", "fit")
def _fit_step(site: Site) -> Value:
    fitted, name = site.receiver.copy(), site.receiver.short_name
    kinds = (kind for kind, names in _LEARNING.items() if name in names.split())
    kind, rows = next(kinds, StepKind.STATELESS), _frame(site).rows
    fitted.step = Step(site.place, kind, described(fitted), rows, name in _SUPERVISED)
    return fitted


@method("spark_step", "transform")
def _transform(site: Site) -> Value:
    stage, table = site.receiver, _frame(site)
    inputs = stage.option(None, "inputCol", "inputCols", "featuresCol", default=Unknown())
    outputs = items_of(stage.option(None, "outputCol", "outputCols", default=Unknown()))
    groups = items_of(inputs) if len(outputs) > 1 else [inputs]
    for names, output in zip(groups, outputs, strict=False):
        column = indexing.select_columns(table, names, site).merged(site.place)
        table = table.assigned(
            text_of(output), lineage.with_steps(column, (stage.step,) if stage.step else ())
        )
    return table


def _features(stage: Thing, table: Table, site: Site) -> Table:
    return indexing.select_columns(
        table, stage.option(None, "featuresCol", default="features"), site
    )


@method("spark_model", "fit")
def _fit_model(site: Site) -> Value:
    fitted, table = site.receiver.copy(), _frame(site)
    label = fitted.option(None, "labelCol", "ratingCol", default="label")
    learning.fit(
        site, fitted, _features(fitted, table, site), indexing.select_columns(table, label, site)
    )
    return fitted


@method("spark_model", "transform evaluate")
def _predict(site: Site) -> Value:
    table = _frame(site)
    output = learning.predict(site, site.receiver, _features(site.receiver, table, site))
    if site.name == "evaluate":
        return learning.score(site, "other", output.predictions)
    for name in ("prediction", "probability", "rawPrediction"):
        table = table.assigned(name, output.merged(site.place))
    return table


@method("spark_pipeline", "fit transform")
def _pipeline(site: Site) -> Value:
    table: Value = _frame(site)
    stages = []
    for stage in items_of(site.receiver.option(0, "stages")):
        stages.append(site.send(stage, "fit", table) if site.name == "fit" else stage)
        if site.name == "transform" or not learning.model_of(stages[-1]):
            table = site.send(stages[-1], "transform", table)
    return (
        Thing("spark_pipeline", site.receiver.name, [Seq(stages)]) if site.name == "fit" else table
    )


@method("spark_search", "fit")
def _search(site: Site) -> Value:
    site.run.facts.evaluating.add(site.run.entry)
    best = site.send(site.receiver.option(0, "estimator"), "fit", _frame(site))
    if isinstance(best, Thing):
        best.attrs["bestModel"] = best
    return best


@method("spark_evaluator", "evaluate")
def _evaluate(site: Site) -> Value:
    predictions = [p for column in _frame(site).every for p in column.predictions][-1:]
    metric = _METRICS.get(text_of(site.receiver.kwargs.get("metricName")), "other")
    return learning.score(site, "other" if site.args[1:] else metric, predictions)
