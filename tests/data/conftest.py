import logging
from functools import partial

import pytest

SCRIPT = """\
import argparse, glob, json, os, pickle, sqlite3, sys
from pathlib import Path
import pandas as pd, polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
orders = {read}
X, y = {features}, orders["late"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = LogisticRegression().fit(X_train, y_train)
print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
"""


@pytest.fixture
def training():
    """`training(read, features)` gives a sound script that reads `orders` on line 7."""
    return lambda read, features='orders.drop(columns="late")': SCRIPT.format(
        read=read, features=features
    )


@pytest.fixture(scope="session")
def start_cluster():
    """`with start_cluster() as cluster` runs real Dask processes, on loopback."""
    from distributed import LocalCluster

    return partial(
        LocalCluster,
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


@pytest.fixture(scope="module")
def cluster(start_cluster):
    """A scheduler's address. Its two workers must stay as they are."""
    with start_cluster() as running:
        yield running.scheduler_address
