import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    flowers = pd.DataFrame(rng.normal(size=(150, 2)).round(3), columns=["petal", "sepal"])
    flowers["species"] = np.repeat(["aster", "daisy", "poppy"], 50)
    flowers.to_csv(folder / "flowers.csv", index=False)
