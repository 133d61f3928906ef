"""Messages name a model by its class, and quote only what the code says."""

import pytest

IMPORTS = """
import acme
from hydra.utils import instantiate
from sklearn.datasets import load_wine
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

class Own:
    def fit(self, X, y): return self
    def predict(self, X): return X
"""


@pytest.mark.parametrize(
    ("model", "mention", "name"),
    [
        ("make_pipeline(StandardScaler(), SVC())", "`SVC`", "SVC"),
        ("instantiate({'_target_': 'acme.Net'})", "`Net`", "Net"),
        ("make_pipeline(StandardScaler(), Own())", "the model", "an unknown model"),
        ("instantiate(acme.settings().model)", "the model", "an unknown model"),
    ],
)
def test_a_model_is_not_named_after_what_holds_or_makes_it(check, model, mention, name):
    fit = f"X, y = load_wine(return_X_y=True)\nm = {model}\nm.fit(X, y)\nprint(m.score(X, y))"
    report = check(IMPORTS + fit).to_dict()
    assert report["findings"][0]["message"].startswith(f"{mention} is scored only on")
    assert report["models"][0]["estimator"] == name


def test_rows_with_no_name_are_not_said_to_be_read(check):
    fit = "def train(X, y):\n    X = StandardScaler().fit_transform(X)\n"
    fit += "    print(cross_val_score(SVC(), X, y))\n"
    (finding,) = check(f"{IMPORTS}from sklearn.model_selection import *\n{fit}").findings
    assert not [step.note for step in finding.trace if "is read here" in step.note]
