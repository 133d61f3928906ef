"""Generated programs are run for real. The assembled table equals theirs, or is refused."""

# ruff: noqa: E501
import random

import numpy as np
import pandas as pd
import pytest

from leakcheck.data.scan.derive import derive
from leakcheck.data.store import TableStore

START = """
import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier

rows = pd.read_csv("labels.csv", parse_dates=["snapshot"])
orders = pd.read_csv("orders.csv", parse_dates=["day"])
regions = pd.read_csv("regions.csv")
cut = pd.Timestamp("2024-06-01")
"""
ON_ORDERS = [
    'orders = orders[orders["day"] < cut]',
    "orders = orders[orders.day >= cut - pd.Timedelta(days=90)]",
    'orders = orders.loc[orders["kind"].isin(["web"]) | (orders["amount"] > 20)]',
    'orders = orders.query("amount > 10")',
    'orders = orders.sort_values(["day", "amount"], ascending=False, ignore_index=True)',
    'orders.drop_duplicates(["customer", "kind"], keep="last", inplace=True)',
    'orders = orders.assign(amount=lambda t: np.log1p(t["amount"]).round(1))',
    'orders.loc[orders["kind"] == "web", "amount"] = 0',
    'orders["amount"] = orders.groupby("customer")["amount"].shift(1)',
    'orders["amount"] = orders.groupby("kind").amount.transform(lambda s: s.rolling(3).mean())',
    'orders["amount"] *= 2',
    'orders = orders.set_index("day").sort_index().reset_index()',
    "orders = pd.concat([orders.head(300), orders.tail(200)])",
    'orders = orders.merge(rows[["customer", "snapshot"]]).drop(columns="snapshot")',
    'orders["note"] = orders["kind"].map(str.title)',
    "orders = orders.sample(frac=0.5, random_state=3)",
]
JOINS = [
    'rows = rows.merge(orders.groupby("customer").agg(A=("amount", "sum")), on="customer", how=HOW)',
    'rows = rows.merge(orders.groupby("customer").size().rename("A").reset_index(), how=HOW)',
    'rows = rows.join(orders.groupby("customer")["amount"].max().rename("A"), on="customer")',
    'rows["A"] = rows["customer"].map(orders.groupby("customer")["amount"].mean())',
    'rows = orders.groupby("customer", as_index=False).agg(A=("day", lambda d: (cut - d.max()).days))'
    '.merge(rows, on="customer")',
    'rows = pd.merge(rows, orders[["customer", "amount"]].rename(columns={"amount": "A"}), how=HOW)',
    'rows = rows.merge(regions.rename(columns={"rent": "A"}), on="region", how=HOW)',
    'rows = pd.merge_asof(rows.sort_values("snapshot"), orders.sort_values("day")'
    '[["customer", "day", "amount"]].rename(columns={"day": "atA", "amount": "A"}), '
    'left_on="snapshot", right_on="atA", by="customer")',
    'totals = orders.groupby("customer")["amount"].agg(["min", "std"])\n'
    'totals.columns = ["leastA", "A"]\nrows = rows.merge(totals, left_on="customer", right_index=True)',
    'rows = rows.set_index("customer", drop=False).rename_axis(None)\n'
    'rows["A"] = orders.groupby("customer")["amount"].median()',
]
ON_ROWS = [
    'rows = rows[rows["fee"] > 25]',
    'rows["A"] = rows["A"].fillna(0)',
    'rows["A"] = rows["A"] / rows["fee"]',
    'rows["A"] = (rows["snapshot"] - cut).dt.days + rows["A"]',
    'rows["A"] = rows["A"].apply(lambda value: abs(value - 5))',
    'rows["A"] = np.where(rows["A"] > 3, rows["A"], rows["fee"])',
    'del rows["snapshot"]\nrows["snapshot"] = cut',
]
END = """
X = rows[FEATURES]
DummyClassifier().fit(X, rows["left"].fillna(0))
"""


def program(seed):
    draw = random.Random(seed)
    lines, features = [], ["fee"]
    for number in range(draw.randint(1, 3)):
        steps = [*draw.sample(ON_ORDERS, draw.randint(0, 3)), draw.choice(JOINS)]
        steps += draw.sample(ON_ROWS, draw.randint(0, 2))
        how = repr(draw.choice(["left", "inner", "outer"]))
        lines += [step.replace("HOW", how).replace('A"', f'a{number}"') for step in steps]
        lines = [line.replace("A=", f"a{number}=") for line in lines]
        features.append(f"a{number}")
    return START + "\n".join(lines) + END.replace("FEATURES", repr(features))


def assembled_features(project):
    """None if the table is listed as not checked."""
    result = project.check()
    if any(skip.kind == "data" and "copies" not in skip.reason for skip in result.skipped):
        return None
    [dataset] = result.tables
    frame = TableStore(project.root).assembled(dataset.view.table).frame
    for condition in dataset.view.conditions:
        frame = frame[derive(condition, frame)]
    return {c.name: derive(c.formula, frame) for c in dataset.models[0].features.columns}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batch", range(3))
def test_the_assembled_table_is_the_programs_own(batch, project, shop_tables):
    project.write(shop_tables(60, batch))
    compared = refused = 0
    for seed in range(batch * 1000, batch * 1000 + 15):
        source, theirs = program(seed), {}
        try:
            exec(source, theirs)
        except (ValueError, KeyError, pd.errors.MergeError):  # its steps do not fit together
            continue
        ours = assembled_features(project.write({"train.py": source}))
        compared, refused = compared + bool(ours), refused + (not ours)
        for name, values in (ours or {}).items():
            np.testing.assert_allclose(values.astype(float), theirs["X"][name], err_msg=source)
    assert compared >= max(8, 4 * refused)
