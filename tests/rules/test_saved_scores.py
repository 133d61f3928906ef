"""Saved predictions give the figures that a faulty call of a metric hides."""

import pandas as pd

SCRIPT = """
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, roc_auc_score
train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
model = LogisticRegression().fit(train[["a"]], train["y"])
said, chance = model.predict(test[["a"]]), model.predict_proba(test[["a"]])[:, 1]
print(precision_score(said, test["y"]), roc_auc_score(test["y"], said))
pd.DataFrame({"y_true": test["y"], "y_pred": said, "y_score": chance}).to_csv("said.csv")
"""


def test_both_figures(check):
    saved = pd.DataFrame({"y_true": [0, 0, 1, 1] * 30, "y_score": [0.1, 0.2, 0.3, 0.9] * 30})
    saved["y_pred"] = (saved["y_score"] > 0.5).astype(int)
    rules = ["swapped-metric-arguments", "auc-on-labels"]
    found = check({"train.py": SCRIPT, "said.csv": saved}, select=rules).findings
    assert [each.evidence[-1] for each in found] == [
        "in `said.csv`, precision is 1.000 and recall is 0.500",
        "in `said.csv`, ROC AUC is 0.750 from the classes and 1.000 from the scores",
    ]
