import pandas as pd
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.tree import DecisionTreeClassifier

df = pd.read_csv("fraud.csv")
X = df.drop("fraud", axis=1)
y = df["fraud"]

selector = SelectKBest(score_func=f_classif, k=3)
X_new = selector.fit_transform(X, y)
selected = X.columns[selector.get_support()]
print("selected:", list(selected))

X_train, X_test, y_train, y_test = train_test_split(X_new, y, stratify=y, random_state=7)
grid = GridSearchCV(DecisionTreeClassifier(), {"max_depth": [2, 4]}, cv=3, scoring="f1")
grid.fit(X_train, y_train)
print(grid.best_params_, f1_score(y_test, grid.predict(X_test)))
