import pandas as pd
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

tumours = pd.read_csv("wdbc.csv").drop(columns="id").dropna(axis=1)
y = (tumours.pop("diagnosis") == "M").astype(int)
X_train, X_test, y_train, y_test = train_test_split(tumours, y, random_state=5)
scaler = StandardScaler().fit(X_train)
pca = PCA(n_components=6)
Z_train = pca.fit_transform(scaler.transform(X_train))
Z_test = pca.transform(scaler.transform(X_test))
search = GridSearchCV(SVC(), {"C": [0.1, 1, 10]}, cv=3).fit(Z_train, y_train)
print(search.best_params_)
print(search.best_estimator_.score(Z_test, y_test))
