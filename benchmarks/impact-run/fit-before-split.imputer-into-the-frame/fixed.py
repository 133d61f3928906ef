import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import KNNImputer
from sklearn.metrics import confusion_matrix, f1_score
from sklearn.model_selection import train_test_split

visits = pd.read_csv("pima.csv")
gaps = ["Glucose", "BloodPressure", "SkinThickness", "Insulin", "BMI"]
visits[gaps] = visits[gaps].replace(0, np.nan)
imputer = KNNImputer(n_neighbors=3)
train, test = train_test_split(visits, test_size=0.3, random_state=11, stratify=visits["Outcome"])
train[gaps] = imputer.fit_transform(train[gaps])
test[gaps] = imputer.transform(test[gaps])
forest = RandomForestClassifier(200, min_samples_leaf=3, random_state=0)
forest.fit(train.drop(columns="Outcome"), train["Outcome"])
risk = forest.predict_proba(test.drop(columns="Outcome"))[:, 1]
print(confusion_matrix(test["Outcome"], risk > 0.4))
print(f1_score(test["Outcome"], risk > 0.4))
