from pathlib import Path

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.preprocessing import StandardScaler

DATA = Path(__file__).parent / "data"
FEATURES = ["order_id", "distance_km", "basket", "refund"]

train = pd.read_csv(DATA / "train.csv", na_values=["lost"], encoding="utf-8")
test = pd.read_csv("data/test.csv", na_values=["lost"])
train = train[train["region"] != "trial"]
scaler = StandardScaler()
model = LogisticRegression().fit(scaler.fit_transform(train[FEATURES]), train["late"])
print(accuracy_score(test["late"], model.predict(scaler.fit_transform(test[FEATURES]))))
