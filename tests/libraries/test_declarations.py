"""Each declared name has the effect of its role, and agrees with the installed library."""

import inspect
import pkgutil
import subprocess
import sys
import tomllib
from importlib.util import find_spec

import pytest

from leakcheck.flow.operations import dispatch
from leakcheck.flow.running import handlers
from leakcheck.libraries.loading import FOLDER, declarations_in, load
from leakcheck.libraries.roles.catalogue import ROLES

load()
DOCUMENTS = {
    file: tomllib.loads(file.read_text("utf-8")) for file in sorted(FOLDER.rglob("*.toml"))
}
DECLARED = [
    (section, declaration._replace(on=(kind,) if kind else ()))
    for file, document in DOCUMENTS.items()
    for section, _, declaration in declarations_in(document, file.name)
    for kind in declaration.on or [None]
]
RECEIVERS = {
    "table": "d.a",
    "series": "d.a",
    "index": "d.index",
    "array": "d.a.values",
    "row": "d.a[0]",
    "polars": "polars.read_csv('d.csv')",
    "spark": "pyspark.sql.SparkSession().read.csv('d.csv')",
    "session": "pyspark.sql.SparkSession()",
    "writer": "pyspark.sql.SparkSession().read.csv('d.csv').write",
    "spark_stage": "pyspark.ml.feature.StandardScaler()",
    "datasets": "datasets.Dataset.from_pandas(d)",
    "Bundle": "tensorflow.data.Dataset.from_tensor_slices(X)",
    "ticker": "yfinance.Ticker('A')",
    "Seq": "[1, 2]",
    "Map": "{'k': 1}",
    "Amount": "len(d)",
    "DType": "d.a.dtype",
    "path": "pathlib.Path('p')",
    "file": "open('p')",
    "parser": "argparse.ArgumentParser()",
    "executor": "joblib.Parallel()",
    "thread": "threading.Thread()",
    "estimator": "fitted",
    "model": "fitted",
    "base": "Own()",
    "booster": "xgboost.XGBRegressor()",
    "network": "keras.Sequential()",
    "loss": "torch.nn.MSELoss()",
    "layer": "torch.nn.ReLU()",
    "weights": "keras.Sequential().get_weights()",
    "graph": "tensorflow.Session()",
    "history": "keras.Sequential().fit(X, y)",
    "tuner": "keras_tuner.Hyperband()",
}
IMPORTS = """\
import acme, argparse, datasets, joblib, keras, keras_tuner, pathlib, pickle, polars, pyspark
import tensorflow, threading, torch, xgboost
class Own(sklearn.base.BaseEstimator): pass
"""
TESTED = set()


def each(role, where=lambda declaration: True):
    TESTED.add(role)
    found = [Use(section, d) for section, d in DECLARED if d.role == role and where(d)]
    assert found
    return pytest.mark.parametrize("use", found, ids=str)


class Use:
    """Writes code that uses a declared name. A member's receiver is its first operand."""

    def __init__(self, section, declaration):
        self.section, self.how = section, declaration
        self.name = declaration.name.replace("*", "Other")
        self.short = self.name.rpartition(".")[2]
        self.receiver = RECEIVERS.get(declaration.on[0]) if declaration.on else None

    def __str__(self):
        return " ".join([*self.how.on, self.how.name])

    def code(self, *operands, keywords=False):
        target = self.name
        if self.how.on:
            target, operands = f"({operands[0]}).{self.short}", operands[1:]
        if self.section == "attributes":
            return target
        names = [each[-1] for each in self.how.parameters if each[0].isidentifier()]
        if keywords and len(names) >= len(operands):
            operands = [f"{name}={value}" for name, value in zip(names, operands, strict=False)][
                ::-1
            ]
        return f"{target}({', '.join(operands)})"

    def script(self, text):
        package = "" if self.how.on else f"import {handlers.package_of(self.name)}\n"
        return IMPORTS + package + text


@pytest.fixture
def result(probed):
    """The result in words, which is the same whether arguments go by position or by keyword."""

    def run(use, *operands, then=""):
        calls = (use.code(*operands, keywords=keywords) + then for keywords in (False, True))
        first, second = probed(use.script(f"probe.see({', '.join(calls)})")).words
        assert first == second
        return first

    return run


@each("passes-on")
def test_passes_on(probed, use):
    code = f"v = {use.receiver or 'd'}\nprobe.see(v, {use.code('v', keywords=True)})"
    given, returned = probed(use.script(code)).values
    assert returned is given


