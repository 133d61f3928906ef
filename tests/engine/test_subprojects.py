import pytest

IGNORE = "ignore = ['fit-before-split']"
PREPARE = """
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    def scaled(X):
        return StandardScaler().fit_transform(X)

    def fitted(X, y):
        return SVC().fit(X, y)
"""
CALLER = """
    from prepare import fitted, scaled
    from sklearn.datasets import load_wine
    from sklearn.model_selection import train_test_split

    X, y = load_wine(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(scaled(X), y, random_state=0)
    print(fitted(X_train, y_train).score(X_test, y_test))
"""


def paths(result):
    return [finding["path"] for finding in result.to_dict()["findings"]]


@pytest.fixture
def nested(shop):
    """The shop, as a subproject whose settings forbid one of its features."""
    (shop.root / "a").mkdir()
    for name in ("data", "features.py", "train.py"):
        (shop.root / name).rename(shop.root / "a" / name)
    declared = "[[tool.leakcheck.datasets]]\npath = 'data/train.csv'\nunavailable = ['basket']"
    return shop.write({"a/pyproject.toml": declared})


@pytest.mark.parametrize("named", [["."], [".", "a"], ["a/train.py", "."]])
def test_a_parent_folder_gives_what_the_subproject_gives(nested, named):
    result = nested.check(*named)
    assert [finding.rule for finding in result.findings] == ["post-outcome-feature"]
    assert (len(result.files), len(result.models), len(result.tables)) == (2, 1, 1)


def test_each_file_is_under_its_nearest_settings(project, early_scaling):
    scripts = dict.fromkeys(["t.py", "a/t.py", "a/b/t.py", "c/t.py", "d/t.py"], early_scaling)
    settings = {
        "leakcheck.toml": "exclude = ['d/']",
        "a/leakcheck.toml": IGNORE,
        "a/b/leakcheck.toml": "",
        "c/pyproject.toml": "[project]",
        "d/leakcheck.toml": "",
    }
    result = project.write(scripts | settings).check()
    assert (paths(result), len(result.models)) == (["a/b/t.py", "c/t.py", "t.py"], 4)


def test_strictness_is_each_projects_own(project, early_scaling):
    broken = [early_scaling, "x = = 1"]
    project.write({"leakcheck.toml": f"strict = true\n{IGNORE}", "t.py": early_scaling})
    project.write({"a/leakcheck.toml": IGNORE, "a/n.ipynb": broken})
    assert project.check().exit_status == 0
    assert project.write({"n.ipynb": broken}).check().exit_status == 2


def test_new_settings_change_no_fingerprint_and_no_baseline(project, early_scaling):
    project.write({"a/t.py": early_scaling, "b/t.py": early_scaling})
    before = [finding.fingerprint for finding in project.check().findings]
    project.cli("check", "--write-baseline", "known.json")
    project.write({"a/leakcheck.toml": "", "b/leakcheck.toml": ""})
    assert [finding.fingerprint for finding in project.check().findings] == before
    assert project.check(baseline="known.json").findings == []
    project.write({"leakcheck.toml": "baseline = 'known.json'", "c/leakcheck.toml": ""})
    assert paths(project.write({"c/t.py": early_scaling}).check()) == ["c/t.py"]


def test_a_subprojects_own_baseline_applies(project, early_scaling):
    project.write({"a/t.py": early_scaling, "a/leakcheck.toml": "baseline = 'known.json'"})
    assert project.cli("check", "a", "--write-baseline", "a/known.json").status == 0
    assert paths(project.write({"t.py": early_scaling}).check()) == ["t.py"]


def test_a_shared_helper_is_reported_once(project):
    project.write({"prepare.py": PREPARE, "a/t.py": CALLER, "b/t.py": CALLER})
    project.write({"a/leakcheck.toml": "", "b/leakcheck.toml": ""})
    result = project.check()
    assert (paths(result), [entry.followed for entry in result.models]) == (["prepare.py"], [True])
    assert result.skipped == [] and "fit-before-split" in result.to_html()
    project.edit("b/t.py", "scaled(X)", "X")
    verified = [each.rule for each in project.check().verified]
    assert "fit-before-split" not in verified and verified.count("no-holdout") == 1
    project.edit(
        "prepare.py", "transform(X)", "transform(X)  # leakcheck: ignore[fit-before-split]"
    )
    assert project.check().findings == []


def test_a_target_need_fit_only_one_project(project, orders):
    project.write({"a/leakcheck.toml": "", "a/t.csv": orders(), "b/leakcheck.toml": ""})
    assert paths(project.check(target="late")) == ["a/t.csv"]
    assert project.cli("check", "--target", "lat").status == 2


def test_each_project_gets_its_own_profile(nested):
    assert nested.cli("profile").status == 0
    (nested.root / "a/data/train.csv").unlink()
    assert nested.check().table_paths == {nested.root / "a/data/train.csv"}
