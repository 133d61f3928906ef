import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

df = pd.read_csv("houses.csv")

# Missing values
df["age"] = df["age"].fillna(df["age"].median())
df["lot"] = df["lot"].fillna(df["lot"].mean())
print(df.isnull().sum())

df["district"] = df["district"].map({"north": 0, "south": 1, "centre": 2})

X = df.drop("price", axis=1)
y = df["price"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)

model = LinearRegression()
model.fit(X_train, y_train)
print("MAE:", mean_absolute_error(y_test, model.predict(X_test)))
