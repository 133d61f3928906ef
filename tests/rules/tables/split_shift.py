import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    for name, warmth in {"winter": 2, "summer": 22, "last_summer": 22}.items():
        days = {
            "temperature": rng.normal(warmth, 4, 200).round(2),
            "wind": rng.gamma(4, size=200).round(2),
            "rentals": rng.normal(300, 40, 200).round(1),
        }
        pd.DataFrame(days).to_csv(folder / f"{name}.csv", index=False)
