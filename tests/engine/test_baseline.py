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


def test_a_new_column_shows_and_a_fixed_one_does_not(leaky_shop, orders):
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


@pytest.mark.parametrize("settings", ["", "severity = { fit-before-split = 'warning' }"])
def test_a_warning_does_not_hide_the_error_that_it_has_become(project, early_scaling, settings):
    step = "step = StandardScaler()\nX = step.fit_transform(X, y)"
    script = early_scaling.replace("X = StandardScaler().fit_transform(X)", step)
    new = adopt(project.write({"train.py": script, "leakcheck.toml": settings}))
    selector = "from sklearn.feature_selection import SelectKBest\nstep = SelectKBest(k=3)"
    project.edit("train.py", "step = StandardScaler()", selector)
    assert [finding.rule for finding in new()] == ["fit-before-split"]
    new = adopt(project)
    project.write(script)
    assert new() == []


def test_a_graver_setting_does_not_undo_it(project, early_scaling):
    new = adopt(project.write(early_scaling))
    project.write({"leakcheck.toml": "severity = { fit-before-split = 'error' }"})
    assert new() == []


@pytest.mark.parametrize(
    ("before", "after", "shown"), [(2, 500, 1), (20, 500, 1), (20, 22, 0), (500, 20, 0)]
)
def test_a_few_copied_rows_do_not_hide_many(project, orders, before, after, shown):
    def tables(copies):
        train, test = (orders(1000, seed).drop(columns="refund") for seed in (0, 1))
        for table in (train, test):
            table["weight"] = (table["basket"] * 7919 % 101).round(3).to_numpy()[::-1]
        test.iloc[:copies] = train.iloc[:copies]
        return {"train.csv": train, "test.csv": test}

    declared = "datasets = [{ path = 'train.csv', test = 'test.csv', target = 'late' }]"
    project.write({"leakcheck.toml": declared, **tables(before)})
    assert [finding.rule for finding in project.check().findings] == ["train-test-overlap"]
    new = adopt(project)
    project.write(tables(after))
    assert len(new()) == shown


def test_one_false_claim_does_not_hide_a_second(project):
    settings = "evaluations = [{ predictions = 'p.csv', claims = 'm.json' }]"
    predictions = "y_true,y_pred\n" + "1,1\n0,0\n0,0\n0,1\n" * 25
    files = {"leakcheck.toml": settings, "p.csv": predictions, "m.json": '{"accuracy": 0.95}'}
    new = adopt(project.write(files))
    assert new() == []
    project.edit("m.json", "}", ', "f1": 0.99}')
    assert [finding.rule for finding in new()] == ["metric-mismatch"]
