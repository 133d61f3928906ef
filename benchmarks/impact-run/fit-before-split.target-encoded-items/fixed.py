import pandas as pd
from category_encoders import MEstimateEncoder
from lightgbm import LGBMRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

sales = pd.read_csv("bigmart.csv")
y = sales.pop("Item_Outlet_Sales")
X = pd.get_dummies(sales[["Item_Identifier", "Outlet_Type", "Item_MRP"]], columns=["Outlet_Type"])
encoder = MEstimateEncoder(cols=["Item_Identifier"], m=1)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=3)
X_train = encoder.fit_transform(X_train, y_train)
X_test = encoder.transform(X_test)
model = LGBMRegressor(n_estimators=80, verbose=-1).fit(X_train, y_train)
print(r2_score(y_test, model.predict(X_test)))
