"""Would a forest manage with only what the dispatcher sees?"""

from features import load_orders
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

orders = load_orders()
X = orders[["distance_km", "orders_in_queue", "basket_eur", "rush_hour"]]
y = orders["late"]

forest = RandomForestClassifier(n_estimators=50, min_samples_leaf=5, random_state=0)
forest.fit(X, y)
print(f"ROC AUC: {roc_auc_score(y, forest.predict_proba(X)[:, 1]):.3f}")
