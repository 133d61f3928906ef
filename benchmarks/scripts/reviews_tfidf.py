import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import classification_report
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

reviews = pd.read_csv("reviews.csv")
reviews["text"] = reviews["text"].str.lower()

vectorizer = TfidfVectorizer(max_features=500, stop_words="english")
X = vectorizer.fit_transform(reviews["text"]).toarray()
y = reviews["liked"]
print(X.shape)

X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=0)
nb = GaussianNB().fit(X_train, y_train)
print(classification_report(y_test, nb.predict(X_test)))
print(nb.predict(vectorizer.transform(["a fine film"]).toarray()))
