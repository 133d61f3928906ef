"""Code that would take for ever, or all the memory, to follow. It ends, and says what it skipped.

One capped process checks every program, so that a runaway fails the tests and spares the machine.
"""

import json
import subprocess
import sys

import pytest

pytest.importorskip("resource")

CAPPED = """
import json, os, resource, sys
import leakcheck.flow.running.run
leakcheck.flow.running.run.MAX_STEPS //= 5  # to be reached sooner
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
for folder in sys.argv[1:]:
    os.chdir(folder)
    result = leakcheck.check(".")
    rules = [[found.rule, found.place.path.name] for found in result.findings]
    skipped = [skip.reason for skip in result.skipped if skip.place.path.name == "train.py"]
    print(json.dumps([rules, skipped, len(result.failures)]), flush=True)
"""
START = """\
import copy, functools, itertools, json, os, re
import numpy as np, pandas as pd, polars as pl
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
t = u = pd.read_csv("t.csv")
v = 1
"""
# Reported whenever the file is followed to its end, and its rows with it.
END = "\nprint(v)\nprint(Ridge(v).fit(t[['a']], t.y).score(u[['a']], u.y))\n"
LONG = f"long = {list(range(60))}\n"


def repeated(first, line, times=200):
    return first + "\n" + f"{line}\n" * times


def doubling(count, body="pass"):
    calls = (f"def f{n + 1}(x): return f{n}(f{n}(x))\n" for n in range(count))
    return f"def f0(x):\n    {body}\n    return x\n{''.join(calls)}v = f{count}(t)"


def nested_loops(body, depth=18):
    loops = "".join(f"{' ' * n}for i{n} in long:\n" for n in range(depth))
    return LONG + loops + " " * depth + body


