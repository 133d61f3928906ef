"""Would a forest manage with only what the dispatcher sees?"""

from features import load_orders
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

orders = load_orders()
X = orders[["distance_km", "orders_in_queue", "basket_eur", "rush_hour"]]
y = orders["late"]

forest = RandomForestClassifier(n_estimators=50, min_samples_leaf=5, random_state=0)
scores = cross_val_score(forest, X, y, scoring="roc_auc", cv=3)
print(f"ROC AUC: {scores.mean():.3f}")
