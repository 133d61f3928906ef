"""A table at a URL gives what the same table gives on disk."""

import gzip
import io
import lzma
import pickle
import random
import re
import shlex
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import leakcheck
from leakcheck.core.store_paths import named_path
from leakcheck.data.overlap import record_texts
from leakcheck.data.read import fragments


def essence(outcome):
    """The report, without what depends on where the tables lie."""
    report = outcome.json
    findings = [(f["rule"], f["message"], f["evidence"], f["impact"]) for f in report["findings"]]
    tables = [(table["rows"], table["columns"], table["target"]) for table in report["tables"]]
    return outcome.status, findings, tables, [skip["reason"] for skip in report["skipped"]]


def as_json(project, *arguments):
    return project.cli(*arguments, "--format", "json")


def zipped(frame, path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("train.csv", frame.to_csv(index=False))


def partitioned(frame, path):
    frame.assign(year=frame.index % 3 + 2020).to_parquet(path, partition_cols=["year"], index=False)
    (path / "_SUCCESS").touch()


def packed(pack):
    return lambda frame, path: path.write_bytes(pack(frame.to_csv(index=False).encode()))


FORMATS = {
    "train.csv": ("read_csv", lambda frame, path: frame.to_csv(path, index=False)),
    "train.csv.gz": ("read_csv", packed(gzip.compress)),
    "train.csv.xz": ("read_csv", packed(lzma.compress)),
    "train.csv.zip": ("read_csv", zipped),
    "train.parquet": ("read_parquet", lambda f, path: f.to_parquet(path, row_group_size=250)),
    "train": ("read_parquet", partitioned),
    "train.feather": ("read_feather", pd.DataFrame.to_feather),
    "train.json": ("read_json", pd.DataFrame.to_json),
    "train.xlsx": ("read_excel", lambda frame, path: frame.to_excel(path, index=False)),
}


@pytest.mark.parametrize("name", FORMATS)
def test_an_audit_finds_and_prices_the_same(leaky_shop, bucket, orders, name):
    reader, write = FORMATS[name]
    leaky_shop.edit("train.py", 'read_csv("data/train.csv', f'{reader}("data/{name}')
    write(orders(), leaky_shop.root / "data" / name)
    local = essence(as_json(leaky_shop, "audit"))
    assert local[1][0][0] == "leaky-column"
    assert local[1][0][3]
    url = bucket.move(leaky_shop.root / "data", "churn")
    assert essence(as_json(leaky_shop, "audit", "--data-dir", url)) == local


@pytest.mark.parametrize(
    "written",
    [
        '"data/train.csv"',
        '"{url}/train.csv"',
        '"s3a://{bucket}/churn/train.csv"',
        '"s3://production/churn/train.csv"',
        "f\"s3://{{os.environ['BUCKET']}}/churn/train.csv\"",
    ],
)
@pytest.mark.parametrize("given", ["--data-dir {url}/", ". {url}/train.csv", ". {url}"])
def test_the_code_is_bound_to_the_table(leaky_shop, bucket, written, given):
    url = bucket.move(leaky_shop.root / "data", "churn")
    leaky_shop.edit("train.py", '"data/train.csv"', written.format(url=url, bucket=bucket.name))
    leaky_shop.edit("train.py", "import pandas", "import os, pandas")
    report = as_json(leaky_shop, "check", *given.format(url=url).split()).json
    assert [finding["rule"] for finding in report["findings"]] == ["leaky-column"]
    assert [table["path"] for table in report["tables"]] == [f"{url}/train.csv"]
    assert not report["skipped"]


def test_a_url_under_the_named_one_is_never_taken_for_its_namesake(leaky_shop, bucket):
    url = bucket.move(leaky_shop.root / "data", "churn")
    leaky_shop.edit("train.py", "data/train.csv", f"{url}/v2/train.csv")
    report = as_json(leaky_shop, "check", "--data-dir", url).json
    assert not report["findings"]
    assert "the data is absent" in report["skipped"][0]["reason"]


def test_a_pattern_in_the_code_is_matched_in_the_store(leaky_shop, bucket, orders):
    leaky_shop.write({f"data/days/day-{n}.csv": orders(300, n) for n in range(3)})
    stack = 'pd.concat([pd.read_csv(p) for p in glob.glob("data/days/*.csv")])'
    leaky_shop.edit("train.py", 'pd.read_csv("data/train.csv")', stack)
    leaky_shop.edit("train.py", "import pandas", "import glob, pandas")
    local = essence(as_json(leaky_shop, "check"))
    assert local[2] == [(900, 4, "late")]
    url = bucket.move(leaky_shop.root / "data", "churn")
    assert essence(as_json(leaky_shop, "check", "--data-dir", url)) == local


@pytest.mark.parametrize("names", [["/train.parquet", "/test.parquet"], [""]])
def test_tables_that_no_code_explains(project, bucket, orders, names):
    train = orders()
    test = pd.concat([orders(150, 1), train[:50]])
    project.write({"data/train.parquet": train, "data/test.parquet": test})
    local = essence(as_json(project, "check", *(f"data{n}" for n in names), "--target", "late"))
    assert len(local[1]) == 2
    url = bucket.move(project.root / "data", "churn")
    by_pattern = as_json(project, "check", f"{url}/t*.parquet", "--target", "late")
    assert essence(by_pattern) == local
    stored = as_json(project, "check", *(url + name for name in names), "--target", "late")
    assert essence(stored) == local
    assert f"{url}/train.parquet" in stored.out
    assert "/s3:" + bucket.name not in stored.out


def test_the_markers_of_folders_are_no_partitions(project, bucket, orders):
    partitioned(orders(), project.root / "train")
    url = bucket.move(project.root / "train", "train")
    for marker in "train/", "train/year=2020/", "train/year=2020_$folder$":
        bucket.put(marker, b"")
    assert project.check(url, target="late").tables[0].rows == 600


def test_metrics_from_stored_predictions(project, bucket):
    url = bucket.put("predictions.csv", b"y_true,y_pred\n" + b"1,1\n0,0\n0,1\n1,1\n" * 20)
    assert "0.75" in project.cli("metrics", url).out


def test_the_cache_notices_a_changed_object(leaky_shop, bucket, proxy, orders):
    url = bucket.move(leaky_shop.root / "data", "churn")
    assert leaky_shop.check(data_dir=url).findings
    proxy.sent = 0
    assert leaky_shop.check(data_dir=url).findings
    shuffled = orders().assign(refund=orders().refund.sample(frac=1, random_state=0).to_numpy())
    content = shuffled.to_csv(index=False).encode()
    assert len(content) == len(orders().to_csv(index=False))
    bucket.put("churn/train.csv", content)
    assert not leaky_shop.check(data_dir=url).findings


@pytest.mark.parametrize("written", ["data/train.csv", "{url}/train.csv"])
def test_a_profile_serves_a_checkout_without_access(leaky_shop, bucket, proxy, orders, written):
    url = bucket.move(leaky_shop.root / "data", "churn")
    leaky_shop.edit("train.py", "data/train.csv", written.format(url=url))
    assert leaky_shop.cli("profile", "--data-dir", url).status == 0
    assert bucket.name not in (leaky_shop.root / "leakcheck-profile.json").read_text()
    proxy.connections = 0
    result = leaky_shop.check(strict=True)
    assert [finding.rule for finding in result.findings] == ["leaky-column"]
    assert not result.skipped
    assert proxy.connections == 0

    bucket.put("churn/train.csv", orders().assign(refund=1).to_csv(index=False))
    assert "is stale" in leaky_shop.check(data_dir=url).skipped[0].reason


@pytest.mark.parametrize("written", ["data/train.csv", "{url}/train.csv"])
@pytest.mark.parametrize("has_code", [True, False])
def test_what_the_settings_declare_applies(shop, bucket, written, has_code):
    url = bucket.move(shop.root / "data", "churn")
    written = written.format(url=url)
    shop.edit("train.py", "data/train.csv", written)
    declared = f'path = "{written}"\ntarget = "late"\nunavailable = ["basket"]\nallow = ["refund"]'
    shop.write({"leakcheck.toml": f"[[datasets]]\n{declared}"})
    if not has_code:
        (shop.root / "train.py").unlink()
    stored = shop.check(data_dir=url)
    assert shop.cli("profile", "--data-dir", url).status == 0
    for result in stored, shop.check():
        assert [finding.columns for finding in result.findings] == [("basket",)]
        assert not result.skipped


def test_parquet_is_fetched_by_row_group_and_column(project, bucket, proxy, monkeypatch):
    monkeypatch.setattr(fragments, "HEAD_SIZE", 1000)
    monkeypatch.setattr(record_texts, "CHARACTERS_A_BATCH", 1000)
    lots = random.Random(0)
    frame = pd.DataFrame({"number": range(3000), "late": [0, 1] * 1500})
    frame["noise"] = [lots.randbytes(6000) for _ in frame.index]
    url = bucket.put("train.parquet", frame.to_parquet(row_group_size=300, use_dictionary=False))
    assert project.check(url, target="late").tables[0].rows == 3000
    assert proxy.sent < 6_000_000  # of 18 MB

    frame["text"] = [f"the text of row number {number}" for number in frame.index]
    bucket.put("train.parquet", frame.to_parquet(row_group_size=300, use_dictionary=False))
    project.write({"test.csv": frame[["text"]][-5:]})
    proxy.sent = 0
    assert leakcheck.overlap(url, "test.csv", column="text").training.items == {"text": 3000}
    assert proxy.sent < 12_000_000  # its first rows are read whole, twice


def test_partitions_are_listed_together(project, bucket, proxy, orders):
    frame = orders().assign(year=lambda f: f.index % 2, day=lambda f: f.index % 5)
    frame.to_parquet("train", partition_cols=["year", "day"], index=False)
    url, requests = bucket.move(project.root / "train", "train"), []
    proxy.meddle = requests.append
    assert project.check(url, target="late").tables[0].rows == 600
    assert sum(b"list-type" in request for request in requests) <= 4


def test_a_path_pickles_without_its_neighbours_or_the_credentials(bucket):
    for number in range(3):
        bucket.put(f"churn/part-{number}.csv", b"a,b\n1,%d\n" % number)
    sent = pickle.dumps(named_path(f"{bucket.url}/churn") / "part-1.csv")
    assert b"part-2" not in sent
    assert b"made-up" not in sent
    with pickle.loads(sent).open("rb") as file:
        file.seek(-2, io.SEEK_END)
        assert file.read() == b"1\n"


def test_the_manuals_commands_run(shop, bucket, orders):
    shop.edit("train.py", 'read_csv("data/train.csv")', 'read_parquet("data/train.parquet")')
    for name, seed in ("train", 0), ("test", 1):
        bucket.put(f"churn/{name}.parquet", orders(seed=seed).drop(columns="refund").to_parquet())
    shop.edit("features.py", '"refund", ', "")
    page = (Path(__file__).parents[3] / "docs/stores-and-clusters.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?m)^leakcheck ((?!.*--scheduler).*s3://.*)", page)
    assert len(commands) >= 4
    for command in commands:
        outcome = shop.cli(*shlex.split(command.replace("s3://bucket", bucket.url)))
        assert outcome.status == 0, (command, outcome)
