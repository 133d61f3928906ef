import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

orders = pd.read_csv("../data/train.csv").dropna()
y = orders["refund"] > 5
X = StandardScaler().fit_transform(orders[["distance_km", "late"]])
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
model = DecisionTreeClassifier(max_depth=2, random_state=0).fit(X_train, y_train)
print(f1_score(y_test, model.predict(X_test)))
