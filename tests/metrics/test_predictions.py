import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from leakcheck.core.errors import InputError
from leakcheck.metrics.evaluation import PredictionOptions
from leakcheck.metrics.gathering import evaluate_file

KNOWN = ["1,1"] * 34 + ["1,0"] * 16 + ["0,1"] * 12 + ["0,0"] * 138


@pytest.fixture
def evaluate(tmp_path):
    def run(content, **options):
        path = tmp_path / "predictions.csv"
        if isinstance(content, dict):
            pd.DataFrame(content).to_csv(path, index=False)
        else:
            path.write_text("\n".join(content))
        return evaluate_file(path, PredictionOptions(**options))

    return run


def test_known_binary_answers(evaluate):
    found = evaluate(["y_true,y_pred", *KNOWN])
    rounded = {name: round(value, 3) for name, value in found.metrics.items()}
    assert rounded.items() >= {"accuracy": 0.86, "precision": 0.739, "recall": 0.68}.items()
    assert (rounded["f1"], found.baseline["accuracy"], found.positive) == (0.708, 0.75, "1")
    assert found.intervals["accuracy"] == pytest.approx((0.805, 0.901), abs=0.001)
    assert found.confusion.counts == ((138, 12), (16, 34))


def test_always_healthy(evaluate):
    found = evaluate({"label": ["healthy"] * 190 + ["failed"] * 10, "prediction": "healthy"})
    assert (found.metrics["accuracy"], found.metrics["recall"]) == (0.95, 0)
    assert found.positive == "failed"


def test_known_forecast_answers(evaluate):
    found = evaluate({"actual": [12, 7, 20, 15, 9], "forecast": [10, 8, 23, 14, 9]})
    assert found.task == "regression"
    assert (round(found.metrics["mae"], 2), round(found.metrics["rmse"], 2)) == (1.4, 1.73)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("classes", [2, 4])
def test_every_metric_agrees_with_scikit_learn(evaluate, seed, classes):
    random = np.random.default_rng(seed)
    truth = random.permutation(np.arange(60) % classes)
    weights = random.integers(1, 4, (60, classes)) + 2 * np.eye(classes)[truth] * (seed % 2)
    shares = weights / weights.sum(axis=1, keepdims=True)  # with many ties
    predicted = shares.argmax(axis=1)
    columns = {f"prob_{code}": shares[:, code] for code in range(classes)}
    found = evaluate({"y_true": truth, "y_pred": predicted, **columns})
    average = "binary" if classes == 2 else "macro"
    scores = shares[:, 1] if classes == 2 else shares
    indicators = truth if classes == 2 else np.eye(classes)[truth]
    own = [1] if classes == 2 else range(classes)
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "precision": metrics.precision_score(truth, predicted, average=average),
        "recall": metrics.recall_score(truth, predicted, average=average),
        "f1": metrics.f1_score(truth, predicted, average=average),
        "specificity": np.mean([metrics.recall_score(truth != c, predicted != c) for c in own]),
        "kappa": metrics.cohen_kappa_score(truth, predicted),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
        "roc_auc": metrics.roc_auc_score(indicators, scores),
        "average_precision": metrics.average_precision_score(indicators, scores),
        "log_loss": metrics.log_loss(truth, shares),
        "brier": ((indicators - scores) ** 2).sum() / 60,
    }
    assert found.metrics == pytest.approx(expected)
    for name, (low, high) in found.intervals.items():
        assert low - 1e-12 <= found.metrics[name] <= high + 1e-12


@pytest.mark.parametrize("seed", range(4))
def test_regression_metrics_agree_with_scikit_learn(evaluate, seed):
    random = np.random.default_rng(seed)
    truth = random.normal(seed, 3, 50)
    predicted = truth + random.normal(0, 2, 50)
    found = evaluate({"actual": truth, "forecast": predicted})
    functions = {
        "mae": metrics.mean_absolute_error,
        "mse": metrics.mean_squared_error,
        "rmse": metrics.root_mean_squared_error,
        "mape": metrics.mean_absolute_percentage_error,
        "r2": metrics.r2_score,
    }
    for figures, given in ((found.metrics, predicted), (found.baseline, [truth.mean()] * 50)):
        assert figures == pytest.approx({name: f(truth, given) for name, f in functions.items()})
    assert all(low < found.metrics[name] < high for name, (low, high) in found.intervals.items())


@pytest.mark.parametrize("score", [[0.9, 0.8, 0.7, 0.2, 0.1], [0.1, 0.2, 0.3, 0.8, 0.9]])
def test_scores_alone_are_of_the_class_that_they_rank_high_unless_one_is_named(evaluate, score):
    table = {"label": ["dog"] * 3 + ["cat"] * 2, "score": score}
    assert evaluate(table).metrics["roc_auc"] == 1
    assert evaluate(table, positive="cat").metrics["roc_auc"] == (score[0] < 0.5)


def test_scores_alone_are_cut_only_at_a_given_threshold(evaluate):
    table = {"label": [0, 0, 1, 1], "probability": [0.1, 0.4, 0.35, 0.8]}
    uncut = evaluate(table)
    assert list(uncut.metrics) == ["roc_auc", "average_precision", "log_loss", "brier"]
    assert (uncut.confusion, uncut.classes) == (None, ())
    found = evaluate(table, threshold=0.3)
    assert (found.metrics["recall"], found.metrics["roc_auc"]) == (1, 0.75)
    assert (0.3, 2 / 3, 1) in found.curve
    assert (uncut.threshold, found.threshold) == (None, 0.3)


