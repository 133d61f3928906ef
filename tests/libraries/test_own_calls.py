"""`[tool.leakcheck.calls]`: declaring what is listed gives the finding, or verifies the rule."""

import json

import pytest

START = """\
import acme, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
d = pd.read_csv("d.csv")
X, y = d[["a", "b"]], d["y"]
"""
SCALE = "X = StandardScaler().fit_transform(X)\n"
SPLIT = "Xa, Xb, ya, yb = train_test_split(X, y, random_state=0)\n"
FIT = "model = LogisticRegression().fit(Xa, ya)\n"
SCORE = "print(f1_score(yb, model.predict(Xb)))\n"
REST = FIT + SCORE
LEARNED = "fit-before-split"

# The call, its declaration, the rule, a faulty script and a sound one.
CASES = {
    "splits": (
        "acme.split", '"splits"', LEARNED,
        SCALE + "Xa, Xb, ya, yb = acme.split(X, y, 0.2)\n" + REST,
        "Xa, Xb, ya, yb = acme.split(X, labels=y)\n" + REST,
    ),
    "splits, side by side": (
        "acme.split", '{ role = "splits", order = "by-side" }', LEARNED,
        SCALE + "Xa, ya, Xb, yb = acme.split(X, y)\n" + REST,
        "Xa, ya, Xb, yb = acme.split(X, y, stratify=y)\n" + REST,
    ),
    "splits, a method": (
        "acme.Cutter.cut", '"splits"', LEARNED,
        SCALE + "Xa, Xb, ya, yb = acme.Cutter().cut(X, y)\n" + REST,
        "Xa, Xb, ya, yb = acme.Cutter().cut(X, y)\n" + REST,
    ),
    "learns": (
        "acme.encode", '"learns"', LEARNED,
        "X = acme.encode(X, y)\n" + SPLIT + REST,
        SPLIT + "Xa = acme.encode(Xa, ya)\n" + REST,
    ),
    "learns, and returns each table": (
        "acme.encode", '"learns"', LEARNED,
        "X, y = acme.encode(X, y)\n" + SPLIT + REST,
        SPLIT + "Xa, ya, codes = acme.encode(Xa, ya)\n" + REST,
    ),
    "learns, in place": (
        "acme.impute", '"learns"', LEARNED,
        "acme.impute(X)\n" + SPLIT + REST,
        SPLIT + "acme.impute(Xa)\n" + REST,
    ),
    "learns from one parameter": (
        "acme.scale", '{ role = "learns", parameters = ["seen", "other"], learns-from = "seen" }',
        LEARNED,
        SPLIT + "X, Xa, Xb = acme.scale(X, Xa, Xb)\n" + REST,
        SPLIT + "Xa, Xb = acme.scale(other=Xb, seen=Xa)\n" + REST,
    ),
    "learns, a class": (
        "acme.Encoder", '"learns"', LEARNED,
        "X = acme.Encoder().fit_transform(X)\n" + SPLIT + REST,
        SPLIT + "e = acme.Encoder()\nXa, Xb = e.fit_transform(Xa), e.transform(Xb)\n" + REST,
    ),
    "learns, a class that is called": (
        "acme.Encoder", '"learns"', LEARNED,
        "X = acme.Encoder()(X)\n" + SPLIT + REST,
        SPLIT + "Xa = acme.Encoder()(Xa)\n" + REST,
    ),
    "sees the label": (
        "acme.encode", '"sees-label"', LEARNED,
        "X = acme.encode(X, y)\n" + SPLIT + REST,
        SPLIT + "Xa = acme.encode(Xa, ya)\n" + REST,
    ),
    "row-wise": (
        "acme.tidy", '"row-wise"', LEARNED,
        "X = acme.tidy(X, limit=X.a.max())\n" + SPLIT + REST,
        "X = acme.tidy(X)\n" + SPLIT + REST,
    ),
    "row-wise, a method": (
        "acme.Cleaner.clean", '"row-wise"', "no-holdout",
        "Xa, Xb, ya, yb = acme.Cleaner().clean(X), X, y, y\n" + REST,
        "X = acme.Cleaner().clean(X)\n" + SPLIT + REST,
    ),
    "row-wise, a class": (
        "acme.Cleaner", '"row-wise"', "no-holdout",
        "Xa, Xb, ya, yb = acme.Cleaner().fit_transform(X), X, y, y\n" + REST,
        "X = acme.Cleaner().fit_transform(X)\n" + SPLIT + REST,
    ),
    "row-wise, a frame's method": (
        "pandas.DataFrame.clean_names", '"row-wise"', "no-holdout",
        "Xa, Xb, ya, yb = X.clean_names(), X, y, y\n" + REST,
        "X = X.clean_names()\n" + SPLIT + REST,
    ),
    "resamples": (
        "acme.balance", '"resamples"', "resample-before-split",
        "X, y = acme.balance(X, y)\n" + SPLIT + REST,
        SPLIT + "Xa, ya = acme.balance(Xa, ya)\n" + REST,
    ),
    "resamples, a class": (
        "acme.Balancer", '"resamples"', "resample-before-split",
        "X, y = acme.Balancer().fit_resample(X, y)\n" + SPLIT + REST,
        SPLIT + "Xa, ya = acme.Balancer().fit_resample(Xa, ya)\n" + REST,
    ),
    "reads": (
        "acme.load", '"reads"', "no-holdout",
        "a, b = acme.load(1), acme.load(1)\nXa, ya, Xb, yb = a[['a']], a.y, b[['a']], b.y\n" + REST,
        "a, b = acme.load(1), acme.load(2)\nXa, ya, Xb, yb = a[['a']], a.y, b[['a']], b.y\n" + REST,
    ),
    "reads inputs and labels": (
        "acme.load", '{ role = "reads", returns = "inputs-and-labels" }', "no-holdout",
        "(Xa, ya), (Xb, yb) = acme.load('train'), acme.load('train')\n" + REST,
        "(Xa, ya), (Xb, yb) = acme.load('train'), acme.load('test')\n" + REST,
    ),
    "scores": (
        "acme.gain", '"scores"', "no-holdout",
        SPLIT + FIT + "print(acme.gain(ya, model.predict(Xa)))\n",
        SPLIT + FIT + "print(acme.gain(yb, model.predict(Xb)))\n",
    ),
    "scores a model": (
        "acme.report", '{ role = "scores", metric = "f1" }', "no-holdout",
        SPLIT + FIT + "acme.report(model, Xa, ya)\n",
        SPLIT + FIT + "acme.report(model, Xb, yb)\n",
    ),
    "trains": (
        "acme.train", '"trains"', "train-test-overlap",
        SPLIT + "model = acme.train(Xb, yb)\n" + SCORE,
        SPLIT + "model = acme.train(Xa, ya)\n" + SCORE,
    ),
    "trains, a method": (
        "acme.Booster.train", '"trains"', "train-test-overlap",
        SPLIT + "model = acme.Booster()\nmodel.train(Xb, yb)\n" + SCORE,
        SPLIT + "model = acme.Booster()\nmodel.train(Xa, ya)\n" + SCORE,
    ),
    "predicts": (
        "acme.infer", '"predicts"', "no-holdout",
        SPLIT + FIT + "print(f1_score(ya, acme.infer(model, Xa)))\n",
        SPLIT + FIT + "print(f1_score(yb, acme.infer(model, Xb)))\n",
    ),
    "displays": (
        "acme.plot", '"displays"', None,
        None,
        "acme.plot(X)\n" + SPLIT + REST,
    ),
    "passes on": (
        "acme.checked", '"passes-on"', "no-holdout",
        "Xa, Xb, ya, yb = acme.checked(X), X, y, y\n" + REST,
        "X = acme.checked(X)\n" + SPLIT + REST,
    ),
    "like a class": (
        "acme.Scaler", '{ like = "sklearn.preprocessing.StandardScaler" }', LEARNED,
        "X = acme.Scaler().fit_transform(X)\n" + SPLIT + REST,
        SPLIT + "s = acme.Scaler()\nXa, Xb = s.fit_transform(Xa), s.transform(Xb)\n" + REST,
    ),
    "like a function, with other keywords": (
        "acme.gain", '{ like = "sklearn.metrics.f1_score", parameters = ["truth", "guess"] }',
        "no-holdout",
        SPLIT + FIT + "acme.gain(guess=model.predict(Xa), truth=ya)\n",
        SPLIT + FIT + "acme.gain(guess=model.predict(Xb), truth=yb)\n",
    ),
}  # fmt: skip


