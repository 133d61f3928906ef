import pytest

START = """
import catboost as cb
import lightgbm as lgb
import numpy as np
import optuna
import pandas as pd
import xgboost as xgb
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import KFold, cross_val_score, train_test_split

frame = pd.read_csv("kilns.csv")
X, y = frame[["heat", "hours"]], frame["cracked"]
Xa, Xt, ya, yt = train_test_split(X, y, random_state=0)
Xf, Xv, yf, yv = train_test_split(Xa, ya, random_state=0)
W, w = Xt, yt
"""
REPORT = "\nprint(f1_score(yt, model.predict(Xt) > 0.5))\n"
TO_VALIDATION = ("W, w = Xt, yt", "W, w = Xv, yv")


@pytest.mark.parametrize(
    "fit",
    [
        "xgb.XGBClassifier(early_stopping_rounds=5).fit(Xf, yf, eval_set=[(Xf, yf), (W, w)])",
        "xgb.XGBClassifier(**{'early_stopping_rounds': 5}).fit(Xf, yf, eval_set=[(W, w)])",
        "lgb.LGBMClassifier().fit(Xf, yf, eval_set=(W, w), callbacks=[lgb.early_stopping(5)])",
        "lgb.train({'early_stopping_round': 5}, lgb.Dataset(Xf, yf), 99, [lgb.Dataset(W, w)])",
        "lgb.train({'early_stopping': 5}, d := lgb.Dataset(Xf, yf), 99, [d.create_valid(W, w)])",
        "xgb.train({}, xgb.DMatrix(Xf, yf), 99, [(xgb.DMatrix(W, w), 'w')], None, None, False, 5)",
        "xgb.train({}, xgb.DMatrix(Xf, yf), evals=[(xgb.DMatrix(W, w), 'a'), (xgb.DMatrix(Xv, yv),"
        " 'b')], callbacks=[xgb.callback.EarlyStopping(5, data_name='a')])",
        "cb.CatBoostClassifier().fit(Xf, yf, eval_set=(W, w))",
        "cb.train(cb.Pool(Xf, yf), {}, eval_set=cb.Pool(W, w))",
    ],
)
def test_stopped_by_the_test_rows(twins, fit):
    twins(f"{START}model = {fit}  # expect: tuned-on-test{REPORT}", *TO_VALIDATION)


@pytest.mark.parametrize(
    "fit",
    [
        "xgb.XGBClassifier().fit(Xf, yf, eval_set=[(W, w)])",
        "xgb.XGBClassifier(early_stopping_rounds=5).fit(Xf, yf, eval_set=[(W, w), (Xv, yv)])",
        "lgb.LGBMClassifier().fit(Xf, yf, eval_set=[(W, w)], callbacks=[lgb.log_evaluation()])",
        "cb.CatBoostClassifier(use_best_model=False).fit(Xf, yf, eval_set=(W, w))",
        "cb.CatBoost({'use_best_model': False}).fit(Xf, yf, eval_set=(W, w))",
    ],
)
def test_only_monitored(clean, fit):
    clean(f"{START}model = {fit}{REPORT}")


def test_rounds_taken_from_a_stopped_model(twins):
    script = """
probe = xgb.XGBClassifier(early_stopping_rounds=5)
probe.fit(Xf, yf, eval_set=[(W, w)])  # expect: tuned-on-test
model = xgb.XGBClassifier(n_estimators=probe.best_iteration).fit(Xa, ya)
"""
    twins(START + script + REPORT, *TO_VALIDATION)


@pytest.mark.parametrize("load", ["lgb.Booster(model_file='m.txt')", "restored()"])
def test_saved_booster_scored_on_its_training_rows(twins, load):
    train = "lgb.train({}, lgb.Dataset(X, y)).save_model('m.txt')  # expect: train-test-overlap"
    report = f"""
def restored():
    booster = xgb.Booster()
    booster.load_model(fname="m.txt")
    return booster
model = {load}
"""
    files = {"train.py": START + train, "report.py": START + report + REPORT}
    twins(files, "Dataset(X, y)", "Dataset(Xa, ya)")


