import pandas as pd
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.tree import DecisionTreeRegressor


def report(model, X, y):
    fitted = model.predict(X)
    print("MAE", mean_absolute_error(y, fitted), "R2", r2_score(y, fitted))


df = pd.read_csv("houses.csv")
X, y = df[["area", "rooms"]], df["price"]
tree = DecisionTreeRegressor().fit(X, y)
report(tree, X, y)
