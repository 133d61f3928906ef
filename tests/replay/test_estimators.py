import pytest

from leakcheck.facts.terms import OPAQUE, Call, Reference
from leakcheck.replay import allowed
from leakcheck.replay.limits import MODEL_WORK, Unmeasurable, check_width, fit_work
from leakcheck.replay.rebuilding import Builder, Unbuildable


def build(name, *args, **kwargs):
    return Builder({}, True).build(call(name, *args, **kwargs))


def call(name, *args, **kwargs):
    return Call(f"sklearn.{name}", args, kwargs)


@pytest.mark.parametrize("name", ["os.system", "sklearn.FunctionTransformer", "mine.SVC"])
def test_only_listed_classes_are_built(name):
    with pytest.raises(Unbuildable):
        Builder({}, True).build(Call(name, ("echo",)))


def test_no_function_pattern_or_path_is_passed_on():
    given = {"input": "filename", "token_pattern": "(a+)+$", "analyzer": Reference("os.system")}
    built, blank = build("TfidfVectorizer", **given), build("TfidfVectorizer")
    assert built.get_params() == blank.get_params()
    assert not {"memory", "input", "n_jobs"} & {*allowed.PARAMETERS, *allowed.CAPS}


def test_a_search_cannot_set_what_a_call_cannot():
    pipeline = call("Pipeline", [("m", call("SVC"))])
    assert build("GridSearchCV", pipeline, {"memory": ["pickles"]}).memory is None
    search = build("GridSearchCV", call("RandomForestClassifier"), {"n_estimators": [10**9]})
    assert search.param_grid == [{"n_estimators": [500]}]


def test_unknown_arguments_keep_their_defaults_aloud():
    notes = {}
    assert Builder(notes, True).build(call("SVC", C=OPAQUE, kernel="linear")).C == 1
    assert list(notes) == ["`C` of `SVC` keeps its default"]


def test_work_counts_every_tree_of_nested_ensembles():
    forest = call("RandomForestClassifier", 500)
    one = fit_work(build("DecisionTreeClassifier", max_features="sqrt"), 5000, 20, 2)
    assert fit_work(Builder({}, True).build(forest), 5000, 20, 2) > 100 * one
    assert fit_work(build("BaggingClassifier", forest, 500), 500, 2, 2) > MODEL_WORK


def test_stacked_polynomials_are_refused():
    cubes = call("PolynomialFeatures", 3)
    with pytest.raises(Unmeasurable):
        check_width(build("make_pipeline", cubes, cubes), 1000, 10)
