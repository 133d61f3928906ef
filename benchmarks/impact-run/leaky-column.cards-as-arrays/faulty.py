import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import LabelEncoder, StandardScaler

def load():
    cards = pd.read_csv("aer_creditcard.csv")
    for name in ("card", "owner", "selfemp"):
        cards[name] = LabelEncoder().fit_transform(cards[name])
    columns = ["reports", "age", "income", "owner", "selfemp", "dependents", "months", "active"]
    columns += ["expenditure"]
    return cards[columns].values, cards["card"].values


def main():
    X, y = load()
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, random_state=0)
    scaler = StandardScaler()
    X_train = scaler.fit_transform(X_train)
    X_test = scaler.transform(X_test)
    model = GradientBoostingClassifier(random_state=0).fit(X_train, y_train)
    print(balanced_accuracy_score(y_test, model.predict(X_test)))


if __name__ == "__main__":
    main()
