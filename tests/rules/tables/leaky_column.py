import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    churned = (rng.random(300) < 0.3).astype(int)
    refund = np.where(churned, rng.gamma(2, 20, 300).round(2), np.nan)
    columns = {"months": rng.integers(1, 60, 300), "refund": refund, "churned": churned}
    pd.DataFrame(columns).to_csv(folder / "customers.csv", index=False)
