"""Rewrites that keep a project's meaning keep its findings, and hiding a step is no pass."""

import ast
import builtins
import importlib
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", "1")))
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
CASES = sorted(BENCHMARKS.glob("cases/*/*/"))
START = """
import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
table = pd.read_csv("rides.csv")
"""
PICK = """
X = table.drop(columns="fare")
y = table["fare"]
"""
SPLIT = "X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)\n"
FIT = "model = Ridge()\nmodel.fit(X_train, y_train)\n"
SCORE = "predicted = model.predict(X_test)\nscore = r2_score(y_test, predicted)\nprint(score)\n"
SEARCH = """
best = -1
for alpha in np.logspace(-2, 2):
    model = Ridge(alpha).fit(X_train, y_train)
    score = model.score(X_test, y_test)
    if score > best:
        best = score
        kept = model
model = kept
"""
BY_TIME = "n = int(len(X) * 0.8)\nX_train, X_test, y_train, y_test = X[:n], X[n:], y[:n], y[n:]\n"
SCRIPTS = {
    "": [PICK, SPLIT, FIT, SCORE],
    "label-in-features": ["table['rate'] = table.fare / table.km", PICK, SPLIT, FIT, SCORE],
    "fit-on-test": [PICK, SPLIT, "X_test = StandardScaler().fit_transform(X_test)", FIT, SCORE],
    "fit-before-split": [
        PICK,
        "mean = X.mean()",
        "X.fillna(mean, inplace=True)",
        SPLIT,
        FIT,
        SCORE,
    ],
    "resample-before-split": [PICK, "X, y = SMOTE().fit_resample(X, y)", SPLIT, FIT, SCORE],
    "train-test-overlap": [PICK, SPLIT, "model = Ridge().fit(X, y)", SCORE],
    "no-holdout": [PICK, "X_train, y_train = X_test, y_test = X, y", FIT, SCORE],
    "missing-split": [PICK, "model = Ridge().fit(X, y)"],
    "tuned-on-test": [PICK, SPLIT, SEARCH, SCORE],
    "future-in-features": ["table['next'] = table.km.shift(-1)", PICK, BY_TIME, FIT, SCORE],
    "shuffled-time-split": ["table['last'] = table.fare.shift(1)", PICK, SPLIT, FIT, SCORE],
}
TIED_TO_SCOPE = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr, ast.Lambda)


def nodes(trees, kind):
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, kind)]


def imported(trees):
    return {(a.asname or a.name).partition(".")[0] for a in nodes(trees, ast.alias)}


def named_elsewhere(files):
    """Names that are also written as something other than a variable."""
    trees = files.values()
    modules = {Path(name).stem for name in files}
    members = {a.attr for a in nodes(trees, ast.Attribute) if ast.unparse(a.value) in modules}
    fields = [line for cls in nodes(trees, ast.ClassDef) for line in cls.body]
    fields = [line for line in fields if not isinstance(line, ast.FunctionDef)]
    parameters = {parameter.arg for parameter in nodes(trees, ast.arg)}
    decorated = [f.args for f in nodes(trees, ast.FunctionDef) if f.decorator_list]
    return {
        *dir(builtins),
        *imported(trees),
        *members,
        *(name.id for name in nodes(fields, ast.Name)),
        *(parameter.arg for parameter in nodes(decorated, ast.arg)),
        *(keyword.arg for keyword in nodes(trees, ast.keyword) if keyword.arg in parameters),
        *(node.name for node in nodes(trees, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler)),
        *(name for node in nodes(trees, ast.Global | ast.Nonlocal) for name in node.names),
        *re.findall(r"@(\w+)", "".join(map(ast.unparse, trees))),
    }


def rename(files, new_names):
    trees = files.values()
    stored = {name.id for name in nodes(trees, ast.Name) if isinstance(name.ctx, ast.Store)}
    old = sorted((stored | {a.arg for a in nodes(trees, ast.arg)}) - named_elsewhere(files))
    new = dict(zip(old, new_names(old), strict=True))
    for node in nodes(trees, ast.Name):
        node.id = new.get(node.id, node.id)
    for node in nodes(trees, ast.arg):
        node.arg = new.get(node.arg, node.arg)


