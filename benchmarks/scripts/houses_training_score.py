import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_squared_error, r2_score
from sklearn.model_selection import train_test_split

df = pd.read_csv("houses.csv").dropna()
X = df[["area", "rooms", "age"]]
y = df["price"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)

rf = RandomForestRegressor(n_estimators=20, random_state=0)
rf.fit(X_train, y_train)
pred = rf.predict(X_train)
print("RMSE", np.sqrt(mean_squared_error(y_train, pred)))
print("R2", r2_score(y_train, pred))
