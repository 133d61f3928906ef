import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score

df = pd.read_csv("fraud.csv")
X, y = df.drop(columns=["fraud"]), df["fraud"]
X_over, y_over = RandomOverSampler(random_state=0).fit_resample(X, y)

models = {
    "logistic": LogisticRegression(max_iter=300),
    "forest": RandomForestClassifier(n_estimators=20),
}
cv = StratifiedKFold(n_splits=3, shuffle=True, random_state=0)
for name, model in models.items():
    scores = cross_val_score(model, X_over, y_over, cv=cv, scoring="f1")
    print(name, scores.mean().round(3))