def meaningless_names(files, rng):
    rename(files, lambda old: [f"v{number}" for number in rng.sample(range(len(old)), len(old))])


def swapped_names(files, rng):
    rename(files, lambda old: rng.sample(old, len(old)))


def as_call(line, name, prefix, visible):
    """A function that does the statement's work, and the statement that calls it."""
    names = nodes([line], ast.Name)
    own = {n.id for n in nodes((c.target for c in nodes([line], ast.comprehension)), ast.Name)}
    given = {n.id for n in names if isinstance(n.ctx, ast.Load) or isinstance(line, ast.AugAssign)}
    made = ", ".join(sorted({n.id for n in names if isinstance(n.ctx, ast.Store)} - own))
    inputs = ", ".join(sorted(given - own - visible))
    function = f"def {name}({inputs}):\n    {ast.unparse(line)}\n    return {made}"
    call = f"{made}{made and ' = '}{prefix}{name}({inputs})"
    return ast.parse(function).body[0], ast.parse(call).body[0]


def extract(tree, rng, prefix=""):
    """Turn about half of the simple statements into calls, and give the functions."""
    imports = [line for line in tree.body if isinstance(line, ast.Import | ast.ImportFrom)]
    stored = {name.id for name in nodes([tree], ast.Name) if isinstance(name.ctx, ast.Store)}
    stored |= {parameter.arg for parameter in nodes([tree], ast.arg)}
    visible = {*dir(builtins), *imported(imports)} - stored - {"__name__"}
    functions = []
    for block in nodes([tree], ast.Module | ast.FunctionDef | ast.For | ast.If | ast.With):
        for index, line in enumerate(block.body):
            simple = isinstance(line, ast.Assign | ast.AugAssign | ast.Expr)
            if simple and not nodes([line], TIED_TO_SCOPE) and "super(" not in ast.unparse(line):
                if rng.random() < 0.5:
                    name = f"step_{len(functions)}"
                    function, block.body[index] = as_call(line, name, prefix, visible)
                    functions.append(function)
    return imports, functions


def helpers(files, rng):
    for tree in files.values():
        _, functions = extract(tree, rng)
        tree.body[:0] = functions


def modules(files, rng):
    for name, tree in list(files.items()):
        path = Path(name)
        module = f"{path.stem}_steps"
        imports, functions = extract(tree, rng, "moved.")
        files[str(path.with_stem(module))] = ast.Module(imports + functions, [])
        tree.body.insert(0, ast.Import([ast.alias(module, "moved")]))


def notebooks(files, rng):
    used = imported(files.values()) | {i.module for i in nodes(files.values(), ast.ImportFrom)}
    for name in [name for name in files if Path(name).stem not in used]:
        cells = [""]
        for line in files.pop(name).body:
            cells[-1] += ast.unparse(line) + "\n"
            cells += [""] * rng.randrange(2)
        files[name.removesuffix(".py") + ".ipynb"] = cells


def swapped_branches(files, rng):
    for node in nodes(files.values(), ast.If | ast.IfExp):
        node.test = ast.UnaryOp(ast.Not(), node.test)
        node.body, node.orelse = node.orelse or [ast.Pass()], node.body


def decorators_as_calls(files, rng):
    for block in nodes(files.values(), ast.Module | ast.FunctionDef):
        for line in [line for line in block.body if getattr(line, "decorator_list", None)]:
            call = line.name
            while line.decorator_list:
                call = f"{ast.unparse(line.decorator_list.pop())}({call})"
            block.body.insert(block.body.index(line) + 1, parsed(f"{line.name} = {call}"))


def parsed(statement):
    return ast.parse(statement).body[0]


def replace(tree, new):
    """Put `new(node)` in the place of each node for which it gives one."""

    class Replacer(ast.NodeTransformer):
        def visit(self, node):
            return new(node) or self.generic_visit(node)

    Replacer().visit(tree)


