"""Command lines in a project's files, and the entries that wiring leads to."""

import random

import pytest

from leakcheck.project.launch_files import MAX_VARIANTS, launches
from leakcheck.project.workspace import Workspace

STEP = """\
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

def fit(label):
    d = pd.read_csv("d.csv")
    print(cross_val_score(Ridge(), d[["a", "b"]], d[label]))
"""
WIRED = {
    "hydra": {
        "run.py": "import hydra\n@hydra.main(config_path='conf', config_name='main')\n"
        "def main(cfg):\n    hydra.utils.call(cfg.step)\nmain()\n",
        "steps.py": STEP,
        "conf/main.yaml": "defaults: [{step: fit}]\n",
        "conf/step/fit.yaml": "{_target_: steps.fit, label: b}\n",
    },
    "kedro": {
        "kit/pipeline_registry.py": "from kedro.framework.project import find_pipelines\n"
        "def register_pipelines():\n    return find_pipelines()\n",
        "kit/__init__.py": "",
        "kit/pipelines/fit/__init__.py": "from kedro.pipeline import node, pipeline\n"
        "from steps import fit\n"
        "def create_pipeline():\n    return pipeline([node(fit, 'params:label', None)])\n",
        "steps.py": STEP,
        "conf/base/parameters.yml": "label: b\n",
    },
    "dvc": {
        "steps.py": STEP + "import sys\nfit(sys.argv[1])\n",
        "dvc.yaml": "stages: {fit: {cmd: python steps.py b}}\n",
    },
}


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ("python a.py x 'y z' > log", [("a.py", ("x", "y z"))]),
        ("cd src && CUDA=0 python3 -u -m kit.a --k=1; ls", [("kit/a.py", ("--k=1",))]),
        ("D=data\r\npython a.py \\\r\n $D/x ${E:-y} $1 # z", [("a.py", ("data/x", "y", "$"))]),
        ("for k in p q; do python a.py $k; done", [("a.py", ("p",))]),
        ("python -m torch.distributed.launch --n 2 a.py x", [("a.py", ("x",))]),
        ("# python a.py\necho python a.py\nblack a.py\npython a.py 'x", []),
    ],
)
def test_what_a_shell_would_run(commands, expected):
    assert list(launches(commands)) == expected


def test_any_text_gives_only_scripts():
    rng, pieces = (
        random.Random(0),
        ["python", "a.py", "-m", "$", "{", "'", '"', "\\", "\n", " ", ";"],
    )
    for _ in range(500):
        text = "".join(rng.choices(pieces, k=14))
        assert all(script.endswith(".py") for script, _ in launches(text))


def test_runs_that_differ_in_numbers_alone_are_one(project):
    lines = [f"python a.py --seed {n}" for n in range(9)] + [f"python a.py {c}" for c in "pqrstu"]
    project.write({"a.py": "", "scripts/all.sh": "\ufeff" + "\n".join(lines)})
    workspace = Workspace(project.root)
    found = workspace.command_lines(workspace.root / "a.py")
    assert found == [("--seed", "0"), ("p",), ("q",), ("r",), ("s",)][:MAX_VARIANTS]


@pytest.mark.parametrize(
    "text", ["[", "stages: 3", "stages: {a: {cmd: 1, foreach: 2, do: []}}", ""]
)
def test_a_damaged_pipeline_gives_no_command_line(project, text):
    project.write({"a.py": "", "dvc.yaml": text, "MLproject": text, "job.yml": text + " # ${{"})
    workspace = Workspace(project.root)
    assert workspace.command_lines(workspace.root / "a.py") == []


@pytest.mark.parametrize(
    ("framework", "changed"),
    [(name, path) for name, files in WIRED.items() for path, text in files.items() if text],
)
def test_the_hook_follows_the_wiring_from_any_changed_file(project, framework, changed):
    result = project.write(WIRED[framework]).check(changed, hook=True)
    assert [finding.rule for finding in result.findings] == ["label-in-features"]
