import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

df = pd.read_csv("churn.csv")
X, y = df.drop(columns="churned"), df["churned"]
numeric = X.select_dtypes("number").columns
prep = make_column_transformer((StandardScaler(), numeric), (OneHotEncoder(), ["contract"]))
pipe = make_pipeline(prep, RandomForestClassifier(20))
print(cross_val_score(pipe, X, y, cv=3, scoring="roc_auc").mean())
