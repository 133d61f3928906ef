import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import mean_absolute_percentage_error
from sklearn.model_selection import train_test_split


def clean(df):
    median_age = df["age"].median()
    df["age"] = df["age"].fillna(median_age)
    df = df.dropna(subset=["lot"])
    df["log_lot"] = np.log(df["lot"])
    return df


df = clean(pd.read_csv("houses.csv"))
X = pd.get_dummies(df.drop(columns=["price"]))
X_train, X_test, y_train, y_test = train_test_split(X, df["price"], random_state=0)
model = GradientBoostingRegressor(n_estimators=20).fit(X_train, y_train)
print(mean_absolute_percentage_error(model.predict(X_test), y_test))
