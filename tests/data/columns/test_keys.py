import json
import uuid

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.columns.judge import judge

IDENTIFIERS = {
    "counter": ("x", lambda p: np.arange(p.rows)),
    "shuffled counter": ("x", lambda p: 70_000 + p.rng.permutation(p.rows)),
    "counter with gaps": ("x", lambda p: p.rng.permutation(10 * p.rows)[: p.rows]),
    "counter in tens": ("x", lambda p: 10 * np.arange(p.rows) + 5000),
    "codes": ("x", lambda p: [f"AB-{n:05}" for n in p.rng.permutation(p.rows)]),
    "uuids": ("x", lambda p: [str(uuid.UUID(bytes=p.rng.bytes(16))) for _ in range(p.rows)]),
    "named": ("orderID", lambda p: p.rng.integers(2**62, size=p.rows)),
    "glued name": ("userid", lambda p: p.rng.integers(10**6, size=p.rows)),
    "numbered": ("Serial No.", lambda p: p.rng.integers(10**8, size=p.rows)),
    "saved index": ("Unnamed: 0", lambda p: p.rng.integers(10**6, size=p.rows)),
}
HONEST = {
    "acid": ("fatty acid", lambda p: p.rng.integers(10**6, size=p.rows)),
    "paid": ("amountPaid", lambda p: p.rng.integers(10**6, size=p.rows)),
    "price index": ("price_index", lambda p: p.rng.integers(10**6, size=p.rows)),
    "category code": ("genre_id", lambda p: p.rng.integers(12, size=p.rows)),
    "salaries": ("x", lambda p: p.rng.lognormal(11, 1, p.rows).astype(int)),
    "time steps": ("day", lambda p: np.arange(p.rows)),
    "clock": ("x", lambda p: 1_700_000_000 + 3600 * np.arange(p.rows)),
    "dates": ("x", lambda p: pd.date_range("2020-01-01", periods=p.rows)),
    "unparsed dates": (
        "x",
        lambda p: pd.date_range("2020-01-01", periods=p.rows).strftime("%b %d, %Y"),
    ),
    "amounts as text": ("x", lambda p: [f"${n:,.2f}" for n in 1e5 * p.rng.random(p.rows)]),
    "prose": ("x", lambda p: [f"it took {n} days and the box was wet" for n in range(p.rows)]),
}


@pytest.mark.parametrize("case", IDENTIFIERS)
def test_an_identifier_is_found(planter, case):
    p, (name, make) = planter(rows=600), IDENTIFIERS[case]
    (found,) = judge(p.table(**{name: make(p)}), "y").identifiers
    assert (found.column, found.predicts) == (name, None)


@pytest.mark.parametrize("case", HONEST)
def test_an_honest_column_is_no_identifier(planter, case):
    p, (name, make) = planter(rows=600), HONEST[case]
    verdicts = judge(p.table(**{name: make(p)}), "y")
    assert not verdicts.identifiers and not verdicts.entities


def test_a_counter_is_found_in_a_small_sample_of_a_large_table(planter):
    p = planter(rows=20_000)
    table = p.table(x=p.rng.choice(1_000_000, p.rows, replace=False))
    assert [found.column for found in judge(table, "y", table_rows=10**6).identifiers] == ["x"]


@pytest.mark.parametrize("label", ["binary", "rare", "classes", "regression"])
def test_an_identifier_predicts_the_label_of_a_sorted_table(planter, label):
    table = planter(label=label).table().sort_values("y").assign(x=range(2000))
    verdicts = judge(table, "y")
    assert verdicts.identifiers[0].predicts and not verdicts.leaks


def recordings(p, people=200):
    person = p.rng.permutation(p.rows) % people
    voice = p.rng.normal(size=people)[person] + 0.1 * p.noise()
    return person, {"voice": voice, "y": p.y[:people][person]}


KEYS = {
    "named": ("patient", lambda person: person),
    "unnamed number": ("k", lambda person: person),
    "unnamed code": ("k", lambda person: [f"P{n:03}" for n in person]),
    "unnamed word": (
        "k",
        lambda person: [f"{chr(97 + n % 20)}{chr(97 + n // 20)}son" for n in person],
    ),
    "prefix": ("name", lambda person: [f"rec_S{n}_{i % 999}" for i, n in enumerate(person)]),
}


@pytest.mark.parametrize("case", KEYS)
@pytest.mark.parametrize("label", ["binary", "regression"])
def test_an_entity_is_found_without_a_hint(planter, case, label):
    p, (name, make) = planter(label=label), KEYS[case]
    person, columns = recordings(p)
    verdicts = judge(p.table(**columns, **{name: make(person)}), "y")
    assert [(e.column, e.count, e.embedded) for e in verdicts.entities] == [
        (name, 200, case == "prefix")
    ]
    assert not verdicts.leaks
    assert "P0" not in json.dumps(verdicts.to_json())


@pytest.mark.parametrize("seed", range(10))
def test_a_few_patients_with_many_rows_make_no_pure_slice(planter, seed):
    p = planter(seed, rows=600)
    person, columns = recordings(p, people=40)
    table = pd.DataFrame({**columns, "patient": person})
    assert not judge(table, "y").leaks


def test_a_key_that_the_label_ignores_is_no_entity(planter):
    p = planter()
    assert not judge(p.table(patient_id=recordings(p)[0]), "y", group="patient_id").entities


def test_a_place_is_no_entity_unless_it_is_declared(planter):
    p = planter(label="regression")
    town, columns = recordings(p)
    table = p.table(zipcode=town, y=columns["y"] + 5 * p.noise())
    assert not judge(table, "y").entities
    assert judge(table, "y", group="zipcode").entities[0].declared


def test_entities_followed_over_the_same_dates_are_marked(planter):
    p = planter(label="regression")
    meter, day = np.divmod(np.arange(p.rows), 100)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")
    table = p.table(device_id=meter, read=dates, y=p.y[meter] + p.noise())
    assert judge(table, "y").entities[0].over_time
