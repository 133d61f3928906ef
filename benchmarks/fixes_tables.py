"""The synthetic tables that the scripts in `scripts/` read."""

from pathlib import Path

import numpy as np
import pandas as pd


def write_tables(folder: Path) -> None:
    for make in (churn, fraud, houses, visits, sales, reviews):
        make(np.random.default_rng(0)).to_csv(folder / f"{make.__name__}.csv", index=False)


def churn(random: np.random.Generator, rows: int = 800) -> pd.DataFrame:
    """It has an identifier, and `refund` gives the label away."""
    tenure, charge = random.integers(1, 72, rows), random.normal(65, 20, rows).round(2)
    left = (charge / 20 - tenure / 25 + random.normal(0, 1.5, rows) > 2.6).astype(int)
    columns = {
        "customer_id": np.arange(1001, 1001 + rows),
        "tenure": tenure,
        "monthly_charge": charge,
        "support_calls": random.poisson(2, rows),
        "contract": random.choice(["monthly", "yearly", "two-year"], rows),
        "refund": (left * random.uniform(5, 90, rows)).round(2),
        "churned": left,
    }
    return pd.DataFrame(columns)


def fraud(random: np.random.Generator, rows: int = 1200) -> pd.DataFrame:
    """One row in twelve is positive."""
    table = pd.DataFrame(random.normal(0, 1, (rows, 4)).round(3), columns=["v1", "v2", "v3", "v4"])
    risk = table["v1"] - table["v2"] + random.normal(0, 1.5, rows)
    amount = random.gamma(2, 40, rows).round(2)
    return table.assign(amount=amount, fraud=(risk > risk.quantile(0.92)).astype(int))


def houses(random: np.random.Generator, rows: int = 600) -> pd.DataFrame:
    """`age` and `lot` have gaps."""
    area, age = random.normal(120, 30, rows).round(1), random.integers(1, 90, rows)
    columns = {
        "area": area,
        "rooms": random.integers(1, 7, rows),
        "age": np.where(random.random(rows) < 0.1, np.nan, age),
        "lot": np.where(random.random(rows) < 0.1, np.nan, random.gamma(5, 80, rows).round()),
        "district": random.choice(["north", "south", "centre"], rows),
        "price": (2 * area - 0.5 * age + random.normal(60, 45, rows)).round(1),
    }
    return pd.DataFrame(columns)


def visits(random: np.random.Generator, patients: int = 80) -> pd.DataFrame:
    """Each patient has six rows, and one label."""
    who = np.repeat(np.arange(patients), 6)
    voices = random.normal(0, 1, (patients, 3))[who] + random.normal(0, 0.3, (len(who), 3))
    table = pd.DataFrame(voices.round(3), columns=["pitch", "jitter", "shimmer"])
    return table.assign(patient_id=who + 100, ill=random.integers(0, 2, patients)[who])


def sales(random: np.random.Generator, rows: int = 500) -> pd.DataFrame:
    columns = {
        "date": pd.date_range("2021-01-01", periods=rows),
        "price": random.normal(10, 1, rows).round(2),
        "promo": random.integers(0, 2, rows),
        "units": (100 + random.normal(0, 2, rows).cumsum() + random.normal(0, 8, rows)).round(),
    }
    return pd.DataFrame(columns)


def reviews(random: np.random.Generator, rows: int = 400) -> pd.DataFrame:
    words = ["".join(random.choice(list("aeioubdgklmnprst"), 6)) for _ in range(900)]
    liked = random.integers(0, 2, rows)
    texts = [" ".join(random.choice(words[200 * each :][:700], 14)) for each in liked]
    return pd.DataFrame({"text": texts, "liked": liked})
