"""Replayed scores are compared with what the faulty and the fixed script really compute."""

import builtins
import re
import textwrap

import numpy as np
import pandas as pd
import pytest

IMPORTS = """\
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import resample

d = pd.read_csv("orders.csv")
X, y = d[["distance_km", "basket"]], d["late"]
"""
SPLIT = "Xa, Xb, ya, yb = train_test_split(X, y, test_size=0.3, random_state=4)"
# <faulty|fixed>
PAIRS = {
    "leaky-column": f"""
        X = d[["distance_km", "city"<, "refund"|>]]
        {SPLIT}
        steps = [("n", StandardScaler(), [0<, 2|>]), ("c", OneHotEncoder(), ["city"])]
        m = make_pipeline(ColumnTransformer(steps), LogisticRegression()).fit(Xa, ya)
        score = roc_auc_score(yb, m.predict_proba(Xb)[:, 1])""",
    "label-in-features": f"""
        d["risk"] = d["late"] * 2 + d["basket"] / 50
        X = d[["distance_km"<, "risk"|>]]
        {SPLIT}
        score = f1_score(yb, LogisticRegression().fit(Xa, ya).predict(Xb))""",
    "fit-before-split": """
        X = d[["n0", "n1", "n2", "n3", "n4", "n5"]]
        <X = SelectKBest(k=2).fit_transform(X, y)|>
        m = make_pipeline(<|SelectKBest(k=2), >KNeighborsClassifier())
        score = cross_val_score(m, X, y, cv=3).mean()""",
    "fit-on-test": f"""
        X = d[["distance_km", "n0", "n1"]]
        {SPLIT}
        pca = PCA(3)
        m = KNeighborsClassifier().fit(pca.fit_transform(Xa), ya)
        score = m.score(pca.<fit_|>transform(Xb), yb)""",
    "resample-before-split": """
        def balance(t):
            common, rare = t[t["late"] == 0], t[t["late"] == 1]
            return pd.concat([common, resample(rare, n_samples=len(common), random_state=1)])
        a, b = train_test_split(<balance(d)|d>, random_state=0)
        <|a = balance(a)>
        m = DecisionTreeClassifier(random_state=0).fit(a[["basket", "n0"]], a["late"])
        score = f1_score(b["late"], m.predict(b[["basket", "n0"]]))""",
    "train-test-overlap": f"""
        {SPLIT}
        score = RandomForestClassifier(5, random_state=0).fit(<X, y|Xa, ya>).score(Xb, yb)""",
    "future-in-features": """
        d["around"] = d["level"]<.rolling(3, center=True).mean()|.rolling(3).mean().shift(1)>
        d = d.dropna()
        a, b = d[d["day"] < 400], d[(d["day"] >= 400) & (d["day"] < 590)]
        m = LinearRegression().fit(a[["around"]], a["level"])
        score = m.score(b[["around"]], b["level"])""",
    "shuffled-time-split": """
        d["before"] = d["level"].shift(1)
        d = d.dropna()
        a, b = train_test_split(d, test_size=0.2, <random_state=0|shuffle=False>)
        m = LinearRegression().fit(a[["before"]], a["level"])
        score = m.score(b[["before"]], b["level"])""",
    "unshuffled-split": """
        d = pd.read_csv("sorted.csv")
        a, b = train_test_split(d, test_size=0.3, <shuffle=False|random_state=0>)
        score = KNeighborsClassifier().fit(a[["n0"]], a["late"]).score(b[["n0"]], b["late"])""",
    "group-overlap": """
        d = pd.read_csv("visits.csv")
        cv = <KFold(4, shuffle=True, random_state=0)|GroupKFold(4)>
        m, X = KNeighborsClassifier(), d[["height", "pitch"]]
        score = cross_val_score(m, X, d["ill"], cv=cv<|, groups=d["patient_id"]>).mean()""",
}
FIT = "m = LogisticRegression().fit(Xa, ya)\nscore = roc_auc_score(yb, m.predict_proba(Xb)[:, 1])"
KINDS = {
    "a joined column": (
        "leaky-column",
        f"""
d = d.drop(columns="refund").merge(pd.read_csv("refunds.csv"), on="day")
X, y = d[["distance_km"<, "refund"|>]], d["late"]
{SPLIT}\n{FIT}""",
    ),
    "stacked files": (
        "leaky-column",
        f"""
d = pd.concat([d[:300], pd.read_csv("late_orders.csv")], ignore_index=True)
X, y = pd.get_dummies(d[["basket", "city"<, "status"|>]], drop_first=True), d["late"]
{SPLIT}\n{FIT}""",
    ),
    "a column of an array": (
        "leaky-column",
        f"""
values = d[["basket", <"refund", |>"late"]].values
X, y = values[:, :-1], values[:, -1]
{SPLIT}\n{FIT}""",
    ),
    "a mean and its spread": (
        "fit-on-test",
        f"""
{SPLIT}
Xa, Xb = (Xa - Xa.mean()) / Xa.std(), (Xb - <Xb|Xa>.mean()) / <Xb|Xa>.std()
{FIT}""",
    ),
    "a group's mean of the label": (
        "fit-before-split",
        """
d["week"] = d["day"] // 7
a, b = train_test_split(d, random_state=0)
rate = <d|a>.groupby("week")["late"].mean()
Xa, Xb = (part["week"].map(rate).to_frame() for part in (a, b))
ya, yb = a["late"], b["late"]
"""
        + FIT,
    ),
    "a window in groups": (
        "future-in-features",
        """
by_city = d.groupby("city")["level"]
d["around"] = by_city.transform(lambda s: s<.rolling(3, center=True)|.shift(1).rolling(3)>.mean())
d = d.dropna()
a, b = d[:400], d[400:]
score = LinearRegression().fit(a[["around"]], a["level"]).score(b[["around"]], b["level"])""",
    ),
    "blended rows": (
        "resample-before-split",
        f"""
from imblearn.over_sampling import SMOTE
<X, y = SMOTE(random_state=0).fit_resample(X, y)|>
{SPLIT}
<|Xa, ya = SMOTE(random_state=0).fit_resample(Xa, ya)>
{FIT}""",
    ),
    "gathered folds": (
        "group-overlap",
        """
import numpy as np
d = pd.read_csv("visits.csv")
X, y, found = d[["height", "pitch"]].values, d["ill"].values, np.zeros(len(d))
for a, b in <KFold(4, shuffle=True, random_state=0)|GroupKFold(4)>.split(X, y<|, d["patient_id"]>):
    found[b] = KNeighborsClassifier().fit(X[a], y[a]).predict_proba(X[b])[:, 1]
score = roc_auc_score(y, found)""",
    ),
}
ON_EVERYTHING = f"{SPLIT}\nscore = {{}}.fit(X, y).score(Xb, yb)"


