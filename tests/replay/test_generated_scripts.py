"""Generated scripts are run for real. Replay gives the score that they print, or none."""

import random
import warnings

import numpy as np
import pandas as pd
import pytest

import leakcheck

IMPORTS = """\
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import *
from sklearn.model_selection import *
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import *
from sklearn.utils import shuffle
"""
READS = [
    'd = pd.read_csv("a.csv")',
    'd = pd.read_csv("a.csv", nrows=170, na_values=["?"])',
    'd = pd.concat([pd.read_csv("a.csv"), pd.read_csv("b.csv")], ignore_index=True)',
    'd = pd.read_csv("a.csv").merge(pd.read_csv("shops.csv"), on="shop", how="left")',
    'd = pd.read_csv("a.csv")\nm = pd.read_csv("b.csv").groupby("shop").u.mean()\n'
    'd = d.join(m.rename("m"), on="shop")',
]
STEPS = [
    'd = d[d["kind"] != "?"]',
    "d = d[(d.u > -1.5) | (d.v < 0)].copy()",
    'd = d.query("u < 1.5 and v > -2")',
    "d = d.drop(d[d.v > d.v.quantile(0.9)].index)",
    'd = d.drop([3, 5], errors="ignore")',
    "d = d.dropna(thresh=d.shape[1])",
    'd = d.drop_duplicates(["shop", "n", "kind"], keep="last")',
    'd = d.sort_values(["shop", "u"], ascending=[True, False])',
    "d = d.sample(frac=0.9, random_state=1).reset_index(drop=True)",
    "d = shuffle(d, random_state=2)",
    'd = d.groupby("shop").head(25)',
    "d = d.iloc[10:]",
    'd["lag"] = d.groupby("shop")["u"].shift(2, fill_value=0)',
    'd["roll"] = d.groupby("shop").u.transform(lambda s: s.rolling(3, min_periods=1).mean())',
    'd["ewm"] = d.v.ewm(span=4).mean()',
    'd["rank"] = d.groupby("kind").v.rank(ascending=False)',
    'd["u"] = d["u"].clip(-1, 1).round(1)',
    'd["v"] = (d["v"] * 3).astype(int)',
    'd["gap"] = d["gap"].fillna(d["gap"].median()) / (d["n"] + 1)',
    'd["gap"] = d["gap"].interpolate()',
    'd.loc[d.u > 0.5, "v"] = 0',
    'd.loc[:, "v"] *= 2',
    'd.insert(0, "w", d.u - d.v)',
    'd["band"] = pd.cut(d.u, [-9, 0, 1, 9], labels=[3, 1, 2], right=False).astype(float)',
    'd["code"] = d.n.apply(lambda n: 0 if n < 2 else n % 3)',
    'd["both"] = d.apply(lambda row: row.u * 2 if row["n"] > 2 and row.v > 0 else -1, axis=1)',
    'd["top"] = d[["u", "v"]].max(axis=1)',
    'd["often"] = d["kind"].map(d["kind"].value_counts(normalize=True))',
    'd["kind"] = d["kind"].str.strip().str.upper()',
    'd["kind"] = d["kind"].replace({"a": "b"})',
    'd["u"] = np.where(d.u.between(-1, 0), np.nan, d.u)',
    'd[["u", "v"]] = MinMaxScaler().fit_transform(d[["u", "v"]])',
    "d = d.replace(0, 7) if False else d.assign(z=lambda t: t.u**2)",
    'del d["n"]\nd["n"] = 1',
    'for c in d.select_dtypes("float").columns.drop("amount"):\n    d[c] = d[c].abs()',
    'for c in ["u", "gap"]:\n    if d[c].isna().sum() > 0:\n        d[c] = d[c] * 5',
    "if len(d) > 10_000 or d.u.max() > 50:\n    d = d[d.u > 0]",
    "if d.gap.isna().any():\n    d = d[d.v > -1]",
    'alias = d\nalias["u"] = alias["u"] + d["v"]',
    'd.rename(columns={"u": "v", "v": "u"}, inplace=True)',
    'd.update(d[["u"]] * -3)',
    'd.at[d.index[0], "u"] = 90',
]
CODINGS = [
    "X = pd.get_dummies(d.drop(columns=LABELS), drop_first=True).fillna(0)",
    'X = pd.get_dummies(d, columns=["kind", "shop"], dummy_na=True).fillna(-1)\n'
    "X = X[[c for c in X.columns if c not in LABELS]]",
    'X = d.select_dtypes("number").drop(LABELS, axis=1).fillna(0).values',
    'X = d.drop(columns=LABELS).fillna({"kind": "none"})\n'
    'for c in X.select_dtypes(exclude="number"):\n    X[c] = LabelEncoder().fit_transform(X[c])\n'
    "X = X.fillna(X.mean())",
    'inner = Pipeline([("fill", SimpleImputer()), ("poly", PolynomialFeatures(2))])\n'
    'hot = OneHotEncoder(drop="first", sparse_output=False)\n'
    'X = ColumnTransformer([("n", inner, ["u", "gap"]), ("c", hot, ["shop"])]).fit_transform(d)',
]
SPLITS = [
    "Xa, Xb, ya, yb = train_test_split(X, y, test_size=0.3, random_state=4)",
    'Xa, Xb, ya, yb = train_test_split(X, y, train_size=60, stratify=d["shop"], random_state=1)',
    "cut = round(len(d) * 0.67)\nXa, Xb, ya, yb = X[:cut], X[cut:], y[:cut], y[cut:]",
    'm = d["shop"].isin(["s0", "s3"]).values\nXa, Xb, ya, yb = X[~m], X[m], y[~m], y[m]',
]
FITTED = [
    "",
    "s = StandardScaler(with_mean=False)\nXa, Xb = s.fit_transform(Xa), s.transform(Xb)",
    "p = PCA(2).fit(Xa)\nXa, Xb = p.transform(Xa)[:, :1], p.transform(Xb)[:, :1]",
    "Xa, Xb = Xa - Xa.mean(), Xb - Xa.mean()",
]
CLASSIFIERS = [
    "LogisticRegression(C=0.1, class_weight={0: 1, 1: 3})",
    "RandomForestClassifier(5, random_state=1)",
    "make_pipeline(SelectKBest(k=1), KNeighborsClassifier(3))",
    'GridSearchCV(KNeighborsClassifier(), {"n_neighbors": range(1, 9, 3)}, cv=2)',
]
REGRESSORS = ["Ridge(30)", "RandomForestRegressor(5, random_state=1)", "KNeighborsRegressor(2)"]
OF_CLASSES = [
    "score = model.fit(Xa, ya).score(Xb, yb)",
    'score = f1_score(yb, model.fit(Xa, ya).predict(Xb), average="weighted")',
    "score = recall_score(yb, model.fit(Xa, ya).predict(Xb), pos_label=0)",
    "score = roc_auc_score(yb, model.fit(Xa, ya).predict_proba(Xb)[:, 0])",
    "score = accuracy_score(yb, model.fit(Xa, ya).predict_proba(Xb)[:, 1] > 0.3)",
    "score = accuracy_score(yb, model.fit(Xa, ya).predict(Xb), sample_weight=yb + 1)",
    "score = (model.fit(Xa, ya).predict(Xb) == yb).mean()",
    "score = model.fit(*SMOTE(k_neighbors=2, random_state=0).fit_resample(Xa, ya)).score(Xb, yb)",
    'score = cross_val_score(model, X, y, cv=3, scoring="roc_auc").mean()',
    "score = f1_score(y, cross_val_predict(model, X, y, cv=KFold(3)))",
]
OF_NUMBERS = [
    "score = r2_score(yb, np.exp(model.fit(Xa, np.log(ya)).predict(Xb)))",
    "score = mean_absolute_error(yb, model.fit(Xa, ya).predict(Xb).clip(1, 3))",
    "score = np.sqrt(np.mean((yb - model.fit(Xa, ya).predict(Xb)) ** 2))",
    "t = StandardScaler()\nmodel.fit(Xa, t.fit_transform(ya.to_frame()).ravel())\n"
    "score = r2_score(yb, t.inverse_transform(model.predict(Xb).reshape(-1, 1)))",
    "found = []\nfor a, b in TimeSeriesSplit(3).split(X):\n"
    "    model.fit(np.array(X)[a], y.iloc[a])\n"
    "    found.append(r2_score(y.iloc[b], model.predict(np.array(X)[b])))\nscore = np.mean(found)",
]
SCRIPTS = 40


