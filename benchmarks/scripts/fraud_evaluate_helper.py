import logging

import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

log = logging.getLogger(__name__)


def evaluate(model, X, y):
    predictions = model.predict(X)
    return {"accuracy": accuracy_score(y, predictions)}


def run():
    data = pd.read_csv("fraud.csv")
    labels = data.pop("fraud")
    X_tr, X_te, y_tr, y_te = train_test_split(data, labels, test_size=0.3, random_state=5)
    for model in (GaussianNB(), GradientBoostingClassifier(n_estimators=20)):
        model.fit(X_tr, y_tr)
        log.warning("%s", evaluate(model, X_te, y_te))


run()
