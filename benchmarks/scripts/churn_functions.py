"""Train a churn model."""

import argparse

import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split

TARGET = "churned"


def load_data(path):
    df = pd.read_csv(path)
    print(f"{df['customer_id'].nunique()} customers")
    return df


def build_features(df):
    df = pd.get_dummies(df, columns=["contract"], drop_first=True)
    X = df.drop(TARGET, axis=1)
    y = df[TARGET]
    return X, y


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--data", default="churn.csv")
    args = parser.parse_args()

    X, y = build_features(load_data(args.data))
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
    model = RandomForestClassifier(n_estimators=30, random_state=42)
    model.fit(X_train, y_train)
    print(classification_report(y_test, model.predict(X_test)))
    importances = pd.Series(model.feature_importances_, index=X.columns)
    print(importances.sort_values(ascending=False))


if __name__ == "__main__":
    main()
