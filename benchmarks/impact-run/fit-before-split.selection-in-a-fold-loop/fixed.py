import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.metrics import accuracy_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

genes = pd.read_csv("noise.csv")
y = genes.pop("responds").to_numpy()
X = genes.to_numpy()
scores = []
for train, test in StratifiedKFold(5, shuffle=True, random_state=4).split(X, y):
    X_train, X_test = X[train], X[test]
    selector = SelectKBest(f_classif, k=25).fit(X_train, y[train])
    X_train, X_test = selector.transform(X_train), selector.transform(X_test)
    model = SVC(kernel="linear").fit(X_train, y[train])
    scores.append(accuracy_score(y[test], model.predict(X_test)))
print(np.mean(scores))
