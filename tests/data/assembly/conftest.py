import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def shop_tables():
    """Customers who leave or stay after a snapshot, with their orders and their regions."""

    def make(customers=300, seed=0):
        random = np.random.default_rng(seed)
        left = random.random(customers) < 0.4
        labels = pd.DataFrame(
            {
                "customer": random.permutation(customers) * 7 + 1000,
                "snapshot": pd.Timestamp("2024-06-01"),
                "region": random.choice(["north", "south", "east", "west"], customers),
                "fee": random.gamma(5, 8, customers).round(2),
                "left": left.astype(int),
            }
        )
        who = random.integers(0, customers, customers * 8)
        days = pd.to_timedelta(random.integers(-200, 90, len(who)), "D")
        orders = pd.DataFrame(
            {
                "customer": labels["customer"].to_numpy()[who],
                "day": pd.Timestamp("2024-06-01") + days,
                "kind": random.choice(["web", "shop"], len(who)),
                "amount": random.gamma(3, 9, len(who)).round(2),
            }
        )
        orders = orders[~(left[who] & (days.days > 0))]
        regions = pd.DataFrame({"region": ["north", "south", "east"], "rent": [3.5, 2.0, 4.25]})
        return {"labels.csv": labels, "orders.csv": orders, "regions.csv": regions}

    return make
