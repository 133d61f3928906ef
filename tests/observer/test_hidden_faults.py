"""Rows from a database, and every step behind `exec`. Each price is held against the fixed code."""

import pytest

SPLIT = "a, b, ya, yb = train_test_split(X, y, random_state=0)\n"
SCORE = """
model = KNeighborsClassifier().fit(a, ya)
score = accuracy_score(yb, model.predict(b))
"""
SELECT = "step = SelectKBest(k=3).fit(a, ya); a, b = step.transform(a), step.transform(b)\n"
SCALE = "step = MinMaxScaler().fit(a); a, b = step.transform(a), step.transform(b)\n"
LEAKY = "X = orders.drop(columns='late')\n"
FOLDS = """
scores = []
for tr, te in KFold(3, shuffle=True, random_state=1).split(X):
    a, b, ya, yb = X[tr], X[te], y[tr], y[te]
    {}
    scores.append(KNeighborsClassifier().fit(a, ya).score(b, yb))
score = np.mean(scores)
"""
INTO_FRAME = "X[['basket']] = MinMaxScaler().fit_transform(X[['basket']])\n"
CUT = "a, b, ya, yb = X[:300].copy(), X[300:].copy(), y[:300], y[300:]\n"
PICKING = """
pick = make_column_transformer((StandardScaler(), {}))
a, b, ya, yb = train_test_split(orders, y, random_state=0)
model = make_pipeline(pick, LogisticRegression()).fit(a, ya)
score = roc_auc_score(yb, model.predict_proba(b)[:, 1])
"""
WORDS = """
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
orders["note"] = [f"w{{n}} v{{n % 7}}" for n in range(len(orders))]
train, test, ya, yb = train_test_split(orders, y, random_state=0)
words = CountVectorizer().fit(train["note"])
a, b = (sparse.hstack([words.transform(t["note"]), t[{}].values]) for t in (train, test))
score = LogisticRegression(C=0.01, tol=1e-9, max_iter=999).fit(a, ya).score(b, yb)
"""
SMOTE = "from imblearn.over_sampling import SMOTE\n"

PAIRS = {
    "a leaky column": ("leaky-column", LEAKY + SPLIT + SCORE, SPLIT + SCORE),
    "a leaky column in a scaled array": (
        "leaky-column",
        LEAKY + "X = X.values\n" + SPLIT + SCALE + SCORE,
        SPLIT + SCALE + SCORE,
    ),
    "a leaky column that a pipeline picks": (
        "leaky-column",
        PICKING.format(["basket", "distance_km", "refund"]),
        PICKING.format(["basket", "distance_km"]),
    ),
    "the label among the features": (
        "label-in-features",
        "X = X.join(y)\n" + SPLIT + SCALE + SCORE,
        SPLIT + SCALE + SCORE,
    ),
    "a selector before the split": (
        "fit-before-split",
        "X = SelectKBest(k=3).fit_transform(X, y)\n" + SPLIT + SCORE,
        SPLIT + SELECT + SCORE,
    ),
    "a selector whose columns the code takes": (
        "fit-before-split",
        "X = X.loc[:, SelectKBest(k=3).fit(X, y).get_support()]\n" + SPLIT + SCORE,
        SPLIT + SELECT + SCORE,
    ),
    "a selector on the test rows": (
        "fit-on-test",
        SPLIT
        + "a, b = SelectKBest(k=3).fit_transform(a, ya), SelectKBest(k=3).fit_transform(b, yb)"
        + SCORE,
        SPLIT + SELECT + SCORE,
    ),
    "a scaler before a loop over folds": (
        "fit-before-split",
        "X = MinMaxScaler().fit_transform(X)" + FOLDS.format(""),
        "X = X.values" + FOLDS.format(SCALE),
    ),
    "a selector before a cross-validation": (
        "fit-before-split",
        "score = cross_val_score(LogisticRegression(), "
        "SelectKBest(k=3).fit_transform(X, y), y).mean()",
        "score = cross_val_score(make_pipeline(SelectKBest(k=3), "
        "LogisticRegression()), X, y).mean()",
    ),
    "a scaled column of a frame that is cut by hand": (
        "fit-before-split",
        INTO_FRAME + CUT + SCORE,
        CUT + "step = MinMaxScaler().fit(a[['basket']])\n"
        "for side in (a, b): side[['basket']] = step.transform(side[['basket']])" + SCORE,
    ),
    "a leaky column beside words": (
        "leaky-column",
        WORDS.format(["basket", "refund"]),
        WORDS.format(["basket"]),
    ),
    "a model on everything": ("train-test-overlap", SPLIT + "a, ya = X, y" + SCORE, SPLIT + SCORE),
    "a model on both sides, stacked": (
        "train-test-overlap",
        SPLIT + "a, ya = pd.concat([a, b]), pd.concat([ya, yb])" + SCORE,
        SPLIT + SCORE,
    ),
    "no held-out rows": (
        "no-holdout",
        "score = KNeighborsClassifier().fit(X, y).score(X, y)",
        "score = cross_val_score(KNeighborsClassifier(), X, y).mean()",
    ),
    "oversampling before the split": (
        "resample-before-split",
        SMOTE + "X, y = SMOTE(random_state=0).fit_resample(X, y)\n" + SPLIT + SCORE,
        SMOTE + SPLIT + "a, ya = SMOTE(random_state=0).fit_resample(a, ya)" + SCORE,
    ),
}
QUIET = {"ignore": ["no-better-than-baseline"]}


