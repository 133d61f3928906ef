import pandas as pd
from sklearn.impute import KNNImputer
from sklearn.linear_model import Lasso
from sklearn.model_selection import cross_val_score, train_test_split

df = pd.read_csv("houses.csv")
df[["age", "lot"]] = KNNImputer().fit_transform(df[["age", "lot"]])
X = df[["area", "age", "lot"]]
y = df["price"]
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = Lasso().fit(X_train, y_train)
print(model.score(X_test, y_test))
df["estimate"] = model.predict(X)
