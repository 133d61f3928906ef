"""Small training programs, sound and faulty, that can really be run.

A program reads `data`, prepares it, splits it into `train` and `test`, prepares those, and fits and
scores `model` on `columns`. Each step is then put under conditions and routed through other code.
"""

from __future__ import annotations

import ast
import random
from dataclasses import dataclass
from textwrap import indent

LABEL = "late"
COLUMNS = ("day", "km", "stops", LABEL)
ROWS = 40
# What cannot be decided from the code: environment variables, and files that may be missing.
VARIABLES = {"FAST": ("", "1"), "FINAL": ("", "1"), "MODE": ("", "daily", "weekly")}
OPTIONAL_FILES = ("cache.csv", "extra.csv")
STATE = ("data", "columns", "train", "test", "model")

IMPORTS = """\
import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler
"""
PLUMBING = """\
import functools
import importlib
import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
import acme
import steps
"""


def _oversampled(name: str) -> str:
    return (
        f"X, y = RandomOverSampler().fit_resample({name}.drop(columns='late'), {name}['late'])\n"
        f"{name} = pd.concat([X, y], axis=1)"
    )


def _scaled_by(rows: str) -> str:
    return (
        f"scaler = SCALER().fit({rows}[columns])\n"
        "train[columns] = scaler.transform(train[columns])\n"
        "test[columns] = scaler.transform(test[columns])"
    )


def _centred_by(rows: str) -> str:
    return (
        f"centre = {rows}['km'].STATISTIC()\n"
        "train = train.assign(km=train['km'] - centre)\n"
        "test = test.assign(km=test['km'] - centre)"
    )


@dataclass(frozen=True)
class Stage:
    """Ways to write a step. A risky one is a fault unless the rest of the program undoes it."""

    given: tuple[str, ...]
    sound: tuple[str, ...]
    risky: tuple[str, ...]


