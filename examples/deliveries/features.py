"""Turn the order log into model inputs."""

from pathlib import Path

import pandas as pd

ORDERS = Path(__file__).parent / "data" / "orders.csv"


def load_orders():
    orders = pd.read_csv(ORDERS, parse_dates=["ordered_at"])
    orders["rush_hour"] = orders["ordered_at"].dt.hour.between(17, 19)
    return orders


def features_and_label(orders):
    features = orders.drop(columns=["late", "ordered_at"])
    return pd.get_dummies(features, columns=["weather", "vehicle"]), orders["late"]
