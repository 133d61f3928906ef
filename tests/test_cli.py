import os
import subprocess
import sys
import time

import pytest

import leakcheck
from leakcheck.cli import terminal
from leakcheck.engine import commands

PREDICTIONS = "y_true,y_pred\n" + "1,1\n" * 34 + "1,0\n" * 16 + "0,1\n" * 12 + "0,0\n" * 138


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("check nowhere.py", "nowhere.py: no such file or folder"),
        ("check --format xml", "'xml' is not one of"),
        ("chek", "No such command"),
        ("check --select leaky-colum", "did you mean `leaky-column`?"),
        ("check data/train.csv --target lat", "lat"),
        ("check broken.parquet --target late", "broken.parquet"),
        ("check broken.ipynb", "broken.ipynb"),
        ("check --baseline none.json", "`--write-baseline` makes one"),
        ("check --baseline broken.ipynb", "is damaged"),
        ("check --data-dir nowhere", "no such folder"),
        ("check train.py --output data", "cannot write data"),
        ("check --output train.py", "would overwrite code or data"),
        ("check --write-baseline train.py", "not overwritten"),
        ("metrics data/train.csv", "distance_km"),
        ("rules leaky", "unknown rule `leaky`"),
    ],
)
def test_bad_usage_gives_one_line_and_status_2(shop, arguments, cause):
    shop.write({"broken.parquet": b"PAR1", "broken.ipynb": b'{"cells": ['})
    status, _, err = shop.cli(*arguments.split())
    assert status == 2
    assert cause in err
    assert err.startswith("error: ") and err.count("\n") == 1


@pytest.mark.parametrize(("level", "status"), [("warning", 1), ("error", 0), ("never", 0)])
def test_fail_on(project, early_scaling, level, status):
    assert project.write(early_scaling).cli("check", "--fail-on", level).status == status


def test_a_damaged_file_fails_only_when_named_or_strict(project, early_scaling):
    project.write({"train.py": early_scaling, "old.ipynb": b"{"})
    found = project.cli("check", "--format", "json")
    assert (found.status, found.json["skipped"][0]["path"]) == (1, "old.ipynb")
    assert project.cli("check", "--strict").status == 2
    named = project.cli("check", "old.ipynb", "train.py")
    assert named.status == 2 and "fit-before-split" in named.out


def test_a_named_file_of_another_kind_is_a_table_with_target_and_else_skipped(project, orders):
    project.write({"orders.data": orders()})
    assert "skipped orders.data: its name is not" in project.cli("check", "orders.data").out
    assert "leaky-column" in project.cli("check", "orders.data", "--target", "late").out


def test_output_goes_to_the_file_alone(project, early_scaling):
    outcome = project.write(early_scaling).cli("check", "--output", "out/found.txt")
    assert (outcome.status, outcome.out) == (1, "")
    assert "fit-before-split" in (project.root / "out/found.txt").read_text()


def test_paths_are_relative_to_the_working_directory(leaky_shop, monkeypatch):
    leaky_shop.write({"leakcheck.toml": ""})
    monkeypatch.chdir("data")
    (finding,) = leaky_shop.cli("check", "..", "--format", "json").json["findings"]
    assert (finding["path"], finding["line"], finding["cell"]) == ("../train.py", 11, None)
    assert (finding["columns"], finding["impact"]) == (["refund"], None)


def test_audit_writes_both_reports(leaky_shop):
    outcome = leaky_shop.cli("audit", "--format", "json", "--output-dir", "out")
    assert outcome.status == 1
    assert (leaky_shop.root / "out/report.json").read_text() == outcome.out
    assert "refund" in (leaky_shop.root / "out/report.html").read_text()
    assert outcome.json["findings"][0]["impact"]["as_written"] > 0.99


def test_metrics_shows_figures_and_checks_claims(project):
    project.write({"p.csv": PREDICTIONS, "claims.json": '{"accuracy": 0.93}'})
    plain = project.cli("metrics", "p.csv")
    assert plain.status == 0 and "0.860" in plain.out and "138" in plain.out
    claimed = project.cli("metrics", "p.csv", "--claims", "claims.json", "--format", "json")
    assert claimed.status == 1
    assert [finding["rule"] for finding in claimed.json["findings"]] == ["metric-mismatch"]
    assert claimed.json["evaluations"][0]["claimed"] == {"accuracy": 0.93}


def test_rules_lists_and_explains(project):
    assert "leaky-column" in project.cli("rules").out
    assert "## Use instead" in project.cli("rules", "leaky-column").out
    assert project.cli("rules", "id-feature", "--format", "json").json[0]["severity"] == "warning"


@pytest.mark.parametrize("command", ["", "check", "audit", "metrics", "profile", "rules"])
def test_help_has_examples(project, command):
    status, out, _ = project.cli(*command.split(), "--help")
    assert status == 0 and f"  leakcheck {command}" in out.partition("Examples:")[2]


def test_colour_is_for_terminals_and_yields_to_no_color(project, early_scaling, monkeypatch):
    project.write(early_scaling)
    assert "\x1b" not in project.cli("check").out
    monkeypatch.setattr(terminal, "_is_terminal", lambda _: True)
    assert "\x1b[1;33mwarning" in project.cli("check").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in project.cli("check").out


def test_one_long_step_shows_a_bar_on_a_terminal_only(project, monkeypatch, capsys):
    assert project.cli("check").err == ""
    monkeypatch.setattr(terminal, "_REDRAW_SECONDS", 0.001)
    monkeypatch.setattr(terminal, "_is_terminal", lambda _: True)
    drawn, deadline = "", time.monotonic() + 30
    with terminal.progress_bar() as progress:
        progress("Reading tables", 1, 2)
        while "1/2 Reading tables" not in drawn and time.monotonic() < deadline:
            time.sleep(0.01)
            drawn += capsys.readouterr().err
    assert "1/2 Reading tables" in drawn and capsys.readouterr().err.endswith("\r\x1b[K")


@pytest.mark.parametrize(
    ("error", "status", "told"),
    [(KeyboardInterrupt(), 130, "Interrupted"), (KeyError("x"), 2, "internal error: KeyError")],
)
def test_it_stops_without_a_traceback(project, monkeypatch, error, status, told):
    def stop(*_):
        raise error

    monkeypatch.setattr(commands, "lint", stop)
    outcome = project.cli("check")
    assert outcome.status == status and told in outcome.err and outcome.err.count("\n") == 1


def test_a_closed_pipe_is_a_quiet_stop(project):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "leakcheck", "check"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_version(project):
    assert project.cli("--version") == (0, f"leakcheck {leakcheck.__version__}\n", "")


def test_a_check_with_no_table_imports_nothing_heavy(project, early_scaling):
    project.write(early_scaling)
    command = [sys.executable, "-X", "importtime", "-m", "leakcheck", "check"]
    done = subprocess.run(command, capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 1 and "click" in imported
    assert imported.isdisjoint({"jinja2", "numpy", "pandas", "pyarrow", "sklearn", "yaml"})