@each("same-values")
def test_same_values(result, use):
    kind = use.how.returns or ("array" if use.how.on == ("array",) else "series")
    assert result(use, f"({use.receiver or 'd.a'} / d.a.max())") == f"{kind} a+max"


@each("rounds")
def test_rounds(result, use):
    test_same_values(result, use)


@each("element-wise")
def test_element_wise(probed, use):
    value = use.receiver or "d.a"
    seen = probed(use.script(f"probe.see({use.code(value, 'd.a.max()')}, {use.code(value)})"))
    assert seen.words[0].split()[1] == "a+max"
    column = seen.values[1].only
    assert (column.origin is None) == use.how.merges
    assert (column.formula.op if column.formula else "built") == (use.how.formula or "built")


@each("row-wise")
def test_row_wise(probed, use):
    code = f"v = {use.receiver} / d.a.max()\nprobe.see(v, {use.code('v')})"
    seen = probed(use.script(code))
    assert seen.words[1].split()[1] == "_+max"
    assert seen.values[0].rows == seen.values[1].rows


@each("operator", lambda how: how.on != ("expression",))
def test_operator(probed, use):
    symbol = use.how.symbol
    left, right = ("d.y", "d.a") if use.how.reflected else ("d.a", "d.y")
    operands, written = ("d.a", "d.y"), f"{left} {symbol} {right}"
    if symbol in "~@":
        operands = {"~": ["d.a"], "@": ["X", "np.ones(2)"]}[symbol]
        written = f"{symbol} ".join(["", *operands] if symbol == "~" else operands)
    seen = probed(use.script(f"probe.see({use.code(*operands, keywords=True)}, {written})"))
    assert seen.words[0] == seen.words[1]
    assert seen.values[0].only.formula == seen.values[1].only.formula


@each("operator", lambda how: how.on == ("expression",))
def test_operator_of_an_expression(probed, use):
    test = "(polars.col('a') > 1)"
    frames = (f"p.filter({mask})" for mask in (use.code(test), f"~{test}"))
    code = f"p = {RECEIVERS['polars']}\nprobe.see({', '.join(frames)})"
    first, second = probed(use.script(code)).values
    assert first.rows == second.rows


@each("as-method")
def test_as_method(probed, result, use):
    method = f"d.a.{use.how.method or use.short}()"
    assert result(use, "d.a") == probed(f"probe.see({method})").words[0]


@each("summarises")
def test_summarises(probed, result, use):
    assert result(use, "d.a") == (f"?+{use.short}" if use.how.step else "?")
    (chosen,) = probed(f"probe.see(d[{use.code('d')}.nlargest(2).index])").values
    assert any(step.kind == "selector" for step in chosen.steps) == use.how.ranks


@each("moving-summary")
def test_moving_summary(probed, use):
    code = f"probe.see({RECEIVERS['polars']}.select({use.code('polars.col(A)', '3', '3')}))"
    seen = probed(use.script("A = 'a'\n" + code))
    assert seen.words == ["frame a<"]
    formula = seen.values[0].only.formula
    assert (formula and formula.args[1:3]) == ((3, use.how.method) if use.how.method else None)


@each("of-column")
def test_of_column(probed, use):
    method = f"pyspark.sql.functions.col('a').{use.how.method or use.short}()"
    frames = (f"{RECEIVERS['spark']}.withColumn('n', {v})" for v in (use.code("'a'"), method))
    first, second = probed(use.script(f"probe.see({', '.join(frames)})")).words
    assert first == second
    assert "!" not in first


@each("filters")
def test_filters(result, use):
    assert result(use, "d", "3") == "frame a b y | where"


@each("no-effect")
def test_no_effect(probed, use):
    code = use.code(use.receiver, "fitted") if use.how.on else use.code("d", "fitted")
    seen = probed(use.script(f"probe.see({code}, d)"))
    assert seen.words == ["?", "frame a b y"]
    assert not seen.facts.models[0].gaps


@each("displays")
def test_displays(probed, use):
    seen = probed(use.script(f"probe.see({use.code('d', 'fitted')}, d)"))
    assert seen.words == ["?", "frame a b y"]
    assert seen.values[0].maker == "display"


@each("combines")
def test_combines(result, use):
    assert result(use, "d.a.max()", "d") == "?+max"