def keep(files, rng, holder, access):
    """Move most variables that only their own scope uses into one holder for each scope."""
    taken = named_elsewhere(files)
    for number, scope in enumerate(nodes(files.values(), ast.Module | ast.FunctionDef)):
        apart = nodes(scope.body, ast.FunctionDef | ast.ClassDef | ast.Lambda | ast.NamedExpr)
        apart += [loop.target for loop in nodes(scope.body, ast.comprehension)]
        targets = [target for line in nodes(scope.body, ast.Assign) for target in line.targets]
        own = {name.id for name in nodes(targets, ast.Name) if isinstance(name.ctx, ast.Store)}
        own -= {name.id for name in nodes(apart, ast.Name)}
        own -= {parameter.arg for parameter in nodes([scope], ast.arg)} | taken
        new = {n: access.format(f"kept_{number}", n) for n in sorted(own) if rng.random() < 0.8}
        for name in nodes(scope.body, ast.Name):
            name.id = new.get(name.id, name.id)  # it is unparsed as it stands
        futures = sum(getattr(line, "module", None) == "__future__" for line in scope.body)
        start = futures + (ast.get_docstring(scope) is not None)
        scope.body[start:start] = ast.parse(holder.format(f"kept_{number}")).body if new else []


def kept_in_attributes(files, rng):
    keep(files, rng, "import types\n{} = types.SimpleNamespace()", "{}.{}")


def kept_in_dicts(files, rng):
    keep(files, rng, "{} = dict()", "{}[{!r}]")


OF_STATE = [swapped_branches, decorators_as_calls, kept_in_attributes, kept_in_dicts]
REWRITES = [meaningless_names, swapped_names, helpers, modules, notebooks, *OF_STATE]


def verdict(result):
    findings = Counter((found.rule, found.severity, found.columns) for found in result.findings)
    return findings, Counter(model.followed for model in result.models)


def scripts_in(project):
    return {
        path.relative_to(project.root).as_posix(): path.read_text("utf-8")
        for path in sorted(project.root.rglob("*.py"))
    }


def assert_unchanged(project, rewrites=REWRITES):
    """Try each rewrite on the scripts in the project's folder, and give the first result."""
    scripts = scripts_in(project)
    result = project.check()
    for seed in SEEDS:
        for rewrite in rewrites:
            files = {name: ast.parse(source) for name, source in scripts.items()}
            rewrite(files, random.Random(seed))
            for path in [*project.root.rglob("*.py"), *project.root.rglob("*.ipynb")]:
                path.unlink()
            files = {n: f if isinstance(f, list) else ast.unparse(f) for n, f in files.items()}
            assert verdict(project.write(files).check()) == verdict(result), (rewrite, files)
    return result


@pytest.mark.parametrize("rule", SCRIPTS)
def test_each_rule(project, rule):
    result = assert_unchanged(project.write("\n".join([START, *SCRIPTS[rule]])))
    assert [found.rule for found in result.findings] == rule.split()


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_benchmark_cases(project, case):
    shutil.copytree(case, project.root, dirs_exist_ok=True)
    assert_unchanged(project)


