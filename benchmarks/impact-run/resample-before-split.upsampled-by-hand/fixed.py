import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.utils import resample
from xgboost import XGBClassifier

staff = pd.read_csv("ibm_hr.csv").drop(columns="EmployeeNumber")
staff["Attrition"] = staff["Attrition"].eq("Yes").astype(int)
staff = staff.select_dtypes("number")


def upsampled(frame):
    stayed, left = frame[frame["Attrition"] == 0], frame[frame["Attrition"] == 1]
    return pd.concat([stayed, resample(left, n_samples=len(stayed), random_state=0)])


train, test = train_test_split(staff, test_size=0.3, random_state=0)
train = upsampled(train)
model = XGBClassifier(n_estimators=80, max_depth=4).fit(train.drop(columns="Attrition"), train["Attrition"])
print(roc_auc_score(test["Attrition"], model.predict_proba(test.drop(columns="Attrition"))[:, 1]))
