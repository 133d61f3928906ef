import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


def load_data(path: str = "fraud.csv"):
    df = pd.read_csv(path)
    df["amount"] = StandardScaler().fit_transform(df[["amount"]])
    X = df.drop("fraud", axis=1)
    y = df["fraud"]
    X, y = SMOTE(random_state=0).fit_resample(X, y)
    return train_test_split(X, y, test_size=0.2, random_state=0)


def main() -> None:
    X_train, X_test, y_train, y_test = load_data()
    clf = RandomForestClassifier(n_estimators=10).fit(X_train, y_train)
    print(classification_report(y_test, clf.predict(X_test)))


if __name__ == "__main__":
    main()
