import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    sales = {
        "day": pd.date_range("2024-01-01", periods=200),
        "price": rng.gamma(9, size=200).round(2),
        "sold": rng.poisson(80, 200),
    }
    pd.DataFrame(sales).to_csv(folder / "sales.csv", index=False)
