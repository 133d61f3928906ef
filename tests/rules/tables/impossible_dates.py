import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    ordered = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=400), "D")
    delivered = ordered + pd.to_timedelta(rng.integers(1, 9, 400), "D")
    table = pd.DataFrame(
        {"ordered": ordered, "delivered": delivered, "late": rng.integers(2, size=400)}
    )
    table.to_csv(folder / "corrected.csv", index=False)
    table.loc[::50, "delivered"] -= pd.Timedelta(days=30)
    table.to_csv(folder / "as_exported.csv", index=False)