@pytest.fixture
def run(project, orders):
    random = np.random.default_rng(1)
    table = orders(600).assign(city=random.choice(["Ayr", "Bath", "Cork"], 600))
    table[[f"n{index}" for index in range(6)]] = random.normal(size=(600, 6)).round(3)
    table["level"] = random.normal(size=600).cumsum().round(3)
    table["day"] = range(600)
    table["status"] = table["late"].map({0: "closed", 1: "complaint"})
    patients = np.repeat(np.arange(40), 10)
    traits = random.normal(size=(40, 2))[patients] + random.normal(0, 0.02, (400, 2))
    visits = pd.DataFrame(traits, columns=["height", "pitch"])
    visits = visits.assign(patient_id=patients, ill=random.integers(2, size=40)[patients])
    tables = {"orders.csv": table, "sorted.csv": table.sort_values("late"), "visits.csv": visits}
    tables |= {"refunds.csv": table[["day", "refund"]][::-1], "late_orders.csv": table[300:]}
    project.write(tables)
    return lambda body: project.write(IMPORTS + textwrap.dedent(body)).audit()


def version(body, fixed):
    return re.sub(r"<(?! )(.*?)\|(.*?)>", rf"\{1 + fixed}", textwrap.dedent(body))


def really(body):
    names = {}
    exec(IMPORTS + body, names)
    return names["score"]


def only(result, rule):
    (finding,) = (finding for finding in result.findings if finding.rule == rule)
    return finding


def test_a_ranking_written_by_hand_is_replayed(run):
    body = f"""
        X = d[["n0", "n1", "n2", "n3", "n4", "n5"]]
        {SPLIT}
        keep = <X.corrwith(y)|Xa.corrwith(ya)>.abs().nlargest(2).index
        score = KNeighborsClassifier().fit(Xa[keep], ya).score(Xb[keep], yb)"""
    faulty, fixed = version(body, False), version(body, True)
    impact = only(run(faulty), "fit-before-split").impact
    assert (impact.as_written, impact.corrected) == pytest.approx((really(faulty), really(fixed)))


