"""Will an account cancel in the quarter after its snapshot?"""

import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

HERE = Path(__file__).parent


def load_accounts():
    accounts = pd.read_csv(HERE / "data/accounts.csv")
    with closing(sqlite3.connect(":memory:")) as database:
        accounts.to_sql("accounts", database, index=False)
        pd.read_csv(HERE / "data/visits.csv").to_sql("visits", database, index=False)
        usage = pd.read_sql((HERE / "usage.sql").read_text(), database)
    return accounts.merge(usage, on="account")


def main():
    accounts = load_accounts()
    X = pd.get_dummies(accounts[["plan", "seats", "visits", "minutes"]])
    X_train, X_test, y_train, y_test = train_test_split(
        X, accounts["cancelled"], test_size=0.3, random_state=0
    )
    model = LogisticRegression(max_iter=1000).fit(X_train, y_train)
    print(f"ROC AUC: {roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]):.3f}")


if __name__ == "__main__":
    main()
