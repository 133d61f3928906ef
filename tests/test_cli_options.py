"""The options that a user of other linters looks for."""

import io
import os
import subprocess

import pytest


def concise(project, *arguments):
    outcome = project.cli("check", "--format", "concise", *arguments)
    assert outcome.status == bool(outcome.out), outcome
    return [line.partition(": ")[0] for line in outcome.out.splitlines()]


def test_concise_gives_a_line_for_each_finding_and_counts_characters(project, early_scaling):
    script = early_scaling.replace("X = Stand", "é = 1; X = Stand")
    project.write({"train.py": script, "a.ipynb": ["pass", early_scaling]})
    status, out, err = project.cli("check", "--format", "concise")
    notebook, line = out.splitlines()
    assert line.startswith("train.py:8:12: fit-before-split ") and status == 1
    assert notebook.startswith("a.ipynb:cell 2:8:5: fit-before-split ")
    assert err.startswith("Followed 2 of 2 models")


def test_concise_says_what_is_not_known(project, early_scaling):
    project.write({"train.py": early_scaling.replace("X = Stand", "import acme; X = acme.")})
    assert " not-known " in project.cli("check", "--format", "concise").out


def test_concise_points_to_the_start_of_a_table(leaky_shop):
    (leaky_shop.root / "train.py").unlink()
    assert concise(leaky_shop, "data/train.csv", "--target", "late") == ["data/train.csv:1:1"]


def test_statistics_put_the_commonest_rule_first(leaky_shop, early_scaling):
    leaky_shop.write({"a.py": early_scaling, "b.py": early_scaling})
    status, out, _ = leaky_shop.cli("check", "--statistics")
    assert (status, out) == (1, "2  fit-before-split  warning\n1  leaky-column      error\n")
    counts = leaky_shop.cli("check", "--statistics", "--format", "json").json
    assert counts[1] == {"count": 1, "rule": "leaky-column", "severity": "error"}


def test_quiet_prints_findings_and_the_causes_of_status_2(project, early_scaling):
    project.write({"train.py": early_scaling, "old.ipynb": b"{"})
    status, out, err = project.cli("check", "-q")
    assert (status, err) == (1, "") and out.splitlines()[-1].startswith("help: ")
    assert project.cli("check", "-q", "--write-baseline", "known.json").err == ""
    assert project.cli("check", "-q", "--baseline", "known.json") == (0, "", "")
    assert "old.ipynb" in project.cli("check", "-q", "--strict").err
    assert project.cli("check", "-q", "old.ipynb").err.startswith("error: old.ipynb")


def test_exclude_adds_to_the_settings(project, early_scaling, monkeypatch):
    names = ("a.py", "b.py", "[x]/a.py", "[x]/old/c.py", "old/c.py")
    project.write({**dict.fromkeys(names, early_scaling), "leakcheck.toml": "exclude = ['b.py']"})
    assert concise(project, "--exclude", "a.py,old") == []
    assert concise(project, "--exclude", "./a.py", "--exclude", "old/") == ["[x]/a.py:8:5"]
    monkeypatch.chdir("[x]")
    left = concise(project, "..", "--exclude", "old/*.py,../a.py")
    assert left == ["a.py:8:5", "../old/c.py:8:5"]


def test_config_replaces_all_settings_or_overrides_one(project, early_scaling):
    off = "ignore = ['fit-before-split']"
    project.write({"a.py": early_scaling, "sub/b.py": early_scaling, "ci/x.toml": ""})
    project.write({"leakcheck.toml": off, "sub/leakcheck.toml": off})
    assert concise(project, "--config", "ci/x.toml") == ["a.py:8:5", "sub/b.py:8:5"]
    project.write({"ci/pyproject.toml": "[tool.leakcheck]\nexclude = ['/a.py']"})
    assert concise(project, "--config", "ci/pyproject.toml") == ["sub/b.py:8:5"]
    graver = "--config", "ignore = []", "--config", "severity.fit-before-split = 'error'"
    assert project.cli("check", "--statistics", *graver).out == "2  fit-before-split  error\n"


