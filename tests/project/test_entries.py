import pytest

SPLIT = "import sklearn\na, b = train_test_split(rows)\n"
PROJECT = {
    "paths.py": "CLEAN = 'build/clean.csv'",
    "prepare.py": "import pandas, paths\npandas.read_csv('raw.csv').to_csv(paths.CLEAN)",
    "lib/fitting.py": SPLIT,
    "train.py": f"from lib import (\n  fitting,\n)\nread_csv('build/clean.csv')\n{SPLIT}",
    "main.py": "import train",
    "other.py": f"read_csv('other.csv')\n{SPLIT}",
    "tuned.py": f"yaml.safe_load(open('params.yaml'))\n{SPLIT}",
    "params.yaml": "table: data/third.csv\n",
    "web.py": "import flask",
    "raw.csv": "",
    "data/third.csv": "",
}


def test_the_whole_project_gives_data_code_and_its_callers(workspace, names):
    expected = ["lib/fitting.py", "main.py", "other.py", "prepare.py", "train.py", "tuned.py"]
    assert names(workspace(PROJECT).entries) == expected


@pytest.mark.parametrize(
    ("named", "among", "not_among"),
    [
        ("other.py", {"other.py"}, {"train.py", "prepare.py", "tuned.py"}),
        ("lib/fitting.py", {"train.py", "main.py", "prepare.py"}, set()),
        ("lib", {"lib/fitting.py", "train.py"}, set()),
        ("train.py", {"prepare.py", "main.py"}, set()),
        ("paths.py", {"prepare.py", "train.py"}, set()),
        ("raw.csv", {"prepare.py", "train.py"}, set()),
        ("params.yaml", {"tuned.py"}, {"train.py", "other.py"}),
        ("data/third.csv", {"tuned.py"}, {"train.py", "other.py"}),
        ("web.py", {"web.py"}, {"train.py", "other.py"}),
    ],
)
def test_a_named_path_brings_what_it_touches(named, among, not_among, workspace, names):
    entries = set(names(workspace(PROJECT, named).entries))
    assert among <= entries
    assert not entries & not_among


def test_a_final_fit_brings_the_evaluation_of_its_own_project(workspace, names):
    files = {"a/final.py": "model.fit(X, y)", "a/compare.py": SPLIT, "b/compare.py": SPLIT}
    found = workspace(files | {"a/setup.py": "", "b/setup.py": ""}, "a/final.py")
    assert names(found.entries) == ["a/compare.py", "a/final.py"]


def test_other_projects_with_the_same_file_names_stay_out(workspace, names):
    script = f"read_csv('train.csv').to_csv('train.csv')\n{SPLIT}"
    found = workspace({f"{n}/{f}": script for n in "ab" for f in ("t.py", "README.md")}, "a/t.py")
    assert names(found.entries) == ["a/t.py"]


def test_notebooks_join_through_run_and_built_names(workspace, names):
    files = {
        "01 load.ipynb": ["import pandas"],
        "02 cut.ipynb": ['%run "./01 load.ipynb"', 'df.to_csv(f"{part}.csv")'],
        "03 fit.ipynb": ["read_csv('train.csv')"],
    }
    assert names(workspace(files, "01 load.ipynb").entries) == list(files)


def test_unreadable_files_are_entries_so_that_they_are_reported(workspace, names):
    files = {"a.ipynb": "{", "b.py": "import sklearn".encode("utf-16")}
    assert names(workspace(files).entries) == list(files)


@pytest.mark.parametrize(
    ("named", "written"),
    [
        ("lake/sales/day=1/part-0.parquet", "'lake/sales'"),
        ("lake/sales", "'lake/sales'"),
        ("data/raw/north.csv", "f'data/raw/{region}.csv'"),
        ("data/raw/north.csv.gz", "DATA / 'North.csv.gz'"),
    ],
)
def test_a_named_table_brings_its_reader(named, written, workspace, names):
    tables = ["lake/sales/day=1/part-0.parquet", "data/raw/north.csv", "data/raw/north.csv.gz"]
    files = dict.fromkeys(tables, "") | {"t.py": f"read({written})\n{SPLIT}", "other.py": SPLIT}
    assert names(workspace(files, named).entries) == ["t.py"]


def test_the_other_readers_of_an_input_stay_out(workspace, names):
    files = {
        "params.yaml": "clean: clean.csv\nextra: extra.csv",
        "prepare.py": "import pandas\nrows.to_csv(load('params.yaml')['clean'])",
        "train.py": f"read_csv('clean.csv')\n{SPLIT}",
        "rival.py": f"read_csv('clean.csv')\n{SPLIT}",
    }
    assert names(workspace(files, "train.py").entries) == ["prepare.py", "train.py"]


def test_stages_join_through_paths_on_the_command_line(workspace, names):
    files = {
        "prepare.py": "import pandas, sys\nrows.to_csv(sys.argv[1])",
        "train.py": f"read_csv(sys.argv[1])\n{SPLIT}",
    }
    assert names(workspace(files, "train.py").entries) == list(files)
