"""Tables that no code explains: targets, pairs, split columns and absent data."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leakcheck.data.pairs import partners


def readings(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 4)).round(4), columns=["a", "b", "c", "d"])
    return table.assign(Failed=rng.integers(2, size=rows))


TRAIN = readings(400, 0)
TEST = pd.concat([readings(190, 1), TRAIN[20:30]])


def rules(result):
    return [(finding.rule, finding.severity) for finding in result.findings]


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("train.csv", "test.csv"),
        ("churn_train.csv.gz", "churn_valid.parquet"),
        ("adultTrain.csv", "adultTest.csv"),
        ("UNSW_training-set.csv", "UNSW_testing-set.csv"),
        ("train/data.csv", "test/data.csv"),
        ("train/train.csv", "test/test.csv"),
        ("churn.train", "churn.test"),
    ],
)
def test_names_that_pair_up(train, test):
    paths = [
        Path("/p", name) for name in (train, test, "latest.csv", "other/test.csv", "x_test.csv")
    ]
    assert partners(paths) == {paths[0]: [paths[1]]}


@pytest.mark.parametrize("paths", [("train.csv", "test.csv"), ("test.csv",), (".",)])
def test_a_pair_is_found_from_any_of_its_files(paths, check):
    result = check({"train.csv": TRAIN, "test.csv": TEST}, *paths, target="failed")
    [finding] = result.findings
    assert finding.message == "10 of the 200 rows of `test.csv` are copies of rows of `train.csv`"
    assert "rows 191, 192, 193, 194, 195 repeat rows 21, 22" in finding.evidence[1]
    assert finding.severity == "error"


def test_under_one_per_cent_is_a_warning(check):
    test = pd.concat([readings(400, 1), TRAIN[:3]])
    result = check({"train.csv": TRAIN, "test.csv": test}, target="Failed")
    assert rules(result) == [("train-test-overlap", "warning")]


def test_rows_without_a_label_are_not_held_out(check):
    files = {"train.csv": TRAIN, "test.csv": TEST.drop(columns="Failed")}
    assert not rules(check(files, "train.csv", "test.csv", target="Failed"))


def test_a_split_column(check):
    table = pd.concat([TRAIN.assign(part="Train"), TEST.assign(part="Test")])
    [finding] = check({"all.csv": table}, "all.csv", target="Failed").findings
    assert "10 of the 200 held-out rows" in finding.message
    assert "rows 591, 592" in finding.evidence[1]


@pytest.mark.parametrize(("start", "late"), [("2024-12-01", 64), ("2025-02-03", 0)])
def test_periods_that_overlap(start, late, check):
    files = {
        "train.csv": TRAIN.assign(day=pd.date_range("2024-01-01", periods=400)),
        "test.csv": readings(100, 1).assign(day=pd.date_range(start, periods=100)),
    }
    result = check(files, target="Failed", time="day", select=["shuffled-time-split"])
    messages = [finding.message for finding in result.findings]
    assert [message.partition(" of the 400")[0] for message in messages] == [str(late)] * bool(late)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train.csv", "--target", "faild"], "did you mean `Failed`?"),
        (["--target", "price"], "its columns are `a`, `b`"),
        (["train.csv", "--target", "Failed", "--time", "when"], "unknown --time column `when`"),
        (["train.csv"], "give --target"),
        (["broken.parquet", "--target", "Failed"], "damaged"),
    ],
)
def test_a_job_that_cannot_be_done(arguments, cause, project):
    outcome = project.write({"train.csv": TRAIN, "broken.parquet": b"PAR1"}).cli(
        "check", *arguments
    )
    assert outcome.status == 2
    assert cause in outcome.out + outcome.err


def test_the_hook_is_not_blocked_by_tables_that_it_cannot_judge(project):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    files = {"notes.csv": TRAIN, "big.csv": pointer, "broken.parquet": b"PAR1"}
    outcome = project.write(files).cli("check", "--hook", "--format", "json", *files)
    assert outcome.status == 0
    assert sorted(skip["path"] for skip in outcome.json["skipped"]) == sorted(files)


def test_a_list_column_costs_that_column_alone(check):
    table = TRAIN.assign(tags=[[1, 2]] * 400, answer=TRAIN["Failed"])
    result = check({"t.parquet": table}, "t.parquet", target="Failed")
    assert [finding.columns for finding in result.findings] == [("answer",)]
    assert ["`tags`" in skip.reason for skip in result.skipped] == [True]


def test_a_map_column_costs_that_column_alone(project):
    tags = pa.array([[("a", "b")]] * 400, pa.map_(pa.string(), pa.string()))
    table = pa.Table.from_pandas(TRAIN.assign(answer=TRAIN["Failed"]))
    pq.write_table(table.append_column("tags", tags), "t.parquet")
    result = project.check("t.parquet", target="Failed")
    assert [finding.columns for finding in result.findings] == [("answer",)]
    assert ["`tags` holds lists, maps" in skip.reason for skip in result.skipped] == [True]


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (TEST.rename(columns={"a": "A"}), "it lacks `a` of `train.csv`"),
        (TEST.rename(columns={"Failed": "y"}), "it has no column `Failed`"),
        (TEST.drop(columns="Failed"), "it has no column `Failed`"),
        (TEST.assign(a="x" + TEST["a"].astype(str)), "holds text in `a`"),
    ],
)
@pytest.mark.parametrize("declared", [False, True])
def test_a_named_partner_with_other_columns_is_listed(test, cause, declared, project):
    project.write({"train.csv": TRAIN, "test.csv": test})
    if declared:
        settings = '[[datasets]]\npath = "train.csv"\ntest = "test.csv"\ntarget = "Failed"'
        result = project.write({"leakcheck.toml": settings}).check()
    else:
        result = project.check("train.csv", "test.csv", target="Failed")
    [skip] = result.skipped
    assert skip.place.path.name == "test.csv" and cause in skip.reason


def test_a_training_table_that_lacks_its_partners_label_is_listed(check):
    files = {"train.csv": TRAIN.drop(columns="Failed"), "test.csv": TEST, "other.csv": TRAIN}
    [skip] = check(files, target="Failed").skipped
    assert (skip.place.path.name, skip.reason) == ("train.csv", "it has no column `Failed`")


def test_a_key_that_appears_late_in_json_lines(check, monkeypatch):
    monkeypatch.setattr("leakcheck.data.read.fragments.HEAD_SIZE", 500)
    records = TRAIN.sort_values("Failed").to_dict("records")
    lines = (json.dumps({**row, "cost": row["a"] + 9} if row["Failed"] else row) for row in records)
    result = check({"t.jsonl": "\n".join(lines)}, "t.jsonl", target="Failed")
    assert [finding.columns for finding in result.findings] == [("cost",)]
