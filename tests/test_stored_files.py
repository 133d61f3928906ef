"""What leakcheck 0.1.0 stored opens whole.

`stored/project-1`, with `settings-1.toml` as its `pyproject.toml`, is what 0.1.0 ran on:
`check --write-baseline` gave `project-baseline-1.json`, `profile` gave `project-profile-1.json`,
and `audit` with an empty baseline gave `project-report-1.json`. They are never made again.
"""

import json
import shutil
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from leakcheck.output.html import page

STORED = Path(__file__).with_name("stored")
SCHEMA = json.loads((STORED.parents[1] / "docs/report.schema.json").read_text("utf-8"))
REPORT = json.loads((STORED / "project-report-1.json").read_text("utf-8"))
ALARMS = [found for found in REPORT["findings"] if found["severity"] != "note"]
FOUND_SINCE = {"group-overlap"}  # 0.1.0 let a declared group lie on both sides of dated rows


@pytest.fixture
def shop(project):
    shutil.copytree(STORED / "project-1", project.root, dirs_exist_ok=True)
    shutil.copy(STORED / "settings-1.toml", "pyproject.toml")
    return project.write({"leakcheck-baseline.json": '{"baseline_version": 1, "findings": []}'})


def essence(findings):
    keys = ("fingerprint", "rule", "severity", "path", "line", "columns", "message")
    return [[found[key] for key in keys] for found in findings if found["rule"] not in FOUND_SINCE]


def fields(value, path=""):
    """Each field that holds something, with its type, such as `.findings[].line: int`."""
    if isinstance(value, dict):
        inner = (field for key, item in value.items() for field in fields(item, f"{path}.{key}"))
        return {*(f"{path}.{key}" for key in value), *inner}
    if isinstance(value, list):
        return {field for item in value for field in fields(item, f"{path}[]")}
    return set() if value is None else {f"{path}: {type(value).__name__}"}


def test_the_settings_give_the_same_findings(shop):
    assert len(ALARMS) == 11
    assert essence(shop.check().to_dict()["findings"]) == essence(ALARMS)


def test_the_baseline_silences_the_same_findings(shop):
    shutil.copy(STORED / "project-baseline-1.json", "leakcheck-baseline.json")
    report = shop.check().to_dict()
    assert essence(f for f in report["suppressed"] if f["by"] == "baseline") == essence(ALARMS)
    assert {found["rule"] for found in report["findings"]} == FOUND_SINCE


@pytest.mark.parametrize("written_again", [False, True])
def test_the_profile_answers_for_absent_tables(shop, written_again):
    shutil.rmtree("data")
    shutil.copy(STORED / "project-profile-1.json", "leakcheck-profile.json")
    if written_again:
        assert shop.cli("profile").status == 0
        assert "trial" not in Path("leakcheck-profile.json").read_text("utf-8")  # a filter's value
    report = shop.check().to_dict()
    assert essence(report["findings"]) == essence(ALARMS)
    assert report["tables"] == [{**table, "from_profile": True} for table in REPORT["tables"]]
    assert report["skipped"] == []


def test_the_profile_agrees_with_the_tables(shop):
    shutil.copy(STORED / "project-profile-1.json", "leakcheck-profile.json")
    assert shop.check().skipped == []


def test_the_report_is_valid_and_is_drawn():
    Draft202012Validator(SCHEMA).validate(REPORT)
    drawn = page(REPORT)
    assert all(found["rule"] in drawn for found in REPORT["findings"])


def test_todays_report_has_every_field_of_the_old_one(shop):
    today = shop.audit().to_dict()
    assert today["schema_version"] == REPORT["schema_version"]
    assert ".findings[].impact.corrected: float" in fields(REPORT)
    assert fields(REPORT) - fields(today) == set()
