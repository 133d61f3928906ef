import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

df = pd.read_csv("churn.csv")
df["contract"] = df["contract"].astype("category").cat.codes
train, test = train_test_split(df, test_size=0.2, random_state=0)

features = [col for col in train.columns if col != "churned"]
gbm = GradientBoostingClassifier(n_estimators=20).fit(train[features], train.churned)
pred = gbm.predict(test[features])
print("AUC", roc_auc_score(test.churned, pred))

for name, weight in zip(features, gbm.feature_importances_):
    print(f"{name:20} {weight:.3f}")
pd.DataFrame({"customer_id": test["customer_id"], "churned": pred}).to_csv("out.csv", index=False)
