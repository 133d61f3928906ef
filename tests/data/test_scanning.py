"""A scan gives the same bytes however its table is cut, and whoever summarises the pieces."""

import json
import random
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.cluster import on_cluster
from leakcheck.data.columns import judge
from leakcheck.data.copies import fingerprints, partitions
from leakcheck.data.copies.equal_hashes import (
    ListedMatches,
    equal_rows,
    known_keys,
    without_repeats,
)
from leakcheck.data.read import fragments
from leakcheck.data.scan import held_arrays, row_passing, sampling, scanning
from leakcheck.data.scan.held_arrays import HeldArray, Strip
from leakcheck.data.store import TableStore
from leakcheck.data.views import Pairing, Stretch, Subject, TableError, TableRef, View
from leakcheck.data.workers import THREADS, AtHand
from leakcheck.facts.terms import Formula

ROWS = 1500
SUBJECT = Subject("y", group="shop", time="day")
AMOUNT = Formula("column", ("amount",))
ABOVE_MEDIAN = Formula(">", (AMOUNT, Formula("statistic", (AMOUNT, "median"))))


def sales(rng, is_varied):
    table = pd.DataFrame(
        {
            "day": np.sort(rng.integers(30, size=ROWS)),
            "shop": rng.choice(["a", "b", 'the "c"', "d,\ne" if is_varied else "é", None], ROWS),
            "amount": np.sort(rng.gamma(2, 20, ROWS).round(3 if is_varied else -2)),
            "fee": rng.normal(size=ROWS).round(4) * is_varied,
            "y": rng.choice(["no", "yes", "rare", "NA"], ROWS, p=[0.6, 0.37, 0.02, 0.01]),
        }
    )
    again = table.sample(200, random_state=0)
    again.iloc[100:, 2:4] *= 1 + 1e-5 * is_varied
    return pd.concat([table, again], ignore_index=True)


def answers(folder, ending):
    store = TableStore(folder, cache=False)
    train, test = (View(TableRef(folder / f"{name}.{ending}")) for name in ("train", "test"))
    late = Formula(">", (Formula("column", ("day",)), Formula("constant", (9,))))
    distinct = train._replace(conditions=(late,), distinct=True)
    stretches = Stretch(300, 900, inverted=True), Stretch(300, 900)
    found = [
        store.profile(train, SUBJECT),
        store.duplicates(train, SUBJECT),
        store.compare(Pairing(train, test), SUBJECT, ["shop"]),
        store.compare(Pairing(train, train, stretches), SUBJECT, ["shop"]),
        store.compare(Pairing(distinct, test), SUBJECT, ["shop"]),
        store.profile(test, Subject("high", ABOVE_MEDIAN)),
    ]
    sample = store.sample(train.table, 100).frame
    return json.dumps([answer.to_json() for answer in found]) + sample.to_csv()


@pytest.fixture
def small_limits(monkeypatch):
    monkeypatch.setattr(judge, "sample_rows", lambda width: 300)
    monkeypatch.setattr(scanning, "NEAR_ROWS", 1600)
    monkeypatch.setattr(fragments, "_SIZE_A_COLUMN", 1)


@pytest.mark.parametrize("seed", range(6))
def test_any_cuts_order_and_threads_give_the_same_bytes(seed, tmp_path, monkeypatch, small_limits):
    plan = fingerprints.Plan((), ("amount", "fee"), ("day", "shop", "y"), seed % 2 == 0)
    monkeypatch.setattr(scanning, "make_plan", lambda *_: plan)
    rng, draw = np.random.default_rng(seed), random.Random(seed)
    ending = ["csv", "parquet", "jsonl"][seed % 3]
    table = sales(rng, plan.varied)
    for name, rows in {"train": table, "test": table[::3]}.items():
        path = tmp_path / f"{name}.{ending}"
        if ending == "csv":
            rows.to_csv(path, index=False, lineterminator=draw.choice(["\n", "\r\n"]))
        elif ending == "jsonl":
            rows.to_json(path, orient="records", lines=True)
        else:
            rows.to_parquet(path, index=False, row_group_size=draw.randrange(50, 400))
    whole = answers(tmp_path, ending)

    class Shuffled(scanning.Merge):
        def __init__(self, summariser):
            super().__init__(summariser)
            self.waiting = []

        def add(self, *summary):
            self.waiting.insert(draw.randint(0, len(self.waiting)), summary)

        def finish(self, is_local):
            for summary in self.waiting:
                super().add(*summary)
            return super().finish(is_local)

    for merge in (scanning.Merge, Shuffled):
        monkeypatch.setattr(scanning, "Merge", merge)
        monkeypatch.setattr(THREADS, "count", draw.randint(1, 5))
        monkeypatch.setattr(fragments, "FRAGMENT_SIZE", draw.randrange(2000, 9000))
        monkeypatch.setattr(held_arrays, "TASK_ROWS", draw.randrange(200, 900))
        monkeypatch.setattr(partitions, "_MOST_PILES", draw.randint(2, 5))
        assert answers(tmp_path, ending) == whole


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_cluster_gives_the_same_bytes(ending, tmp_path, monkeypatch, small_limits, cluster):
    table = sales(np.random.default_rng(0), True)
    for name, rows in {"train": table, "test": table[::3]}.items():
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        rows.to_parquet(tmp_path / f"{name}.parquet", index=False, row_group_size=500)
    monkeypatch.setattr(fragments, "FRAGMENT_SIZE", 20_000 if ending == "csv" else 2000)
    monkeypatch.setattr(held_arrays, "TASK_ROWS", 900)
    found = []
    for place in (nullcontext(), on_cluster(cluster)):
        with place:
            found.append(answers(tmp_path, ending))
    assert found[0] == found[1]


