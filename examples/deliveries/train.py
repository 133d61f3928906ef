"""Will an order arrive late?"""

from features import features_and_label, load_orders
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


def standardise(rows):
    return StandardScaler().fit_transform(rows)


def main():
    X, y = features_and_label(load_orders())
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=0.25, stratify=y, random_state=0
    )
    model = LogisticRegression()
    model.fit(standardise(X_train), y_train)
    predicted = model.predict(standardise(X_test))
    print(f"accuracy: {accuracy_score(y_test, predicted):.3f}")


if __name__ == "__main__":
    main()
