"""The example projects run, and are as faulty and as clean as their READMEs say."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def example(project):
    def copy(name):
        shutil.copytree(EXAMPLES / name, project.root, dirs_exist_ok=True)
        return project

    return copy


@pytest.mark.parametrize("name", ["deliveries", "deliveries-mended"])
def test_the_data_is_what_the_generator_writes(name, tmp_path):
    runpy.run_path(EXAMPLES / "make_orders.py")["write"](tmp_path / "orders.csv")
    assert (tmp_path / "orders.csv").read_text() == (
        EXAMPLES / name / "data/orders.csv"
    ).read_text()


@pytest.mark.parametrize(
    ("name", "low", "high"), [("deliveries", 0.93, 1), ("deliveries-mended", 0.7, 0.88)]
)
def test_the_scripts_run_and_the_faults_flatter_them(name, low, high, example, monkeypatch, capsys):
    monkeypatch.syspath_prepend(example(name).root)
    for script in ("train.py", "forest.py"):
        runpy.run_path(script, run_name="__main__")
        del sys.modules["features"]
    scores = [float(score) for score in re.findall(r"\d\.\d+", capsys.readouterr().out)]
    assert len(scores) >= 2
    assert all(low < score <= high for score in scores)


def test_the_five_faults_are_found(example):
    findings = example("deliveries").check().findings
    assert sorted((found.rule, found.place.path.name, found.columns) for found in findings) == [
        ("accuracy-on-imbalanced", "train.py", ()),
        ("fit-on-test", "train.py", ()),
        ("id-feature", "train.py", ("order_id",)),
        ("leaky-column", "train.py", ("voucher_eur",)),
        ("no-holdout", "forest.py", ()),
    ]


def test_the_mended_twin_is_clean(example):
    result = example("deliveries-mended").audit()
    assert (result.findings, result.skipped) == ([], [])


def test_the_accounts_are_what_the_generator_writes(tmp_path):
    runpy.run_path(EXAMPLES / "make_accounts.py")["write"](tmp_path)
    for table in (EXAMPLES / "renewals/data").iterdir():
        assert (tmp_path / table.name).read_text() == table.read_text()


def test_the_late_visits_are_priced_as_the_scripts_score_them(example, capsys):
    def printed():
        runpy.run_path("train.py", run_name="__main__")
        return pytest.approx(float(capsys.readouterr().out.split()[-1]), abs=0.002)

    project = example("renewals")
    [finding] = project.audit().findings
    assert (finding.rule, finding.place.path.name) == ("future-in-features", "usage.sql")
    assert finding.impact.as_written == printed()

    query = project.root / "usage.sql"
    query.write_text(query.read_text().replace("GROUP BY", "WHERE v.day < a.snapshot\nGROUP BY"))
    assert finding.impact.corrected == printed()
    result = project.check()
    assert (result.findings, result.skipped) == ([], [])