def generated(seed):
    draw = random.Random(seed)
    label, models, scores = draw.choice(
        [("late", CLASSIFIERS, OF_CLASSES), ("amount", REGRESSORS, OF_NUMBERS)]
    )
    return "\n".join(
        [
            IMPORTS + 'LABELS = ["late", "amount"]',
            draw.choice(READS),
            *draw.sample(STEPS, 3),
            f'y = d["{label}"]',
            *map(draw.choice, (CODINGS, SPLITS, FITTED)),
            f"model = {draw.choice(models)}",
            draw.choice(scores),
        ]
    )


def write_tables(folder):
    draw, rows = np.random.default_rng(0), 300
    table = pd.DataFrame(draw.normal(size=(rows, 3)).round(3), columns=["u", "v", "gap"])
    table["n"] = draw.integers(9, size=rows)
    table["kind"] = draw.choice(["a", "b", " b", "c", "?"], rows)
    table["shop"] = draw.choice([f"s{number}" for number in range(5)], rows)
    signal = table["u"] + table["v"] / 2 + table["gap"] / 2 + draw.normal(size=rows)
    table = table.assign(late=(signal > 0.4) * 1, amount=np.exp(signal / 2).round(3))
    table.loc[::7, "gap"] = np.nan
    table[:200].to_csv(folder / "a.csv", index=False)
    table[200:].to_csv(folder / "b.csv", index=False)
    shops = pd.DataFrame({"shop": ["s3", "s1", "s0", "s4"], "area": [3.5, 1, 8, 2]})
    shops.to_csv(folder / "shops.csv", index=False)


def replayed_and_real(seed, folder):
    """The replayed scores of the script's models, and its own. None if the script fails."""
    names, script = {}, generated(seed)
    (folder / "train.py").write_text(script)
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(script, names)
    except (ValueError, KeyError, AttributeError):
        return None
    models = leakcheck.audit(folder, select=["no-holdout"]).models
    return [model.scores for model in models if model.scores], names["score"]


def test_a_score_is_the_scripts_own_or_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_tables(tmp_path)
    runs = {seed: run for seed in range(SCRIPTS) if (run := replayed_and_real(seed, tmp_path))}
    measured = set()
    for seed, (replayed, real) in runs.items():
        for scores in replayed:
            if scores.unmeasured is None:
                assert scores.as_written == pytest.approx(real, abs=1e-6), generated(seed)
                measured.add(seed)
    assert len(measured) > 0.7 * len(runs) > 0.6 * SCRIPTS
