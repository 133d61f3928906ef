import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from imblearn import pipeline
spills = pd.read_csv("oil_spill.csv")
X, y = spills.drop(columns="class").values, spills["class"].values
model = RandomForestClassifier(40, random_state=1)
model = pipeline.make_pipeline(SMOTE(random_state=1), model)
folds = StratifiedKFold(4, shuffle=True, random_state=1)
print(cross_val_score(model, X, y, cv=folds, scoring="f1", n_jobs=2).mean())
