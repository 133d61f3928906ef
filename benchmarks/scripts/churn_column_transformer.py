import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

data = pd.read_csv("churn.csv")

numeric_features = [
    "tenure",
    "monthly_charge",  # in euros
    "refund",  # paid out
    "support_calls",
]
categorical_features = ["contract"]

X = data.drop(columns=["churned", "customer_id"])
y = data["churned"]

preprocessor = ColumnTransformer(
    [
        ("num", StandardScaler(), numeric_features),
        ("cat", OneHotEncoder(), categorical_features),
    ]
)
clf = Pipeline([("prep", preprocessor), ("lr", LogisticRegression(max_iter=500))])

X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
clf.fit(X_train, y_train)
print("AUC: %.3f" % roc_auc_score(y_test, clf.predict_proba(X_test)[:, 1]))
