"""Each table behind a model is read, or listed with what the user can do about it."""

import pytest

from leakcheck.facts.algebra import MAX_PARTS

PARTS = 'pd.concat([pd.read_csv(name) for name in glob.glob("{}")])'


@pytest.fixture
def repo(project, orders, monkeypatch):
    """The working directory is a project, with a store of leaky tables beside it."""
    tables = {"store/o.csv": orders(), "repo/data/a.csv": orders(300)}
    project.write({**tables, "repo/data/b.csv": orders(300, 1), "repo/data/README.md": ""})
    project.write({"repo/leakcheck.toml": "", "repo/data/o.json": '{"rows": {"late": [0, 1]}}'})
    (project.root / "repo/linked").symlink_to("../store")
    (project.root / "repo/inside").symlink_to("data")
    monkeypatch.chdir(project.root / "repo")
    return project


def strictly(repo, script, *options):
    outcome = repo.write({"repo/train.py": script}).cli(
        "check", "--strict", "--format", "json", *options
    )
    return outcome.status, outcome.json


@pytest.mark.parametrize(
    ("read", "advice"),
    [
        ('pd.read_csv("linked/o.csv")', "name its folder with --data-dir"),
        ('pd.read_csv("../store/o.csv")', "name its folder with --data-dir"),
        ("pd.read_csv(sys.argv[1])", "known only when the code runs"),
        ('pd.read_csv(os.environ["ORDERS"])', "known only when the code runs"),
        (PARTS.format("../store/*.csv"), "a pattern"),
        (PARTS.format("absent/*.csv"), "a pattern"),
        ('pd.read_csv("https://example.invalid/o.csv")', "nothing is downloaded"),
        ('pd.read_parquet("s3://bucket/o.parquet")', "nothing is downloaded"),
        ('pd.read_pickle("o.pkl")', "pickles"),
        ('pickle.load(open("o.pkl", "rb"))', "pickles"),
        ('pd.read_sql("select * from o", sqlite3.connect("o.db"))', "no database is contacted"),
        ('pd.DataFrame(json.load(open("data/o.json"))["rows"])', "code parses"),
        ('pd.read_hdf("o.h5")', "`pandas.read_hdf` are not read"),
        ('pd.read_csv("data/absent.csv")', "the data is absent"),
        ('pd.read_csv("data/a.csv").groupby("basket").mean().stack()', "`stack` is not carried"),
    ],
)
def test_a_table_that_was_not_read_is_listed(read, advice, repo, training):
    status, report = strictly(repo, training(read))
    [skip] = report["skipped"]
    assert (status, skip["kind"], skip["line"]) == (2, "data", 7)
    assert advice in skip["reason"]
    assert "leaky-column" not in [each["rule"] for each in report["verified"]]
    assert repo.cli("check").status == 0


@pytest.mark.parametrize(
    ("read", "options"),
    [
        ('pd.read_csv("inside/a.csv")', []),
        ('pd.read_csv("linked/o.csv")', ["--data-dir", "../store"]),
        ('pd.read_csv("../store/o.csv")', ["--data-dir", "../store"]),
        ('pd.read_csv("https://example.invalid/a.csv")', []),
        (PARTS.format("data/*.csv"), []),
        ('pd.concat(map(pd.read_csv, sorted(Path("data").glob("*.csv"))))', []),
        ('pd.concat(pd.read_csv(f"data/{n}") for n in os.listdir("data") if ".csv" in n)', []),
        ('pl.read_csv("data/*.csv").to_pandas()', []),
    ],
)
def test_a_table_that_can_be_found_is_read(read, options, repo, training):
    status, report = strictly(repo, training(read), *options)
    assert (status, report["skipped"]) == (1, [])
    assert [finding["columns"] for finding in report["findings"]] == [["refund"]]


@pytest.mark.parametrize(
    "read", [PARTS.format("days/*.csv"), 'pl.read_csv("days/*.csv").to_pandas()']
)
def test_too_many_parts_cost_the_data_checks_and_not_the_model(read, repo, training, orders):
    repo.write({f"repo/days/{day}.csv": orders(5, day) for day in range(MAX_PARTS + 1)})
    [skip] = strictly(repo, training(read))[1]["skipped"]
    assert skip["kind"] == "data" and f"1 to {MAX_PARTS} tables" in skip["reason"]


def test_a_part_with_other_columns_is_checked_with_the_rest(repo, training, orders):
    repo.write({"repo/data/a.csv": orders().drop(columns="refund")})
    report = strictly(repo, training(PARTS.format("data/*.csv")))[1]
    assert not report["skipped"]


def test_following_the_advice_checks_the_table_and_passes_strict(repo, training):
    script = training("pd.read_csv(sys.argv[1])  # leakcheck: ignore[not-checked]")
    status, report = strictly(repo, script, ".", "data/a.csv", "--target", "late")
    assert (status, report["skipped"], len(report["accepted"])) == (1, [], 1)


def test_bundled_data_is_no_table_of_the_users(check, early_scaling):
    assert not check(early_scaling).skipped
