import pytest

START = """
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import StandardScaler, StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("tolls").enableHiveSupport().getOrCreate()
frame = spark.read.option("header", True).csv("tolls.csv").na.drop()
assemble = VectorAssembler(inputCols=["axles", "x"], outputCol="features")
learner = LogisticRegression(labelCol="evaded")
judge = BinaryClassificationEvaluator(labelCol="evaded")
order = Window.partitionBy("gate").orderBy("time")
"""
SPLIT = "\ntrain, test = frame.randomSplit([0.8, 0.2], seed=1)\n"
BY_DATE = """
train, test = frame.where("time < '2024-01-01'"), frame.where(frame.time >= "2024-01-01")
"""
RUN = """
model = Pipeline(stages=[assemble, learner]).fit(train)  # FIT
print(judge.evaluate(model.transform(test), {judge.metricName: "areaUnderPR"}))
"""


def test_pipeline_of_steps_fitted_on_all_rows(twins):
    script = """
scale = StandardScaler(inputCol=assemble.getOutputCol(), outputCol="scaled")
steps = Pipeline().setStages([assemble, scale]).fit(frame)  # expect: fit-before-split
model = learner.setFeaturesCol("scaled").fit(steps.transform(train))
print(judge.evaluate(model.transform(steps.transform(test))))
"""
    twins(START + SPLIT + script, "fit(frame)", "fit(train)")


def test_indexer_fitted_again_on_the_test_rows(twins):
    script = """
index = StringIndexer(inputCol="gate", outputCol="x")
fitted = index.fit(train)
train, test = fitted.transform(train), index.fit(test).transform(test)  # expect: fit-on-test
"""
    twins(START + SPLIT + script + RUN, "index.fit(test)", "fitted")


@pytest.mark.parametrize(
    "change",
    [
        "frame.fillna({'x': frame.select(F.mean('x')).collect()[0][0]})",
        "frame.na.fill(frame.agg(F.avg('x').alias('m')).first()['m'], ['x'])",
        "frame.fillna(frame.agg({'x': 'mean'}).first()[0], subset=['x'])",
        "frame.fillna(frame.approxQuantile('x', [0.5], 0)[0])",
        "frame.withColumn('x', F.avg('evaded').over(Window.partitionBy('gate')))",
        "frame.join(frame.groupBy('gate').agg(F.mean('evaded').alias('x')), 'gate', 'left')",
    ],
)
def test_statistics_of_all_rows(twins, change):
    script = f"frame = {change}  # expect: fit-before-split"
    twins(START + script + SPLIT + RUN, change, "frame.na.fill(0)")


@pytest.mark.parametrize(
    "ahead", ["F.lead('load').over(order)", "F.avg('load').over(order.rowsBetween(-2, 2))"]
)
def test_later_rows(twins, ahead):
    script = f"frame = frame.withColumn('x', {ahead})  # expect: future-in-features"
    twins(START + script + BY_DATE + RUN, ahead, "F.avg('evaded').over(order.rowsBetween(-7, -1))")


def test_window_includes_the_label(twins):
    script = "frame = frame.withColumn('x', F.avg('evaded').over(order.rowsBetween(-7, 0)))"
    run = RUN.replace("# FIT", "# expect: label-in-features")
    twins(START + script + BY_DATE + run, "-7, 0", "-7, -1")


def test_lagged_rows_split_at_random(twins):
    script = "frame = frame.withColumn('x', F.lag('evaded', 1).over(order))"
    split = SPLIT.rstrip() + "  # expect: shuffled-time-split"
    twins(START + script + split + RUN, SPLIT.strip(), BY_DATE)


def test_label_among_all_columns(twins):
    script = """
names = [name for name in ["axles", "evaded"] if name != "label"]
assemble = VectorAssembler().setInputCols(names).setOutputCol("features")
"""
    run = RUN.replace("# FIT", "# expect: label-in-features")
    twins(START + script + SPLIT + run, '!= "label"', '!= "evaded"')


@pytest.mark.parametrize(
    "copies",
    [
        "rare.sample(True, 9.0, 1).unionAll(frame.filter(F.col('evaded') == 0))",
        "frame.union(rare)",
        "frame.union(rare.withColumn('copy', F.explode(F.array([F.lit(i) for i in range(5)]))))",
    ],
)
def test_oversampled_before_the_split(twins, copies):
    script = f"""
rare = frame.filter(F.col("evaded") == 1)
frame = {copies}  # expect: resample-before-split
"""
    twins(START + script + SPLIT + RUN, copies, "frame")


@pytest.mark.parametrize("draw", ["sample(0.2, 1)", "sampleBy('evaded', {0: 0.2, 1: 0.2}, 1)"])
def test_sample_left_in_the_training_rows(twins, draw):
    script = f"train, test = frame.sample(False, 0.8, 2), frame.{draw}\n"
    run = RUN.replace("# FIT", "# expect: train-test-overlap")
    edits = ("\nmodel =", "\ntrain = frame.subtract(test)\nmodel =")
    twins(START + script + run, *edits)


def test_search_over_all_rows_saved_and_loaded(twins):
    train = """
search = CrossValidator(estimator=Pipeline(stages=[assemble, learner]), evaluator=judge)
best = search.fit(frame).bestModel  # expect: train-test-overlap
best.write().overwrite().save("model")
"""
    report = 'print(judge.evaluate(PipelineModel.load("model").transform(test)))'
    files = {"train.py": START + SPLIT + train, "report.py": START + SPLIT + report}
    twins(files, "fit(frame)", "fit(train)")


def test_accuracy_counted_by_hand(twins):
    script = """
guesses = Pipeline(stages=[assemble, learner]).fit(train).transform(train)
right = guesses.filter(guesses.evaded == guesses.prediction).count()  # expect: no-holdout
print(right / guesses.count())
"""
    twins(START + SPLIT + script, "transform(train)", "transform(test)")


def test_error_computed_by_sql_functions(twins):
    script = """
train, test = frame.filter(F.year("time") < 2024), frame.filter(F.year("time") >= 2024)
guesses = Pipeline(stages=[assemble, learner]).fit(train).transform(train)
guesses.agg(F.avg(F.abs(F.col("prediction") - F.col("evaded")))).show()  # expect: no-holdout
"""
    twins(START + script, "transform(train)", "transform(test)")
