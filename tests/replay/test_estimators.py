import numpy as np
import pandas as pd
import pytest

from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts.terms import OPAQUE
from leakcheck.replay import allowed, rebuilding
from leakcheck.replay.limits import MODEL_WORK, fit_work


def build(name, *args, **kwargs):
    return rebuilding.build(f"sklearn.{name}", args, kwargs)


@pytest.mark.parametrize("name", ["os.system", "sklearn.fetch_openml", "mine.SVC", "catboost.Pool"])
def test_only_listed_classes_are_built(name):
    with pytest.raises(Refused):
        rebuilding.build(name, ("echo",), {})


@pytest.mark.parametrize("given", [{"input": "filename"}, {"token_pattern": "(a+)+$"}])
def test_no_pattern_or_path_is_passed_on(given):
    with pytest.raises(Refused):
        build("TfidfVectorizer", **given)
    assert not {"memory", "input", "n_jobs", "pattern"} & {*allowed.PARAMETERS, *allowed.CAPS}


@pytest.mark.parametrize("grid", [{"memory": ["pickles"]}, {"m__n_estimators": [10**9]}])
def test_a_search_cannot_set_what_a_call_cannot(grid):
    with pytest.raises(Refused):
        build("GridSearchCV", build("Pipeline", [("m", build("RandomForestClassifier"))]), grid)


def test_an_unknown_argument_is_refused_unless_it_changes_no_prediction():
    with pytest.raises(Refused, match="`C` of `SVC` is not known"):
        build("SVC", C=OPAQUE)
    assert build("RandomForestClassifier", n_jobs=OPAQUE).n_jobs is None


def test_work_counts_every_tree_of_nested_ensembles():
    forest = build("RandomForestClassifier", 500)
    one = fit_work(build("DecisionTreeClassifier", max_features="sqrt"), 5000, 20, 2)
    assert fit_work(forest, 5000, 20, 2) > 100 * one
    assert fit_work(build("BaggingClassifier", forest, 500), 500, 2, 2) > MODEL_WORK


@pytest.mark.parametrize(
    ("name", "options", "is_quick"),
    [
        ("StandardScaler", {}, True),
        ("LogisticRegression", {}, True),
        ("LogisticRegression", {"solver": "newton-cholesky"}, False),
        ("LinearRegression", {}, False),
    ],
)
def test_a_wide_table_is_slow_only_to_factorise(name, options, is_quick):
    assert (fit_work(build(name, **options), 2000, 5000, 2) < MODEL_WORK / 10) == is_quick


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("strategy", ["auto", "all", 0.8])
@pytest.mark.parametrize(
    "name",
    [
        "over_sampling.SMOTE",
        "over_sampling.ADASYN",
        "combine.SMOTEENN",
        "combine.SMOTETomek",
        "over_sampling.RandomOverSampler",
        "under_sampling.RandomUnderSampler",
    ],
)
def test_samplers_draw_the_rows_that_imbalanced_learn_does(name, strategy, classes):
    module, _, kind = name.partition(".")
    theirs = getattr(pytest.importorskip(f"imblearn.{module}"), kind)
    random = np.random.default_rng(classes)
    table = pd.DataFrame({"a": random.normal(size=90), "b": random.integers(9, size=90)})
    table["c"] = table["a"] > 0
    labels = pd.Series(random.permutation([1] * 60 + [0] * 18 + [2] * 12) % classes)
    options = {"sampling_strategy": "auto" if classes > 2 else strategy, "random_state": 3}
    ours = rebuilding.build(f"imblearn.{name}", (), options).resample(table, labels)
    inputs, expected = theirs(**options).fit_resample(table, labels)
    pd.testing.assert_frame_equal(ours.inputs.reset_index(drop=True), inputs.reset_index(drop=True))
    assert list(ours.labels) == list(expected)
