import os
import sqlite3
import subprocess
import sys
import textwrap

import pytest

import leakcheck

os.environ.setdefault("KERAS_BACKEND", "torch")

IMPORTS = """
import sqlite3
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, r2_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import *
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

orders = pd.read_sql("select * from orders", sqlite3.connect("shop.db"))
X, y = orders.drop(columns=["late", "refund"]), orders["late"]
"""


@pytest.fixture
def warehouse(project, orders):
    """`IMPORTS` reads its orders, which have eight columns of noise."""
    import numpy as np

    table = orders(400)
    for number in range(8):
        table[f"noise_{number}"] = np.random.default_rng(number + 1).normal(size=len(table))
    database = sqlite3.connect(project.root / "shop.db")
    table.to_sql("orders", database, index=False)
    database.close()
    return project


class Run:
    def __init__(self, result, names):
        self.result, self.names = result, names
        self.alarms = [f for f in result.findings if f.severity is not leakcheck.Severity.NOTE]
        self.rules = sorted(finding.rule for finding in self.alarms)
        self.reasons = " ".join(skip.reason for skip in result.skipped)


@pytest.fixture
def hidden(warehouse):
    """`hidden(code)` observes code that the interpreter cannot read."""

    def run(code, **options):
        names = {"__name__": "hidden"}
        exec(IMPORTS, names)
        with leakcheck.observe(**options) as result:
            exec(textwrap.dedent(code), names)
        assert not result.failures, result.failures
        return Run(result, names)

    return run


@pytest.fixture
def script(warehouse):
    """`script(code)` writes train.py, after the imports and the query."""
    return lambda code: warehouse.write({"train.py": IMPORTS + textwrap.dedent(code)})


@pytest.fixture
def python():
    def run(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)

    return run
