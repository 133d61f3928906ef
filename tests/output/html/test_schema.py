"""The document that the page is drawn from, against its published schema."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from jsonschema import Draft202012Validator

from leakcheck.core.places import Skipped
from leakcheck.output.html import page

DOCS = Path(__file__).parents[3] / "docs"
SCHEMA_TEXT = (DOCS / "report.schema.json").read_text("utf-8")
PUBLISHED = Draft202012Validator(json.loads(SCHEMA_TEXT))
STORED = Path(__file__).with_name("version-1.json")
NOTEBOOK = [
    "from sklearn.metrics import confusion_matrix\nfrom sklearn.svm import SVC",
    'import pandas\nrows = pandas.read_csv("absent.csv")\nX, y = rows.drop(columns="y"), rows["y"]',
    ("print(confusion_matrix(y, SVC().fit(X, y).predict(X)))", "[[138  12]\n [ 16  34]]\n"),
]


def closed(schema):
    return {**schema, "additionalProperties": False} if "properties" in schema else schema


def validate(report):
    """The published schema allows new fields. Our own reports may hold none that it lacks."""
    Draft202012Validator(json.loads(SCHEMA_TEXT, object_hook=closed)).validate(report)


def test_the_schema_is_well_formed():
    Draft202012Validator.check_schema(PUBLISHED.schema)


def test_a_stored_version_1_report_stays_valid():
    report = json.loads(STORED.read_text("utf-8"))
    PUBLISHED.validate(report)
    assert report["evaluations"][0]["mismatches"]
    assert "differs" in page(report)


def test_a_stored_version_1_report_is_drawn_with_its_listings():
    report = json.loads(STORED.read_text("utf-8"))
    report["skipped"] = [
        {"path": "old.py", "cell": None, "line": 2, "reason": "it is broken", "failure": False}
    ]
    PUBLISHED.validate(report)
    assert "Not known: 1 place." in page(report) and "old.py:2" in page(report)


def test_listings_and_rules_that_were_off(check, early_scaling):
    result = check({"train.py": early_scaling, "old.ipynb": b"{"})
    result.accepted = [(Skipped("model", result.findings[0].place, "why"), "comment")]
    result.disabled = ["no-holdout", "id-feature", "no-holdout"]
    report = result.to_dict()
    validate(report)
    assert [skip["kind"] for skip in report["skipped"]] == ["code"]
    assert report["disabled"] == ["id-feature", "no-holdout"]
    assert [(each["kind"], each["line"], each["by"]) for each in report["accepted"]] == [
        ("model", 8, "comment")
    ]


@pytest.mark.parametrize("damage", [{"severity": "fatal"}, {"line": 0}, {"impact": {}}])
def test_the_schema_refuses_a_damaged_finding(damage):
    report = json.loads(STORED.read_text("utf-8"))
    report["findings"][0] |= damage
    assert not PUBLISHED.is_valid(report)


def test_an_audit_with_every_part(deliveries):
    report = deliveries.to_dict()
    validate(report)
    assert all(report[part] for part in ("findings", "evaluations", "skipped", "suppressed"))


def test_check_and_audit_of_a_notebook_with_no_data(project):
    project.write({"model.ipynb": NOTEBOOK})
    validate(project.cli("check", "--format", "json").json)
    project.cli("audit", "--output-dir", "out")
    report = json.loads((project.root / "out/report.json").read_text("utf-8"))
    validate(report)
    assert report["findings"][0]["cell"] == report["evaluations"][0]["cell"] == 3
    assert "Confusion matrix of SVC" in page(report)
    assert (project.root / "out/report.html").read_text("utf-8") == page(report)


def test_check_of_tables_with_no_code(project):
    table = pd.DataFrame({"late": [0, 0, 1] * 100, "refund": [0, 0, 5] * 100, "km": range(300)})
    project.write({"orders.csv": table})
    report = project.cli("check", "orders.csv", "--target", "late", "--format", "json").json
    validate(report)
    assert report["findings"][0]["line"] is None
    assert "<code>refund</code>" in page(report)


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        ([12, 7, 20, 15, 9], [10, 8, 23, 14, 9.5]),
        (["healthy"] * 190 + ["failed"] * 10, ["healthy"] * 200),
        (list("abcabcabc"), list("abcabcaaa")),
    ],
)
def test_metrics(project, truth, predicted):
    project.write({"out.csv": pd.DataFrame({"y_true": truth, "y_pred": predicted})})
    report = project.cli("metrics", "out.csv", "--format", "json").json
    validate(report)
    assert f"on {len(truth)} rows" in page(report)


def test_the_manual_names_every_top_level_field():
    named = re.findall(r"`(\w+)`", (DOCS / "reports.md").read_text("utf-8"))
    assert set(PUBLISHED.schema["properties"]) <= set(named)
