import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    columns = {name: rng.gamma(4, 20, 100) for name in ("area", "days_on_market", "price")}
    pd.DataFrame(columns).to_csv(folder / "homes.csv", index=False)
