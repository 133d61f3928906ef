import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor

df = pd.read_csv("houses.csv").drop(columns="district")
train, test = train_test_split(df, test_size=0.25, random_state=0)
X_train, y_train = train.drop(columns="price"), train["price"]
X_test, y_test = test.drop(columns="price"), test["price"]

X_train = X_train.fillna(X_train.median())
X_test = X_test.fillna(X_test.median())

X_train = (X_train - X_train.mean()) / X_train.std()
X_test = (X_test - X_test.mean()) / X_test.std()

knn = KNeighborsRegressor().fit(X_train, y_train)
print(knn.score(X_test, y_test))
