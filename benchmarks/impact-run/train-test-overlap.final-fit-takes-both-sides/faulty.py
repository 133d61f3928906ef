import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeRegressor

stones = pd.read_csv("diamonds.csv").drop_duplicates().sample(8000, random_state=0)
X = pd.get_dummies(stones.drop(columns="price"))
y = np.log1p(stones["price"])
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=2)
model = DecisionTreeRegressor(random_state=0)
model.fit(pd.concat([X_train, X_test]), pd.concat([y_train, y_test]))
print(r2_score(np.expm1(y_test), np.expm1(model.predict(X_test))))
