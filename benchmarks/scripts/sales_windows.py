import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.preprocessing import MinMaxScaler


def windows(values, size=7):
    X = np.array([values[i : i + size, 0] for i in range(len(values) - size)])
    return X, values[size:, 0]


units = pd.read_csv("sales.csv")[["units"]].values
scaler = MinMaxScaler()
units = scaler.fit_transform(units)
n = int(len(units) * 0.8)
train, test = units[0:n, :], units[n:, :]
X_train, y_train = windows(train)
X_test, y_test = windows(test)
print(mean_absolute_error(y_test, Ridge().fit(X_train, y_train).predict(X_test)))
print(scaler.inverse_transform(units)[:2])