def checked(project, calls=None):
    if calls is not None:
        project.write({"pyproject.toml": f"[tool.leakcheck.calls]\n{calls}\n"})
    outcome = project.cli("check", "--format", "json")
    assert outcome.status in (0, 1), outcome
    report = outcome.json
    listed = [skip["reason"] for skip in report["skipped"] if skip["kind"] == "model"]
    found, verified = ({each["rule"] for each in report[key]} for key in ("findings", "verified"))
    return found, verified, listed


@pytest.mark.parametrize("case", CASES)
def test_a_declaration_settles_a_listing(project, case):
    call, declaration, rule, faulty, sound = CASES[case]
    for script in filter(None, (faulty, sound)):
        _, verified, listed = checked(project.write(START + script), "")
        assert not verified & {rule, LEARNED}
        assert any("[tool.leakcheck.calls]" in reason for reason in listed), listed

        found, verified, listed = checked(project, f'"{call}" = {declaration}')
        assert listed == []
        assert found == ({rule} if script is faulty else set())
        assert ((rule or LEARNED) in verified) == (script is sound)


def test_seeing_the_label_is_an_error(project):
    project.write(START + "X = acme.encode(X, y)\n" + SPLIT + REST)
    for role, severity in (("learns", "warning"), ("sees-label", "error")):
        project.write({"leakcheck.toml": f'calls = {{ "acme.encode" = "{role}" }}'})
        assert [finding.severity for finding in project.check().findings] == [severity]