FOLLOWED = {
    "powers": "v = 9 ** 9 ** 9, pow(9, 9 ** 9), 1 << 10 ** 20, round(5, -10 ** 20)",
    "squared number": repeated("v = 3", "v = v * v"),
    "squared length": repeated("v = len(t)", "v = v * v") + "t[:v]",
    "huge text": "v = 'a' * 10 ** 12, 'a'.zfill(10 ** 12), '%9999999999d' % 1, f'{1:9999999999}'",
    "doubled text": repeated("v = 'ab'", "v = v + v"),
    "text replaced by itself": repeated("v = 'aa'", "v = v.replace('a', v)"),
    "text joined by itself": repeated("v = 'aa'", "v = v.join([v, v, v])"),
    "text formatted by itself": repeated("v = '{0}{0}'", "v = v.format(v)"),
    "doubled path": repeated("v = 'a'", "v = os.path.join(v, v)"),
    "backtracking pattern": f"v = re.sub('(a+)+$', '', '{'a' * 50}b')",
    "huge list": "v = [0] * 10 ** 12, list(range(10 ** 12)), [i for i in range(10 ** 12)]",
    "huge split": "v = np.array_split(t, 10 ** 9), t.iloc[:, range(10 ** 9)]",
    "huge product": LONG + "v = list(itertools.product(long, long, long, long, long, long))",
    "doubled list": repeated("v = [1]", "v = v + v; v += v; v.extend(v); v = [*v, *v]", 50),
    "doubled arguments": repeated("def f(*a): return a\nv = [1]", "v = f(*v, *v)"),
    "doubled bases": repeated("class v(Ridge): pass", "class v(v, v): pass"),
    "doubled slice": repeated("", "v = slice(v, v)") + "t[v]",
    "doubled partial": repeated("v = print", "v = functools.partial(v, v, v)") + "v()",
    "nested lists": repeated("v = [t]", "v = [v, v]") + "np.array(v)",
    "wide nested lists": repeated("v = [t]", f"v = [{'v, ' * 100}]", 12) + "np.array(v)",
    "nested dicts": repeated("v = {}", "v = {'a': v, 'b': v}") + "copy.deepcopy(v)",
    "list in itself": "v = [t]; v.append(v); pd.concat(v); t[v]; copy.deepcopy(v)",
    "recursion": "def f(x): return g(x) + g(x)\ndef g(x): return f(x) + f(x)\nv = f(t)",
    "import cycle": "import first",
    "deep sum": "v = " + " + ".join(["t.a"] * 2500),
    "long chain of calls": "t" + ".copy()" * 400,
    "long chain of branches": "if t.empty: pass\n" + "elif t.empty: v = 2\n" * 400,
    "slices in step": repeated("", "t = t[1:-1]; u = u[1:-1]", 35),
    "splits in step": repeated(
        "",
        "t, _ = train_test_split(t, random_state=0); u, _ = train_test_split(u, random_state=0)",
        35,
    ),
    "stacked on itself": repeated("", "t = u = pd.concat([t, t])") + "v = len(t)",
    "doubled mask": repeated("v = t.a > 1", "v = v & v") + "t[v]",
    "nested masks": repeated("v = t.a > 1", "v = ~(v | v)") + "t = u = t[v]",
    "derived from itself": repeated("", "t['a'] = t['a'] + t['a']") + "t = u = t[t.a > 1]",
    "scaled again and again": repeated("", "t['a'] = (t.a - t.a.mean()) / t.a.std()", 500),
    "nested loops": nested_loops("v = t.copy()", 6),
}
SKIPPED = {
    "forty doubling functions": (doubling(40), "nested more than"),
    "thirty doubling functions": (doubling(30), "steps"),
    "doubling fits": (doubling(30, "Ridge().fit(x[['a']], x.y)"), "steps"),
    "doubled pipeline": (
        repeated("v = StandardScaler()", "v = make_pipeline(v, v)", 40) + "v.fit_transform(t)",
        "steps",
    ),
    "doubled expression": (
        repeated("v = pl.col('a')", "v = v + v") + "pl.read_csv('t.csv').with_columns(v)",
        "steps",
    ),
    "expression in its own arguments": (
        repeated("v = pl.col('a')", "v = pl.col.a.clip(v, upper_bound=v)", 40)
        + "pl.read_csv('t.csv').with_columns(v)",
        "steps",
    ),
    "records of records": (
        repeated("v = t", "v = {(v, v): v, **v}", 40) + "Ridge().fit(v, v)",
        "steps",
    ),
    "wide records of records": (
        repeated("v = t", "v = {unknown(): v, **v}", 40) + "Ridge().fit(v, v)",
        "steps",
    ),
    "deep loops": (nested_loops("v = t.copy()"), "steps"),
    "deep comprehension": (LONG + f"v = [0 {'for i in long ' * 6} if i < 0]", "steps"),
    "dict in itself": ("v = {'t': t}; v['v'] = v; pd.DataFrame(v); t.fillna(v)", "nested"),
    "pipeline in itself": ("s = []; v = Pipeline(s); s.append(('a', v)); v.fit(t, t.y)", "nested"),
    "doubled columns": (repeated("v = t[['a', 'b']]", "v = np.hstack([v, v])"), "columns"),
    "merged with itself": (repeated("v = t[['a', 'b']]", "v = v.merge(v, on='a')"), "columns"),
    "endless slices": (repeated("", "t = t[: int(len(t) * 0.9)]"), "training rows"),
    "endless cuts": (repeated("", "t = pd.concat([t[:5], t[7:]])"), "training rows"),
}
PROGRAMS = FOLLOWED | {name: source for name, (source, _) in SKIPPED.items()}
NEIGHBOURS = {
    "first.py": "import second, train\nfrom second import *",
    "second.py": "import first\nfrom first import *",
    "other.py": START + END,
}


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("limit") for _ in PROGRAMS]
    for folder, source in zip(folders, PROGRAMS.values(), strict=True):
        for name, text in (NEIGHBOURS | {"train.py": START + source + END}).items():
            (folder / name).write_text(text, encoding="utf-8")
    command = [sys.executable, "-P", "-c", CAPPED, *folders]
    run = subprocess.run(command, capture_output=True, text=True)
    lines = run.stdout.splitlines()
    assert run.returncode == 0, f"{list(PROGRAMS)[len(lines)]}: {run.stderr[-500:]}"
    return dict(zip(PROGRAMS, map(json.loads, lines), strict=True))


def test_within_the_limits(outcomes):
    for name in FOLLOWED:
        findings, skipped, failures = outcomes[name]
        assert not failures, (name, skipped)
        assert sorted(path for _, path in findings) == ["other.py", "train.py"], (name, skipped)


def test_past_a_limit_the_file_or_model_is_listed(outcomes):
    for name, (_, cause) in SKIPPED.items():
        findings, skipped, failures = outcomes[name]
        assert not failures, (name, skipped)
        assert any(cause in reason for reason in skipped), (name, skipped)
        assert ["no-holdout", "other.py"] in findings, name
