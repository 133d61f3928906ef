import numpy as np
import pandas as pd


def tables(folder):
    light, water, luck = np.random.default_rng(0).normal(size=(3, 120)).round(2)
    flowers = (light + water + luck > 0).astype(int)
    plants = pd.DataFrame({"light": light, "water": water, "flowers": flowers})
    plants.to_csv(folder / "plants.csv", index=False)
