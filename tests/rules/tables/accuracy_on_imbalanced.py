import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    machines = pd.DataFrame(rng.normal(size=(400, 2)).round(3), columns=["heat", "noise"])
    machines["state"] = rng.permutation(["healthy"] * 380 + ["failed"] * 20)
    machines.to_csv(folder / "machines.csv", index=False)
