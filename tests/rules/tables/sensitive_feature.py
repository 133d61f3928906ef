import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    columns = {"income": rng.gamma(6, 900, 200), "gender": rng.choice(["f", "m"], 200)}
    pd.DataFrame(columns).assign(approved=rng.integers(2, size=200)).to_csv(
        folder / "applicants.csv", index=False
    )
