"""Handlers whose effect is on a model or on the run, and not on a value."""

import pytest

SPARK = "import pyspark\nmodel = pyspark.ml.regression.LinearRegression(labelCol='y').fit(d)\n"


@pytest.mark.parametrize(
    "code", ["fitted.oob_score_", "np.isclose(guess, yb)", SPARK + "model.avgMetrics"]
)
def test_a_score_that_is_not_judged_lists_the_model(probed, code):
    assert not probed("").facts.models[-1].gaps
    assert probed(code).facts.models[-1].gaps


def test_a_look_at_coefficients_is_inference(probed):
    assert not probed(SPARK).facts.models[-1].inference
    assert probed(SPARK + "model.coefficients").facts.models[-1].inference


def test_a_model_may_be_what_mlflow_evaluates(probed):
    (model,) = probed("import mlflow\nmlflow.evaluate('runs:/1/model', d)").facts.models
    assert "scored elsewhere" in model.unfollowed


def test_a_network_with_embeddings_is_a_recommender(probed):
    code = "import keras\nkeras.Sequential([keras.layers.Embedding(9, 2)]).fit(Xa, ya)"
    assert probed(code).facts.models[-1].family == "recommender"


@pytest.mark.parametrize(
    ("name", "task", "family"),
    [
        ("LogisticRegression", "classification", "linear"),
        ("TabClassifier", "classification", None),
        ("TabRegressor", "regression", None),
        ("Forester", None, None),
    ],
)
def test_an_undeclared_class_is_judged_as_scikit_learn_names_its_own(probed, name, task, family):
    model = probed(f"import acme\nacme.{name}().fit(Xa, ya).predict(Xb)").facts.models[-1]
    assert (model.estimator.short_name, model.task, model.family) == (name, task, family)
