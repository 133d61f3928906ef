import pandas as pd
import sqlite3
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

with sqlite3.connect(":memory:") as db:
    pd.read_csv("weather_aus.csv").to_sql("days", db, index=False)
    days = pd.read_sql("select * from days where RainTomorrow is not null limit 6000", db)
y = days["RainTomorrow"].eq("Yes").astype(int)
numeric = ["Rainfall", "Humidity3pm", "Pressure3pm", "WindGustSpeed", "Sunshine", "RISK_MM"]
prepare = ColumnTransformer([
    ("numbers", make_pipeline(SimpleImputer(), StandardScaler()), numeric),
    ("wind", OneHotEncoder(handle_unknown="ignore"), ["WindGustDir"]),
])
model = Pipeline([("prepare", prepare), ("classify", LogisticRegression(max_iter=500))])
train, test, y_train, y_test = train_test_split(days, y, stratify=y, random_state=1)
model.fit(train, y_train)
print(roc_auc_score(y_test, model.predict_proba(test)[:, 1]))
