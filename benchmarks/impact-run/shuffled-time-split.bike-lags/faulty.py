import pandas as pd
import lightgbm as lgb
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

days = pd.read_csv("bike_day.csv", parse_dates=["dteday"])
for lag in (1, 2, 7):
    days[f"lag_{lag}"] = days["cnt"].shift(lag)
days = days.dropna()
X, y = days[["temp", "hum", "workingday", "lag_1", "lag_2", "lag_7"]], days["cnt"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
booster = lgb.train({"objective": "l2", "verbose": -1}, lgb.Dataset(X_train, y_train), 80)
print(r2_score(y_test, booster.predict(X_test)))
