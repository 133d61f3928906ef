"""A run with the cache gives what a run without it gives, whatever was edited in between."""

import json
import os
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from leakcheck.engine import trace_workers, tracing
from leakcheck.flow.packing import packed, unpacked

IMPORTS = """\
import argparse, glob, json, os
import joblib, pandas as pd, yaml
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
"""
READ = 'rows = pd.read_csv("data/rows.csv")\n'
SCALE = 'rows[["a", "b"]] = StandardScaler().fit_transform(rows[["a", "b"]])\n'
SPLIT = "train, test = train_test_split(rows, random_state=0)\n"
FIT = 'model = LogisticRegression().fit(train.drop(columns="y"), train["y"])\n'
SCORE = 'print(model.score(test.drop(columns="y"), test["y"]))\n'
LEARN = SPLIT + FIT + SCORE
OPTION = """\
parser = argparse.ArgumentParser()
parser.add_argument("--rows", required=True)
rows = pd.read_csv(parser.parse_args().rows)
"""
QUERY = 'rows = pd.read_sql(open("rows.sql").read(), None)\n'
ASSET = "from dagster import asset\n@asset\ndef "


def script(*parts):
    return IMPORTS + "".join(parts)


def function(head, *parts):
    return head + "\n" + "".join(f"    {line}\n" for line in "".join(parts).splitlines())


def table(*names):
    lines = (
        ",".join(str((row * 7 + at) % 11) for at in range(len(names) - 1)) for row in range(40)
    )
    return ",".join(names) + "\n" + "".join(f"{x},{n % 2}\n" for n, x in enumerate(lines))


# Each file's versions, None being its absence. Between them they use every way in which one entry
# bears on another, and every question that the interpreter asks of a project.
VERSIONS = {
    "train.py": [
        script(READ, LEARN),
        script(READ, SCALE, LEARN),
        script("from steps import prepare\n", READ, "rows = prepare(rows)\n", LEARN),
        script('rows = pd.read_csv("made.csv")\n', LEARN),
        script('rows = pd.read_csv("part-1.csv")\n', LEARN),
        script("import acme\nrows = pd.read_csv(acme.PLACE)\n", LEARN),
        script('rows = pd.concat(map(pd.read_csv, glob.glob("data/*.csv")))\n', SCALE, LEARN),
        script(READ, SPLIT, FIT, 'joblib.dump(model, "model.pkl")\n'),
        script(READ, "train = rows\n", FIT),
        script(OPTION, LEARN),
        script(QUERY, LEARN),
        "def broken(:\n",
    ],
    "tuned.py": [
        None,
        script(READ, 'if yaml.safe_load(open("params.yaml"))["scale"]:\n    ', SCALE, LEARN),
        script("import acme\n", READ, "rows = acme.encode(rows)\n", LEARN),
        script("import steps\n", READ, "steps.learn(rows)\n"),
        script('import subprocess\nsubprocess.run(["python", "train.py", "--rows", "made.csv"])\n'),
        script(READ, "import acme\nacme.consider(rows)\n"),
    ],
    "prepare.py": [
        None,
        script(READ, SCALE, 'rows.to_csv("made.csv", index=False)\n'),
        script(READ, 'rows.dropna().to_csv("made.csv", index=False)\n'),
        script(READ, SCALE, 'rows.to_csv(f"part-{os.getpid()}.csv")\n'),
        script("import acme\n", READ, SCALE, "rows.to_csv(acme.PLACE)\n"),
    ],
    "evaluate.py": [
        None,
        script(READ, SPLIT, 'model = joblib.load("model.pkl")\n', SCORE),
        script(READ, "test = rows\n", 'model = joblib.load("model.pkl")\n', SCORE),
        script(READ, SPLIT, 'model = joblib.load("elsewhere.pkl")\n', SCORE),
    ],
    "steps.py": [
        None,
        script(function("def prepare(rows):", SCALE, "return rows")),
        script(function("def prepare(rows):", "return rows"), function("def learn(rows):", LEARN)),
        script(function("def learn(rows):", SCALE, LEARN)),
        "import pandas\ndef prepare(rows:\n",
    ],
    "steps/__init__.py": [None, None, "def prepare(rows):\n    return rows.fillna(rows.mean())\n"],
    "flow/first.py": [None, script(function(f"{ASSET}rows():", READ, SCALE, "return rows"))],
    "flow/second.py": [None, script(function(f"{ASSET}scored(rows):", LEARN))],
    "other/train.py": [
        None,
        script(READ, LEARN),
        script('rows = pd.read_csv("../made.csv")\n', LEARN),
    ],
    "other/requirements.txt": [None, ""],
    "params.yaml": [None, "scale: true\n", "scale: false\n", "scale: [\n"],
    "run.sh": [None, "python train.py --rows made.csv\n", "python train.py --rows data/rows.csv\n"],
    "rows.sql": [None, "SELECT a, y FROM t", "SELECT a - AVG(a) OVER () AS a, y FROM t"],
    "data/rows.csv": [None, table("a", "b", "y"), table("b", "c", "y")],
    "data/more.csv": [None, table("a", "b", "y")],
    "leakcheck.toml": [
        "",
        '[calls]\n"acme.encode" = "learns"',
        '[calls]\n"acme.encode" = "row-wise"',
    ],
}


