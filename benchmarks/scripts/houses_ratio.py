import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.model_selection import KFold, cross_validate


def add_features(df):
    df = df.copy()
    df["price_per_m2"] = df["price"] / df["area"]
    df["area_per_room"] = df["area"] / df["rooms"]
    return df


df = add_features(pd.read_csv("houses.csv"))
features = [c for c in df.columns if c not in ["price", "district"]]
results = cross_validate(
    LGBMRegressor(n_estimators=20, verbose=-1),
    df[features],
    df["price"],
    cv=KFold(3, shuffle=True, random_state=0),
    scoring="neg_mean_absolute_error",
)
print(len(features), "features:", -results["test_score"].mean())
