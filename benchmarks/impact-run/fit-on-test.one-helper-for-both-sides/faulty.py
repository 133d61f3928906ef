import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import recall_score
from sklearn.preprocessing import RobustScaler

def prepare(frame):
    frame = frame.copy()
    numbers = ["age", "education_num", "capital_gain", "hours_per_week"]
    frame[numbers] = RobustScaler().fit_transform(frame[numbers])
    frame["married"] = frame["marital_status"].str.startswith("Married").astype(int)
    return frame[[*numbers, "married"]], frame["class"].str.startswith(">").astype(int)


people = pd.read_csv("adult.csv")
young, old = people[people["age"] < 45], people[people["age"] >= 45]
X_train, y_train = prepare(young)
X_test, y_test = prepare(old)
model = HistGradientBoostingClassifier(random_state=0).fit(X_train, y_train)
print(recall_score(y_test, model.predict(X_test)))
