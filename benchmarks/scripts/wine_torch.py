import torch
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from torch import nn

wine = load_wine()
X = StandardScaler().fit_transform(wine.data)
X_train, X_test, y_train, y_test = train_test_split(X, wine.target, random_state=0)
X_train, X_test = torch.FloatTensor(X_train), torch.FloatTensor(X_test)
y_train, y_test = torch.LongTensor(y_train), torch.LongTensor(y_test)

net = nn.Sequential(nn.Linear(X.shape[1], 16), nn.ReLU(), nn.Linear(16, 3))
optimizer = torch.optim.Adam(net.parameters(), lr=0.01)
for epoch in range(20):
    optimizer.zero_grad()
    nn.functional.cross_entropy(net(X_train), y_train).backward()
    optimizer.step()

with torch.no_grad():
    print((net(X_test).argmax(1) == y_test).float().mean().item())