def test_one_declaration_leaves_the_rest_of_its_package_unknown(project):
    project.write(START + "X = acme.tidy(X)\nacme.impute(X)\n" + SPLIT + REST)
    _, verified, listed = checked(project, '"acme.tidy" = "row-wise"')
    assert LEARNED not in verified
    assert "`acme.impute` is not known" in listed[0]


def test_a_method_learns_for_the_others(project):
    script = SPLIT + "e = acme.Coder()\ne.study(X)\nXa, Xb = e.apply(Xa), e.apply(Xb)\n" + REST
    calls = '"acme.Coder.study" = "learns"\n"acme.Coder.apply" = "row-wise"'
    assert checked(project.write(START + script), calls)[0] == {LEARNED}
    project.edit("train.py", "study(X)", "study(Xa)")
    assert LEARNED in checked(project)[1]


def test_an_argument_that_the_role_does_not_cover(project):
    project.write(START + "X = acme.tidy(X, 'rows')\n" + SPLIT + REST)
    calls = '"acme.tidy" = { role = "row-wise", parameters = ["x", "by"], only-for.by = ["rows"] }'
    assert LEARNED in checked(project, calls)[1]
    project.edit("train.py", "'rows'", "'columns'")
    _, verified, listed = checked(project)
    assert LEARNED not in verified
    assert "`tidy` is not known with this `by`" in listed[0]


def test_more_tables_than_names_is_not_known(project):
    project.write(START + "X, y = acme.encode(X, y, d)\n" + SPLIT + REST)
    _, verified, listed = checked(project, '"acme.encode" = "learns"')
    assert LEARNED not in verified
    assert "other values than its declaration says" in listed[0]


@pytest.mark.parametrize(
    "use",
    [
        "from acme.text import tidy\nX = tidy(X)",
        "from acme import *\nX = tidy(X)",
        "import acme as a\nX = X.pipe(a.tidy)",
    ],
)
def test_however_it_is_imported(project, use):
    project.write(START + use + "\n" + SPLIT + REST)
    assert LEARNED in checked(project, '"acme.tidy" = "row-wise"')[1]


OWN = """
    def centre(table):
        return table - table.mean()

    class Centre:
        def __init__(self): pass
        def fit_transform(self, table):
            return table - table.mean()
        def apply(self, table):
            return table - table.mean()

    class Child(Centre): pass
"""


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("shop.steps.centre", "steps.centre(X)"),
        ("steps.centre", "shop.centre(X)"),
        ("shop.centre", "shop.centre(X)"),
        ("shop.steps.Centre", "steps.Centre().fit_transform(X)"),
        ("shop.steps.Centre.apply", "steps.Centre().apply(X)"),
        ("shop.steps.Centre.apply", "steps.Child().apply(X)"),
        ("train.local", "local(X)"),
    ],
)
def test_a_declaration_wins_over_the_source(project, name, call):
    local = "def local(table):\n    return table - table.mean()\n"
    script = f"{START}import shop\nfrom shop import steps\n{local}X = {call}\n{SPLIT}{REST}"
    files = {"src/shop/steps.py": OWN, "src/shop/__init__.py": "from .steps import centre\n"}
    project.write({**files, "train.py": script})
    assert checked(project, '"other.centre" = "row-wise"')[0] == {LEARNED}
    found, verified, listed = checked(project, f'"{name}" = "row-wise"')
    assert (found, listed) == (set(), [])
    assert LEARNED in verified


