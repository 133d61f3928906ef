"""Rewriting a project in ways that keep its meaning keeps its findings."""

import ast
import builtins
import os
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

SEEDS = range(int(os.environ.get("FUZZ_ROUNDS", "1")))
CASES = sorted((Path(__file__).parents[2] / "benchmarks/cases").glob("*/*/"))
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


REWRITES = [meaningless_names, swapped_names, helpers, modules, notebooks]


def verdict(result):
    findings = Counter((found.rule, found.severity, found.columns) for found in result.findings)
    return findings, Counter(model.followed for model in result.models)


def assert_unchanged(project):
    """Try each rewrite on the scripts in the project's folder, and give the first result."""
    scripts = {
        str(path.relative_to(project.root)): path.read_text("utf-8")
        for path in sorted(project.root.rglob("*.py"))
    }
    result = project.check()
    for seed in SEEDS:
        for rewrite in REWRITES:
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
