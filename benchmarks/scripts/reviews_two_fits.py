import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

df = pd.read_csv("reviews.csv")
train_text, test_text, y_train, y_test = train_test_split(df.text, df.liked, random_state=0)
tfidf = TfidfVectorizer(min_df=2)
tfidf.fit(df.text)
X_train = tfidf.transform(train_text)
X_test = tfidf.transform(test_text)
print(f1_score(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test)))
