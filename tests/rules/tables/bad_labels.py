import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    columns = {
        "width": rng.random(200),
        "faulty": rng.choice([0, 1, np.nan], 200, p=[0.5, 0.4, 0.1]),
    }
    pd.DataFrame(columns).to_csv(folder / "parts.csv", index=False)