def put(project, name, version):
    if version is None:
        (project.root / name).unlink(missing_ok=True)
    else:
        project.write({name: version.encode()})


@pytest.fixture
def traced(monkeypatch):
    """The names of the entries that are traced."""
    names, trace = [], tracing.traced_here

    def noted(job, entries):
        names.extend(entry.name for entry in entries)
        return trace(job, entries)

    monkeypatch.setattr(tracing, "traced_here", noted)
    return names


def shown(project, *arguments):
    """The text has each model's path, and the JSON the rest."""
    return [project.cli("check", *arguments, *form) for form in (["-v"], ["--format", "json"])]


@pytest.mark.parametrize("seed", range(int(os.environ.get("LEAKCHECK_CACHE_SEEDS", 6))))
def test_random_edits(project, traced, seed):
    draw, spared = random.Random(seed), 0
    for name, versions in VERSIONS.items():
        put(project, name, draw.choice(versions))
    for _ in range(12):
        for name in draw.choices(list(VERSIONS), list(map(len, VERSIONS.values())), k=2):
            put(project, name, draw.choice(VERSIONS[name]))
        named = draw.choice([[], [], ["--hook", draw.choice(list(VERSIONS))]])
        traced.clear()
        warm = project.cli("check", "-v", *named)
        spared -= len(traced)
        traced.clear()
        assert warm == project.cli("check", "-v", "--no-cache", *named)
        spared += len(traced)
    assert shown(project) == shown(project, "--no-cache")
    assert spared > 0


TIES = {
    "a saved table": (("train.py", 3), ("prepare.py", 1)),
    "a saved table whose name is partly known": (("train.py", 4), ("prepare.py", 3)),
    "a library's constant as the path": (("train.py", 5), ("prepare.py", 4)),
    "a saved model": (("train.py", 7), ("evaluate.py", 1)),
    "a model that may be the one that is scored": (("train.py", 7), ("evaluate.py", 3)),
    "a function that is called": (("steps.py", 3), ("tuned.py", 3)),
    "a script that is started": (("train.py", 9), ("tuned.py", 4)),
    "assets": (("flow/second.py", 1), ("flow/first.py", 1)),
}


@pytest.mark.parametrize("pair", TIES.values(), ids=TIES)
def test_a_new_entry_that_is_tied_to_a_kept_one(project, traced, pair):
    for name, version in pair:
        put(project, name, VERSIONS[name][version])
        traced.clear()
        warm = shown(project)
    assert {Path(name).name for name, _ in pair} <= set(traced)
    assert warm == shown(project, "--no-cache")


@pytest.fixture
def pipeline(project, traced):
    files = {"train.py": VERSIONS["train.py"][3], "prepare.py": VERSIONS["prepare.py"][1]}
    first = project.write({**files, "apart.py": script(READ, LEARN)}).cli("check")
    assert "fit-before-split" in first.out
    traced.clear()
    return first


def test_only_what_an_edit_bears_on_is_traced_again(project, traced, pipeline):
    assert (project.cli("check"), traced) == (pipeline, [])
    project.edit("prepare.py", SCALE, "")
    assert project.cli("check").status == 0
    assert traced == ["prepare.py", "train.py"]


