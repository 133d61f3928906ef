import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


def preprocess(df):
    """Impute and scale."""
    X = pd.get_dummies(df.drop(columns=["price"]), dtype=float)
    y = df["price"]
    imputer = SimpleImputer(strategy="median")
    X = imputer.fit_transform(X)
    scaler = StandardScaler()
    X = scaler.fit_transform(X)
    return X, y, scaler


def main():
    df = pd.read_csv("houses.csv")
    X, y, scaler = preprocess(df)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = Ridge().fit(X_train, y_train)
    print(r2_score(y_test, model.predict(X_test)), scaler.mean_)


if __name__ == "__main__":
    main()
