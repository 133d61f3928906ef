import numpy as np
import pandas as pd


def tables(folder):
    income, debt, luck = np.random.default_rng(0).normal(size=(3, 800)).round(3)
    repaid = (income - debt + 2 * luck > 0).astype(int)
    loans = pd.DataFrame({"income": income, "debt": debt, "repaid": repaid})
    loans.to_csv(folder / "loans.csv", index=False)
