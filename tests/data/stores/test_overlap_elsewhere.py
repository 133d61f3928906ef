"""`overlap` prints the same bytes from a store, on a cluster, and with both."""

import io
import json
import os
import random
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from distributed import Client
from PIL import Image
from s3fs import S3FileSystem

import leakcheck
from leakcheck.data.overlap import comparing, record_texts

REFUSAL = b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"


def texts(count, seed):
    lots = random.Random(seed)
    return [" ".join(f"w{lots.randrange(5000)}x" for _ in range(30)) for _ in range(count)]


def picture(seed, quality=90):
    pixels = np.random.default_rng(seed).integers(0, 256, (12, 12), np.uint8)
    saved = io.BytesIO()
    Image.fromarray(pixels).resize((96, 96)).save(saved, "JPEG", quality=quality)
    return saved.getvalue()


@pytest.fixture
def sides(project, orders, monkeypatch):
    """Under `data`, with many tasks for each training side."""
    monkeypatch.setattr(record_texts, "CHARACTERS_A_BATCH", 20_000)
    monkeypatch.setattr(comparing, "_FILES", 4)
    trained = texts(1000, 0)
    held_out = [*texts(20, 1), trained[3], trained[500].upper(), trained[999][:-20]]
    lines = "".join(json.dumps({"text": text}) + "\n" for text in trained)
    shards = (pd.DataFrame({"text": trained[at : at + 250]}) for at in range(0, 1000, 250))
    return project.write(
        {
            "data/train.jsonl": lines.encode(),
            "data/train.txt": "\n".join(trained).encode(),
            **{f"data/shards/{n}.parquet": shard for n, shard in enumerate(shards)},
            "data/test.csv": pd.DataFrame({"text": held_out}),
            **{f"data/photos/{n}.jpg": picture(n) for n in range(10)},
            "data/photos/torn.jpg": picture(50)[:200],
            **{f"data/new/{n}.jpg": picture(n, 90 - 20 * (n % 2)) for n in range(7, 12)},
            "data/rows.parquet": orders(),
            "data/rows.csv": pd.concat([orders(50, 1), orders()[100:103]]),
        }
    )


def overlap(project, folder, pair, *options):
    outcome = project.cli(
        "overlap", *(f"{folder}/{side}" for side in pair), "--format=json", *options
    )
    for entry in project.root.glob(".leakcheck_cache/table-*"):
        entry.unlink()
    return outcome._replace(
        out=outcome.out.replace(folder, "data"), err=outcome.err.replace(folder, "data")
    )


@pytest.mark.parametrize(
    "pair",
    [
        ("train.jsonl", "test.csv"),
        ("train.txt", "test.csv"),
        ("shards", "test.csv"),
        ("shards/*.parquet", "test.csv"),
        ("photos", "new"),
        ("rows.parquet", "rows.csv"),
    ],
    ids=lambda pair: pair[0],
)
def test_the_same_bytes(sides, bucket, cluster, pair):
    local = overlap(sides, "data", pair)
    assert len(local.json["pairs"]) == 3
    assert overlap(sides, "data", pair, "--scheduler", cluster) == local
    url = bucket.move(sides.root / "data", "corpus")
    assert overlap(sides, url, pair) == local
    assert overlap(sides, url, pair, "--scheduler", cluster) == local


def test_the_cache_notices_a_changed_object_and_a_new_one(sides, bucket):
    url = bucket.move(sides.root / "data", "corpus")

    def pairs():
        return len(leakcheck.overlap(f"{url}/photos", f"{url}/new").pairs)

    assert pairs() == pairs() == 3
    bucket.put("corpus/photos/0.jpg", picture(10))
    assert pairs() == 4
    bucket.put("corpus/photos/more/11.jpg", picture(11))
    assert pairs() == 5


def test_a_picture_that_the_store_refuses_is_not_called_damaged(sides, bucket, proxy):
    url = bucket.move(sides.root / "data", "corpus")
    proxy.meddle = lambda request: REFUSAL if b"photos/5.jpg" in request else None
    outcome = sides.cli("overlap", f"{url}/photos", f"{url}/new")
    assert (outcome.status, outcome.out) == (2, "")
    assert f"{url}/photos/5.jpg: access was refused" in outcome.err


def test_a_damaged_row_group_is_listed_and_the_other_shards_are_read(sides, cluster):
    shard = sides.root / "data/shards/1.parquet"
    pd.DataFrame({"text": texts(4000, 2)}).to_parquet(shard, row_group_size=1000)
    content = bytearray(shard.read_bytes())
    content[-100_000:-20_000] = bytes(80_000)
    shard.write_bytes(content)
    local = overlap(sides, "data", ("shards", "test.csv"))
    assert len(local.json["pairs"]) == 3
    assert [(each["path"], each["failure"]) for each in local.json["skipped"]] == [
        ("data/shards/1.parquet", True)
    ]
    assert overlap(sides, "data", ("shards", "test.csv"), "--scheduler", cluster) == local


def test_the_api_takes_a_url_and_a_scheduler(leaky_shop, bucket, cluster, monkeypatch):
    url, tasks, submit = bucket.move(leaky_shop.root / "data", "churn"), [], Client.submit
    monkeypatch.setattr(Client, "submit", lambda *a, **k: tasks.append(a) or submit(*a, **k))
    for run in leakcheck.check, leakcheck.audit:
        shutil.rmtree(".leakcheck_cache", ignore_errors=True)
        assert [each.rule for each in run(data_dir=url, scheduler=cluster).findings] == [
            "leaky-column"
        ]
        assert tasks
        tasks.clear()
    table = f"{url}/train.csv"
    assert len(leakcheck.overlap(table, table, scheduler=cluster).pairs) == 600
    assert tasks


def test_a_key_that_the_workers_lack_fails_the_run(sides, bucket, cluster, s3_server, proxy):
    """Each worker reads the store with its own environment."""
    url = bucket.move(sides.root / "data", "corpus")

    def point_at(endpoint):
        os.environ["AWS_ENDPOINT_URL"] = endpoint
        S3FileSystem.clear_instance_cache()

    with Client(cluster, set_as_default=False) as client:
        client.run(point_at, proxy.url)
        try:
            os.environ["AWS_ENDPOINT_URL"] = "http://{}:{}".format(*s3_server)
            proxy.meddle = lambda request: REFUSAL
            outcome = overlap(sides, url, ("shards", "test.csv"), "--scheduler", cluster)
        finally:
            client.run(point_at, os.environ["AWS_ENDPOINT_URL"])
    assert (outcome.status, outcome.out) == (2, "")
    assert "data/shards/0.parquet: access was refused" in outcome.err


def test_a_killed_worker_changes_nothing(sides, start_cluster, monkeypatch):
    pair = "shards", "test.csv"
    local, merge = overlap(sides, "data", pair), comparing.BatchDigest.merge
    with start_cluster() as cluster:
        doomed = [nanny.pid for nanny in cluster.workers.values()]

        def merge_and_kill(earlier, later):
            while doomed:  # both, so that the held-out side's index is lost too
                os.kill(doomed.pop(), signal.SIGKILL)
            return merge(earlier, later)

        monkeypatch.setattr(comparing.BatchDigest, "merge", merge_and_kill)
        assert overlap(sides, "data", pair, "--scheduler", cluster.scheduler_address) == local
    assert not doomed
