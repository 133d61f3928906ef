import pandas as pd
import xgboost as xgb
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

CONFIG = {"target": "churned", "drop": ["contract"]}


def get_data():
    df = pd.read_csv("churn.csv")
    X = df.drop(columns=CONFIG["drop"] + [CONFIG["target"]])
    return train_test_split(X, df[CONFIG["target"]], test_size=0.25, random_state=0)


X_train, X_test, y_train, y_test = get_data()
booster = xgb.train({"objective": "binary:logistic"}, xgb.DMatrix(X_train, label=y_train), 10)
prob = booster.predict(xgb.DMatrix(X_test))
label = (prob > 0.5).astype(int)
print(roc_auc_score(y_test, label), label.mean())