def test_stdin_stands_in_for_a_file_and_leaves_it_alone(shop, early_scaling, monkeypatch):
    def piped(data, *arguments):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data)))
        return concise(shop, *arguments)

    helper = (shop.root / "features.py").read_bytes()
    leaky = helper.replace(b'"refund", ', b"")
    (where,) = piped(leaky, "--stdin-filename", "features.py")
    assert where.startswith("features.py:") and (shop.root / "features.py").read_bytes() == helper
    windows = b"\xef\xbb\xbf" + early_scaling.replace("\n", "\r\n").encode()
    assert piped(windows, "--stdin-filename", "new/a.py", "-") == ["new/a.py:8:5"]
    assert piped(windows, "-") == ["stdin.py:8:5"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--config none.toml", "none.toml: no such file"),
        ("--config pyproject.toml", "no [tool.leakcheck]"),
        ("--config fail-on=error", "it is not TOML"),
        ("--config strct=true", "--config: unknown setting `strct`"),
        ("--config pyproject.toml --config pyproject.toml", "one settings file"),
        ("--exclude a\\", "`--exclude` has a malformed pattern"),
        ("--stdin-filename a.csv", "a .py or .ipynb file"),
        ("--statistics --format sarif", "use text or json"),
        ("-q -v", "cannot be used together"),
        ("--since main", "no git repository"),
    ],
)
def test_bad_usage_names_its_cause(project, arguments, cause):
    status, _, err = project.write({"pyproject.toml": ""}).cli("check", *arguments.split())
    assert status == 2 and cause in err and err.count("\n") == 1


def test_predictions_alone_are_summed_up_as_such(project):
    rows = "y_true,y_pred\n" + "1,1\n0,0\n0,0\n0,1\n" * 25
    project.write({"p.csv": rows, "leakcheck.toml": "evaluations = [{predictions = 'p.csv'}]"})
    assert "Recomputed 1 evaluation: no findings" in project.cli("check").out


def git(*arguments):
    identity = "-c", "user.name=Ann", "-c", "user.email=ann@example.invalid"
    plain = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, env=plain)


def commit():
    git("add", "-A")
    git("commit", "-m", "Change")


@pytest.fixture
def branch(shop, early_scaling):
    """It has left `main`, where old.py already leaks."""
    shop.write({"old.py": early_scaling})
    git("init", "-b", "main")
    commit()
    git("switch", "-c", "work")
    return shop


def since(project, *arguments):
    return [where.partition(":")[0] for where in concise(project, "--since", "main", *arguments)]


def test_since_sets_aside_what_only_moved(branch):
    git("mv", "old.py", "older.py")
    branch.edit("older.py", "X, y = ", "print()\nX, y = ")
    assert since(branch) == []
    assert "1 from before the changes" in branch.cli("check", "--since", "main").out
    report = branch.cli("check", "--since", "main", "--format", "json").json
    assert [each["by"] for each in report["suppressed"]] == ["since"]


def test_since_reports_new_files_and_what_a_helper_causes(branch, early_scaling):
    branch.edit("features.py", '"refund", ', "")
    commit()
    branch.write({"new.py": early_scaling})
    assert since(branch) == ["new.py", "features.py"]
    assert since(branch, "new.py") == ["new.py"]


def test_since_starts_where_the_branch_left(branch):
    git("switch", "main")
    git("rm", "old.py")
    commit()
    git("switch", "work")
    assert since(branch) == []


def test_since_reports_an_old_fault_that_reaches_a_new_model(branch):
    score = "print(LogisticRegression(C=2).fit(X_train, y_train).score(X_test, y_test))\nprint("
    branch.edit("old.py", "print(", score)
    assert since(branch) == ["old.py"]


def test_since_reports_what_a_changed_table_shows(branch, orders):
    branch.write({"data/train.csv": orders().assign(rebate=lambda table: table.refund * 2)})
    assert since(branch) == ["features.py"]


def test_since_sees_a_change_to_a_settings_file_that_the_code_loads(branch):
    loads = 'import json\nDROPPED = json.load(open("drop.json"))["drop"]'
    branch.edit("features.py", 'DROPPED = ["refund", "late"]', loads)
    branch.write({"drop.json": '{"drop": ["refund", "late"]}'})
    commit()
    git("branch", "-f", "main")
    assert since(branch.write({"drop.json": '{"drop": ["late"]}'})) == ["features.py"]


def test_since_runs_no_filter_of_the_checkout(branch):
    branch.write({".gitattributes": "*.py filter=mark"})
    git("config", "filter.mark.clean", "touch ran; cat")
    git("config", "filter.mark.required", "true")
    branch.edit("features.py", '"refund"', '"rebate"')
    os.utime("old.py", (0, 0))
    assert "features.py" in since(branch) and not (branch.root / "ran").exists()


def test_since_names_an_unknown_commit(branch):
    status, _, err = branch.cli("check", "--since=--output=x")
    assert status == 2 and "git knows no commit `--output=x`" in err