@pytest.fixture
def generated(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("referee_programs").generated


@pytest.mark.parametrize("seed", range(40))
def test_generated_programs(project, generated, seed):
    assert_unchanged(project.write(generated(seed).files), OF_STATE)


# A file that the project is not seen to write is its input, and is taken as it comes.
SAVES = re.compile(r"\.(to_csv|to_parquet|to_pickle|dump|save\w*)$")

# Each hiding gives what stands for a step once unknown code does it, or None for any other node.


def is_step(node):
    if not isinstance(node, ast.Call) or nodes([node], TIED_TO_SCOPE):
        return False
    name = ast.unparse(node.func)
    return not (name in dir(builtins) or SAVES.search(name) or "super(" in ast.unparse(node))


def unknown(name, arguments, keywords=()):
    return ast.Call(ast.Name(f"acme.{name}"), arguments, list(keywords))


def done_elsewhere(node, libraries):
    if is_step(node):
        owner = getattr(node.func, "value", None)
        is_value = owner and not set(ast.unparse(owner).split(".")[:1]) & libraries
        return unknown("step", [owner, *node.args] if is_value else node.args, node.keywords)


def called_elsewhere(node, libraries):
    if is_step(node):
        return unknown("call", [node.func, *node.args], node.keywords)


def handed_over_as_lambda(node, libraries):
    if is_step(node):
        return parsed(f"acme.run(lambda: {ast.unparse(node)})").value


def changed_in_place(node, libraries):
    """For `x = f(x)` and `x[key] = value`."""
    match node:
        case ast.Assign([ast.Subscript(ast.Name(changed))]):
            pass
        case ast.Assign([ast.Name(changed)], ast.Call() as call) if changed in variables(call):
            pass
        case _:
            return None
    others = sorted(variables(node.value) - libraries - {changed, *dir(builtins)})
    return parsed(f"acme.change({', '.join([changed, *others])})")


def variables(node):
    own = nodes([loop.target for loop in nodes([node], ast.comprehension)], ast.Name)
    local = {name.id for name in own} | {parameter.arg for parameter in nodes([node], ast.arg)}
    return {name.id for name in nodes([node], ast.Name)} - local


HIDINGS = [done_elsewhere, called_elsewhere, handed_over_as_lambda, changed_in_place]
ABOUT_DATA_FLOW = [rule for rule in SCRIPTS if rule not in ("", "missing-split")]


def hidden_steps(scripts, hide):
    """Each step that can be hidden: its file, its place in a walk, and the file's imports."""
    for name, source in scripts.items():
        tree = ast.parse(source)
        libraries = imported([tree])
        for index, node in enumerate(ast.walk(tree)):
            if hide(node, libraries):
                yield name, index, libraries


def places(entries):
    return {(entry["path"], entry["line"]) for entry in entries}


def assert_never_passed(project, most=None):
    """Hide each step, or `most` of them in each way, and give the faults that were there."""
    scripts = scripts_in(project)
    scripts = {name: ast.unparse(ast.parse(f"import acme\n{s}")) for name, s in scripts.items()}
    report = project.write(scripts).check().to_dict()
    faults = [found for found in report["findings"] if found["rule"] in ABOUT_DATA_FLOW]
    for hide in HIDINGS if faults else []:
        steps = list(hidden_steps(scripts, hide))
        for name, index, libraries in random.Random(0).sample(steps, len(steps))[:most]:
            tree = ast.parse(scripts[name])
            step = list(ast.walk(tree))[index]
            replace(tree, {step: hide(step, libraries)}.get)
            source = ast.unparse(tree)
            report = project.write(scripts | {name: source}).check().to_dict()
            listed = any(skip.get("kind") in ("model", "code") for skip in report["skipped"])
            for fault in faults:
                rule = fault["rule"]
                context = f"{rule}, with `{ast.unparse(step)}` hidden in:\n{source}"
                clean = [p for v in report["verified"] if v["rule"] == rule for p in v["places"]]
                assert not places(clean) & places(fault["models"]), f"verified {context}"
                raised = any(found["rule"] == rule for found in report["findings"])
                assert raised or listed, f"silent on {context}"
    return [fault["rule"] for fault in faults]


@pytest.mark.parametrize("rule", ABOUT_DATA_FLOW)
def test_hiding_a_step_of_each_rule(project, rule):
    assert assert_never_passed(project.write("\n".join([START, *SCRIPTS[rule]]))) == [rule]


@pytest.mark.parametrize(
    "case", [c for c in CASES if c.name == "faulty"], ids=lambda c: c.parent.name
)
def test_hiding_a_step_of_a_benchmark_case(project, case):
    shutil.copytree(case, project.root, dirs_exist_ok=True)
    assert_never_passed(project, most=2)


def test_hiding_a_step_of_a_generated_program(project, generated):
    programs = (generated(seed, hide=False) for seed in range(50))
    assert sum(bool(assert_never_passed(project.write(p.files), most=2)) for p in programs) >= 10
