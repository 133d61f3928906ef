"""A file's fill statistics are displayed together, and stay findings of their own."""

import re

import numpy as np
import pandas as pd
import pytest

FILLS = """\
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

flats = pd.read_csv("flats.csv")
flats["area"] = flats["area"].fillna(flats["area"].mean())
flats["floor"] = flats["floor"].fillna(flats["floor"].median())
flats["age"] = flats["age"].fillna(flats["age"].max())
X = StandardScaler().fit_transform(flats[["area", "floor", "age"]])
X_train, X_test, y_train, y_test = train_test_split(X, flats["rent"], random_state=0)
print(Ridge().fit(X_train, y_train).score(X_test, y_test))
"""
TOGETHER = "fill statistics learn from rows that are later held out"


@pytest.fixture
def flats(project):
    values = np.random.default_rng(0).normal(size=(400, 4))
    table = pd.DataFrame(values, columns=["area", "floor", "age", "rent"])
    table["rent"] += table["area"] + table["floor"]
    table.iloc[::7, :3] = None
    project.write({"train.py": FILLS, "flats.csv": table})
    return project


def headings(text):
    return re.findall(r"^\w+\[fit-before-split\]: (.*)", text, re.MULTILINE)


def test_the_terminal_shows_them_in_one_trace_and_counts_each(flats):
    text = flats.cli("check").out
    together, scaler = headings(text)
    assert together == f"3 {TOGETHER}" and "`StandardScaler`" in scaler
    block = text.partition("\n\n")[0]
    assert re.findall(r"^ ?(\d+) \|", block, re.MULTILINE)[:5] == ["6", "7", "8", "9", "11"]
    assert len(re.findall(r"\^ the `\w+` learns", block)) == 3
    assert "4 warnings" in text


def test_json_and_sarif_keep_each(flats):
    findings = flats.cli("check", "--format", "json").json["findings"]
    assert [(each["line"], each["group"]) for each in findings] == [
        *((line, TOGETHER) for line in (7, 8, 9)),
        (10, None),
    ]
    assert len(flats.cli("check", "--format", "sarif").json["runs"][0]["results"]) == 4


def test_a_comment_answers_one_and_a_lone_one_has_its_own_message(flats):
    flats.edit("train.py", ".mean())", ".mean())  # leakcheck: ignore[fit-before-split]")
    assert headings(flats.cli("check").out)[0] == f"2 {TOGETHER}"
    flats.edit("train.py", ".max())", ".max())  # leakcheck: ignore[fit-before-split]")
    assert headings(flats.cli("check").out)[0].startswith("the `median` learns")


def test_each_file_has_its_own_group(flats):
    flats.write({"again.py": FILLS})
    assert headings(flats.cli("check").out).count(f"3 {TOGETHER}") == 2


def test_those_of_the_held_out_rows_go_together_too(project):
    fills = "".join(f'test["{c}"] = test["{c}"].fillna(test["{c}"].mean())\n' for c in "ab")
    script = (
        "import pandas as pd\nfrom sklearn.svm import SVR\n"
        f'train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")\n{fills}'
        'SVR().fit(train[["a", "b"]], train["y"]).score(test[["a", "b"]], test["y"])\n'
    )
    project.write({"train.py": script})
    assert "2 fill statistics learn from the held-out rows alone" in project.cli("check").out


def test_an_audit_says_once_what_holds_for_all(flats):
    block = flats.cli("audit").out.partition("\n\n")[0]
    assert block.count("other faults are fixed") == 1
    assert "with this fault" in block
