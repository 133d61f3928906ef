from pathlib import Path

import pytest

from leakcheck import InputError
from leakcheck.project.settings import projects_of
from leakcheck.rulebook.registry import all_rules

STORED = Path(__file__).parents[1] / "stored"


def roots(cwd, *paths):
    return [settings.root for settings, _ in projects_of(paths, cwd, all_rules())]


def test_settings_of_version_1_still_open(project):
    project.write({"pyproject.toml": (STORED / "settings-1.toml").read_bytes()})
    ((settings, _),) = projects_of([], project.root, all_rules())
    assert (settings.exclude, settings.fail_on) == (("scratch/",), "error")
    assert settings.severity == {"leaky-column": "warning"}
    assert settings.per_file_ignores == {"old/*.ipynb": ("id-feature",)}
    assert settings.datasets[0].test == project.root / "data/test.csv"
    assert settings.datasets[0].unavailable == ("delivered_at",)
    assert settings.evaluations[0].claims == project.root / "out/metrics.json"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("exlude = []", "unknown setting `exlude`; did you mean `exclude`?"),
        ("fail_on = 'error'", "did you mean `fail-on`?"),
        ("ignore = ['leaky-colum']", "did you mean `leaky-column`?"),
        ("ignore = 'leaky-column'", "`ignore` must be a list of strings"),
        ("fail-on = 'note'", "must be one of error, warning, never"),
        ("[severity]\nleaky-column = 'high'", "must be one of error, warning, note"),
        ("[[datasets]]\npth = 'a.csv'", "did you mean `path`?"),
        ("[[datasets]]\ntarget = 'y'", "`datasets.path` must be given"),
        ("[datasets]\npath = 'a.csv'", "each headed [[datasets]]"),
        ("exclude = [", "cannot read the settings"),
        ("[tool.leakcheck]\nstrict = 1", "must be true or false"),
    ],
)
def test_bad_settings_name_their_cause(project, text, cause):
    project.write({"leakcheck.toml": text})
    with pytest.raises(InputError, match=r"leakcheck\.toml") as error:
        projects_of([], project.root, all_rules())
    assert cause in str(error.value)


def test_settings_saved_by_notepad_are_read(project):
    project.write({"leakcheck.toml": b"\xef\xbb\xbfexclude = ['a/']\r\n"})
    assert projects_of([], project.root, all_rules())[0][0].exclude == ("a/",)


def test_the_nearest_settings_give_the_root(project):
    root = project.write(
        {
            "leakcheck.toml": "",
            "a/pyproject.toml": "[tool.leakcheck]",
            "a/src/train.py": "",
            "b/pyproject.toml": "[project]\ndependencies = ['leakcheck-lint']",
        }
    ).root
    assert roots(root, root / "a/src/train.py", root / "b") == [root / "a", root]
    assert roots(root / "a/src") == [root / "a"]


def test_without_settings_the_root_is_the_repository_or_the_named_folder(project):
    root = project.write({"repo/.git/HEAD": "", "repo/src/a.py": "", "other/src/b.py": ""}).root
    assert roots(root / "repo/src") == [root / "repo"]
    assert roots(root / "repo/src", root / "other") == [root / "other"]
    assert roots(root / "repo", root / "repo/src", root / "other/src/b.py") == [root / "repo"]
    assert roots(root / "other", root / "other/src") == [root / "other"]
    assert roots(root, root / "repo") == [root / "repo"]


def test_settings_above_the_repository_do_not_apply(project):
    root = project.write({"leakcheck.toml": "", "repo/.git/HEAD": ""}).root
    assert roots(root / "repo") == [root / "repo"]


def test_the_home_folder_is_no_project(project, monkeypatch):
    root = project.write({"work/a.py": ""}).root
    monkeypatch.setattr(Path, "home", lambda: root)
    assert roots(root, root / "work") == [root / "work"]
