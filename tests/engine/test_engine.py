import pytest

import leakcheck
from leakcheck.engine import intake
from leakcheck.rulebook.registry import all_rules


def rules_of(result):
    return [finding.rule for finding in result.findings]


def crash(*_):
    raise ZeroDivisionError("on purpose")


@pytest.mark.parametrize("named", ["train.py", "features.py", "data/train.csv", "data"])
def test_a_finding_is_reported_for_each_file_that_causes_it(leaky_shop, named):
    (finding,) = leaky_shop.check(named).findings
    assert finding.place.path.name == "train.py"
    assert finding.fingerprint == leaky_shop.check().findings[0].fingerprint


def test_other_files_report_neither_its_findings_nor_its_models(leaky_shop):
    result = leaky_shop.write({"plot.py": "print(1)", "old.ipynb": b"{"}).check("plot.py")
    assert (result.findings, result.models, result.skipped) == ([], [], [])


def test_a_change_to_the_settings_checks_everything(leaky_shop):
    assert rules_of(leaky_shop.write({"leakcheck.toml": ""}).check("leakcheck.toml"))


def test_exclude_applies_to_named_paths(check, early_scaling):
    files = {"scratch/try.py": early_scaling, "leakcheck.toml": "exclude = ['scratch/']"}
    assert check(files, "scratch/try.py").findings == []


def test_each_named_project_has_its_own_settings(check, early_scaling):
    files = {
        "a/train.py": early_scaling,
        "a/leakcheck.toml": "ignore = ['fit-before-split']",
        "b/train.py": early_scaling,
        "b/leakcheck.toml": "",
    }
    result = check(files, "a/train.py", "b/train.py")
    assert [finding["path"] for finding in result.to_dict()["findings"]] == ["b/train.py"]
    assert len(result.models) == 2 and "StandardScaler()" in str(result)


def test_one_cause_reaching_two_models_is_one_finding(check, early_scaling):
    second = "LogisticRegression(C=2).fit(X_train, y_train).score(X_test, y_test)\n"
    (finding,) = check(early_scaling + second).findings
    assert len(finding.models) == 2


def test_notes_run_in_an_audit_or_when_asked_for(project, early_scaling):
    project.write(early_scaling.replace(", random_state=0", ""))
    assert rules_of(project.check()) == ["fit-before-split"]
    assert "unseeded-split" in rules_of(project.audit())
    assert rules_of(project.check(extend_select=["unseeded-split"]))[1:] == ["unseeded-split"]
    selected = project.check(select=["unseeded-split"])
    assert (rules_of(selected), selected.exit_status) == (["unseeded-split"], 0)
    project.write({"leakcheck.toml": "severity = { unseeded-split = 'error' }"})
    assert project.check(ignore=["fit-before-split"]).exit_status == 1


def test_selecting_overrides_the_settings_ignore(project, early_scaling):
    project.write({"train.py": early_scaling, "leakcheck.toml": "ignore = ['fit-before-split']"})
    assert project.check().findings == []
    assert rules_of(project.check(select="fit-before-split,no-holdout")) == ["fit-before-split"]


def test_a_column_shows_under_the_next_rule_when_the_first_is_ignored(leaky_shop):
    declared = "[[datasets]]\npath = 'data/train.csv'\nunavailable = ['refund']"
    leaky_shop.write({"leakcheck.toml": declared})
    assert rules_of(leaky_shop.check()) == ["post-outcome-feature"]
    assert rules_of(leaky_shop.check(ignore=["post-outcome-feature"])) == ["leaky-column"]


def test_a_model_that_was_not_followed_is_counted_and_skipped(project, early_scaling):
    lost = "def refit(rows, labels):\n    LogisticRegression().fit(rows, labels)\n"
    report = project.write(early_scaling + lost).check().to_dict()
    assert (report["summary"]["followed"], report["summary"]["models"]) == (1, 2)
    assert [skip["line"] for skip in report["skipped"]] == [13]
    assert "Followed 1 of 2 models in 1 file: 1 warning." in project.cli("check").out