@pytest.mark.parametrize(("rule", "faulty", "fixed"), PAIRS.values(), ids=PAIRS)
def test_a_fault_is_found_and_priced_and_its_twin_is_quiet(hidden, rule, faulty, fixed):
    before, after = hidden(faulty, **QUIET), hidden(fixed, **QUIET)
    assert (before.rules, after.rules) == ([rule], [])
    assert all(entry.followed for entry in after.result.models)
    [finding] = before.alarms
    assert finding.impact, finding.unmeasured
    assert finding.impact.as_written == pytest.approx(before.names["score"])
    assert finding.impact.corrected == pytest.approx(after.names["score"], abs=0.005)


@pytest.mark.parametrize(
    "convert",
    [
        "X.values",
        "X.values.astype('float32').tolist()",
        "polars.from_pandas(X)",
        "sparse.csr_matrix(X.values)",
    ],
)
def test_any_container_is_followed(hidden, convert):
    start = "import polars\nfrom scipy import sparse\n" + LEAKY + f"X = {convert}\n"
    scaled = "step = MaxAbsScaler().fit(X)\n" + SPLIT + "a, b = map(step.transform, (a, b))"
    run = hidden(start + scaled + SCORE)
    assert run.rules == ["fit-before-split", "leaky-column"]
    assert [f.columns for f in run.alarms if f.columns] == [("refund",)]
    assert all(finding.impact for finding in run.alarms)


OWN_STEP = """
from sklearn.base import BaseEstimator, TransformerMixin
class Own(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.centre_ = X.mean()
        return self
    def transform(self, X):
        return {}
X = Own().fit_transform(X)
"""
SOUND = {
    "a step that is only looked at": "MinMaxScaler().fit_transform(X); SelectKBest(k=3).fit(X, y)\n"
    + SPLIT
    + SCORE,
    "a step of the user's that learns nothing": OWN_STEP.format("X.abs() ** 0.5") + SPLIT + SCORE,
    "codes of all the rows": "X['size'] = LabelEncoder().fit_transform(X['basket'] > 20)\n"
    + SPLIT
    + SCORE,
    "a training score beside a held-out one": SPLIT + SCORE + "model.score(a, ya)",
    "a final fit on everything": SPLIT + SCORE + "model.fit(X, y)",
    "rows that repeat by chance": "X = (X[['distance_km', 'basket']] > 6) * 1\n" + SPLIT + SCORE,
    "sides that are scaled by hand": SPLIT
    + "a, b = (a - a.mean()) / a.std(), (b - a.mean()) / a.std()"
    + SCORE,
    "training rows that are repeated by hand": SPLIT + "more = ya[ya == 1].index.repeat(6)\n"
    "a, ya = pd.concat([a, a.loc[more]]).round(3), pd.concat([ya, ya[more]])" + SCORE,
    "a search": SPLIT
    + "GridSearchCV(KNeighborsClassifier(), {'p': [1, 2]}).fit(a, ya).score(b, yb)",
    "out-of-fold predictions": "f1_score(y, cross_val_predict(LogisticRegression(), "
    "X, y, cv=KFold(3).split(X)))",
}


@pytest.mark.parametrize("code", SOUND.values(), ids=SOUND)
def test_sound_code_is_quiet(hidden, code):
    run = hidden(code, **QUIET)
    assert run.rules == []
    assert all(entry.followed for entry in run.result.models)


def test_a_step_of_the_users_own_is_tried_out(hidden):
    assert hidden(OWN_STEP.format("X - self.centre_") + SPLIT + SCORE, **QUIET).rules == [
        "fit-before-split"
    ]


def test_only_what_library_calls_can_prove_is_verified(hidden):
    run = hidden("X = X - X.mean()\n" + SPLIT + SCORE)
    verified = {each.rule for each in run.result.verified}
    assert {"no-holdout", "train-test-overlap", "leaky-column"} <= verified
    assert not {"fit-before-split", "fit-on-test", "tuned-on-test"} & verified
    assert "only its library calls were judged" in run.reasons


def test_a_score_by_hand_is_not_known(hidden):
    run = hidden(
        CUT + "model = LogisticRegression().fit(a, ya)\n"
        "model.score(a, ya), (model.predict(b) == yb).mean()"
    )
    assert run.rules == [] and "reach no metric" in run.reasons