def test_an_edit_that_keeps_the_size_and_the_time(project, pipeline):
    before = os.stat("prepare.py")
    project.edit("prepare.py", "made.csv", "mode.csv")
    os.utime("prepare.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert project.cli("check").status == 0


def test_another_process_reads_it(project, pipeline):
    """Its hashes differ. It needs no interpreter."""
    code = (
        "import sys, leakcheck; print(leakcheck.check()); "
        "assert 'leakcheck.flow.running.run' not in sys.modules"
    )
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert run.stdout == pipeline.out


def test_a_cache_that_came_with_the_checkout_is_not_used(
    project, traced, pipeline, tmp_path_factory
):
    """Even where it was made at the same path, from the same files, by the same code."""
    elsewhere = tmp_path_factory.mktemp("shipped") / "cache"
    shutil.move(".leakcheck_cache", elsewhere)
    shutil.copytree(elsewhere, ".leakcheck_cache")
    assert project.cli("check") == pipeline
    assert sorted(traced) == ["apart.py", "prepare.py", "train.py"]


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-9], lambda b: b[::-1], lambda b: b"[]\n", bytes.lower]
)
def test_a_damaged_entry_is_as_good_as_none(project, traced, pipeline, damage):
    for entry in Path(".leakcheck_cache").glob("facts-*"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert project.cli("check") == pipeline
    assert len(traced) == 3


def test_no_cache_and_unsaved_text_write_nothing(project, monkeypatch):
    project.write(script(READ, LEARN)).cli("check", "--no-cache")
    monkeypatch.setattr("sys.stdin", open("train.py"))  # noqa: SIM115
    project.cli("check", "--stdin-filename", "train.py")
    sys.stdin.close()
    assert os.listdir() == ["train.py"]


def test_an_entry_names_only_files_of_the_project(project):
    project.write(script('rows = pd.read_csv("https://host/" + "s3cret.csv")\n', LEARN)).check()
    [entry] = Path(".leakcheck_cache").glob("facts-*")
    _, hint = json.loads(entry.read_text().partition("\n")[0])
    assert hint == [["version", str(project.root / "train.py")]]


def test_only_facts_are_packed_and_unpacked():
    with pytest.raises(pickle.PicklingError, match="is no fact"):
        packed([random.Random()])
    with pytest.raises(pickle.UnpicklingError, match="getcwd is no fact"):
        unpacked(pickle.dumps(os.getcwd))


def test_identities_and_spans_survive(check, early_scaling):
    [first], [second] = ([each.model for each in check(early_scaling).models] for _ in range(2))
    assert first is not second and first.id == second.id != second.scores[0].id
    line = early_scaling.splitlines()[second.place.line - 1]
    spans = [(name, line[place.column : place.end_column]) for name, place in second.arguments]
    assert spans == [(0, "X_train"), (1, "y_train")]
    assert second.held_out == list(second.scores)


@pytest.fixture
def workers(monkeypatch):
    monkeypatch.setattr(trace_workers, "BYTES_FOR_A_WORKER", 1)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setenv("PYTHONSAFEPATH", "")


@pytest.mark.parametrize("seed", range(3))
def test_worker_processes_give_the_same_bytes(project, traced, request, seed):
    draw = random.Random(seed)
    for name, versions in VERSIONS.items():
        put(project, name, draw.choice(versions))
    project.write({"apart.py": script('rows = pd.read_csv("own.csv")\n', SCALE, LEARN)})
    # A new interpreter imports these, and must not take them from the project.
    project.write(dict.fromkeys(("pickle.py", "signal.py"), "open('ran', 'w')\n"))
    alone = shown(project, "--no-cache")
    request.getfixturevalue("workers")
    traced.clear()
    assert project.cli("check", "-v") == alone[0]
    assert "apart.py" not in traced and not Path("ran").exists()
    assert shown(project) == alone


def test_the_work_of_a_worker_that_dies_is_done_all_the_same(
    project, traced, pipeline, workers, monkeypatch
):
    monkeypatch.setattr(trace_workers, "_start", sys.exit)
    assert project.cli("check", "--no-cache").out == pipeline.out
    assert len(traced) == 3
