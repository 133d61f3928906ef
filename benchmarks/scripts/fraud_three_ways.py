import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import QuantileTransformer

df = pd.read_csv("fraud.csv")
y = df.pop("fraud")
X = QuantileTransformer(n_quantiles=50).fit_transform(df)
X_train, X_temp, y_train, y_temp = train_test_split(X, y, test_size=0.4, random_state=0)
X_val, X_test, y_val, y_test = train_test_split(X_temp, y_temp, test_size=0.5, random_state=0)
model = LogisticRegression().fit(X_train, y_train)
print(log_loss(y_val, model.predict_proba(X_val)), log_loss(y_test, model.predict_proba(X_test)))