BEFORE_SPLIT = Stage(
    STATE[:2],
    sound=(
        "data['km'] = data['km'] / 10",
        "data = data.copy()",
        "data = data.sample(frac=1, random_state=0)",
        "data['rate'] = data['late'] / data['km']",
        "data['spare'] = data['km'] - data['km'].STATISTIC()",
        "data['pace_ID'] = data['km'] / data['stops']\ncolumns.append('pace_ID')",
        "preview = data.copy()\npreview[columns] = SCALER().fit_transform(preview[columns])",
        "shown = list(columns)\nshown.append('late')",
        "columns = ['km', 'stops']",
        "columns = ['stops']",
        "data = pd.read_csv('rides.csv')\ncolumns = ['km', 'stops']",
    ),
    risky=(
        "data[columns] = SCALER().fit_transform(data[columns])",
        "data = data.assign(km=data['km'] - data['km'].STATISTIC())",
        "data['km'] = data['km'].fillna(data['km'].STATISTIC())",
        "alias = data\nalias[columns] = alias[columns] - alias[columns].STATISTIC()",
        "data['rate_ID'] = data['late'] / data['km']\ncolumns.append('rate_ID')",
        "data['km'] = data['km'] * data['late']",
        "columns = ['km', 'stops', 'late']",
        _oversampled("data"),
        _oversampled("data"),
    ),
)
# The lines of a split share no local name, so each can be routed by itself.
SPLIT = Stage(
    STATE[:2],
    sound=(
        "train, test = train_test_split(data, random_state=0)",
        "train, test = train_test_split(data, test_size=0.4, random_state=1)",
        "train = data[:30].copy()\ntest = data[30:].copy()",
        "train = data.iloc[10:].copy()\ntest = data.iloc[:10].copy()",
        "train = data[data['day'] < 30].copy()\ntest = data[data['day'] >= 30].copy()",
        "train = train_test_split(data, random_state=0)[0]\n"
        "test = train_test_split(data, random_state=0)[1]",
    ),
    risky=(
        "train = data[:30].copy()\ntest = data[15:].copy()",
        "train = data[data['day'] < 30].copy()\ntest = data[data['day'] >= 15].copy()",
        "train = data.copy()\ntest = data.sample(frac=0.25, random_state=0)",
        "train = train_test_split(data, random_state=0)[0]\n"
        "test = train_test_split(data, random_state=1)[1]",
        "train = data\ntest = data",
    ),
)
AFTER_SPLIT = Stage(
    STATE[:4],
    sound=(
        _scaled_by("train"),
        _centred_by("train"),
        _oversampled("train"),
        "for side in [train, test]:\n    side['km'] = side['km'] / 10",
        "train, test = test, train",
        "train, spare = train_test_split(train, random_state=2)",
        "preview = SCALER().fit_transform(test[columns])",
        "columns = ['stops']",
    ),
    risky=(
        _scaled_by("data"),
        _scaled_by("test"),
        _scaled_by("pd.concat([train, test])"),
        _centred_by("data"),
        _centred_by("test"),
        _oversampled("test"),
        "for side in [train, test]:\n    side[columns] = SCALER().fit_transform(side[columns])",
        "test['km'] = test['km'].fillna(test['km'].STATISTIC())",
        "train = pd.concat([train, test])",
        "test = train",
        "for side in [train, test]:\n    side['stops'] = side['stops'] + side['late']",
    ),
)
FIT = Stage(
    STATE[:4],
    sound=(
        "model = LogisticRegression().fit(train[columns], train['late'])",
        "model = LogisticRegression()\nmodel.fit(train[columns], train['late'])",
    ),
    risky=("model = LogisticRegression().fit(data[columns], data['late'])",),
)
SCORE = Stage(
    STATE,
    sound=(
        "print(model.score(test[columns], test['late']))",
        "print(f1_score(test['late'], model.predict(test[columns])))",
        "print(model.score(train[columns], train['late']))\n"
        "print(model.score(test[columns], test['late']))",
    ),
    risky=(
        "print(model.score(train[columns], train['late']))",
        "print(f1_score(data['late'], model.predict(data[columns])))",
    ),
)
CROSS_VALIDATE = Stage(
    STATE[:2],
    sound=("print(cross_val_score(LogisticRegression(), data[columns], data['late']))",),
    risky=("print(cross_val_score(LogisticRegression(), data[[*columns, 'late']], data['late']))",),
)

# In a route, NAME is a new name, BODY the step, INS what it takes and OUTS what it gives. The first
# text goes to the top of the script, and the second stands where the step stood.
FUNCTION = "def NAME(INS):\n    BODY\n    return OUTS\n"
METHOD = "    def run(self, INS):\n        BODY\n        return OUTS\n"
ROUTES = (
    (FUNCTION, "OUTS = NAME(INS)"),
    (f"class NAME:\n{METHOD}", "OUTS = NAME().run(INS)"),
    (f"class NAME:\n{METHOD}", "OUTS = getattr(NAME(), 'r' + 'un')(INS)"),
    (
        "class NAME:\n    def __init__(self, *given):\n        self.given = given\n"
        "    def run(self):\n        [INS] = self.given\n        BODY\n        self.made = OUTS\n",
        "job = NAME(INS)\njob.run()\nOUTS = job.made",
    ),
    (
        "def NAME(load):\n    @functools.wraps(load)\n    def wrapper(*given):\n"
        "        [INS] = load(*given)\n        BODY\n        return OUTS\n    return wrapper\n"
        "@NAME\ndef NAME_load(INS):\n    return [INS]\n",
        "OUTS = NAME_load(INS)",
    ),
    (
        "def NAME_logged(title):\n    def decorate(step):\n        def wrapper(*given):\n"
        "            print(title)\n            return step(*given)\n        return wrapper\n"
        f"    return decorate\n@NAME_logged('step')\n{FUNCTION}",
        "OUTS = NAME(INS)",
    ),
    (
        "NAME_registry = {}\ndef NAME_register(step):\n    NAME_registry['step'] = step\n"
        f"    return step\n@NAME_register\n{FUNCTION}",
        "OUTS = NAME_registry['step'](INS)",
    ),
    (
        "class NAME_base:\n    known = {}\n    def __init_subclass__(cls, key):\n"
        f"        NAME_base.known[key] = cls\nclass NAME(NAME_base, key='step'):\n{METHOD}",
        "OUTS = NAME_base.known['step']().run(INS)",
    ),
    (FUNCTION, "with ThreadPoolExecutor() as pool:\n    OUTS = pool.submit(NAME, INS).result()"),
    (FUNCTION, "OUTS = functools.partial(NAME, INS)()"),
    (
        "def NAME(state):\n    [INS] = state.given\n    BODY\n    state.made = OUTS\n",
        "NAME_state = SimpleNamespace(given=[INS])\nNAME(NAME_state)\nOUTS = NAME_state.made",
    ),
    (
        "def NAME(made, INS):\n    BODY\n    made.append((OUTS))\n",
        "NAME_made = []\nNAME(NAME_made, INS)\nOUTS = NAME_made[0]",
    ),
)
HANDED_OVER = ("OUTS = acme.call(NAME, INS)", "OUTS = acme.call(lambda: NAME(INS))")
IN_MODULE = {
    "steps.py": ("OUTS = steps.NAME(INS)", "OUTS = importlib.import_module('steps').NAME(INS)"),
    "acme.py": ("OUTS = acme.NAME(INS)", "OUTS = getattr(acme, 'NAME')(INS)"),
}


