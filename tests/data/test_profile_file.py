"""A profile answers only for the table, the version and the columns that it saw."""

import hashlib
import shutil
from pathlib import Path

import pytest

PROFILE = "leakcheck-profile.json"
READ = 'pd.read_csv("v1/train.csv")'
POINTERS = {
    "v1/train.csv.dvc": "outs:\n- md5: abc\n  path: train.csv\n",
    "v1.dvc": "outs:\n- md5: abc.dir\n  path: v1\n",
    "dvc.lock": "stages:\n  prepare:\n    outs:\n    - path: v1/train.csv\n      md5: abc\n",
}


def told(result):
    return [f.columns for f in result.findings], " ".join(skip.reason for skip in result.skipped)


@pytest.fixture
def profiled(project, training, orders):
    """`profiled(files)` writes the profile of a leaky `v1/train.csv`, and takes the table away."""

    def run(files={}):  # noqa: B006
        project.write({"train.py": training(READ), "v1/train.csv": orders(), **files})
        assert project.cli("profile").status == 0
        (project.root / "v1/train.csv").unlink()
        return project

    return run


def test_it_does_not_answer_for_a_namesake(profiled):
    project = profiled()
    assert told(project.check()) == ([("refund",)], "")
    project.edit("train.py", "v1/", "v2/")
    assert told(project.check()) == ([], "`train.csv` was not checked: the data is absent")


@pytest.mark.parametrize(
    "features",
    ['orders[["basket", "rebate"]]', 'orders[["basket"]].assign(twice=2 * orders["rebate"])'],
)
def test_it_does_not_answer_for_a_feature_that_it_never_saw(features, profiled, training):
    result = profiled().write(training(READ, features)).check()
    assert "`rebate`, which the profile of `train.csv` never saw" in told(result)[1]
    assert "leaky-column" not in [each["rule"] for each in result.to_dict()["verified"]]


@pytest.mark.parametrize("pointer", POINTERS)
def test_it_does_not_answer_once_the_dvc_hash_has_changed(pointer, profiled):
    project = profiled({pointer: POINTERS[pointer]})
    assert told(project.check()) == ([("refund",)], "")
    project.edit(pointer, "abc", "abd")
    findings, reasons = told(project.check())
    assert not findings and "its DVC hash has changed" in reasons


def test_it_does_not_answer_once_the_git_lfs_hash_has_changed(profiled):
    table = b"late,a\n" + b"0,1\n1,2\n" * 20
    project = profiled({".gitattributes": "*.csv filter=lfs", "v1/train.csv": table})
    for content, changed in ((table, False), (table + b"0,1\n", True)):
        oid = hashlib.sha256(content).hexdigest()
        pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 9\n"
        reasons = told(project.write({"v1/train.csv": pointer}).check())[1]
        assert ("its Git LFS hash has changed" in reasons) == bool(reasons) == changed


@pytest.mark.parametrize(
    "written", ["../store/o.csv", "/mnt/ann/o.csv", "https://example.invalid/o.csv", "data/o.csv"]
)
def test_it_answers_for_a_table_from_the_data_folder(written, project, training, orders):
    files = {"store/o.csv": orders(), "repo/leakcheck.toml": ""}
    project.write({**files, "repo/train.py": training(f'pd.read_csv("{written}")')})
    assert project.cli("profile", "repo", "--data-dir", "store").status == 0
    shutil.rmtree("store")
    assert told(project.check("repo")) == ([("refund",)], "")
    assert "/mnt/ann" not in Path("repo", PROFILE).read_text()
    project.edit("repo/train.py", "/o.csv", "/v2/o.csv")
    assert "was not checked" in told(project.check("repo"))[1]


def test_a_profile_of_version_1_still_answers(project, training):
    shutil.copy(Path(__file__).parents[1] / "stored/profile-1.json", PROFILE)
    assert told(project.write(training(READ)).check()) == ([("refund",)], "")
    project.write({"v1/train.csv.dvc": POINTERS["v1/train.csv.dvc"]})
    findings, reasons = told(project.check())
    assert findings and "it lacks the hash that would show a change" in reasons
    project.edit("train.py", "v1/", "v2/")
    assert told(project.check()) == ([], "`train.csv` was not checked: the data is absent")
