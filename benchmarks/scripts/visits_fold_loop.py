import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC

N_FOLDS = 4
df = pd.read_csv("visits.csv")
df = df[df["pitch"] < 2].reset_index(drop=True)
X = df[["pitch", "jitter", "shimmer"]].to_numpy()
y = df["ill"].to_numpy()

oof = np.zeros(len(df))
for fold, (tr, va) in enumerate(StratifiedKFold(N_FOLDS, shuffle=True, random_state=0).split(X, y)):
    model = SVC().fit(X[tr], y[tr])
    oof[va] = model.predict(X[va])
    print(fold, f1_score(y[va], oof[va]))
