"""Copies are counted exactly, and twins that chance explains are not."""

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.read import fragments
from leakcheck.data.store import TableStore
from leakcheck.data.views import Pairing, Subject, TableRef, View
from leakcheck.rulebook.overlaps import are_too_many

FLOATS = ["a", "b", "c", "d"]


def orders(rows, seed, first_id=1):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "ref": np.arange(first_id, first_id + rows),
            "at": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(9**8, size=rows), "s"),
            "a": rng.normal(size=rows),
            "b": rng.lognormal(5, 1, rows),
            "c": rng.uniform(0, 100, rows),
            "d": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(50, 9, rows)),
            "count": rng.poisson(4, rows),
            "town": rng.choice(["New Town", "Old Town", "Port"], rows),
            "y": rng.integers(2, size=rows),
        }
    )


def passengers(rows, seed):
    """Few values in each column, and columns that repeat each other."""
    rng = np.random.default_rng(seed)
    deck = rng.choice(3, rows, p=[0.2, 0.2, 0.6])
    table = pd.DataFrame({"deck": deck, "sex": rng.choice(["f", "m"], rows)})
    table["age"] = np.where(rng.random(rows) < 0.2, np.nan, rng.normal(30, 12, rows).round())
    table["fare"] = np.array([71.28, 13.0, 7.925])[deck] + rng.geometric(0.4, rows)
    table["kin"] = rng.geometric(0.7, rows)
    return table.assign(
        cabin=np.array(["A", "B", "C"])[deck], alone=table["kin"] == 1, y=rng.integers(2, size=rows)
    )


@pytest.fixture
def view(tmp_path):
    def save(frame, name):
        path = tmp_path / name
        frame.to_parquet(path) if name.endswith("parquet") else frame.to_csv(path, index=False)
        return View(TableRef(path))

    return save


@pytest.fixture
def shared(tmp_path, view):
    def compare(train, test, test_name="test.csv"):
        pairing = Pairing(view(train, "train.csv"), view(test, test_name))
        return TableStore(tmp_path, cache=False).compare(pairing, Subject("y"), []).copies

    return compare


@pytest.fixture
def duplicates(tmp_path, view):
    return lambda table: TableStore(tmp_path).duplicates(view(table, "all.csv"), Subject("y"))


def jittered(table, columns, jitter=1e-4):
    noise = np.random.default_rng(5).normal(1, jitter, (len(table), len(columns)))
    return table.assign(**dict((table[columns] * noise).items()))


