import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 5)
    pitch = rng.normal(150, 30, 40)[patient] + rng.normal(size=200)
    ill = rng.integers(2, size=40)[patient]
    columns = {"patient": patient, "pitch": pitch, "jitter": rng.random(200), "ill": ill}
    pd.DataFrame(columns).to_csv(folder / "takes.csv", index=False)
