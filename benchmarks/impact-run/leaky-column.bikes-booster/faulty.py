import pandas as pd
import xgboost as xgb
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import train_test_split

days = pd.read_csv("bike_day.csv").drop(columns=["instant", "dteday"])
features = days.drop(columns="cnt")
train_x, test_x, train_y, test_y = train_test_split(features, days["cnt"], random_state=7)
params = {"objective": "reg:squarederror", "max_depth": 4, "eta": 0.1}
booster = xgb.train(params, xgb.DMatrix(train_x, label=train_y), num_boost_round=120)
predicted = booster.predict(xgb.DMatrix(test_x))
print(mean_absolute_error(test_y, predicted))
print(r2_score(test_y, predicted))
