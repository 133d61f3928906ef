import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    columns = {"square_feet": rng.gamma(6, 200, 200), "rooms": rng.integers(1, 6, 200)}
    pd.DataFrame(columns).assign(rent=rng.gamma(9, 100, 200)).to_csv(
        folder / "flats.csv", index=False
    )
