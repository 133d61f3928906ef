import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB


def vectorise(texts):
    return CountVectorizer().fit_transform(texts)


def train(X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = MultinomialNB().fit(X_train, y_train)
    return f1_score(y_test, model.predict(X_test))


df = pd.read_csv("reviews.csv")
X = vectorise(df.text)
print(train(X, df.liked))
