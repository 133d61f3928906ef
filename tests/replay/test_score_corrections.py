"""Both audited scores are those that the faulty script and its fixed twin print."""

import numpy as np
import pandas as pd
import pytest

import leakcheck

START = """
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import *
from sklearn.model_selection import cross_val_predict, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler

d = pd.read_csv("d.csv")
X, X2, y, y2, late, late2 = train_test_split(d[["a", "b"]], d["y"], d["late"], random_state=0)
"""
CLASSIFIER = "model = LogisticRegression().fit(X, late)\n"
LOGGED = "said = Ridge().fit(X, np.log1p(y)).predict(X2)\n"
SCALED = """scaler = StandardScaler()
said = Ridge().fit(X, scaler.fit_transform(y.to_numpy().reshape(-1, 1))).predict(X2).reshape(-1, 1)
"""
FOLDS = 'cross_val_score(LogisticRegression(), d[["a", "b"]], d["late"], scoring={}).mean()'
TWINS = [
    (CLASSIFIER, "recall_score({})", "model.predict(X2), late2", "late2, model.predict(X2)"),
    ("said = Ridge().fit(X, y).predict(X2)\n", "r2_score({})", "said, y2", "y2, said"),
    (CLASSIFIER, "roc_auc_score(late2, model.{})", "predict(X2)", "predict_proba(X2)[:, 1]"),
    (CLASSIFIER, "average_precision_score(late2, model.predict_proba(X2)[:, 1]{})", " > 0.3", ""),
    ("", FOLDS, "make_scorer(roc_auc_score)", '"roc_auc"'),
    (LOGGED, "mean_absolute_error(y2, {})", "said", "np.expm1(said)"),
    (LOGGED, "r2_score({}, np.expm1(said))", "np.log1p(y2)", "y2"),
    (SCALED, "mean_absolute_error(y2, {})", "said", "scaler.inverse_transform(said)"),
]


@pytest.fixture
def audit(project, monkeypatch):
    random = np.random.default_rng(0)
    a, b, noise = random.normal(size=(3, 600))
    table = {"a": a, "b": b, "y": np.exp(3 + (a + noise) / 3), "late": (b + noise > 0.4) * 1}
    monkeypatch.chdir(project.root)

    def run(code):
        project.write({"d.csv": pd.DataFrame(table), "train.py": START + code})
        return [found for found in leakcheck.audit(".").findings if found.severity != "note"]

    return run


def printed(code):
    names = {}
    exec(START + code, names)
    return names["score"]


@pytest.mark.parametrize(("before", "score", "faulty", "fixed"), TWINS)
def test_twins(audit, before, score, faulty, fixed):
    faulty, fixed = (f"{before}score = {score.format(part)}\n" for part in (faulty, fixed))
    (found,) = audit(faulty)
    assert found.impact, found.unmeasured
    figures = found.impact.as_written, found.impact.corrected
    assert figures == pytest.approx((printed(faulty), printed(fixed)))


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (CLASSIFIER + "classification_report(model.predict(X2), late2)", "one for each class"),
        (CLASSIFIER + "model.score(X2, model.predict(X2))", "no true labels"),
        ("r2_score(y2, Ridge().fit(X, np.log(y + 9)).predict(X2))", "cannot be undone"),
    ],
)
def test_no_figure_where_none_is_right(audit, code, reason):
    (found,) = audit(code)
    assert not found.impact and reason in found.unmeasured
