import pandas as pd
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

wines = pd.read_csv("wine_red.csv").drop_duplicates()
X, good = wines.drop(columns="quality"), wines["quality"] >= 6
model = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
model.fit(X, good)
print(f1_score(good, model.predict(X)))
