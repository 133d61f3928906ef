import pandas as pd
import torch
import torch.nn as nn
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(4, 16), nn.ReLU(), nn.Dropout(0.3), nn.Linear(16, 2))

    def forward(self, x):
        return self.layers(x)


def evaluate(model, X, y):
    with torch.no_grad():
        predicted = model(torch.tensor(X, dtype=torch.float32)).argmax(1)
    return f1_score(y, predicted)


df = pd.read_csv("churn.csv")
X = df[["tenure", "monthly_charge", "support_calls", "refund"]].values
X = StandardScaler().fit_transform(X)
X_train, X_test, y_train, y_test = train_test_split(X, df["churned"].values, random_state=0)

model = Net()
optimizer = torch.optim.Adam(model.parameters())
for epoch in range(5):
    model.train()
    optimizer.zero_grad()
    loss = nn.CrossEntropyLoss()(model(torch.FloatTensor(X_train)), torch.tensor(y_train))
    loss.backward()
    optimizer.step()
print(evaluate(model, X_test, y_test))
