import numpy as np
import pandas as pd
import pytest


class Planter:
    """A seeded table of honest decoys, under neutral names, to plant a leak in."""

    def __init__(self, seed=0, rows=2000, label="binary"):
        self.rng = rng = np.random.default_rng(seed)
        self.rows = rows
        if label == "regression":
            self.y = rng.normal(50, 10, rows).round(2)
            strong = self.y + rng.normal(0, 4, rows)
        else:
            shares = {"binary": [0.7, 0.3], "rare": [0.98, 0.02], "classes": [0.4, 0.3, 0.2, 0.1]}
            self.y = rng.choice(len(shares[label]), rows, p=shares[label])
            strong = 2.2 * self.y + rng.normal(size=rows)  # ROC AUC 0.94
        self.columns = {
            "c0": strong,
            "c1": rng.random(rows),
            "c2": rng.integers(10**9, size=rows),
            "c3": rng.choice(list("abcde"), rows),
            "c4": rng.poisson(2, rows),
            "c5": np.where(rng.random(rows) < 0.3, np.nan, rng.normal(size=rows)),
            "c6": rng.random(rows) < 0.05,
        }

    def noise(self):
        return self.rng.normal(size=self.rows)

    def amounts(self):
        return self.rng.gamma(3, 20, self.rows).round(2) + 1

    def some(self, share):
        return self.rng.random(self.rows) < share

    def flipped(self, share):
        classes = self.y.max() + 1
        other = (self.y + self.rng.integers(1, classes, self.rows)) % classes
        return np.where(self.some(share), other, self.y)

    def table(self, **columns):
        frame = pd.DataFrame({**self.columns, "y": self.y, **columns})
        return frame.set_axis(frame.index + 1)


@pytest.fixture
def planter():
    return Planter
