"""What leakcheck never does to a project, whatever the project says."""

import json
import os
import pickle
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from leakcheck.cli.delivery import FORMATS

# Runs an audit, and lists what Python's audit hooks saw it do.
WATCHED = """
import json, os, sys
events = []
def watch(event, args):
    if event == "open" and not isinstance(args[0], int):
        writes = args[2] & (os.O_WRONLY | os.O_RDWR)
        events.append(["write" if writes else "read", os.path.realpath(os.fsdecode(args[0]))])
    elif event == "pickle.find_class" and args[0].partition(".")[0] in ("leakcheck", "numpy"):
        pass  # a scan reads its own hashes back from a temporary file
    elif event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "pickle.find_class"):
        events.append([event, str(args)])
from leakcheck.cli import app
sys.addaudithook(watch)
app.run(["audit", "--output", "leakcheck-report/text"])
print(json.dumps(events))
"""


class Trap:
    def __reduce__(self):
        return open, ("unpickled", "w")


def every_output(project):
    result = project.audit()
    project.cli("profile")
    project.cli("check", "--write-baseline", "known.json")
    outputs = {
        form: import_module(f"leakcheck.output.{form}").render(result)
        for form in (*FORMATS, "html")
    }
    written = (project.root / name for name in ("leakcheck-profile.json", "known.json"))
    return outputs | {path.name: path.read_text() for path in written if path.exists()}


def test_it_runs_nothing_unpickles_nothing_and_keeps_to_its_own_files(
    leaky_shop, orders, tmp_path_factory
):
    outside = tmp_path_factory.mktemp("outside").resolve()
    orders().to_csv(outside / "private.csv", index=False)
    (outside / "helper.py").write_text("SECRET = 1")
    (leaky_shop.root / "link.csv").symlink_to(outside / "private.csv")
    (leaky_shop.root / "helper.py").symlink_to(outside / "helper.py")
    script = (leaky_shop.root / "train.py").read_text()
    reads = [outside / "private.csv", os.path.relpath(outside / "private.csv"), "link.csv"]
    reads.append("https://example.invalid/remote.csv")
    leaky_shop.write(
        {
            **{
                f"read{n}.py": script.replace("data/train.csv", str(at))
                for n, at in enumerate(reads)
            },
            "sklearn.py": "open('imported', 'w')",
            "run.py": f"import helper, joblib\nopen('ran', 'w')\njoblib.load('m.pkl')\n{script}",
            "pickled.py": script.replace('read_csv("data/train.csv', 'read_pickle("m.pkl'),
            "m.pkl": pickle.dumps(Trap()),
            "leakcheck.toml": f"""
                datasets = [{{ path = "link.csv", target = "late" }}]
                evaluations = [{{ predictions = '{outside / "private.csv"}' }}]
            """,
        }
    )
    before = set(leaky_shop.root.iterdir())
    done = subprocess.run([sys.executable, "-PB", "-c", WATCHED], capture_output=True, text=True)
    events = json.loads(done.stdout)

    own = [leaky_shop.root / name for name in (".leakcheck_cache", "leakcheck-report")]
    assert set(leaky_shop.root.iterdir()) - before == set(own)
    assert (own[0] / ".gitignore").read_text().split()[-1] == "*"
    assert {event for event, _ in events} == {"read", "write"}
    written = [Path(path) for event, path in events if event == "write" and path != os.devnull]
    assert all(path.is_relative_to(own[0]) or path.is_relative_to(own[1]) for path in written)
    assert not [path for _, path in events if Path(path).is_relative_to(outside)]
    # pyarrow opens files without Python, so look at the result too.
    report = json.loads((own[1] / "report.json").read_text())
    assert {table["path"] for table in report["tables"] if table["rows"]} == {"data/train.csv"}
    assert any(finding["impact"] for finding in report["findings"])


def test_the_settings_cannot_name_a_baseline_outside_the_project(project, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "known.json"
    outside.write_text('{"baseline_version": 1, "findings": []}')
    outcome = project.write({"leakcheck.toml": f"baseline = '{outside}'"}).cli("check")
    assert outcome.status == 2 and "outside" in outcome.err


def test_outputs_hold_no_identifier_and_no_rare_value(leaky_shop, orders):
    table = orders().sort_values("late")
    table["ticket_id"] = [f"TKT{number:05}" for number in range(len(table))]
    table["status"] = table["late"].map({0: "fine", 1: "delayed"})
    table.loc[table.index[-3:], "status"] = "Zebediah"
    table.loc[table.index[-1], "refund"] = 987654.25
    outputs = every_output(leaky_shop.write({"data/train.csv": table}))
    assert "ticket_id" in outputs["text"] and "status" in outputs["leakcheck-profile.json"]
    for name, text in outputs.items():
        for private in ("TKT0", "Zebediah", "987654", "987,654"):
            assert private not in text, name


@pytest.mark.parametrize(
    "read",
    [
        'pd.read_sql("select * from t", "postgresql://ann:hunter2@db/shop")',
        'pd.read_csv("https://ann:hunter2@example.invalid/train.csv?token=hunter2")',
        'pd.read_csv("data/train.csv", storage_options=dict(password="hunter2"))',
    ],
)
def test_no_output_holds_a_password(leaky_shop, read):
    leaky_shop.edit("train.py", 'pd.read_csv("data/train.csv")', read)
    leaky_shop.edit("train.py", "X_train, X_test,", "X = X - X.mean()\nX_train, X_test,")
    outputs = every_output(leaky_shop)
    assert "***" in outputs["text"]
    assert [name for name, text in outputs.items() if "hunter2" in text] == []


def test_the_projects_text_stays_text(leaky_shop, orders):
    name = "<img src=x>\x1b[2J\n::error::[a](b) {0}\u202e"
    table = orders().rename(columns={"refund": name})
    leaky_shop.edit("train.py", "y_train)\n", "y_train)  # <img src=x>\x1b[2J\n")
    outputs = every_output(leaky_shop.write({"data/train.csv": table}))
    assert json.loads(outputs["json"])["findings"][0]["columns"] == [name]
    assert "<img" not in outputs["html"] and "&lt;img" in outputs["html"]
    for form in ("text", "github"):
        assert not {"\x1b", "\u202e"} & set(outputs[form]) and "\n::error::" not in outputs[form]
    message = json.loads(outputs["sarif"])["runs"][0]["results"][0]["message"]["text"]
    assert r"\[a\](b) {{0}}" in message


def test_output_is_the_same_on_every_run(leaky_shop, early_scaling):
    leaky_shop.write({"a.py": early_scaling, "b.ipynb": [early_scaling]})
    command = [sys.executable, "-m", "leakcheck", "check", "--format", "json"]
    first, cached = (
        subprocess.run(command, capture_output=True, env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first.returncode == 1 and first.stdout == cached.stdout