def test_training_continued_on_the_test_rows(twins):
    script = """
first = xgb.train({}, xgb.DMatrix(X, y))
model = xgb.train({}, xgb.DMatrix(Xa, ya), xgb_model=first)  # expect: train-test-overlap
"""
    twins(START + script + REPORT, ", xgb_model=first", "", "first = xgb.train", "print")


@pytest.mark.parametrize(
    "call",
    ["xgb.cv({}, xgb.DMatrix(X, y)", "lgb.cv({}, lgb.Dataset(X, y)", "cb.cv(cb.Pool(X, y), {}"],
)
def test_own_cross_validation_shuffles_lagged_rows(twins, call):
    script = f"X = X.assign(before=y.shift(1))\nprint({call}))  # expect: shuffled-time-split"
    twins(START + script, f"{call})", f"{call}, shuffle=False)")


@pytest.mark.parametrize(
    "settings",
    [
        "**study.best_params",
        "**study.best_trial.params",
        "max_depth=study.best_params['depth']",
        "**{**study.best_params, 'n_jobs': 2}",
    ],
)
def test_study_scored_on_the_test_rows(twins, settings):
    script = f"""
def objective(trial, X, y):
    model = xgb.XGBClassifier(max_depth=trial.suggest_int("depth", 2, 9)).fit(Xf, yf)
    return roc_auc_score(y, model.predict_proba(X)[:, 1])
study = optuna.create_study(direction="maximize")
study.optimize(lambda trial: objective(trial, W, w), n_trials=50)  # expect: tuned-on-test
model = xgb.XGBClassifier({settings}).fit(Xf, yf)
"""
    twins(START + script + REPORT, *TO_VALIDATION)


def test_study_by_cross_validation(clean):
    script = """
def objective(trial):
    model = xgb.XGBClassifier(max_depth=trial.suggest_int("depth", 2, 9))
    return cross_val_score(model, Xa, ya, scoring="roc_auc").mean()
study = optuna.create_study()
study.optimize(objective)
print(study.best_value)
model = xgb.XGBClassifier(**study.best_params).fit(Xa, ya)
"""
    clean(START + script + REPORT)


def test_study_cross_validates_the_test_rows_too(twins):
    script = """
study = optuna.create_study()
def objective(trial):
    return cross_val_score(xgb.XGBClassifier(), X, y).mean()
study.optimize(objective)  # expect: tuned-on-test
model = xgb.XGBClassifier(**study.best_params).fit(Xa, ya)
"""
    twins(START + script + REPORT, "(), X, y)", "(), Xa, ya)")


def test_trees_cut_where_the_test_curve_is_lowest(twins):
    script = """
curves = {}
watched = [(xgb.DMatrix(W, w), "held")]
model = xgb.train({}, xgb.DMatrix(Xf, yf), 500, evals=watched, evals_result=curves)
best = int(np.argmin(curves["held"]["logloss"]))  # expect: tuned-on-test
print(roc_auc_score(yt, model.predict(xgb.DMatrix(Xt), iteration_range=(0, best + 1))))
"""
    twins(START + script, *TO_VALIDATION)


def test_ignored_features(clean):
    script = """
train, test = train_test_split(frame, random_state=0)
model = cb.CatBoostClassifier(ignored_features=["cracked"]).fit(train, train["cracked"])
print(roc_auc_score(test["cracked"], model.predict_proba(test)[:, 1]))
"""
    clean(START + script)


def test_hyperopt(twins):
    script = """
from hyperopt import STATUS_OK, fmin, hp, space_eval
def objective(settings):
    model = xgb.XGBClassifier(**settings).fit(Xf, yf)
    return {"loss": -f1_score(w, model.predict(W)), "status": STATUS_OK}
space = {"eta": hp.uniform("eta", 0, 1)}
best = fmin(objective, space)  # expect: tuned-on-test
model = xgb.XGBClassifier(**space_eval(space, best)).fit(Xf, yf)
"""
    twins(START + script + REPORT, *TO_VALIDATION)