@each("decorator")
def test_decorator(probed, use):
    code = f"@{use.name}\ndef f(): return 1\n@{use.name}(a=0)\ndef g(): return 2\n"
    assert probed(use.script(code + "probe.see(f(), g())")).words == ["1", "2"]


@each("seeds")
def test_seeds(probed, use):
    code = f"a = d.sample(3)\n{use.code('0')}\nprobe.see(a, d.sample(3))"
    tables = probed(use.script(code)).values
    assert [t.rows.parts[0].history[0].split.seeded for t in tables] == [False, True]


@each("exits")
def test_exits(probed, use):
    code = f"v = 1\nif other:\n    v = 2\n    {use.code(use.receiver or '1')}\nprobe.see(v)"
    assert probed(use.script(code)).words == ["1"]


@each("layer")
def test_layer(result, use):
    if use.short[0].isupper():
        assert result(use, then="(X)") == "frame a b"
    else:
        assert result(use, "d.a") == "series _"


@each("object")
def test_object(result, use):
    assert result(use) == use.how.kind
    kinds = {kind for kind, _ in (*handlers.METHODS, *handlers.PROPERTIES)} | {*handlers.PARENTS}
    looked_for = {
        "callback",
        "column selector",
        "factory",
        "options",
        "sampling",
        "scorer",
        "stopper",
    }
    assert use.how.kind in kinds | looked_for | {*handlers.FINISHERS}


@each("model")
def test_model(probed, use):
    fit = {
        "regression": use.code("ya", "Xa", keywords=True) + ".fit()",
        "time_series": use.code("ya", keywords=True) + ".fit()",
        "spark_model": f"{use.name}(labelCol='y').fit(d)",
        "network": f"torch.nn.MSELoss()({use.name}()(Xa), ya).backward()",
    }.get(use.how.kind, f"m = {use.name}().fit(Xa, ya)")
    if use.how.kind == "projection":
        fit += "\nm.predict(Xb)"
    model = probed(use.script(fit)).facts.models[-1]
    family = "network" if use.how.kind == "network" else use.how.family
    assert (model.estimator.name, model.task, model.family) == (use.name, use.how.task, family)
    assert model.label.name == "y"


@pytest.mark.parametrize("how", [how for _, how in DECLARED if how.base], ids=lambda how: how.name)
def test_base_class(probed, how):
    code = f"import {handlers.package_of(how.name)}\nclass Own({how.name}): pass\nprobe.see(Own())"
    assert probed(code).values[0].core.kind == how.base


@each("transformer")
def test_transformer(probed, use):
    how = use.how
    if how.kind == "spark_step":
        code = f"{use.name}(inputCol='a', outputCol='a').fit(d[:5]).transform(d)"
    else:
        options = ", ".join(f"{name}='auto'" for name in how.stateless_if)
        code = f"{use.name}({options}).fit(X[:5], y[:5]).transform(X)"
    table, rows = probed(use.script(f"probe.see({code}, d[:5])")).values
    column = table.columns["a"]
    if use.short != "VectorAssembler":  # which hands on the columns themselves
        (step,) = column.steps
        assert (step.kind, step.sees_labels) == (how.step or "stateless", how.supervised)
        assert step.rows == rows.rows
    assert column.one_hot == how.one_hot
    assert not (how.widens and table.ordered)


@each("transformer", lambda how: how.stateless_if and not how.kind)
def test_settings_under_which_a_transformer_learns_nothing(probed, use):
    options = [f"{name}={[*values, ['k']][0]!r}" for name, values in use.how.stateless_if.items()]
    fits = (
        f"{use.name}({', '.join(given)}).fit_transform(X, y)" for given in (options, options[1:])
    )
    tables = probed(use.script(f"probe.see({', '.join(fits)})")).values
    by_default = "default" in next(iter(use.how.stateless_if.values()))
    assert [table.steps[0].kind == "stateless" for table in tables] == [True, by_default]


@each("smooths")
def test_smooths(probed, use):
    def looks_ahead(series):
        operands = [*["1"] * use.how.position(use.how.learns_from), series]
        code = use.code(*["PyEMD.EMD()"] * len(use.how.on), *operands)
        seen = probed(use.script(f"import PyEMD\nprobe.see({code})"))
        assert "!" not in seen.words[0]
        return ">" in seen.words[0]

    assert looks_ahead("d.a") != use.how.causal
    assert looks_ahead("X") != (use.how.causal or use.how.across)
    assert not looks_ahead("X.values[0]")