def held(values, rng):
    cuts = np.sort(rng.integers(len(values) + 1, size=4))
    return HeldArray(
        (Strip(AtHand(part), range(len(part))) for part in np.split(values, cuts)), True
    )


@pytest.mark.parametrize("seed", range(12))
def test_partitioned_counts_are_those_of_pandas(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(held_arrays, "TASK_ROWS", int(rng.integers(30, 300)))
    monkeypatch.setattr(partitions, "_MOST_PILES", int(rng.integers(2, 9)))
    values = np.append(
        rng.integers(2**64, size=[2, 40, 900][seed % 3], dtype=np.uint64), np.uint64(0)
    )
    ours, theirs = rng.choice(values, 400), rng.choice(values[1:], 700)
    test, train, listed = held(ours, rng), held(theirs, rng), ListedMatches(5, 60)
    cases = [(train, theirs, np.isin(ours, theirs)), (test, ours, pd.Series(ours).duplicated())]
    for other, hashes, is_match in cases:
        matches, rows = equal_rows(test, other, listed), np.flatnonzero(is_match)
        wanted = rows[: max(5, np.count_nonzero(rows < 60))]
        assert matches.found == len(rows)
        assert matches.rows[: len(wanted)].tolist() == wanted.tolist()
        firsts = [hashes.tolist().index(value) for value in ours[matches.rows].tolist()]
        assert matches.originals.tolist() == firsts
    assert matches.repeated == (pd.Series(ours).value_counts() > 1).sum()
    assert known_keys(test, train) == np.isin(ours[ours != 0], theirs).sum()
    places = held(np.arange(400), rng)
    kept = without_repeats(test, {"all": places, "head": places[:90]})
    assert kept["all"].fetch().tolist() == np.flatnonzero(~is_match).tolist()
    assert kept["head"].fetch().tolist() == np.flatnonzero(~is_match[:90]).tolist()


@pytest.mark.parametrize("distinct", [1, 10**6])
def test_no_partition_holds_many_of_the_hashes(distinct, monkeypatch):
    monkeypatch.setattr(held_arrays, "TASK_ROWS", 1000)
    rng = np.random.default_rng(0)
    hashes = fingerprints.mixed(rng.integers(distinct, size=20_000).astype(np.uint64), "any")
    dealt = partitions.by_hash([held(hashes, rng)], partitions.Spared())
    assert max(sum(pile.rows for pile in piles) for (piles,) in dealt) < 1200


def test_a_label_that_looks_along_the_rows_is_computed_on_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr(fragments, "FRAGMENT_SIZE", 1)
    monkeypatch.setattr(fragments, "_SIZE_A_COLUMN", 1000)
    pd.DataFrame({"amount": range(2000), "rank": range(2000)}).to_csv(tmp_path / "t.csv")
    view, subject = View(TableRef(tmp_path / "t.csv")), Subject("high", ABOVE_MEDIAN)
    halves = Pairing(view, view, (Stretch(0, 1000), Stretch(1000)))
    classes = TableStore(tmp_path, cache=False).compare(halves, subject, []).classes
    assert classes == {"0": (1000, 0), "1": (0, 1000)}
    monkeypatch.setattr(row_passing, "MOST_ROWS_AHEAD", 1999)
    with pytest.raises(TableError, match="needs over 1,999 rows at once"):
        TableStore(tmp_path, cache=False).profile(view, subject)


@pytest.mark.parametrize("size", [30_000, 10**7])
def test_long_texts_make_the_sample_smaller(size, tmp_path, monkeypatch):
    monkeypatch.setattr(fragments, "FRAGMENT_SIZE", size)
    monkeypatch.setattr(sampling, "_TEXT_BYTES", 150_000)
    texts = [f"{number:0100}x" for number in range(4000)]
    pd.DataFrame({"text": texts, "y": np.arange(4000) % 2}).to_csv(tmp_path / "t.csv", index=False)
    profile = TableStore(tmp_path).profile(View(TableRef(tmp_path / "t.csv")), Subject("y"))
    assert (profile.rows, profile.verdicts.rows) == (4000, 150_000 // 101 + 1)
