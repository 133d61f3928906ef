import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score

spills = pd.read_csv("oil_spill.csv")
X, y = spills.drop(columns="class").values, spills["class"].values
model = RandomForestClassifier(40, random_state=1)
X, y = SMOTE(random_state=1).fit_resample(X, y)
folds = StratifiedKFold(4, shuffle=True, random_state=1)
print(cross_val_score(model, X, y, cv=folds, scoring="f1", n_jobs=2).mean())