@each("sampler")
def test_sampler(probed, use):
    (sides,) = probed(use.script(f"probe.see({use.name}().fit_resample(X, y))")).values
    assert [table.rows.parts[0].history[0].adds for table in sides.items] == [use.how.adds] * 2


@each("resamples")
def test_resamples(probed, use):
    seen = probed(use.script(f"A, b = {use.code('X', 'y', keywords=True)}\nprobe.see(A, b)"))
    assert seen.words == ["frame a b | resample", "series y | resample"]
    assert seen.values[0].rows.parts[0].history[0].adds == use.how.adds


@each("splitter")
def test_splitter(probed, use):
    code = f"for a, b in {use.code('3')}.split(X, y, d.b): probe.see(X.iloc[b])"
    seen = probed(use.script(code))
    assert seen.words == ["frame a b | side1"] * (1 if use.how.once else 2)
    split = seen.values[0].rows.parts[0].history[0].split
    assert (split.random, split.grouped) == (use.how.random, use.how.grouped)
    assert split.call.kwargs.get("n_splits") == (3 if use.how.parameters else None)


@each("splits")
def test_splits(result, use):
    sides = "frame a b | side0, frame a b | side1, series y | side0, series y | side1"
    assert result(use, "X", "y") == f"[{sides}]"


@each("scales")
def test_scales(probed, result, use):
    learned = f"array a+{use.short} b+{use.short}"
    assert result(use, "X") == ("array a b" if use.how.across else learned)
    code = f"probe.see({use.code('X', 'axis=0')}, {use.code('X', 'axis=1')})"
    assert probed(use.script(code)).words == [learned, "array a b"]


@each("ranks-features")
def test_ranks_features(result, use):
    assert result(use, "X", "y") == f"?+{use.short}"


@each("predicts")
def test_predicts(result, use):
    unknown = "acme.Model().fit(Xa, ya)"
    model = unknown if use.how.on == ("object",) else "fitted"
    assert result(use, model, "Xb") == "array _^ | side1"


@each("scores")
def test_scores(result, use):
    score = f"?={use.how.metric or 'other'}"
    if use.how.position("estimator") == 0:
        assert result(use, "fitted", "Xb", "yb") == score
    else:
        assert result(use, "yb", "guess") == score
    if use.short[0].isupper():
        assert result(use, then="(guess, yb)") == score


@each("reads-file")
def test_reads_file(probed, result, use):
    assert result(use, "'d.csv'") == "frame a b y"
    (table,) = probed(use.script(f"probe.see({use.code(repr('d.csv'))})")).values
    assert table.rows.sources[0].options.get("sep", "") == use.how.separator


@each("reads-recording")
def test_reads_recording(probed, use):
    loop = f"for f in d.a:\n    whole = {use.code('f')}\n    for i in range(n): v.append(whole)"
    assert probed(use.script(f"v = []\n{loop}\nprobe.see(v)")).words[0].endswith("resample")


@each("forecaster")
def test_forecaster(probed, use):
    model = probed(use.script(f"{use.name}().fit(d[:9])")).facts.models[-1]
    assert (model.estimator.name, model.label, model.gaps) == (use.name, None, ())


@each("reads")
def test_reads(probed, use):
    first = "[0]" if use.how.returns else ""
    calls = ", ".join(use.code(name) + first for name in "112")
    one, again, other = probed(use.script(f"probe.see({calls})")).values
    assert one.rows == again.rows != other.rows


@each("fetches")
def test_fetches(probed, use):
    one, two = (use.code(*filter(None, [use.receiver]), value) for value in "12")
    code = f"import yfinance\nprobe.see({one}, {one}, {two})"
    first, again, other = probed(use.script(code)).values
    assert first.rows == again.rows != other.rows
    assert first.rows.sources[0].opaque
    assert (first.rows.sources[0].unread or "") == use.how.source


@each("sample-data")
def test_sample_data(probed, use):
    labels = use.code() + ("[1]" if use.how.returns else ".target")
    seen = probed(use.script(f"probe.see({labels}, {labels})"))
    assert seen.words[0] == f"array target | {use.short}(...)"
    assert (seen.values[0].rows != seen.values[1].rows) == (use.how.source == "generated")


@each("loads")
def test_loads(probed, use):
    path = "'settings.json'" if use.how.source else "'kept'"
    code = f"pickle.dump(fitted, open('kept'))\nprobe.see({use.code(path, keywords=True)})"
    assert probed(use.script(code)).words == ["{'rate': 2}" if use.how.source else "model trained"]


