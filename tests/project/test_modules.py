import pytest


@pytest.mark.parametrize(
    ("files", "importer", "name", "expected"),
    [
        (["utils.py", "a/utils.py"], "a/t.py", "utils", "a/utils.py"),
        (["utils.py"], "notebooks/n.ipynb", "utils", "utils.py"),
        (["src/pkg/__init__.py"], "scripts/t.py", "pkg", "src/pkg/__init__.py"),
        (["src/pkg/m.py"], "src/pkg/t.py", "src.pkg.m", "src/pkg/m.py"),
        (["space/m.py"], "t.py", "space", "space"),
        (["data/a.csv", "data.py"], "t.py", "data", "data.py"),
        (["data/a.csv"], "t.py", "data", None),
        (["lib/helpers.py"], "notebooks/n.ipynb", "helpers", "lib/helpers.py"),
        (["x/helpers.py", "y/helpers.py"], "z/t.py", "helpers", None),
        (["x/helpers.py", "z/pyproject.toml"], "z/t.py", "helpers", None),
        (["p/m.py"], "p/q/t.py", "..m", "p/m.py"),
        (["p/__init__.py"], "p/t.py", ".", "p/__init__.py"),
        (["01 prepare.ipynb"], "n.ipynb", "._01_prepare", "01 prepare.ipynb"),
        (["xgboost.py"], "t.py", "xgboost", None),
        (["sklearn/metrics.py"], "t.py", "sklearn.metrics", None),
        (["datasets.py"], "t.py", "datasets", "datasets.py"),
        (["datasets/make.py"], "t.py", "datasets", None),
        (["evaluate.py"], "evaluate.py", "evaluate", None),
        (["stats/statistics.py"], "t.py", "statistics", None),
        ([], "t.py", "." * 40 + "m", None),
    ],
)
def test_imports_resolve(files, importer, name, expected, workspace, project):
    dotted = name.lstrip(".")
    found = workspace(files).module(dotted, project.root / importer, len(name) - len(dotted))
    assert found == (expected and project.root / expected)


def test_a_git_ignored_module_is_found(workspace, project):
    found = workspace({".gitignore": "config.py", "config.py": ""})
    assert found.module("config", project.root / "t.py") == project.root / "config.py"


def test_an_import_never_leaves_the_root(workspace, project):
    found = workspace(["m.py", "repo/t.py"], root="repo")
    (project.root / "repo/m.py").symlink_to("../m.py")
    assert found.module("m", project.root / "repo/t.py") is None
    assert found.module("m", project.root / "repo/t.py", 2) is None
