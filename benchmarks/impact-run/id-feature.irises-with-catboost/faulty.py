import pandas as pd
from catboost import CatBoostClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import train_test_split

flowers = pd.read_csv("iris_id.csv")
X = flowers[["Id", "SepalLengthCm", "SepalWidthCm"]]
X_train, X_test, y_train, y_test = train_test_split(X, flowers["Species"], test_size=0.4, random_state=0)
model = CatBoostClassifier(iterations=60, verbose=False, random_seed=0, allow_writing_files=False)
model.fit(X_train, y_train)
print(accuracy_score(y_test, model.predict(X_test)))
