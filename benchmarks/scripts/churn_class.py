import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


class ChurnModel:
    FEATURES = ["tenure", "monthly_charge", "support_calls", "refund"]

    def __init__(self, path):
        self.df = pd.read_csv(path)
        self.scaler = StandardScaler()
        self.model = LogisticRegression()

    def prepare(self):
        X = self.df[self.FEATURES]
        y = self.df["churned"]
        self.X_train, self.X_test, self.y_train, self.y_test = train_test_split(
            X, y, test_size=0.3, random_state=1
        )

    def train(self):
        self.model.fit(self.scaler.fit_transform(self.X_train), self.y_train)

    def evaluate(self):
        X = self.scaler.fit_transform(self.X_test)
        return f1_score(self.y_test, self.model.predict(X))


m = ChurnModel("churn.csv")
m.prepare()
m.train()
print(m.evaluate())
