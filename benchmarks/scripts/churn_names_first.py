import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier, export_text

df = pd.read_csv("churn.csv")
numeric = df.select_dtypes("number").columns.drop("churned")
X = df.drop(columns=["churned", "contract"])
X_train, X_test, y_train, y_test = train_test_split(X, df["churned"], random_state=0)
scaler = MinMaxScaler()
X_train[numeric] = scaler.fit_transform(X_train[numeric])
X_test[numeric] = scaler.transform(X_test[numeric])
tree = DecisionTreeClassifier(max_depth=2).fit(X_train, y_train)
print(f1_score(y_test, tree.predict(X_test)))
print(export_text(tree, feature_names=list(numeric)))
