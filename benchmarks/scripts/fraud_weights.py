import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

df = pd.read_csv("fraud.csv")
X, y = df.drop(columns="fraud"), df["fraud"]
weights = np.where(y == 1, 10, 1)
pca = PCA(n_components=0.999)
reduced = pca.fit_transform(X)
n_inputs = reduced.shape[1]
X_train, X_test, y_train, y_test, w_train, w_test = train_test_split(reduced, y, weights, random_state=0)
model = LogisticRegression().fit(X_train, y_train, sample_weight=w_train)
print(n_inputs, "components, accuracy", model.score(X_test, y_test))
