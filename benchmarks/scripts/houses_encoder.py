import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder

df = pd.read_csv("houses.csv")
train_df, test_df = train_test_split(df, random_state=0)
ct = ColumnTransformer(
    [
        ("fill", SimpleImputer(), ["area", "age", "lot"]),
        ("codes", OneHotEncoder(drop="first"), ["district"]),
    ]
)
model = LinearRegression().fit(ct.fit_transform(train_df), train_df["price"])
X_test = ct.fit_transform(test_df)
print(mean_absolute_error(test_df["price"], model.predict(X_test)))
