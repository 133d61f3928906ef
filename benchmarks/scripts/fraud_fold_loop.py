import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import RobustScaler

df = pd.read_csv("fraud.csv")
y = df["fraud"].to_numpy()
X = RobustScaler().fit_transform(df.drop(columns="fraud"))

aucs = []
skf = StratifiedKFold(n_splits=4, shuffle=True, random_state=0)
for train_idx, val_idx in skf.split(X, y):
    X_tr, X_val = X[train_idx], X[val_idx]
    y_tr, y_val = y[train_idx], y[val_idx]
    model = LogisticRegression().fit(X_tr, y_tr)
    aucs.append(roc_auc_score(y_val, model.predict_proba(X_val)[:, 1]))
print(np.mean(aucs))