def test_a_copy_of_the_model_may_hold_the_test(hidden):
    run = hidden(
        "import copy\n" + SPLIT + "model = LogisticRegression().fit(a, ya)\n"
        "model.score(a, ya), copy.deepcopy(model).score(b, yb)"
    )
    assert run.rules == [] and "whose training was not seen" in run.reasons


@pytest.mark.parametrize(
    ("metric", "given", "rule"),
    [
        ("roc_auc_score", "yb, model.predict(b)", "auc-on-labels"),
        ("recall_score", "model.predict(b), yb", "swapped-metric-arguments"),
    ],
)
def test_what_a_metric_is_given(hidden, metric, given, rule):
    code = (
        SPLIT + f"from sklearn.metrics import {metric}\nmodel = LogisticRegression().fit(a, ya)\n"
    )
    assert hidden(f"{code}{metric}({given})").rules == [rule]


def test_scores_are_recomputed_from_the_real_predictions(hidden):
    run = hidden(
        SPLIT + "risk = LogisticRegression().fit(a, ya).predict_proba(b)[:, 1]\n"
        "f1, auc = f1_score(yb, risk > 0.3), roc_auc_score(yb, risk)"
    )
    [found] = run.result.evaluations
    assert (found.rows, found.baseline["roc_auc"]) == (100, 0.5)
    for metric, name in (("f1", "f1"), ("roc_auc", "auc")):
        low, high = found.intervals[metric]
        assert (
            low < found.metrics[metric] == pytest.approx(run.names[name]) and run.names[name] < high
        )


def test_no_figure_is_given_for_a_fit_that_a_clone_does_not_repeat(hidden):
    moody = """
class Moody(KNeighborsClassifier):
    fits = []
    def predict(self, X):
        return super().predict(X) * (len(self.fits) == 1)
    def fit(self, X, y):
        self.fits.append(1)
        return super().fit(X, y)
"""
    [finding] = hidden(moody + LEAKY + SPLIT + "Moody().fit(a, ya).score(b, yb)").alarms
    assert finding.impact is None and "does not give the run's score" in finding.unmeasured


def test_refits_keep_to_their_budget(hidden, monkeypatch):
    from leakcheck.engine import observed_run

    monkeypatch.setattr(observed_run, "LEAST_REFIT_SECONDS", 1e-9)
    monkeypatch.setattr(observed_run, "REFIT_RUNS", 0)
    [finding] = hidden(LEAKY + SPLIT + SCORE).alarms
    assert finding.impact is None and "allowed" in finding.unmeasured


@pytest.mark.parametrize("change", ["", "X[:] = 0"])
def test_tables_too_large_to_copy(hidden, monkeypatch, change):
    from leakcheck.observer import sightings

    monkeypatch.setattr(sightings, "SMALL_BYTES", 4000)
    start = LEAKY + "X = X.to_numpy(copy=True)\n"
    run = hidden(start + SPLIT + SCALE + SCORE + "del a, b\n" + change)
    if change:
        assert run.rules == [] and "have since been changed" in run.reasons
    else:
        assert run.rules == ["leaky-column"] and run.alarms[0].impact


def test_large_numbers_that_are_close_are_not_one_row(hidden):
    times = "X = pd.DataFrame({'at': 2**30 + 128 * (y.index // 2) + y.index % 2})\n"
    run = hidden(times + "a, b, ya, yb = X[::2], X[1::2], y[::2], y[1::2]" + SCORE, **QUIET)
    assert not {"no-holdout", "train-test-overlap"} & set(run.rules)
    assert [entry.followed for entry in run.result.models] == [True]


def test_a_step_that_cannot_be_tried_out_is_not_known(hidden):
    run = hidden(OWN_STEP.format("X + np.random.rand(*X.shape)") + SPLIT + SCORE, **QUIET)
    assert run.rules == [] and "did not show whether it learns" in run.reasons


SAVING = """
class Saving(KNeighborsClassifier):
    def fit(self, X, y):
        with open("model.txt", "w") as file:
            file.write(str(X.shape))
        return super().fit(X, y)
model = Saving()
"""
CHECKPOINTS = """
import os, xgboost
os.mkdir("saved")
saving = xgboost.callback.TrainingCheckPoint("saved", interval=1)
model = xgboost.XGBClassifier(n_estimators=4, callbacks=[saving])
"""
CACHING = "model = make_pipeline(StandardScaler(), LogisticRegression(), memory='cache')\n"


@pytest.mark.parametrize(
    ("model", "is_priced"), [(SAVING, False), (CHECKPOINTS, True), (CACHING, True)]
)
def test_a_refit_writes_no_file(hidden, model, is_priced):
    files = (
        "from pathlib import Path\n"
        "files = lambda: {p: p.read_bytes() for p in Path().rglob('*') if p.is_file()}\n"
    )
    run = hidden(files + model + LEAKY + SPLIT + "model.fit(a, ya).score(b, yb)\nbefore = files()")
    assert run.names["files"]() == run.names["before"]
    assert bool(run.alarms[0].impact) == is_priced
