import pandas as pd
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

FEATURES = ["pitch", "jitter", "shimmer"]
train, test = train_test_split(pd.read_csv("visits.csv"), test_size=0.3, random_state=1)
knn = KNeighborsClassifier().fit(train[FEATURES], train["ill"])
print(recall_score(test["ill"], knn.predict(test[FEATURES])))
