import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

df = pd.read_csv("sales.csv", parse_dates=["date"])
df["change"] = df["units"].diff()
df["next_price"] = df["price"].shift(-1)
df["up"] = (df["units"].shift(-1) > df["units"]).astype(int)
df.dropna(inplace=True)
cols = ["change", "next_price", "promo"]
X_train, X_test, y_train, y_test = train_test_split(df[cols], df["up"], shuffle=True, stratify=df["up"])
model = RandomForestClassifier(20).fit(X_train, y_train)
print(f1_score(y_test, model.predict(X_test)))
print(dict(zip(cols, model.feature_importances_)))
