import numpy as np
import pytest
from sklearn import metrics

from leakcheck.replay.scoring import Metric, Predictions

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("classes", [2, 5])
def test_replayed_metrics_agree_with_scikit_learn(seed, classes):
    """So few rows that a class may be absent from the truth or the predictions."""
    random = np.random.default_rng(seed)
    truth = np.r_[0, 1, random.integers(classes, size=8)]
    scores = random.dirichlet(np.ones(classes), 10)
    predicted = scores.argmax(axis=1)
    given = Predictions(np.arange(10), truth, predicted, scores)
    for name in ("precision", "recall", "f1"):
        for average in ("macro", "micro", "weighted", *["binary"] * (classes == 2)):
            function = getattr(metrics, f"{name}_score")
            expected = function(truth, predicted, average=average, pos_label=seed % 2)
            assert Metric(name, average, seed % 2).of(given) == pytest.approx(expected)
    aucs = [metrics.roc_auc_score(truth == code, scores[:, code]) for code in set(truth)]
    others = {
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "mcc": metrics.matthews_corrcoef(truth, predicted),
        "log_loss": metrics.log_loss(truth, scores, labels=range(classes)),
        "roc_auc": np.mean(aucs),
        "r2": metrics.r2_score(truth, predicted),
        "mape": metrics.mean_absolute_percentage_error(truth, predicted),
    }
    assert {name: Metric(name).of(given) for name in others} == pytest.approx(others)
