"""Set NOISE_TABLES=200 for the full run, with up to 100,000 rows and 2,000 columns."""

import json
import os
import re

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.columns.judge import judge

FULL_RUN = int(os.environ.get("NOISE_TABLES", "0"))
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = (100_000, 2000, 3e6) if FULL_RUN else (3000, 200, 5e4)


def noise(rng, rows):
    match rng.integers(8):
        case 0:
            return rng.normal(size=rows)
        case 1:
            return rng.integers(10 ** rng.integers(1, 10), size=rows)
        case 2:
            return rng.random(rows) < rng.choice([0.01, 0.1, 0.5])
        case 3:
            return rng.choice(list("abcdefghijklmnopqrst")[: rng.integers(2, 21)], rows)
        case 4:
            return np.where(rng.random(rows) < rng.random(), np.nan, rng.random(rows))
        case 5:
            return rng.gamma(2, size=rows) * (rng.random(rows) < rng.random())
        case 6:
            return rng.lognormal(size=rows).round(1)
    return rng.poisson(rng.choice([0.1, 1, 20]), rows)


@pytest.mark.parametrize("seed", range(FULL_RUN or 24))
def test_noise_raises_nothing(seed):
    rng = np.random.default_rng(seed)
    rows = int(np.geomspace(30, MOST_ROWS, 12)[seed % 12].round())
    width = min(rng.choice([3, 20, MOST_COLUMNS // 10, MOST_COLUMNS]), int(MOST_CELLS / rows))
    table = pd.DataFrame({f"c{i}": noise(rng, rows) for i in range(width)})
    labels = [
        rng.random(rows) < 0.5,
        rng.random(rows) < 0.04,
        rng.integers(5, size=rows),
        rng.normal(size=rows),
        rng.poisson(40, rows),
    ]
    verdicts = judge(table.assign(y=labels[seed % 5]), "y")
    assert not (verdicts.leaks or verdicts.identifiers or verdicts.entities)


ODD_COLUMNS = {
    "empty": [None] * 120,
    "empty floats": [np.nan] * 120,
    "constant": [1] * 120,
    "infinite": [np.inf, -np.inf, 0.5, 1.0, np.nan, 3.0] * 20,
    "huge": np.arange(120) * 1e300,
    "tiny": np.arange(120) * 1e-300,
    "unsigned": np.arange(120, dtype="uint64") + 2**63,
    "small": (np.arange(120) * 2 - 120).astype("int8"),
    "mixed": ["a", 1, None, 2.5] * 30,
    "nullable": pd.array([1, None, 3] * 40, "Int64"),
    "nullable flags": pd.array([True, None, False] * 40, "boolean"),
    "categories": pd.Categorical(["a", None, "b"] * 40),
    "zoned": pd.date_range("2020-01-01", periods=120, tz="Asia/Tokyo"),
    "some dates": pd.to_datetime(["2020-01-01", None, "2021-01-01"] * 40),
    "no dates": pd.to_datetime([None] * 120),
    "durations": pd.to_timedelta(np.arange(120), "h"),
    "halves": [0] * 60 + [1] * 60,
    "one set": [0] * 119 + [1],
}


@pytest.mark.parametrize("rows", [0, 1, 3, 120])
def test_any_column_can_be_the_label_or_a_feature(rows):
    table = pd.DataFrame(ODD_COLUMNS).head(rows)
    for label in (None, *table):
        verdicts = judge(table, label, group="mixed", time="zoned")
        assert len(verdicts.columns) == len(ODD_COLUMNS)
        json.dumps(verdicts.to_json(), allow_nan=False)


def test_no_value_of_under_ten_rows_is_written_down(planter):
    p = planter()
    score = p.rng.random(p.rows) + 1
    y = (score > 1.7).astype(int)
    words = np.where(p.some(0.002), np.array(["secret0", "secret1"])[y], np.array(["a", "b"])[y])
    verdicts = judge(
        p.table(score=score, words=words, key=[f"secret{n}x" for n in range(p.rows)], y=y), "y"
    )
    text = json.dumps(verdicts.to_json())
    assert len(verdicts.leaks) == 2 and "secret" not in text
    assert not {float(number) for number in re.findall(r"\d\.\d+", text)} & set(score)
