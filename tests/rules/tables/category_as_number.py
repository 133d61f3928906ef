import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    columns = {
        "city": rng.integers(1, 4, 200),
        "rooms": rng.integers(1, 6, 200),
        "rent": rng.gamma(9, 100, 200),
    }
    pd.DataFrame(columns).to_csv(folder / "flats.csv", index=False)
