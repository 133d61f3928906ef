import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

df = pd.read_csv("churn.csv")
X = df[["tenure", "monthly_charge", "refund"]].values
y = df["churned"].values
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=3)
tree = DecisionTreeClassifier(max_depth=4).fit(X_train, y_train)
print(f1_score(y_test, tree.predict(X_test)))

# try it on one customer
customer = np.array([[12, 70.5, 0.0]])
print(tree.predict(customer))
