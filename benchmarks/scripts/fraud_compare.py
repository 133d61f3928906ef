import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

df = pd.read_csv("fraud.csv")
features = df.iloc[:, :-1].values
labels = df.iloc[:, -1].values
sc = StandardScaler()
features = sc.fit_transform(features)

x_train, x_test, y_train, y_test = train_test_split(features, labels, test_size=0.25, random_state=0)
rows = []
for clf in [LogisticRegression(), LinearSVC(), DecisionTreeClassifier()]:
    clf.fit(x_train, y_train)
    y_hat = clf.predict(x_test)
    rows.append({
        "model": type(clf).__name__,
        "precision": precision_score(y_hat, y_test, zero_division=0),
        "auc": roc_auc_score(y_test, y_hat),
    })
print(pd.DataFrame(rows))
print(clf.predict(sc.transform([[0.1, 0.2, 0.3, 0.4, 20.0]])))
