"""Samples, the cache and the profile file."""

import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.columns import judge
from leakcheck.data.read import fragments
from leakcheck.data.scan.analysis import Analyst
from leakcheck.data.store import TableStore
from leakcheck.data.views import Subject, TableRef, View

PROFILE = "leakcheck-profile.json"
SETTINGS = '[[datasets]]\npath = "data/customers.csv"\ntarget = "churned"\n'


def customers(rows=400, seed=0, leaky=True):
    rng = np.random.default_rng(seed)
    churned = rng.random(rows) < 0.3
    refunded = churned if leaky else rng.random(rows) < 0.3
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:06x}" for number in rng.permutation(rows) + 0xABC000],
            "spend": rng.gamma(2, 50, rows).round(4),
            "refund": np.where(refunded, rng.uniform(10, 99, rows), np.nan).round(2),
            "churned": np.where(churned, "yes", "no"),
        }
    )


def found(result):
    return sorted((finding.rule, finding.columns, finding.evidence) for finding in result.findings)


def reasons(result):
    return " ".join(skip.reason for skip in result.skipped)


@pytest.fixture
def churn(project):
    return project.write({"leakcheck.toml": SETTINGS, "data/customers.csv": customers()})


@pytest.fixture
def judged(tmp_path, monkeypatch):
    """The sample that the judge is given for a table, read in many fragments."""
    monkeypatch.setattr(fragments, "FRAGMENT_SIZE", 1)
    monkeypatch.setattr(judge, "sample_rows", lambda width: 500)
    samples, real = [], judge.judge
    monkeypatch.setattr(
        judge, "judge", lambda rows, *a, **k: samples.append(rows) or real(rows, *a, **k)
    )

    def sample(table):
        table.to_csv(tmp_path / "t.csv", index=False)
        store = TableStore(tmp_path, cache=False)
        return store.profile(View(TableRef(tmp_path / "t.csv")), Subject("churned")), samples[-1]

    return sample


def test_a_sample_spans_the_file_and_keeps_rare_classes(judged):
    table = customers(8000)
    table.loc[7980:, "churned"] = "died"
    profile, sample = judged(table)
    assert profile.classes == table["churned"].value_counts().to_dict()
    assert (sample["churned"] == "died").sum() == 20
    assert len(sample) < 800 and 3000 < np.median(sample.index) < 5000
    assert list(sample["customer_id"]) == list(table["customer_id"][sample.index - 1])


def test_the_order_of_rows_and_columns_does_not_change_the_sample(judged):
    table = customers(4000)
    samples = [
        judged(rows)[1] for rows in (table, table.sample(frac=1, random_state=0).iloc[:, ::-1])
    ]
    assert set(samples[0]["customer_id"]) == set(samples[1]["customer_id"])


def test_a_small_table_is_sampled_whole(churn):
    store = TableStore(churn.root)
    table = TableRef(churn.root / "data/customers.csv")
    assert list(store.sample(table, 400).frame.index) == list(range(1, 401))
    part = store.sample(table, 50)
    assert (len(part.frame), part.table_rows) == (50, 400)


def test_a_cached_run_gives_the_same_and_imports_no_table_library(churn):
    first = churn.cli("check", "--format", "json").out
    script = (
        "import sys; from leakcheck.cli import app; app.run(['check', '--format', 'json']);"
        "sys.exit(bool({'pandas', 'pyarrow', 'numpy'} & set(sys.modules)))"
    )
    again = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (again.returncode, again.stdout) == (0, first)
    assert (churn.root / ".leakcheck_cache/.gitignore").read_text() == "*\n"


def test_a_change_that_keeps_the_size_and_the_time_is_seen(churn):
    assert "leaky-column" in str(found(churn.check()))
    path = churn.root / "data/customers.csv"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"refund", b"rebate"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "rebate" in str(found(churn.check()))


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-9], lambda data: data.replace(b"refund", b"spend"), lambda _: b"\xff"],
)
def test_a_damaged_cache_changes_nothing(damage, churn):
    expected = found(churn.check())
    for entry in (churn.root / ".leakcheck_cache").glob("table-*"):
        entry.write_bytes(damage(entry.read_bytes()))
    assert found(churn.check()) == expected


def test_a_cache_that_cannot_be_written_or_leads_elsewhere_is_not_used(churn, tmp_path_factory):
    cache = churn.root / ".leakcheck_cache"
    cache.write_text("a file")
    expected = found(churn.check())
    cache.unlink()
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    cache.symlink_to(elsewhere)
    assert found(churn.check()) == expected != []
    assert not list(elsewhere.iterdir())


def test_the_profile_stands_in_for_absent_data(churn):
    expected = found(churn.check())
    assert churn.cli("profile").status == 0
    (churn.root / "data/customers.csv").unlink()
    result = churn.check()
    assert (found(result), reasons(result)) == (expected, "")


def test_the_profile_holds_no_row_and_no_rare_value(churn):
    table = customers()
    table.loc[:2, "churned"] = "bankrupt"
    churn.write({"data/customers.csv": table}).cli("profile")
    text = (churn.root / PROFILE).read_text()
    secrets = [*table["customer_id"], *map(str, table["spend"]), "bankrupt", str(churn.root)]
    assert "refund" in text and not [secret for secret in secrets if secret in text]


def test_a_table_wins_over_its_profile_and_only_a_contradiction_is_stale(churn):
    churn.cli("profile")
    churn.write({"data/customers.csv": pd.concat([customers(), customers(4, 1)[:1]])})
    assert not reasons(churn.check())
    result = churn.write({"data/customers.csv": customers(leaky=False)}).check()
    assert "leaky-column" not in str(found(result))
    assert "stale: the verdict on `refund` has changed" in reasons(result)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:200], "damaged"),
        (lambda text: text.replace('"leaks"', '"lacks"'), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "profile_version": 99}), "another version"),
    ],
)
def test_an_unusable_profile_is_no_pass(change, cause, churn):
    churn.cli("profile")
    (churn.root / PROFILE).write_text(change((churn.root / PROFILE).read_text()))
    (churn.root / "data/customers.csv").unlink()
    skipped = reasons(churn.check())
    assert cause in skipped and "absent" in skipped


def test_frames_are_read_like_files(tmp_path):
    table = customers().assign(mixed=[1, "a"] * 200).rename(columns={"spend": 7})
    reader = Analyst(lambda path: False, {tmp_path: table}).reader(TableRef(tmp_path))
    assert reader.schema.dtypes == {
        "customer_id": "text",
        "7": "float",
        "refund": "float",
        "churned": "text",
        "mixed": "text",
    }


@pytest.mark.parametrize("cleaning", ["", '.dropna(subset=["spend"])'])
def test_a_column_that_the_code_stops_dropping_is_caught_without_the_data(cleaning, project):
    script = """
    import pandas as pd
    from sklearn.model_selection import cross_val_score
    from sklearn.tree import DecisionTreeClassifier

    table = pd.read_csv("data/customers.csv", index_col=0)
    X = table.drop(columns=["churned", "refund"])
    print(cross_val_score(DecisionTreeClassifier(), X, table["churned"]))
    """
    project.write({"train.py": script, "data/customers.csv": customers()}).cli("profile")
    (project.root / "data/customers.csv").unlink()
    assert not project.check().findings
    project.edit("train.py", ', "refund"', "")
    project.edit("train.py", "index_col=0)", f"index_col=0){cleaning}")
    result = project.check()
    assert [finding.columns for finding in result.findings] == [("refund",)]
    assert ("stale" in reasons(result)) == bool(cleaning)
