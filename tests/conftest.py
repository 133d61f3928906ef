"""Fixtures that write a project into a temporary folder and run leakcheck on it, in process."""

import json
import os
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest

import leakcheck
from leakcheck.cli import app

os.environ.setdefault("OMP_NUM_THREADS", "1")

EXPECT = re.compile(r"# expect: ([a-z, -]+)$")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Folder:
    """The working directory of a test."""

    def __init__(self, root, capsys):
        self.root = root
        self._capsys = capsys

    def write(self, files):
        """`files` maps names to contents, or is the source of train.py.

        A content is text, which is dedented; bytes; a DataFrame; or a notebook's list of cells.
        """
        for name, content in ({"train.py": files} if isinstance(files, str) else files).items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                path.write_text(_dedented(content), encoding="utf-8")
            elif isinstance(content, bytes):
                path.write_bytes(content)
            elif isinstance(content, list):
                path.write_text(_notebook(content), encoding="utf-8")
            elif path.suffix == ".parquet":
                content.to_parquet(path, index=False)
            else:
                content.to_csv(path, index=False)
        return self

    def edit(self, name, old, new):
        text = (self.root / name).read_text(encoding="utf-8")
        assert old in text
        (self.root / name).write_text(text.replace(old, new), encoding="utf-8")

    def check(self, *paths, **options):
        return _finished(leakcheck.check(paths or ".", **options))

    def audit(self, *paths, **options):
        return _finished(leakcheck.audit(paths or ".", **options))

    def cli(self, *arguments):
        self._capsys.readouterr()
        status = app.run([str(argument) for argument in arguments])
        return Outcome(status, *self._capsys.readouterr())


def _dedented(text):
    return textwrap.dedent(text).removeprefix("\n")


def _notebook(cells):
    """A cell is its source, a pair of its source and its printed output, or nbformat's dict."""

    def cell(number, given):
        if isinstance(given, dict):
            return given
        source, printed = (given, "") if isinstance(given, str) else given
        stream = {"output_type": "stream", "name": "stdout", "text": printed.splitlines(True)}
        return {
            "cell_type": "code",
            "execution_count": number,
            "metadata": {},
            "outputs": [stream] if printed else [],
            "source": _dedented(source).splitlines(True),
        }

    numbered = [cell(number, given) for number, given in enumerate(cells, 1)]
    document = {"cells": numbered, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, indent=1)


def _finished(result):
    crashes = [skip.reason for skip in result.failures if not skip.unreadable]
    assert not crashes
    return result


@pytest.fixture
def project(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name in ("NO_COLOR", "FORCE_COLOR", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    return Folder(Path.cwd(), capsys)


@pytest.fixture
def check(project):
    """`check(files, *paths, **options)` writes the files and gives the `Result`."""
    return lambda files, *paths, **options: project.write(files).check(*paths, **options)


@pytest.fixture
def audit(project):
    return lambda files, *paths, **options: project.write(files).audit(*paths, **options)


@pytest.fixture
def expect(project):
    """Check scripts whose `# expect: rule` comments mark every finding, and give the `Result`."""

    def run(files, *paths, **options):
        result = project.write(files).check(*paths, **options)
        expected = [
            (script.relative_to(project.root).as_posix(), number, rule)
            for script in project.root.rglob("*.py")
            for number, line in enumerate(script.read_text("utf-8").split("\n"), 1)
            for marker in EXPECT.findall(line)
            for rule in marker.replace(",", " ").split()
        ]
        found = [
            (each.place.path.relative_to(project.root).as_posix(), each.place.line, each.rule)
            for each in result.findings
        ]
        assert sorted(found, key=str) == sorted(expected, key=str), result
        return result

    return run


@pytest.fixture
def orders():
    """`orders(rows, seed)` makes a table in which `refund` gives away `late`."""
    import numpy as np
    import pandas as pd

    def make(rows=600, seed=0):
        random = np.random.default_rng(seed)
        distance = random.gamma(4, 1.5, rows).round(2)
        late = (distance + random.normal(0, 4, rows) > 8).astype(int)
        columns = {
            "distance_km": distance,
            "basket": random.gamma(3, 9, rows).round(2),
            "refund": (late * random.uniform(2, 30, rows)).round(2),
            "late": late,
        }
        return pd.DataFrame(columns)

    return make


@pytest.fixture
def shop(project, orders):
    """A clean project. It leaks once features.py stops dropping `refund`."""
    features = """
        DROPPED = ["refund", "late"]


        def inputs(table):
            return table.drop(columns=DROPPED)
    """
    train = """
        import pandas as pd
        from features import inputs
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import roc_auc_score
        from sklearn.model_selection import train_test_split

        orders = pd.read_csv("data/train.csv")
        X, y = inputs(orders), orders["late"]
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
        model = LogisticRegression()
        model.fit(X_train, y_train)
        print(roc_auc_score(y_test, model.predict_proba(X_test)[:, 1]))
    """
    return project.write({"data/train.csv": orders(), "features.py": features, "train.py": train})


@pytest.fixture
def leaky_shop(shop):
    shop.edit("features.py", '"refund", ', "")
    return shop


@pytest.fixture
def early_scaling():
    """A script that needs no table, and raises `fit-before-split` on line 8."""
    return _dedented("""
        from sklearn.datasets import load_wine
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import f1_score
        from sklearn.model_selection import train_test_split
        from sklearn.preprocessing import StandardScaler

        X, y = load_wine(return_X_y=True)
        X = StandardScaler().fit_transform(X)
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
        model = LogisticRegression().fit(X_train, y_train)
        print(f1_score(y_test, model.predict(X_test), average="macro"))
    """)