CHANGES = {
    "none": (lambda rows: rows, "identical"),
    "new keys": (lambda rows: rows.assign(ref=rows["ref"] + 90_000), "relabelled"),
    "new times": (lambda rows: rows.assign(at=rows["at"] + pd.Timedelta("9h")), "relabelled"),
    "case": (lambda rows: rows.assign(town=rows["town"].str.upper()), "relabelled"),
    "spacing": (
        lambda r: r.assign(town=r["town"].str.replace("o", "O").str.replace(" ", "  ")),
        "relabelled",
    ),
    "two decimals": (lambda rows: rows.round(dict.fromkeys(FLOATS, 2)), "near"),
    "one decimal": (lambda rows: rows.round(dict.fromkeys(FLOATS, 1)), "near"),
    "one column rounded": (lambda rows: rows.round({"c": 0}), "near"),
    "jitter": (lambda rows: jittered(rows, FLOATS), "near"),
    "jitter of counts too": (lambda rows: jittered(rows, [*FLOATS, "count"]), "near"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_planted_copies_are_counted_by_kind(change, shared):
    alter, kind = CHANGES[change]
    train = orders(2000, 0)
    copies = shared(train, pd.concat([orders(460, 1, 5000), alter(train[100:140])]))
    assert (copies.total, getattr(copies, kind), copies.rows) == (40, 40, 500)
    assert copies.pairs[0] == (461, 101)


KEYS = {
    "counters and dates": lambda rows: rows,
    "shuffled keys": lambda rows: rows.assign(ref=rows["ref"] * 7919 % 1_000_003),
    "seconds since 1970": lambda r: r.assign(at=r["at"].astype("datetime64[s]").astype("int64")),
    "a key that repeats": lambda rows: rows.assign(customer_id=rows["ref"] // 3),
}


@pytest.mark.parametrize("keys", KEYS)
@pytest.mark.parametrize("jitter", [1e-4, 1e-3, 1e-2])
def test_jittered_copies_with_new_keys_and_times(jitter, keys, shared):
    train, fresh = orders(2000, 0), orders(400, 1, 5000)
    copied = jittered(train[100:200], FLOATS, jitter)
    copied = copied.assign(ref=copied["ref"] + 90_000, at=copied["at"] + pd.Timedelta("400D"))
    save = KEYS[keys]
    assert shared(save(train), save(pd.concat([fresh, copied]))).near == pytest.approx(100, abs=10)
    assert not shared(save(train), save(fresh)).total


def test_one_copy_with_its_key_is_found_across_formats_fragments_and_column_orders(
    shared, monkeypatch
):
    monkeypatch.setattr(fragments, "FRAGMENT_SIZE", 1)
    monkeypatch.setattr(fragments, "_SIZE_A_COLUMN", 4000)
    train = orders(3000, 0)
    test = pd.concat([orders(300, 1, 5000), train[2776:2777]], ignore_index=True)
    assert shared(train, test.iloc[:, ::-1], "test.parquet").pairs == ((301, 2777),)


def test_an_equal_row_with_another_label_is_no_copy(shared):
    train = orders(500, 0)
    assert not shared(train, train[:50].assign(y=1 - train["y"][:50])).total


@pytest.mark.parametrize("seed", range(4))
def test_twins_that_few_values_make_inevitable_are_discounted(seed, shared, duplicates):
    table = passengers(900, seed)
    assert table.duplicated().sum() > 50
    assert not shared(table[:700], table[700:]).total
    assert not duplicates(table).total
    assert not duplicates(table.assign(id=range(900))).total


def test_copies_stand_out_among_natural_twins(shared):
    table = passengers(1000, 0)
    copies = shared(table[:800], pd.concat([table[800:], table[:200]]))
    assert copies.total > 200 > copies.by_chance > 0


def test_rows_of_blanks_are_no_copies(duplicates):
    table = orders(1000, 0).drop(columns=["ref", "at"])
    table.loc[::10, [*FLOATS, "count"]] = 0
    assert not duplicates(table).total


def test_a_slow_signal_has_no_near_copies(shared, duplicates):
    steps = np.random.default_rng(0).normal(0, 0.002, (4000, 3))
    table = pd.DataFrame(20 + steps.cumsum(axis=0), columns=["a", "b", "c"]).assign(y=0)
    assert not shared(table[::2], table[1::2]).total
    assert not duplicates(table).total


def test_an_entity_on_another_date_is_no_copy(shared):
    shops = orders(40, 0).drop(columns=["ref", "at"])
    panel = pd.concat(shops.assign(day=day) for day in pd.date_range("2024-01-01", periods=60))
    assert not shared(panel[:2000], panel[2000:]).total


def test_repeated_texts_are_copies(shared):
    texts = pd.DataFrame({"text": [f"call me at {hour} today" for hour in range(600)]})
    texts["y"] = np.arange(600) % 2
    assert shared(texts[:500], texts[470:]).total == 30


@pytest.mark.parametrize(("extra", "reported"), [(3, False), (60, True)])
def test_a_handful_of_duplicates_is_let_pass(extra, reported, duplicates):
    table = orders(300, 0)
    copies = duplicates(pd.concat([table, table[:extra]]))
    assert (copies.identical, copies.pairs[0]) == (extra, (301, 1))
    assert are_too_many(copies) == reported


def test_near_duplicates_in_one_table(duplicates):
    table = orders(1000, 0).drop(columns=["ref", "at"])
    assert duplicates(pd.concat([table, jittered(table[:100], FLOATS)])).near == 100
