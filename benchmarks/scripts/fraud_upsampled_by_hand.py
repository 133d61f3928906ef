import pandas as pd
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import resample

df = pd.read_csv("fraud.csv")
majority = df[df.fraud == 0]
minority = df[df.fraud == 1]
minority_up = resample(minority, replace=True, n_samples=len(majority), random_state=1)
balanced = pd.concat([majority, minority_up])

X = balanced.drop("fraud", axis=1)
y = balanced.fraud
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)
model = DecisionTreeClassifier().fit(X_train, y_train)
print(recall_score(y_test, model.predict(X_test)))
