"""Threads and a cluster map work in the same way."""

import time
from contextlib import nullcontext
from functools import partial
from itertools import count, islice
from pathlib import Path

import numpy as np
import pytest

from leakcheck.data.cluster import on_cluster
from leakcheck.data.views import AbsentTable, TableError
from leakcheck.data.workers import WORKERS


@pytest.fixture(params=["threads", "cluster"])
def workers(request):
    is_local = request.param == "threads"
    with nullcontext() if is_local else on_cluster(request.getfixturevalue("cluster")):
        yield WORKERS.get()


def test_results_come_in_order_and_items_are_taken_as_needed(workers):
    items = count()
    squares = workers.map(lambda n: time.sleep(0.02 * (n % 3 == 0)) or n * n, items)
    assert list(islice(squares, 10)) == [n * n for n in range(10)]
    assert next(items) <= 10 + 3 * workers.count


def test_held_and_shared_values_reach_later_tasks(workers):
    made = list(workers.hold(lambda n: (n, {"big": np.full(200_000, n), "none": None}), range(5)))
    add = partial(lambda base, held: base.get() + held["big"].get().sum(), workers.share(7))
    assert [note for note, _ in made] == list(range(5))
    assert list(workers.map(add, [held for _, held in made])) == [7 + 200_000 * n for n in range(5)]


def test_the_first_failure_in_the_items_order_is_raised(workers):
    def items():
        yield from range(2)
        raise TableError(Path("t.csv"), "later")

    def fail(n):
        if n:
            raise AbsentTable(Path("t.csv"), "earlier")

    with pytest.raises(AbsentTable) as raised:
        list(workers.map(fail, items()))
    assert (raised.value.path, raised.value.reason) == (Path("t.csv"), "earlier")