@pytest.mark.parametrize("rule", PAIRS)
def test_both_scores_are_those_of_the_scripts(run, rule):
    faulty, fixed = version(PAIRS[rule], False), version(PAIRS[rule], True)
    impact = only(run(faulty), rule).impact
    assert (impact.as_written, impact.corrected) == pytest.approx((really(faulty), really(fixed)))


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_step_is_corrected_as_a_script_would(run, kind):
    rule, body = KINDS[kind]
    faulty, fixed = version(body, False), version(body, True)
    impact = only(run(faulty), rule).impact
    expected = pytest.approx((really(faulty), really(fixed)), abs=1e-4)
    assert (impact.as_written, impact.corrected) == expected


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("import catboost\n" + ON_EVERYTHING.format("catboost.CatBoostClassifier()"), "CatBoost"),
        (ON_EVERYTHING.format("LogisticRegression(C=float(input()))"), "`C` of"),
        (
            "X = X.copy()\nX.update(X * 2)\n" + ON_EVERYTHING.format("LogisticRegression()"),
            "past train.py",
        ),
        (
            ON_EVERYTHING.format("LogisticRegression()").replace("yb)", "yb, sample_weight=yb)"),
            "what is scored",
        ),
    ],
)
def test_a_step_that_is_not_carried_out_gives_its_reason_and_no_figure(run, body, reason):
    finding = only(run(body), "train-test-overlap")
    assert finding.impact is None
    assert reason in finding.unmeasured
    assert "`leakcheck run`" in finding.unmeasured


def test_a_bundled_table_is_replayed(run):
    body = "from sklearn.datasets import load_wine\nX, y = load_wine(return_X_y=True)\n"
    body += ON_EVERYTHING.format("KNeighborsClassifier()")
    impact = only(run(body), "train-test-overlap").impact
    fixed = body.replace("fit(X, y)", "fit(Xa, ya)")
    assert (impact.as_written, impact.corrected) == pytest.approx((really(body), really(fixed)))


def test_a_training_score_is_set_against_cross_validation(run):
    impact = only(run("DecisionTreeClassifier().fit(X, y).score(X, y)"), "no-holdout").impact
    honest = really("score = cross_val_score(DecisionTreeClassifier(random_state=0), X, y).mean()")
    assert (impact.as_written, impact.corrected) == pytest.approx((1, honest), abs=0.05)


def test_a_harmless_scaler_has_no_measurable_effect(run):
    body = f"X = StandardScaler().fit_transform(X)\n{SPLIT}\n"
    result = run(body + "LogisticRegression().fit(Xa, ya).score(Xb, yb)")
    impact = only(result, "fit-before-split").impact
    assert abs(impact.as_written - impact.corrected) <= impact.noise


def test_redundant_leaks_each_show_their_cost(run):
    body = f'X = pd.get_dummies(d[["basket", "refund", "status"]])\n{SPLIT}\n'
    result = run(body + "f1_score(yb, DecisionTreeClassifier().fit(Xa, ya).predict(Xb))")
    leaks = [finding for finding in result.findings if finding.rule == "leaky-column"]
    assert sorted(name for finding in leaks for name in finding.columns) == ["refund", "status"]
    assert all(f.impact.as_written == 1 and f.impact.corrected < 0.6 for f in leaks)
    scores = result.models[0].scores
    assert (scores.as_written, scores.corrected) == (1, leaks[0].impact.corrected)


def test_two_findings_of_one_feature_each_show_its_cost(run):
    body = f"""
        d["large"], d["per_item"] = d["basket"] > 30, 100 / d["basket"]
        X, y = d[["n0", "per_item"]], d["large"]
        {SPLIT}
        DecisionTreeClassifier().fit(Xa, ya).score(Xb, yb)"""
    named = ("label-in-features", "leaky-column")
    costs = [finding.impact for finding in run(body).findings if finding.rule in named]
    assert costs
    assert all(cost.as_written > cost.corrected + 0.2 for cost in costs)


def test_accuracy_is_shown_with_the_baseline_and_the_rare_class(run):
    body = f'X, y = d[["n0"]], d["basket"] > 50\n{SPLIT}\n'
    result = run(body + "LogisticRegression().fit(Xa, ya).score(Xb, yb)")
    finding = only(result, "accuracy-on-imbalanced")
    assert finding.impact.as_written > 0.85
    assert finding.impact.corrected == 0.5
    assert re.search("against a baseline of 0.9.*, and recall .* 0.000", finding.evidence[-1])


def test_another_library_gets_a_reference_model_and_says_so(run):
    result = run("import xgboost\n" + ON_EVERYTHING.format("xgboost.XGBClassifier(max_depth=9)"))
    impact = only(result, "train-test-overlap").impact
    assert impact.as_written > impact.corrected + impact.noise
    assert "stands in for `XGBClassifier`" in impact.substitutions[0]