@each("saves")
def test_saves(probed, use):
    save = use.code("v", "'kept'", keywords=True)
    code = f"v = {use.receiver or 'd'}\n{save}\nprobe.see(v, pickle.load(open('kept')))"
    saved, loaded = probed(use.script(code)).words
    assert saved == loaded


@each("restores")
def test_restores(probed, use):
    fresh = "sklearn.svm.SVC()" if use.receiver == "fitted" else use.receiver
    code = f"fitted.save('kept')\nv = {fresh}\n{use.code('v', repr('kept'), keywords=True)}\n"
    assert probed(use.script(code + "probe.see(v)")).words[0].endswith(" trained")


@each("", lambda how: how.like)
def test_like(probed, result, use):
    other = Use(use.section, use.how._replace(name=use.how.like))
    for operands in [("d.a", "1"), ("d", "'a'")] if use.how.on else [("[('k', 1)]",), ("3",)]:
        (expected,) = probed(other.script(f"probe.see({other.code(*operands)})")).words
        assert result(use, *operands) == expected
    assert other.how.on or handlers.function_named(other.name)


@each("", lambda how: how.family)
def test_traits_of_a_handler(probed, use):
    data = ["{}", "xgboost.DMatrix(Xa, ya)"][:: -1 if "catboost" in use.name else 1]
    code = f"{use.name}({{}}).fit(Xa, ya)" if use.short[0].isupper() else use.code(*data)
    model = probed(use.script(code)).facts.models[-1]
    assert (model.estimator.name, model.family) == (use.name, use.how.family)


@pytest.mark.parametrize("use", [Use(s, how) for s, how in DECLARED if how.only_for], ids=str)
def test_an_argument_that_is_not_modelled_is_not_known(probed, use):
    operands = ["'d.csv'" if use.how.role == "reads-file" else "d.a", "1"]
    for name, covered in use.how.only_for.items():
        calls = [use.code(*operands, f"{name}={value!r}") for value in ("other", None, *covered)]
        calls.append(use.code(*operands, f"{name}=unknown"))
        if (position := use.how.position(name)) is not None:
            before = [operands[0], *["None"] * (position - 1 + len(use.how.on))]
            calls.append(use.code(*before, "'other'"))
        if position == 0:  # the second operand is this argument
            calls = [call.replace("(1, ", "(") for call in calls]
        marked = ["!" in w for w in probed(use.script(f"probe.see({', '.join(calls)})")).words]
        assert marked[: len(covered) + 2] == [True] + [False] * (len(covered) + 1)
        assert all(marked[len(covered) + 2 :])


def test_every_declaration_has_a_test():
    assert {how.role for _, how in DECLARED} <= TESTED
    assert {name for name, role in ROLES.items() if not role.is_public} <= TESTED
    described = (how for _, how in DECLARED if not how.role)
    assert all(how.like or how.family or how.only_for or how.base for how in described)


@pytest.mark.parametrize(("alias", "package"), handlers.ALIASES.items())
def test_alias(probed, alias, package):
    assert probed(f"import {alias} as m\nprobe.see(m.member)").values[0].name == f"{package}.member"


@pytest.mark.parametrize(("name", "value"), handlers.CONSTANTS.items())
def test_constant(probed, name, value):
    assert probed(f"import {name.partition('.')[0]}\nprobe.see({name})").values == [value]


@pytest.mark.parametrize(("package", "default"), handlers.DEFAULTS.items())
def test_what_is_assumed_of_an_undeclared_call(probed, package, default):
    seen = probed(f"import {package}\nprobe.see({package}.other(d.a))")
    expected = {"row-wise": "series _", "keeps-rows": "series _!"}.get(default, "?")
    assert "!" in seen.words[0] if default == "trains" else seen.words == [expected]
    assert bool(seen.run.drafts.suspects) == (default == "trains")


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.toml")), ids=lambda file: file.stem)
def test_a_file_that_is_read_late_declares_its_own_functions_alone(file):
    assert DOCUMENTS[file].keys() == {"calls"}
    names = (how.name for _, _, how in declarations_in(DOCUMENTS[file], file.name))
    assert {handlers.package_of(dispatch.canonical(name)) for name in names} == {file.stem}