def test_only_what_raised_nothing_counts_as_verified(check, early_scaling):
    verified = {each.rule for each in check(early_scaling, ignore=["tuned-on-test"]).verified}
    assert "no-holdout" in verified
    assert verified.isdisjoint({"fit-before-split", "tuned-on-test", "leaky-column"})


def test_a_dropped_leaky_column_earns_credit(shop):
    assert [credit.column for credit in shop.check().credits] == ["refund"]
    shop.edit("features.py", '"refund", ', "")
    assert shop.check().credits == []


def test_a_failing_rule_hides_no_other_and_is_no_pass(project, early_scaling, monkeypatch):
    monkeypatch.setitem(all_rules(), "no-holdout", all_rules()["no-holdout"]._replace(check=crash))
    outcome = project.write(early_scaling).cli("check", "--format", "json", "--fail-on", "never")
    assert outcome.status == 2
    assert "internal error in the rule `no-holdout`: ZeroDivisionError" in outcome.err
    assert [finding["rule"] for finding in outcome.json["findings"]] == ["fit-before-split"]
    assert "no-holdout" not in [each["rule"] for each in outcome.json["verified"]]


@pytest.mark.parametrize("stage", ["gather_datasets", "gather_evaluations"])
def test_a_failing_stage_keeps_the_other_findings(project, early_scaling, monkeypatch, stage):
    monkeypatch.setattr(intake, stage, lambda *_, **__: crash())
    result = leakcheck.check(project.write(early_scaling).root)
    assert (rules_of(result), result.exit_status) == (["fit-before-split"], 2)


def test_a_failing_replay_keeps_the_findings(project, early_scaling, monkeypatch):
    monkeypatch.setattr("leakcheck.replay.measuring.measure", crash)
    result = leakcheck.audit(project.write(early_scaling).root)
    assert ("fit-before-split" in rules_of(result), result.exit_status) == (True, 2)


def test_a_profile_stands_in_for_the_data(shop):
    assert shop.cli("profile").status == 0
    shop.edit("features.py", '"refund", ', "")
    with_data = shop.cli("check", "--format", "json").json["findings"]
    shop.edit("features.py", '["late"]', '["refund", "late"]')
    (shop.root / "data/train.csv").unlink()
    assert shop.cli("check", "--strict").status == 0
    shop.edit("features.py", '"refund", ', "")
    without = shop.cli("check", "--format", "json")
    assert without.status == 1 and without.json["findings"] == with_data


def test_a_present_table_wins_over_a_stale_profile(leaky_shop, orders):
    leaky_shop.cli("profile")
    leaky_shop.write({"data/train.csv": orders().assign(refund=orders(seed=1)["refund"])})
    result = leaky_shop.check()
    assert result.findings == []
    assert any("stale" in skip.reason for skip in result.skipped)


def test_profiling_part_of_a_project_keeps_the_other_tables(leaky_shop, orders):
    other = (leaky_shop.root / "train.py").read_text().replace("data/train.csv", "more.csv")
    other = other.replace("from features import inputs", "inputs = lambda t: t[['refund']]")
    leaky_shop.write({"other.py": other, "more.csv": orders(seed=1)})
    assert leaky_shop.cli("profile").status == leaky_shop.cli("profile", "other.py").status == 0
    (leaky_shop.root / "data/train.csv").unlink()
    assert leaky_shop.cli("profile").status == 0
    assert rules_of(leaky_shop.check("train.py")) == ["leaky-column"]


def test_profiling_nothing_keeps_the_old_profile(shop):
    shop.cli("profile")
    before = (shop.root / "leakcheck-profile.json").read_bytes()
    (shop.root / "train.py").unlink()
    assert shop.cli("profile").status == 2
    assert (shop.root / "leakcheck-profile.json").read_bytes() == before