@dataclass(frozen=True)
class Program:
    files: dict[str, str]  # the project, with `train.py` as its script
    outside: dict[str, str]  # importable, but not in the project


def generated(seed: int, hide: bool = True) -> Program:
    """With `hide`, about a third of the programs have steps outside the project."""
    return Writer(random.Random(seed), hide).program()


def _names(code: str, context: type[ast.expr_context] = ast.expr_context) -> set[str]:
    found = [node for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)]
    return {node.id for node in found if isinstance(node.ctx, context)}


def _block(code: str) -> str:
    return indent(code, "    ")


class Writer:
    def __init__(self, rng: random.Random, hide: bool) -> None:
        self.rng = rng
        self.hide = rng.random() < 0.35 and hide
        self.risk = rng.choice([0.05, 0.2, 0.35])
        self.branching = rng.choice([0, 0.25, 0.45])
        self.routing = rng.choice([0.1, 0.3, 0.5])
        self.flags = rng.sample(["fast", "final"], rng.choice([1, 1, 2]))
        self.optional = list(OPTIONAL_FILES)
        self.count = 0
        self.modules = {
            "train.py": IMPORTS + PLUMBING,
            "steps.py": IMPORTS,
            "acme.py": IMPORTS + "def call(step, *given):\n    return step(*given)\n",
        }

    def program(self) -> Program:
        stages = [BEFORE_SPLIT] * self.rng.randrange(4)
        if self.rng.random() < 0.1:
            stages += [CROSS_VALIDATE]
        else:
            stages += [SPLIT, *[AFTER_SPLIT] * self.rng.randrange(3), FIT, SCORE]
        lines = [self.routed("data = pd.read_csv('rides.csv')", (), leaf=True)]
        lines += ["columns = ['km', 'stops']", *(self.step(stage) for stage in stages)]
        body = "\n".join(lines)
        used = _names(self.modules["train.py"] + body)
        settings = [
            f"{name.lower()} = os.environ.get({name!r})\n"
            for name in VARIABLES
            if name.lower() in used
        ]
        if self.rng.random() < 0.3:
            body = f"def main():\n{_block(body)}\nif __name__ == '__main__':\n    main()"
        self.modules["train.py"] += "".join(settings) + body + "\n"
        outside = {"acme.py": self.modules.pop("acme.py")}
        return Program(self.modules, outside)

    def step(self, stage: Stage, depth: int = 0) -> str:
        if depth < 2 and self.rng.random() < self.branching / (1 + 2 * depth):
            return self.routed(self.branched(stage, depth + 1), stage.given)
        self.count += 1
        # Overlapping rows would otherwise mask most faults of preparation.
        risk = self.risk * (1.5 if stage in (BEFORE_SPLIT, AFTER_SPLIT) else 0.4)
        code = (
            self.rng.choice(stage.risky if self.rng.random() < risk else stage.sound)
            .replace("SCALER", self.rng.choice(["StandardScaler", "MinMaxScaler", "SimpleImputer"]))
            .replace("STATISTIC", self.rng.choice(["mean", "median"]))
            .replace("_ID", f"_{self.count}")
        )
        parts = code.split("\n") if stage is SPLIT else [code]
        return "\n".join(self.routed(part, stage.given, leaf=True) for part in parts)

    def condition(self) -> str:
        flag = self.rng.choice(self.flags)
        return self.rng.choice([flag, flag, f"not {flag}", "mode == 'daily'"])

    def branched(self, stage: Stage, depth: int) -> str:
        def arm() -> str:
            return self.step(stage, depth)

        def call() -> str:
            return self.defined(FUNCTION, "NAME(INS)", arm(), ins, outs)

        made = {SPLIT: ("train", "test"), FIT: ("model",), SCORE: (), CROSS_VALIDATE: ()}
        ins, outs = stage.given, made.get(stage, stage.given)
        test = self.condition()
        match self.rng.randrange(8):
            case 0 if stage not in made:
                return f"if {test}:\n{_block(arm())}"
            case 1:
                return (
                    f"if mode == 'daily':\n{_block(arm())}\n"
                    f"elif {self.rng.choice(self.flags)}:\n{_block(arm())}\nelse:\n{_block(arm())}"
                )
            case 2:
                cases = f"case 'weekly':\n{_block(arm())}\ncase _:\n{_block(arm())}"
                return f"match mode:\n{_block(cases)}"
            case 3 if outs:
                return f"{', '.join(outs)} = {call()} if {test} else {call()}"
            case 4:
                early = f"if {test}:\n{_block(arm())}\n    return OUTS\n{arm()}"
                return self.defined(FUNCTION, "OUTS = NAME(INS)", early, ins, outs)
            case 5 if self.optional:
                attempt = f"pd.read_csv({self.optional.pop()!r})\n{arm()}"
                return f"try:\n{_block(attempt)}\nexcept FileNotFoundError:\n{_block(arm())}"
            case 6:
                return f"if {test}:\n{_block(arm())}\nif not ({test}):\n{_block(arm())}"
        return f"if {test}:\n{_block(arm())}\nelse:\n{_block(arm())}"

    def routed(self, code: str, given: tuple[str, ...], leaf: bool = False) -> str:
        """A step that changes its argument in place has no OUTS, and so is a bare call."""
        ins = tuple(name for name in given if name in _names(code))
        outs = tuple(name for name in STATE if name in _names(code, ast.Store))
        if self.hide and self.rng.random() < 0.25:
            if leaf and self.rng.random() < 0.7:
                call = self.rng.choice(IN_MODULE["acme.py"])
                return self.defined(FUNCTION, call, code, ins, outs, "acme.py")
            return self.defined(FUNCTION, self.rng.choice(HANDED_OVER), code, ins, outs)
        if self.rng.random() >= self.routing:
            return code
        if leaf and self.rng.random() < 0.15:
            call = self.rng.choice(IN_MODULE["steps.py"])
            return self.defined(FUNCTION, call, code, ins, outs, "steps.py")
        return self.defined(*self.rng.choice(ROUTES), code, ins, outs)

    def defined(
        self,
        definition: str,
        call: str,
        code: str,
        ins: tuple[str, ...],
        outs: tuple[str, ...],
        module: str = "train.py",
    ) -> str:
        """Add the definition to the module, and give the call."""
        self.count += 1
        head, _, tail = definition.partition("BODY")
        margin = head.rpartition("\n")[2]

        def filled(text: str) -> str:
            text = text if outs else text.replace("OUTS = ", "")
            text = text.replace("NAME", f"step_{self.count}").replace("INS", ", ".join(ins))
            return text.replace("OUTS", ", ".join(outs) or "None")

        self.modules[module] += filled(head + indent(code, margin).lstrip() + tail)
        return filled(call)
