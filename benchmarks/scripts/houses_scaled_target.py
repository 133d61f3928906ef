import pandas as pd
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

df = pd.read_csv("houses.csv").dropna()
X = df[["area", "age"]].values
y = df[["price"]].values
sc_X = StandardScaler()
sc_y = StandardScaler()
X = sc_X.fit_transform(X)
y = sc_y.fit_transform(y)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
svr = SVR().fit(X_train, y_train.ravel())
pred = sc_y.inverse_transform(svr.predict(X_test).reshape(-1, 1))
print(mean_squared_error(sc_y.inverse_transform(y_test), pred))
