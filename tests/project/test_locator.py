import pytest


@pytest.fixture
def locate(workspace, project):
    def run(files, written, near="src/train.py", writing=False, **options):
        found = workspace(files, **options).locate(written, project.root / near, writing=writing)
        state = found and ("guessed" if found.guessed else "there" if found.exists else "absent")
        return found and (found.path.relative_to(project.root).as_posix(), state)

    return run


@pytest.mark.parametrize(
    "written",
    [
        "data/Sales.csv",
        "../data/Sales.csv",
        "./data//Sales.csv",
        "data\\Sales.csv",
        "DATA/sales.CSV",
    ],
)
def test_spellings_of_a_git_ignored_table(locate, written):
    files = {".gitignore": "data/", "data/Sales.csv": ""}
    assert locate(files, written) == ("data/Sales.csv", "there")


def test_a_path_that_starts_with_the_name_of_the_project(locate):
    code = 'RAW = "shop/data/a.csv"\npd.read_csv(RAW).to_csv(OUT)'
    files = {"data/a.csv": "", "prepare.py": code}
    assert locate(files, "shop/data/a.csv", "prepare.py") == ("data/a.csv", "guessed")


def test_the_nearest_file_wins(locate):
    assert locate(["a.csv", "src/a.csv"], "a.csv") == ("src/a.csv", "there")


@pytest.mark.parametrize(
    "written",
    [
        "C:\\Users\\me\\Desktop\\my sales.csv",
        "/kaggle/input/shop/my sales.csv",
        "../input/shop/my sales.csv",
        "/content/drive/MyDrive/my sales.csv",
        "drive/My Drive/x/my sales.csv",
        "~/my sales.csv",
        "https://example.org/files/my%20sales.csv?raw=true",
        "my sales.csv",
    ],
)
def test_a_path_from_elsewhere_falls_back_to_the_base_name(locate, written):
    assert locate(["data/my sales.csv"], written) == ("data/my sales.csv", "guessed")


def test_namesakes_are_told_apart_by_nearness_or_folder_or_not_at_all(locate):
    files = ["one/raw/a.csv", "one/clean/a.csv", "two/a.csv"]
    assert locate(files, "/home/me/a.csv", "two/t.py") == ("two/a.csv", "guessed")
    assert locate(files, "/home/me/raw/a.csv", "one/t.py") == ("one/raw/a.csv", "guessed")
    assert locate(files, "/home/me/a.csv", "one/t.py") is None


def test_a_neighbouring_projects_table_is_not_borrowed(locate):
    files = ["houses/train.csv", "houses/fit.py", "ships/fit.py"]
    assert locate(files, "/kaggle/input/ships/train.csv", "ships/fit.py") is None
    assert locate(files, "train.csv", "ships/fit.py")[1] == "absent"


def test_a_neighbours_data_folder_is_its_own_even_without_code(locate):
    files = ["houses/data/train.csv", "ships/data/out.csv", "ships/src/fit.py"]
    assert locate(files, "../data/train.csv", "ships/src/fit.py")[1] == "absent"
    assert locate(files, "/kaggle/input/ships/train.csv", "ships/src/fit.py") is None
    assert locate(files, "/home/me/houses/data/train.csv", "ships/src/fit.py")[1] == "guessed"


def test_an_output_is_not_mistaken_for_its_raw_namesake(locate):
    assert locate(["data/a.csv"], "build/a.csv") == ("build/a.csv", "absent")
    assert locate([], "a.csv", writing=True) == ("a.csv", "absent")
    assert locate([], "/kaggle/working/a.csv", writing=True) is None
    assert locate({"prepare.py": "df.to_csv('a.csv')"}, "a.csv") == ("a.csv", "absent")


def test_scripts_of_one_project_agree_on_an_absent_file(locate):
    files = ["a/pyproject.toml", "b/pyproject.toml", "a/src/data/__init__.py"]
    expected = ("a/data/out.csv", "absent")
    assert locate(files, "data/out.csv", "a/src/steps/prepare.py") == expected
    assert locate(files, "data/out.csv", "a/fitting/train.py") == expected
    assert locate(files, "../data/out.csv", "a/notebooks/look.ipynb") == expected
    assert locate(files, "data/out.csv", "b/train.py") == ("b/data/out.csv", "absent")


def test_the_data_folder_stands_for_any_leading_part(locate, project):
    options = {"root": "repo", "near": "repo/t.py", "data_dir": project.root / "store"}
    assert locate(["store/raw/a.csv"], "data/raw/a.csv", **options) == ("store/raw/a.csv", "there")
    assert locate([], "s3://bucket/a.csv", **options) == ("store/raw/a.csv", "guessed")


def test_nothing_outside_the_project_is_given(locate, workspace, project):
    project.write({"outside/a.csv": "", "outside/s.json": "1", "repo-2/a.csv": "", "repo/t.py": ""})
    (project.root / "repo/a.csv").symlink_to("../outside/a.csv")
    (project.root / "repo/data").symlink_to("../outside")
    outside = str(project.root / "outside/a.csv")
    for written in (
        "a.csv",
        "DATA/../data/A.csv",
        "data/a.csv",
        "data/new.csv",
        "../repo-2/a.csv",
        outside,
    ):
        assert locate([], written, "repo/t.py", root="repo") is None
    assert workspace([], root="repo").document(project.root / "repo/data/s.json") is None


@pytest.mark.parametrize("written", ["", " ", "a\0b", "a\nb", "x" * 5000, "\ud800", "/", "http://"])
def test_text_that_is_no_path(locate, written):
    assert locate([], written) is None


def test_a_namesake_does_not_stand_for_a_table_outside_the_project(locate, project):
    project.write({"store/a.csv": "", "repo/fixtures/a.csv": "", "repo/old/data/a.csv": ""})
    (project.root / "repo/data").symlink_to("../store")
    for written in ("data/a.csv", "../store/a.csv"):
        assert locate([], written, "repo/t.py", root="repo") is None
    moved = locate([], "../fixtures/a.csv", "repo/t.py", root="repo")
    assert moved == ("repo/fixtures/a.csv", "guessed")


def test_a_link_loop_is_absent(locate, project):
    (project.root / "a.csv").symlink_to("a.csv")
    assert locate([], "a.csv") == ("a.csv", "absent")