def test_a_column_that_is_declared_unavailable(run, project):
    settings = '[[datasets]]\npath = "orders.csv"\nunavailable = ["distance_km"]'
    project.write({"leakcheck.toml": settings})
    body = f"{SPLIT}\nscore = LogisticRegression().fit(Xa, ya).score(Xb, yb)"
    impact = only(run(body), "post-outcome-feature").impact
    assert impact.corrected == pytest.approx(really(f'X = d[["basket"]]\n{body}'))


def test_copies_in_a_test_file_are_taken_out_of_training(run, project):
    table = pd.read_csv("orders.csv")
    project.write({"orders.csv": table[:500], "test.csv": table[400:]})
    body = """
        t = pd.read_csv("test.csv")
        m = KNeighborsClassifier(1).fit(X<|[:400]>, y<|[:400]>)
        score = m.score(t[["distance_km", "basket"]], t["late"])"""
    impact = only(run(version(body, False)), "train-test-overlap").impact
    expected = [really(version(body, fixed)) for fixed in (False, True)]
    assert [impact.as_written, impact.corrected] == pytest.approx(expected)


def test_smote_before_the_split_inflates_a_score_of_noise(run):
    result = run(f"""
        from imblearn.over_sampling import SMOTE
        X, y = SMOTE(random_state=0).fit_resample(d[["n0", "n1", "n2", "n3"]], d["basket"] > 45)
        {SPLIT}
        f1_score(yb, KNeighborsClassifier(1).fit(Xa, ya).predict(Xb))""")
    impact = only(result, "resample-before-split").impact
    assert impact.as_written > 0.8
    assert impact.corrected < 0.3


def test_a_file_that_is_too_large_gets_no_score(run, monkeypatch):
    monkeypatch.setattr("leakcheck.replay.limits.MAX_FILE_BYTES", 300)
    finding = only(run(ON_EVERYTHING.format("KNeighborsClassifier(1)")), "train-test-overlap")
    assert finding.impact is None
    assert finding.unmeasured.startswith("`orders.csv` is too large to replay; use `leakcheck run`")


def test_a_table_with_no_code_is_replayed(project, orders):
    result = project.write({"orders.csv": orders()}).audit("orders.csv", target="late")
    impact = only(result, "leaky-column").impact
    assert impact.as_written == 1
    assert impact.corrected < 0.85


def test_absent_data_is_the_reason(audit):
    result = audit(IMPORTS + ON_EVERYTHING.format("LogisticRegression()"))
    finding = only(result, "train-test-overlap")
    assert (finding.impact, finding.unmeasured) == (None, "`orders.csv` is not in the checkout")


def test_unseeded_code_replays_alike_each_time(run):
    body = ON_EVERYTHING.format("RandomForestClassifier(5)").replace(", random_state=4", "")
    first, second = (only(run(body), "train-test-overlap").impact for _ in range(2))
    assert first == second


def test_a_pipeline_with_memory_writes_nothing(run, project):
    steps = '[("s", StandardScaler()), ("m", LogisticRegression())]'
    result = run(ON_EVERYTHING.format(f'Pipeline({steps}, memory="pickles")'))
    assert only(result, "train-test-overlap").impact
    assert not (project.root / "pickles").exists()


def test_a_vectoriser_of_file_names_opens_none(run, monkeypatch):
    opened, real_open = [], builtins.open
    monkeypatch.setattr(
        builtins, "open", lambda name, *a, **k: opened.append(name) or real_open(name, *a, **k)
    )
    model = 'make_pipeline(CountVectorizer(input="filename"), LogisticRegression())'
    result = run('X = d["city"]\n' + ON_EVERYTHING.format(model))
    assert "`input` of `CountVectorizer`" in only(result, "train-test-overlap").unmeasured
    assert not {"Ayr", "Bath", "Cork"} & set(opened)


def test_a_billion_trees_get_no_score(run):
    result = run(ON_EVERYTHING.format("RandomForestClassifier(10**9, max_depth=1, n_jobs=-1)"))
    assert "`n_estimators`" in only(result, "train-test-overlap").unmeasured


def test_a_forest_past_its_share_of_the_work_has_fewer_trees_aloud(run, monkeypatch):
    monkeypatch.setattr("leakcheck.replay.limits.MODEL_WORK", 0.5)
    result = run(ON_EVERYTHING.format("RandomForestClassifier(1000)"))
    notes = only(result, "train-test-overlap").impact.substitutions
    assert notes == ("only the forest's first 40 trees are grown",)


def test_models_past_the_limit_on_work_say_so(run, monkeypatch):
    monkeypatch.setattr("leakcheck.replay.limits.PROJECT_WORK", 0)
    result = run(ON_EVERYTHING.format("LogisticRegression()"))
    assert "limit on training" in only(result, "train-test-overlap").unmeasured