@pytest.mark.parametrize(
    ("score", "first", "last"),
    [
        ([0.00113, 0.004, 0.02, 0.03171], 0.001, 0.0315),
        ([-3.21, 0, 1, 41.3], -3.5, 41),
        ([0.25] * 4, 0.25, 0.25),
        ([0.0] * 4, 0, 0),
    ],
)
def test_the_curve_spans_the_scores_own_range_in_round_steps(evaluate, score, first, last):
    curve = evaluate({"label": [0, 0, 1, 1], "score": score}).curve
    assert (curve[0].threshold, curve[-1].threshold, curve[0].recall) == (first, last, 1)


@pytest.mark.parametrize(
    ("score", "predicted", "cut"),
    [
        ([0.1, 0.5, 0.51, 0.9], [0, 0, 1, 1], 0.5),
        ([0.01, 0.0291, 0.0304, 0.2], [0, 0, 1, 1], 0.03),
        ([-2, -0.3, 0.1, 4], [0, 0, 1, 1], 0),
        ([0.1, 0.6, 0.4, 0.9], [0, 0, 1, 1], None),
        ([0.1, 0.2, 0.3, 0.4], [0, 0, 0, 0], None),
    ],
)
def test_the_cut_in_use_is_read_from_saved_predictions(evaluate, score, predicted, cut):
    assert evaluate({"y_true": [0, 1, 0, 1], "y_pred": predicted, "score": score}).threshold == cut


@pytest.mark.parametrize("score", [[0.9, 0.6, 0.45, 0.2], [0.9, 0.6, 0.55, 0.8]])
def test_scores_of_the_other_or_the_predicted_class_are_turned(evaluate, score):
    found = evaluate({"y_true": [0, 0, 1, 1], "y_pred": [0, 0, 1, 1], "score": score})
    assert found.metrics["roc_auc"] == 1
    assert "`score` is read as" in found.remarks[0]


def test_spellings_of_a_class_are_one(evaluate):
    assert evaluate(["y_true,y_pred", "True,1.0", "False,0.0", "True,0.0"]).rows == 3
    assert evaluate(["y_true,y_pred", "Cat,cat", "Dog,dog"]).metrics["accuracy"] == 1


def test_a_class_spelt_none_is_scored(evaluate):
    found = evaluate(["y_true,y_pred", *["None,None", "None,Mild", "Mild,Mild", "Bad,Bad"] * 10])
    assert (found.rows, found.metrics["accuracy"]) == (40, 0.75)


def test_only_the_test_side_is_scored(evaluate):
    rows = ["train,0,0", "train,1,1", "test,0,0", "test,1,1", "test,0,1", "test,1,0"]
    found = evaluate(["split,y_true,y_pred", *rows])
    assert (found.rows, found.metrics["accuracy"], found.training["accuracy"]) == (4, 0.5, 1)


def test_rows_with_no_truth_are_left_out_aloud(evaluate):
    found = evaluate(["y_true,y_pred", *KNOWN, ",1"])
    assert found.rows == 200
    assert found.remarks == ("`y_true` is missing in 1 of 201 rows, which are left out",)


def test_blocks_and_fragments_change_no_figure(evaluate, monkeypatch):
    random = np.random.default_rng(0)
    truth, score = random.integers(0, 2, 500), random.random(500).round(1)
    binary = {"y_true": truth, "y_pred": (score > 0.6).astype(int), "y_score": score}
    rising = np.arange(900) // 3  # only its first fragments fit into a byte
    files = [binary, {"y_true": rising, "y_pred": np.roll(rising, 1)}]
    whole = list(map(evaluate, files))
    monkeypatch.setattr("leakcheck.metrics.array_metrics._BLOCK", 7)
    monkeypatch.setattr("leakcheck.data.read.fragments.FRAGMENT_SIZE", 200)
    monkeypatch.setattr("leakcheck.data.read.fragments._SIZE_A_COLUMN", 1)
    for found, expected in zip(map(evaluate, files), whole, strict=True):
        assert found.metrics == pytest.approx(expected.metrics)
        assert np.allclose([*found.intervals.values()], [*expected.intervals.values()])
        assert (found.classes, found.threshold) == (expected.classes, expected.threshold)


def test_many_classes_have_no_matrix(evaluate):
    codes = np.arange(3000) % 1000
    found = evaluate({"label": codes, "prediction": codes})
    assert (len(found.classes), found.confusion, found.metrics["f1"]) == (1000, None, 1)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        ([], {}, "empty|no rows"),
        (["y_true,y_pred"], {}, "no rows"),
        (["y_true,y_pred", "1,1", "1,0"], {}, "`y_true` holds one class only"),
        (["y_true,y_pred", "1,1", "0,", "1,0"], {}, "missing in 1 of 3 rows, first in row 2"),
        (["a,b", "1,1", "0,0"], {}, "pass --truth; the columns are `a`, `b`"),
        (["label,pred_a,pred_b", "1,1,1", "0,0,0"], {}, "could be `pred_a` or `pred_b`"),
        (["y_true,y_pred", "1,1", "0,0"], {"truth": "y"}, "no truth column `y`"),
        (["y_true,y_pred", "cat,1", "dog,0"], {}, "no class in common"),
        (["y_true,y_pred", "1,1", "0,0"], {"positive": "yes"}, "no row has the positive class"),
        (["y_true,y_pred", "1,1", "0,0"], {"threshold": 0.3}, "pass --score"),
        (["actual,forecast", "1.5,1", "2.5,x"], {}, "`forecast` holds values that are not numbers"),
        (["actual,forecast", "1.5,1", "2.5,inf"], {}, "infinite|missing"),
    ],
)
def test_bad_input_names_its_cause(evaluate, lines, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(lines, **options)
