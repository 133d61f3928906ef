from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "stored"
OLD = '{"baseline_version": 1}'


def adopt(project):
    assert project.cli("check", "--write-baseline", "known.json").status == 0
    return lambda: project.check(baseline="known.json").findings


def test_it_survives_moved_lines_and_shows_a_new_leak(leaky_shop):
    new = adopt(leaky_shop)
    fingerprint = leaky_shop.check().findings[0].fingerprint
    leaky_shop.edit("train.py", "import pandas", '"""Train."""\n\n\nimport pandas')
    leaky_shop.edit(
        "train.py", "fit(X_train, y_train)", "fit(\n    X_train,  # all\n    y_train,\n)"
    )
    green = leaky_shop.cli("check", "--baseline", "known.json")
    assert green.status == 0 and "1 in the baseline" in green.out
    assert leaky_shop.check().findings[0].fingerprint == fingerprint
    leaky_shop.edit("train.py", "X_train, X_test,", "X = X - X.mean()\nX_train, X_test,")
    assert [finding.rule for finding in new()] == ["fit-before-split"]


def test_it_survives_inserted_cells(project, early_scaling):
    new = adopt(project.write({"a.ipynb": [early_scaling]}))
    project.write({"a.ipynb": ["import os", "x = 1", early_scaling]})
    assert new() == [] and project.check().findings[0].place.cell == 3


def test_it_hides_no_second_finding_of_the_same_code(project, early_scaling):
    new = adopt(project.write(early_scaling))
    project.write(early_scaling * 2)
    assert len(new()) == 1
    assert len({finding.fingerprint for finding in project.check().findings}) == 2


def test_a_new_column_shows_and_a_mended_one_does_not(leaky_shop, orders):
    wider = {"data/train.csv": orders().eval("rebate = refund * 2")}
    new = adopt(leaky_shop)
    leaky_shop.write(wider)
    assert "rebate" in [name for finding in new() for name in finding.columns]
    new = adopt(leaky_shop)
    leaky_shop.edit("features.py", '"late"', '"late", "rebate"')
    assert new() == []


def test_a_baseline_of_version_1_still_holds(project, early_scaling):
    known = (STORED / "baseline-1.json").read_bytes()
    project.write(
        {"train.py": early_scaling, "b.json": known, "leakcheck.toml": "baseline='b.json'"}
    )
    result = project.check()
    assert (result.findings, [each.by for each in result.suppressed]) == ([], ["baseline"])


@pytest.mark.parametrize("text", ['{"baseline_version": 2}', "[]", '{"baseline_version": 1}', ""])
def test_an_unusable_baseline_is_an_error(project, text):
    outcome = project.write({"b.json": text}).cli("check", "--baseline", "b.json")
    assert outcome.status == 2 and "b.json" in outcome.err


def test_an_incomplete_run_keeps_the_old_baseline(project):
    project.write({"known.json": OLD, "broken.ipynb": b"{"})
    assert project.cli("check", "broken.ipynb", "--write-baseline", "known.json").status == 2
    assert (project.root / "known.json").read_text() == OLD
