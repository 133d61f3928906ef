import pandas as pd
from sklearn.metrics import mean_absolute_error
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVR

df = pd.read_csv("sales.csv")
df["yesterday"] = df["units"].shift(1)
df = df.dropna()
features = df[["price", "promo", "yesterday"]].values
target = df["units"].values

scaler = MinMaxScaler()
scaled = scaler.fit_transform(features)

split = int(len(scaled) * 0.8)
X_train, X_test = scaled[:split], scaled[split:]
y_train, y_test = target[:split], target[split:]
print(mean_absolute_error(y_test, SVR().fit(X_train, y_train).predict(X_test)))
