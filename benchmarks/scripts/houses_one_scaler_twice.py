import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import MinMaxScaler

df = pd.read_csv("houses.csv").dropna()
train, test = train_test_split(df, random_state=0)
scaler = MinMaxScaler()
X_train = scaler.fit_transform(train[["area", "age"]])
y_train = scaler.fit_transform(train[["price"]])
X_test = scaler.fit_transform(test[["area", "age"]])
y_test = scaler.fit_transform(test[["price"]])
print(r2_score(y_test, KNeighborsRegressor().fit(X_train, y_train).predict(X_test)))