def test_a_declaration_wins_over_a_library(project):
    script = "from sklearn.preprocessing import scale\nX = scale(X)\n" + SPLIT + REST
    assert checked(project.write(START + script))[0] == {LEARNED}
    assert checked(project, '"sklearn.preprocessing.scale" = "row-wise"')[0] == set()
    assert checked(project, "")[0] == {LEARNED}


def test_a_method_from_a_base_class_that_is_not_in_the_project(project):
    script = "class Own(acme.Base): pass\nX = Own().tidy(X)\n" + SPLIT + REST
    assert LEARNED in checked(project.write(START + script), '"acme.Base.tidy" = "row-wise"')[1]


@pytest.mark.parametrize("role", ["learns", "sees-label"])
def test_replay_gives_no_figure_for_a_step_that_it_cannot_rebuild(project, orders, role):
    table = orders().rename(columns={"distance_km": "a", "basket": "b", "late": "y"})
    script = START + "X = X.assign(a=acme.encode(X.a))\n" + SPLIT + REST
    settings = f'calls = {{ "acme.encode" = "{role}" }}'
    project.write({"train.py": script, "d.csv": table, "leakcheck.toml": settings})
    findings = project.cli("audit", "--format", "json").json["findings"]
    (finding,) = (finding for finding in findings if finding["rule"] == LEARNED)
    assert not finding["impact"], json.dumps(finding["impact"])


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ('"a.b" = "split"', "`a.b`: unknown role `split`; did you mean `splits`?"),
        ('"a.b" = "zzz"', "the roles are displays, learns, passes-on, predicts, reads,"),
        ('"a.b" = { role = "object", kind = "file" }', "unknown role `object`"),
        (
            '"a.B" = { like = "sklearn.ensemble.RandomForestClasifier" }',
            "did you mean `sklearn.ensemble.RandomForestClassifier`?",
        ),
        ('"a.b" = { like = "panda.read_csv" }', "did you mean `pandas.read_csv`?"),
        ('"a.b" = { lik = "pandas.read_csv" }', "unknown key `lik`; did you mean `like`?"),
        ('"a.b" = { like = "pandas.concat", role = "reads" }', "both `role` and `like`"),
        ('"a.b" = {}', "needs `role` or `like`"),
        ('"a.b" = 3', "must be a role, or a table"),
        ('"a.b" = { role = 3 }', "unknown role `3`"),
        ('a.b = "splits"', "`a` must be a dotted name in quotes"),
        ('"a.b" = { role = "splits", random = "no" }', "`random` must be true or false"),
        ('"a.b" = { role = "reads", returns = "x" }', "`returns` must be one of table,"),
        ('"a.b" = { role = "learns", parameters = "x" }', "`parameters` must be a list of names"),
        ('"a.b" = { role = "learns", learns-from = "x" }', "must be one of its `parameters`"),
        ('"a.b" = { role = "learns", only-for = { axis = 0 } }', "must be a table of lists"),
    ],
)
def test_a_wrong_declaration_is_an_error_that_says_what_to_write(project, entry, message):
    project.write({"train.py": START, "pyproject.toml": f"[tool.leakcheck.calls]\n{entry}\n"})
    outcome = project.cli("check")
    assert outcome.status == 2
    assert "pyproject.toml: `calls`" in outcome.err
    assert message in outcome.err


@pytest.mark.parametrize(
    ("declaration", "script"),
    [
        ('{ role = "reads", returns = "train-and-test" }', "a, b = acme.call()"),
        (
            '"splits"',
            "rows, others = next(iter(acme.Call().split(d)))\na, b = d.iloc[rows], d.iloc[others]",
        ),
    ],
)
def test_other_ways_to_two_sides(project, declaration, script):
    sides = "\nXa, ya, Xb, yb = a[['a']], a.y, b[['a']], b.y\n"
    calls = f'"acme.call" = {declaration}\n"acme.Call" = {declaration}'
    found, verified, listed = checked(project.write(START + script + sides + REST), calls)
    assert (found, listed) == (set(), [])
    assert "no-holdout" in verified


@pytest.mark.parametrize(
    ("keys", "rules"), [("", {"shuffled-time-split"}), (", random = false", set())]
)
def test_a_split_is_random_unless_it_is_declared_otherwise(project, keys, rules):
    lags = "X = X.assign(last=y.shift(1), level=y.shift(1).rolling(7).mean())\n"
    project.write(START + lags + "Xa, Xb, ya, yb = acme.split(X, y)\n" + REST)
    assert checked(project, f'"acme.split" = {{ role = "splits"{keys} }}')[0] == rules
