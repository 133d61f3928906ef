import numpy as np
import pandas as pd


def tables(folder):
    rng = np.random.default_rng(0)
    columns = {
        "loan_id": range(200),
        "amount": rng.gamma(2, 900, 200),
        "repaid": rng.integers(2, size=200),
    }
    pd.DataFrame(columns).to_csv(folder / "loans.csv", index=False)
