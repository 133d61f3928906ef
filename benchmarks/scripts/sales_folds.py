import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_score

df = pd.read_csv("sales.csv")
df["yesterday"] = df["units"].shift(1)
df["week_mean"] = df["units"].shift(1).rolling(7).mean()
df = df.dropna()
kf = KFold(n_splits=5, shuffle=True, random_state=1)
scores = cross_val_score(Ridge(), df[["yesterday", "week_mean", "promo"]], df["units"], cv=kf)
print(f"R2 {scores.mean():.2f} +/- {scores.std():.2f}")
