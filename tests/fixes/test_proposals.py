"""Each kind of fix, as a patch. The script must run before it and after it.

A line that starts with `-` is in the faulty script, and one with `+` in the fixed one. Where no
line changes, no fix is safe: the finding stays.
"""

import re
import textwrap
import warnings
from pathlib import Path

import numpy as np
import pytest

IMPORTS = """\
import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score, r2_score
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.model_selection import GroupShuffleSplit, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import LabelEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
import pandas as pd
"""
READ = 'df = pd.read_csv("orders.csv")\ny = df["late"]\n'
PARTS = {
    "PLAIN": 'X = df[["distance_km", "basket"]]',
    "SPLIT": "A, B, a, b = train_test_split(X, y, random_state=0)",
    "FIT": "model = LogisticRegression().fit(A, a)",
    "SCORE": "print(f1_score(b, model.predict(B)))",
}
PATCHES = dict(
    re.findall(
        r"(?ms)^== (.*?)\n(.*?)(?=^== |\Z)",
        Path(__file__).with_name("proposals.txt").read_text("utf-8"),
    )
)


def script(patch, sign):
    lines = (line[1:] for line in patch.splitlines() if line[:1] in (" ", sign))
    text = "".join(f"{line}\n" for line in lines)
    return (
        IMPORTS
        + READ * ("read_csv" not in text)
        + re.sub("|".join(PARTS), lambda word: PARTS[word[0]], textwrap.dedent(text))
    )


def run(source):
    with warnings.catch_warnings(action="ignore"):
        exec(source, {"__name__": "__main__"})


@pytest.mark.parametrize("name", PATCHES)
def test_fix(project, orders, name):
    rule, old, new = name.partition(":")[0], script(PATCHES[name], "-"), script(PATCHES[name], "+")
    for package in {"torch", "imblearn"} & set(re.findall(r"\w+", old)):
        pytest.importorskip(package)
    table = orders(300)
    table["rider"] = np.arange(300) // 5
    table["tip"] = table["basket"].round().where(table.index % 7 > 0) * 3 % 11
    table["street"] = [f"street {n * n % 211}" for n in range(300)]
    table["day"] = [f"2024-{n * 5 % 12 + 1}-{n // 12 + 1}" for n in range(300)]
    table["verdict"] = table["late"].map({0: "in time", 1: "too late"})
    table = table.drop(columns=[column for column in ("day", "verdict") if column not in name])
    declared = 'group = "rider"' if rule == "group-overlap" else 'time = "day"' * ("`day`" in name)
    settings = f'[[datasets]]\npath = "orders.csv"\n{declared}'
    project.write({"orders.csv": table, "train.py": old, "leakcheck.toml": settings})
    assert [found.rule for found in project.check(select=[rule]).findings][:1] == [rule]
    outcome = project.cli("check", "--select", rule, "--fix")
    assert Path("train.py").read_text() == new
    assert outcome.status == (old == new)
    run(old)
    run(new)
