import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import classification_report, f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler

churn = pd.read_csv("telco_plain.csv").drop(columns=["customerID", "TotalCharges"])
y = churn.pop("Churn")
X = pd.get_dummies(churn, dtype=float)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=8)
X_train, y_train = RandomOverSampler(random_state=0).fit_resample(X_train, y_train)
scaler = MinMaxScaler().fit(X_train)
model = ExtraTreesClassifier(60, random_state=0).fit(scaler.transform(X_train), y_train)
predicted = model.predict(scaler.transform(X_test))
print(classification_report(y_test, predicted))
print(f1_score(y_test, predicted, pos_label="Yes"))
