import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

df = pd.read_csv("fraud.csv")
X = StandardScaler().fit_transform(df.drop(columns="fraud"))
search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 9]}, cv=3)
search.fit(X, df["fraud"])
print(search.best_params_["n_neighbors"], search.best_score_)
