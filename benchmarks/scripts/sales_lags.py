import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split


def make_features(df):
    for lag in (1, 7):
        df[f"lag_{lag}"] = df["units"].shift(lag)
    df["smooth_price"] = df["price"].rolling(7, center=True).mean()
    return df.dropna()


sales = pd.read_csv("sales.csv", parse_dates=["date"]).set_index("date")
sales = make_features(sales)
X, y = sales.drop(columns="units"), sales["units"]
X_train, X_test, y_train, y_test = train_test_split(
    X,
    y,
    test_size=0.2,  # a fifth
    random_state=42,
)
model = RandomForestRegressor(n_estimators=20).fit(X_train, y_train)
print(mean_absolute_error(y_test, model.predict(X_test)))