def test_a_file_is_read_when_its_package_is_first_used(project, early_scaling):
    project.write(early_scaling)
    code = "import leakcheck as l; l.check('.'); print(*l.flow.running.handlers.UNREAD)"
    unread = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert {file.stem for file in FOLDER.glob("*.toml")} - {*unread.split()} == {"sklearn"}


def installed(how):
    has_owner = "." in how.name and not how.removed and not how.name.endswith("*")
    is_newer = how.name == "typing.override" and sys.version_info < (3, 12)
    return has_owner and not is_newer and handlers.package_of(how.name) in INSTALLED


LIGHT = "category_encoders feature_engine imblearn joblib lightgbm polars pywt skrub "
LIGHT += "statsmodels xgboost"
# Others, such as `attr` or `click`, may be there by chance, in any version.
INSTALLED = {*sys.stdlib_module_names, "numpy", "pandas", "scipy", "sklearn"} | {
    package for package in LIGHT.split() if find_spec(package)
}


@pytest.mark.parametrize("how", [h for _, h in DECLARED if installed(h)], ids=lambda how: how.name)
def test_the_installed_library_has_this_signature(how):
    from sklearn.experimental import enable_halving_search_cv, enable_iterative_imputer  # noqa: F401

    real = pkgutil.resolve_name(how.name)
    try:
        parameters = list(inspect.signature(real).parameters.values())
    except (TypeError, ValueError):
        return  # written in C, and known only to exist
    parameters = (
        parameters[1:] if parameters and parameters[0].name in ("self", "cls") else parameters
    )
    for names, parameter in zip(how.parameters, parameters, strict=False):
        is_named = parameter.kind is not parameter.POSITIONAL_ONLY
        assert not is_named or parameter.name in [name.lstrip("*") for name in names]
    named = {parameter.name: parameter for parameter in parameters}
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    defaults = {name: p.default for name, p in named.items() if p.default is not p.empty}
    for name, covered in how.only_for.items():
        if isinstance(defaults.get(name), str | int):
            assert defaults[name] in covered
    if how.stateless_if.keys() <= named.keys():
        for name, values in how.stateless_if.items():
            assert ("default" in values) == (defaults[name] in values)
            assert values or defaults[name] in (None, "auto")
    else:  # they are those of another class in its group
        assert takes_any or not named.keys() & how.stateless_if.keys()
    if how.role in ("scales", "smooths") and defaults.get("axis") is not None:
        assert how.across == (defaults["axis"] != 0)
    if how.role == "splitter" and "shuffle" in defaults:
        assert how.random == defaults["shuffle"]


# What handlers assume: an argument's position, not counting `self`, and its default.
ASSUMED = [
    ("pandas.DataFrame.merge", "on", 2, None),
    ("pandas.DataFrame.merge", "suffixes", 8, ("_x", "_y")),
    ("pandas.DataFrame.join", "on", 1, None),
    ("pandas.DataFrame.quantile", "axis", 1, 0),
    ("pandas.DataFrame.agg", "axis", 1, 0),
    ("pandas.DataFrame.sample", "random_state", 4, None),
    ("pandas.DataFrame.interpolate", "method", 0, "linear"),
    ("pandas.DataFrame.asfreq", "method", 1, None),
    ("pandas.get_dummies", "columns", 4, None),
    ("pandas.merge_asof", "direction", None, "backward"),
    ("numpy.diff", "axis", 2, -1),
    ("numpy.percentile", "axis", 2, None),
    ("numpy.convolve", "mode", 2, "full"),
    ("numpy.linalg.norm", "axis", 2, None),
    ("lightgbm.cv", "folds", 3, None),
    ("lightgbm.cv", "stratified", None, True),
    ("lightgbm.cv", "shuffle", None, True),
    ("xgboost.cv", "stratified", None, False),
    ("xgboost.cv", "shuffle", None, True),
    ("polars.DataFrame.join", "suffix", None, "_right"),
    ("polars.DataFrame.join_asof", "strategy", None, "backward"),
    ("polars.DataFrame.sort", "descending", None, False),
    ("statsmodels.tsa.seasonal.seasonal_decompose", "two_sided", 4, True),
]


@pytest.mark.parametrize(("call", "name", "position", "default"), ASSUMED)
def test_the_installed_library_has_what_a_handler_assumes(call, name, position, default):
    pytest.importorskip(handlers.package_of(call))
    parameters = inspect.signature(pkgutil.resolve_name(call)).parameters
    assert parameters[name].default == default
    assert position in (None, [each for each in parameters if each != "self"].index(name))
