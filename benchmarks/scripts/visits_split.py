import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split


def load():
    df = pd.read_csv("visits.csv")
    return df.dropna()


def main():
    df = load()
    X = df.drop(columns=["ill", "patient_id"])
    y = df["ill"].values
    X_train, X_test, y_train, y_test = train_test_split(
        X,
        y,
        test_size=0.3,
        stratify=y,
        random_state=0,  # keep the class shares
    )
    clf = RandomForestClassifier(n_estimators=20, random_state=0).fit(X_train, y_train)
    print(f1_score(y_test, clf.predict(X_test)))


main()
