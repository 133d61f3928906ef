import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    visits = pd.DataFrame(rng.normal(size=(200, 4)).round(3), columns=["a", "b", "c", "d"])
    visits["ill"] = rng.integers(2, size=200)
    pd.concat([visits, visits[:150]]).to_csv(folder / "visits.csv", index=False)
