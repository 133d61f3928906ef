"""A class name that few rows hold reaches no output."""

import pandas as pd
import pytest
from sklearn.metrics import classification_report

from leakcheck.output.html import page

CANARY = "test.canary@example.org"
COMMON = ["cat", "dog"] * 15
TABLES = {
    "one of many": {"y_true": [*COMMON, CANARY], "y_pred": [*COMMON, CANARY]},
    "only predicted": {"y_true": [*COMMON, "cat"], "y_pred": [*COMMON, CANARY]},
    "never found": {"y_true": ["cat"] * 20 + [CANARY] * 5, "y_pred": "cat"},
    "turned scores": {"y_true": ["cat"] * 20 + [CANARY], "score": [0.9] * 20 + [0.1]},
    "scores": {"y_true": ["cat"] * 20 + [CANARY], "score": [0.1] * 20 + [0.9]},
    "sides": {
        "y_true": ["cat", "cat", CANARY] * 2,
        "y_pred": ["cat", "cat", CANARY] * 2,
        "split": ["train"] * 3 + [CANARY] * 3,
    },
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    "options", [[], ["--positive", "cat"], ["--positive", "absent"], ["--threshold", "0.5"]]
)
def test_saved_predictions(project, table, options):
    project.write({"p.csv": pd.DataFrame(TABLES[table]), "m.json": '{"recall": 0.0, "f1": 1.0}'})
    command = ["metrics", "p.csv", "--claims", "m.json", *options]
    text, data = project.cli(*command), project.cli(*command, "--format", "json")
    assert text.status != 2 or options
    shown = [text.out, text.err, data.out, page(data.json) if data.out else ""]
    assert "canary" not in "".join(shown)


def test_common_names_and_codes_are_shown(project):
    labels = [*COMMON, CANARY, "1"]
    project.write({"p.csv": pd.DataFrame({"y_true": labels, "y_pred": labels})})
    (evaluation,) = project.cli("metrics", "p.csv", "--format", "json").json["evaluations"]
    assert evaluation["confusion"]["labels"] == ["1", "cat", "dog", "(rare #4)"]


def test_a_stored_report(check):
    printed = classification_report([*COMMON, CANARY], [*COMMON, CANARY])
    code = "from sklearn.metrics import *\nprint(classification_report(truth, guess))"
    report = check({"a.ipynb": [(code, printed)]}).to_dict()
    assert len(report["evaluations"][0]["classes"]) == 3
    assert "canary" not in str(report)
