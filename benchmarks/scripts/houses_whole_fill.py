import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

data = pd.read_csv("houses.csv")
X = data.drop(["price", "district"], axis=1)
X.fillna(X.mean(), inplace=True)
y = data["price"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=4)
print(r2_score(y_test, Ridge().fit(X_train, y_train).predict(X_test)))
