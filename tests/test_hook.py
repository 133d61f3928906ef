"""The pre-commit hook and the GitHub action."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from leakcheck.project.discovery import CODE_ENDINGS, TABLE_ENDINGS

REPOSITORY = Path(__file__).parents[1]
MANIFEST = (REPOSITORY / ".pre-commit-hooks.yaml").read_text()
LFS_POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9000\n"


@pytest.fixture
def shell(project, tmp_path_factory):
    environment = {
        **{key: value for key, value in os.environ.items() if not key.startswith("GIT_")},
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit")),
        "GIT_CONFIG_GLOBAL": os.devnull,
        **{f"GIT_{who}_NAME": "Test" for who in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{who}_EMAIL": "test@example.invalid" for who in ("AUTHOR", "COMMITTER")},
    }

    def run(script, cwd=None, **more):
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(
            command, cwd=cwd, env=environment | more, capture_output=True, text=True
        )

    return run


def test_pre_commit_refuses_a_leaky_change_and_takes_the_mended_one(shop, shell, tmp_path_factory):
    hooks = tmp_path_factory.mktemp("hooks")
    (hooks / ".pre-commit-hooks.yaml").write_text(MANIFEST)
    start = "git init -q && git add -A && git commit -qm start"
    revision = shell(f"{start} && git rev-parse HEAD", hooks).stdout.strip()
    # `system` uses the installed leakcheck, which spares building an environment.
    hook = {"id": "leakcheck", "language": "system"}
    config = {"repos": [{"repo": str(hooks), "rev": revision, "hooks": [hook]}]}
    shop.write({".pre-commit-config.yaml": yaml.safe_dump(config)})
    shell(f"{start} && pre-commit install").check_returncode()

    shop.edit("features.py", '"refund", ', "")
    refused = shell("git commit -am leak")
    assert refused.returncode == 1
    assert "leaky-column" in refused.stderr and "--> features.py:5" in refused.stderr
    shop.edit("features.py", '"late"', '"late", "refund"')
    taken = shell("git commit -am mend")
    assert taken.returncode == 0 and "Passed" in taken.stderr


def test_the_hook_matches_every_kind_of_file_that_is_read():
    (hook,) = yaml.safe_load(MANIFEST)
    assert hook["require_serial"]
    for ending in (*CODE_ENDINGS, *TABLE_ENDINGS, ".toml", ".CSV"):
        assert re.search(hook["files"], f"data/file{ending}"), ending
    assert not re.search(hook["files"], "README.md")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("unlabelled.csv", "a,b\n1,2\n"),
        ("data/train.csv", LFS_POINTER),
        ("data/big.csv.dvc", "outs:\n- md5: 0a1b\n  size: 9000\n  path: big.csv\n"),
        ("broken.parquet", b"PAR1"),
        ("broken.ipynb", b"{"),
        ("broken.py", "def ("),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_under_the_hook_what_cannot_be_checked_is_skipped(shop, name, content):
    outcome = shop.write({name: content}).cli("check", "--hook", "--format", "json", name)
    assert outcome.status == 0
    assert any(name.removesuffix(".dvc") in json for json in map(str, outcome.json["skipped"]))


def test_the_action_annotates_writes_sarif_and_fails(project, shell, early_scaling):
    project.write({"my code/train.py": early_scaling, "other.py": early_scaling})
    (project.root / ".runner").mkdir()
    (project.root / ".runner/leakcheck").symlink_to(Path(sys.executable).parents[1])
    step = yaml.safe_load((REPOSITORY / "action.yml").read_text())["runs"]["steps"][-1]
    inputs = {"PATHS": "my code\n", "ARGS": "--ignore no-holdout", "SARIF_FILE": "out.sarif"}
    assert inputs.keys() == step["env"].keys()
    done = shell(step["run"], RUNNER_TEMP=".runner", GITHUB_STEP_SUMMARY="job.md", **inputs)
    assert done.returncode == 1
    assert re.findall("^::warning file=(.*?),", done.stdout, re.MULTILINE) == ["my code/train.py"]
    assert "fit-before-split" in (project.root / "out.sarif").read_text()
    assert (project.root / "job.md").read_text().count("warning[fit-before-split]") == 1
