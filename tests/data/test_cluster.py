"""`--scheduler` on real Dask processes: the local findings or a clear failure, never a pass."""

import os
import socket
import sys
from contextlib import contextmanager

import dask.config
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from leakcheck.cli import terminal
from leakcheck.data.read import fragments
from leakcheck.data.scan import held_arrays, scanning

SCRIPT = """\
import pandas as pd
from sklearn.linear_model import LogisticRegression
train, test = pd.read_parquet("train.parquet"), pd.read_csv("test.csv")
model = LogisticRegression().fit(train.drop(columns="late"), train["late"])
print(model.score(test.drop(columns="late"), test["late"]))
"""
CHECK = ("check", "--no-cache", "--format", "json")


@pytest.fixture
def orders(project, monkeypatch):
    """A leaky column and 30 copied rows, in several fragments and partitions."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2500, 3)).round(4), columns=["a", "b", "c"])
    table["late"] = rng.integers(2, size=2500)
    table["refund"] = table["late"] * rng.integers(1, 99, 2500)
    files = {f"train.parquet/{at}.parquet": table[at : at + 400] for at in range(0, 2000, 400)}
    monkeypatch.setattr(fragments, "FRAGMENT_SIZE", 1500)
    monkeypatch.setattr(fragments, "_SIZE_A_COLUMN", 1)
    monkeypatch.setattr(held_arrays, "TASK_ROWS", 900)
    with dask.config.set({"distributed.comm.timeouts.connect": "20s"}):
        yield project.write({"train.py": SCRIPT, "test.csv": table[1970:], **files})


@pytest.fixture
def client(cluster):
    with Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def midway(monkeypatch):
    """`midway(act)` acts once, when the workers hold part of the second table and all the first."""

    def arrange(act):
        add, calls = scanning.Merge.add, []

        def acting(self, summary, arrays):
            add(self, summary, arrays)
            calls.append(summary)
            if len(calls) == 7:
                act()

        monkeypatch.setattr(scanning.Merge, "add", acting)
        return calls

    return arrange


def assert_fails(outcome, *words):
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.count("\n") == 1 and all(word in outcome.err for word in words), outcome.err


def test_the_findings_are_the_local_ones_and_every_worker_reads(orders, cluster, client):
    local = orders.cli(*CHECK)
    assert {found["rule"] for found in local.json["findings"]} == {
        "leaky-column",
        "train-test-overlap",
    }
    before = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert orders.cli(*CHECK, "--scheduler", cluster) == local
    after = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert all(after[worker] > before[worker] for worker in before)


def test_the_profile_and_the_listed_copies_are_the_local_ones(orders, cluster):
    def outputs(*option):
        assert orders.cli("profile", "--no-cache", *option).status == 0
        listed = orders.cli("overlap", "train.parquet", "test.csv", "--format", "csv", *option)
        assert listed.out.count("identical") == 30
        return (orders.root / "leakcheck-profile.json").read_bytes(), listed

    assert outputs("--scheduler", cluster) == outputs()


@pytest.mark.parametrize(
    "last_line", [b"1,2,3,4,5,6,7\n", b"1,2,3,1,\xff\xfe\n", b"x y,2,3,1,0\n" * 9]
)
def test_a_late_fault_in_a_table_is_told_as_it_is_locally(last_line, orders, cluster, monkeypatch):
    monkeypatch.setattr(fragments, "HEAD_SIZE", 500)
    orders.edit("train.py", '"test.csv"', '"test.csv", encoding="utf-8"')
    clean = orders.cli(*CHECK)
    with (orders.root / "test.csv").open("ab") as file:
        file.write(last_line)
    assert orders.cli(*CHECK, "--scheduler", cluster) == orders.cli(*CHECK) != clean


def test_a_packed_table_is_read_here_and_compared_there(orders, cluster):
    pd.read_csv("test.csv").to_csv("test.csv.gz", index=False)
    orders.edit("train.py", "test.csv", "test.csv.gz")
    assert orders.cli(*CHECK, "--scheduler", cluster) == orders.cli(*CHECK)


def test_a_long_scan_shows_progress_in_a_log(orders, cluster, monkeypatch):
    monkeypatch.setattr(terminal, "_LOG_SECONDS", 0)
    assert "train.parquet: 2,000 rows\n" in orders.cli(*CHECK, "--scheduler", cluster).err
    assert orders.cli(*CHECK, "--quiet").err == ""


def test_the_work_of_a_killed_worker_is_done_again(orders, start_cluster, midway):
    local = orders.cli(*CHECK)
    with start_cluster() as running:
        victim = next(iter(running.workers.values()))
        calls = midway(lambda: os.kill(victim.pid, 9))
        assert orders.cli(*CHECK, "--scheduler", running.scheduler_address) == local
    assert len(calls) > 7


def test_a_cluster_that_loses_every_worker_fails(orders, start_cluster, midway):
    with start_cluster(n_workers=1) as running:
        midway(lambda: running.sync(next(iter(running.workers.values())).close))
        with dask.config.set({"distributed.comm.timeouts.connect": "3s"}):
            outcome = orders.cli(*CHECK, "--scheduler", running.scheduler_address)
    assert_fails(outcome, "no worker for 3 s")


def test_a_dropped_connection_fails(orders, cluster, client, midway):
    def drop_the_others(dask_scheduler, own):
        for name, stream in list(dask_scheduler.client_comms.items()):
            if name != own:
                stream.comm.abort()

    midway(lambda: client.run_on_scheduler(drop_the_others, own=client.id))
    assert_fails(orders.cli(*CHECK, "--scheduler", cluster), "connection to the cluster was lost")


@contextmanager
def on_workers(client, change, undo):
    client.run(exec, change, {})
    try:
        yield
    finally:
        client.run(exec, undo, {})


def test_workers_with_another_version_or_none_are_named(orders, cluster, client):
    version = "import leakcheck.core.version as v; "
    change = version + "v.own, v.__version__ = v.__version__, '0.0.1'"
    with on_workers(client, change, version + "v.__version__ = v.own"):
        assert_fails(
            orders.cli(*CHECK, "--scheduler", cluster), "a worker on", "has leakcheck 0.0.1"
        )
    hide = "import sys; sys.modules['leakcheck.core.version'] = None"
    with on_workers(client, hide, "import sys; del sys.modules['leakcheck.core.version']"):
        outcome = orders.cli(*CHECK, "--scheduler", cluster)
    assert_fails(outcome, "cannot import leakcheck", "pip install 'leakcheck-lint[dask]==")


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "it is absent"), (b"a\n1\n", "it has 4 bytes")]
)
def test_workers_without_the_files_are_named(content, cause, orders, cluster, monkeypatch):
    """The file changes once this process has seen it, so that only the workers miss it."""
    path, spread = orders.root / "train.parquet/800.parquet", fragments.Reader.spread

    def without_the_file(self, *arguments):
        path.write_bytes(content) if content else path.unlink()
        return spread(self, *arguments)

    monkeypatch.setattr(fragments.Reader, "spread", without_the_file)
    outcome = orders.cli(*CHECK, "--scheduler", cluster)
    assert_fails(outcome, "worker tcp://", "800.parquet", cause, "the same files")


def test_an_address_with_no_scheduler_fails(orders):
    with socket.socket() as own, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        own.bind(("127.0.0.1", 0))  # and never listens
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert_fails(orders.cli("check", "--scheduler", address), address, "nothing answers")
    assert_fails(orders.cli("check", "--scheduler", "tcp://127.0.0.1:port"), "cannot connect")


def test_without_dask_the_error_gives_the_install_command(orders, monkeypatch):
    monkeypatch.delitem(sys.modules, "leakcheck.data.cluster", raising=False)
    monkeypatch.setitem(sys.modules, "distributed", None)
    outcome = orders.cli("check", "--scheduler", "tcp://127.0.0.1:1")
    assert_fails(outcome, "pip install 'leakcheck-lint[dask]'")
