import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.model_selection import train_test_split


def run(X, y, balance=True):
    if balance:
        X, y = SMOTE().fit_resample(X, y)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    model = LogisticRegression(max_iter=200).fit(X_train, y_train)
    return average_precision_score(y_test, model.predict(X_test))


df = pd.read_csv("fraud.csv")
print(run(df.drop(columns="fraud"), df["fraud"]))
