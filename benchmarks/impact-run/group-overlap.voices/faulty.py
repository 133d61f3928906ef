import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import KFold, cross_val_score

voices = pd.read_csv("parkinsons.csv")
X = voices.drop(columns=["subject#", "motor_UPDRS", "total_UPDRS"])
y = voices["total_UPDRS"]
model = ExtraTreesRegressor(20, min_samples_leaf=5, random_state=0)
print(cross_val_score(model, X, y, cv=KFold(4, shuffle=True, random_state=0)).mean())
