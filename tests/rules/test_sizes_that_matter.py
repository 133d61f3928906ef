"""The table tells whether a row's own label, or an overlap in time, weighs enough to report."""

import numpy as np
import pandas as pd
import pytest

START = """
import category_encoders as ce
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
d = pd.read_csv("d.csv")
"""
BY_MAP = """
train, test = train_test_split(d, random_state=0)
means = train.groupby("shop").y.mean()
Ridge().fit(train.shop.map(means), train.y).score(test.shop.map(means), test.y)
"""
BY_ENCODER = """
X, X2, y, y2 = train_test_split(d[["shop", "price"]], d.y, random_state=0)
coder = ce.TargetEncoder()
Ridge().fit(coder.fit_transform(X, y), y).score(coder.transform(X2), y2)
"""
AHEAD = """
d["later"] = d.y.shift(-3)
train, test = train_test_split(d, shuffle=False, test_size=0.2)
Ridge().fit(train[["price"]], train.later).score(test[["price"]], test.later)
"""


def table(rows, shops=2):
    random = np.random.default_rng(0)
    names = [f"shop {number}" for number in random.integers(shops, size=rows)]
    return pd.DataFrame({"shop": names, "price": random.random(rows), "y": random.random(rows)})


@pytest.mark.parametrize("code", [BY_MAP, BY_ENCODER])
@pytest.mark.parametrize(("shops", "expected"), [(5, []), (50, ["50 categories in 600 rows"])])
def test_large_categories(check, code, shops, expected):
    files = {"train.py": START + code, "d.csv": table(600, shops)}
    found = check(files, select=["not-out-of-fold"]).findings
    assert [each.evidence[0].removeprefix("there are ") for each in found] == expected


@pytest.mark.parametrize(
    ("encoder", "expected"),
    [
        ('ce.TargetEncoder(cols=["shop"])', ["warning"]),
        ("ce.TargetEncoder()", ["note"]),
        ('OrdinalEncoder(variables=["shop"])', []),
    ],
)
def test_categories_of_unknown_size(check, encoder, expected):
    code = BY_ENCODER.replace('d[["shop", "price"]]', 'd.drop(columns="y")')
    code = code.replace("ce.TargetEncoder()", encoder)
    files = {"train.py": f"from feature_engine.encoding import OrdinalEncoder{START}{code}"}
    assert [each.severity for each in check(files, select=["not-out-of-fold"]).findings] == expected


@pytest.mark.parametrize(("rows", "expected"), [(500, ["warning"]), (2000, []), (0, ["note"])])
def test_share_of_the_held_out_rows(check, rows, expected):
    files = {"train.py": START + AHEAD} | ({"d.csv": table(rows)} if rows else {})
    found = check(files, select=["label-horizon-overlap"]).findings
    assert [each.severity for each in found] == expected
