"""Each library's own way to ask for accuracy, and for a metric that sees the rare class."""

import numpy as np
import pandas as pd
import pytest

SPARK = """
from pyspark.ml.classification import GBTClassifier
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import SparkSession
frame = SparkSession.builder.getOrCreate().read.csv("welds.csv", header=True)
frame = VectorAssembler(inputCols=["heat", "gap"], outputCol="features").transform(frame)
train, test = frame.select("features", "label").randomSplit([0.8, 0.2], 1)
judge = MulticlassClassificationEvaluator(metricName="accuracy")
print(judge.evaluate(GBTClassifier().fit(train).transform(test)))  # REPORT
"""
TRAINER = """
import evaluate
from datasets import load_dataset
from transformers import AutoModelForSequenceClassification, Trainer
parts = load_dataset("csv", data_files="welds.csv")["train"].train_test_split(0.2, seed=1)
def measure(output):
    logits, labels = output
    return evaluate.load("accuracy").compute(predictions=logits.argmax(-1), references=labels)
net = AutoModelForSequenceClassification.from_pretrained("base")
trainer = Trainer(net, train_dataset=parts["train"], compute_metrics=measure)
trainer.train()
print(trainer.evaluate(parts["test"]))  # REPORT
"""
LIGHTNING = """
import lightning, pandas, torch
from torch.utils.data import DataLoader, TensorDataset, random_split
from torchmetrics import functional
frame = pandas.read_csv("welds.csv")
data = TensorDataset(torch.tensor(frame[["heat", "gap"]].values), torch.tensor(frame["label"]))
train, test = random_split(data, [0.8, 0.2], torch.Generator().manual_seed(1))
class Inspector(lightning.LightningModule):
    def __init__(self):
        self.body = torch.nn.Linear(2, 1)
    def test_step(self, batch, index):
        self.log("result", functional.accuracy(self.body(batch[0]), batch[1], task="binary"))
trainer, net = lightning.Trainer(), Inspector()
trainer.fit(net, DataLoader(train))
trainer.test(net, DataLoader(test))  # REPORT
"""
KERAS = """
import keras, pandas, tensorflow as tf
frame = pandas.read_csv("welds.csv")
rows = tf.data.Dataset.from_tensor_slices((frame[["heat", "gap"]].values, frame["label"]))
net = keras.Sequential([keras.layers.Dense(1)])
net.compile("adam", "binary_crossentropy", metrics=["accuracy"])
net.fit(rows.skip(200).batch(8))
print(net.evaluate(rows.take(200).batch(8)))  # REPORT
"""
CATBOOST = """
import catboost, polars
frame = polars.read_csv("welds.csv")
pool = catboost.Pool(frame.select("heat", "gap"), frame["label"])
print(catboost.cv(pool, {"eval_metric": "accuracy"}))  # REPORT
"""


@pytest.mark.parametrize(
    "script",
    [SPARK, TRAINER, LIGHTNING, KERAS, CATBOOST],
    ids=["spark", "trainer", "lightning", "keras", "catboost"],
)
def test_accuracy_alone(project, twins, script):
    random = np.random.default_rng(0)
    heat, gap = random.normal(size=(2, 600)).round(3)
    label = (random.random(600) < 0.05).astype(int)
    project.write({"welds.csv": pd.DataFrame({"heat": heat, "gap": gap, "label": label})})
    twins(script.replace("REPORT", "expect: accuracy-on-imbalanced"), "accuracy", "recall")
