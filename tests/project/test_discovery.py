import random
import subprocess
import sys

import pytest

from leakcheck.core.errors import InputError


def test_code_and_tables_are_listed(workspace, names):
    tables = ["B.XLSX", "a.csv", "c.tsv.gz", "d.feather", "e.jsonl", "f.parquet"]
    found = workspace([*tables, "n.ipynb", "src/m.py", "README.md", "~$B.XLSX", "._a.csv"])
    assert names(found.tables) == tables
    assert names(found.code_files) == ["n.ipynb", "src/m.py"]
    assert names(found.other_files) == ["README.md"]


def test_a_partitioned_folder_is_one_table(workspace, names):
    found = workspace(
        [
            *("hive/day=1/shop=a/x.parquet", "hive/day=2/shop=a/y.parquet", "hive/_SUCCESS"),
            *("spark/part-0.snappy.parquet", "spark/part-1.snappy.parquet", "t.parquet/a.parquet"),
            *("data/test.parquet", "data/train.parquet"),
        ]
    )
    expected = ["data/test.parquet", "data/train.parquet", "hive", "spark", "t.parquet"]
    assert names(found.tables) == expected


def test_environments_checkpoints_and_links_are_passed_over(workspace, names, project):
    (project.root / "loop").symlink_to(project.root)
    (project.root / "self.py").symlink_to("self.py")
    files = ["any/pyvenv.cfg", "any/lib/a.py", "conda/conda-meta/history", "conda/b.py"]
    found = workspace([*files, ".ipynb_checkpoints/n.ipynb", "env/world.py"])
    assert names(found.code_files) == ["env/world.py"]


def test_nested_gitignores_and_a_malformed_line(workspace, names):
    ignores = {
        ".gitignore": b"\xef\xbb\xbfold_*.py\r\nbad\\\n/build/\n",
        "a/.gitignore": "!old_1.py",
    }
    code = ["old_1.py", "a/old_1.py", "a/old_2.py", "build/x.py", "a/build/x.py"]
    found = workspace(ignores | dict.fromkeys(code, ""))
    assert names(found.code_files) == ["a/build/x.py", "a/old_1.py"]


def test_a_named_file_is_listed_though_git_ignores_it(workspace, names):
    found = workspace({".gitignore": "data/", "data/a.csv": "", "data/b.csv": ""}, "data/a.csv")
    assert names(found.tables) == ["data/a.csv"]


def test_exclude_applies_to_named_paths(workspace, names):
    found = workspace(["scratch/deep/a.py", "b.py"], "scratch/deep/a.py", exclude=["scratch/"])
    assert (found.paths, found.entries, names(found.code_files)) == ([], [], ["b.py"])


def test_a_malformed_exclude_is_named(workspace):
    with pytest.raises(InputError, match="`exclude` has a malformed pattern"):
        workspace([], exclude=["bad\\"])


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("has_repository", [False, True])
def test_the_listing_agrees_with_git(seed, has_repository, workspace, names, project):
    folders = ["", "a/", "b/", "a/b/", "a/c/"]
    files = [folder + name for folder in folders for name in ("x.py", "y1.py", "z z.py")]
    pool = ["x.py", "/x.py", "a/", "b", "a/b", "y?.py", "[xy]*.py", "**/c", "a/*.py", "z\\ z.py"]
    rng = random.Random(seed)
    lines = [rng.choice(["", "", "!"]) + pattern for pattern in rng.sample(pool, 4)]
    project.write({".gitignore": "\n".join(lines)} | dict.fromkeys(files, ""))
    if has_repository:
        git("init")
        git("add", "--force", *rng.sample(files, 3))
    found = names(workspace([]).code_files)
    git("init")
    expected = git("ls-files", "--cached", "--others", "--exclude-standard", "*.py")
    assert sorted(found) == sorted(expected.splitlines())


def git(*arguments):
    return subprocess.run(["git", *arguments], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("root", [".", "src"])
def test_a_tracked_file_is_listed_though_a_pattern_matches_it(root, workspace, names, project):
    project.write({".gitignore": "models/", "src/models/fit.py": "", "src/models/old.py": ""})
    git("init")
    git("add", "--force", "src/models/fit.py")
    found = workspace([], root=root)
    assert (names(found.code_files), found.skipped) == (["src/models/fit.py"], [])


def test_with_no_repository_ignored_code_is_said_to_be_unread(workspace, names):
    found = workspace({".gitignore": "models/\ndata/", "models/fit.py": "", "data/a.csv": ""})
    assert names(skip.place.path for skip in found.skipped) == ["models"]


def test_a_repositorys_settings_start_no_program(workspace, names, project):
    project.write({"hook.sh": "#!/bin/sh\ntouch started\n", ".gitignore": "b.py"})
    (project.root / "hook.sh").chmod(0o755)
    git("init")
    git("config", "core.fsmonitor", str(project.root / "hook.sh"))
    assert names(workspace(["a.py", "b.py"]).code_files) == ["a.py"]
    assert not (project.root / "started").exists()


def test_a_plain_project_needs_no_heavy_import(project):
    project.write({"train.py": "import sklearn", ".gitignore": "*.pyc\nvenv/"})
    code = (
        "import sys, pathlib; from leakcheck.project.workspace import Workspace\n"
        "found = Workspace(pathlib.Path()); assert found.code(found.entries[0])\n"
        "assert not {'pathspec', 'yaml', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
