"""Run a generated program, and record what each model learned from and was scored on.

pandas and the splits are real. Every cell of the table is a tag that arithmetic carries along, and
the estimators, statistics and metrics are stand-ins that read those tags.
"""

from __future__ import annotations

import os
import pkgutil
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, product
from types import CodeType, ModuleType
from typing import Any, NamedTuple, Self
from unittest import mock

import numpy as np
import pandas as pd
from referee_programs import COLUMNS, OPTIONAL_FILES, ROWS, VARIABLES, Program
from sklearn.model_selection import KFold

Place = tuple[str, int]
COPY_NUMBERS = count(1)


class Row(NamedTuple):
    number: int  # in the file
    copy: int = 0  # which of an oversampler's copies it is


@dataclass(frozen=True, slots=True)
class Tag:
    """A cell or a statistic, with all that went into it."""

    row: Row
    columns: frozenset[str]
    steps: frozenset[frozenset[Row]] = frozenset()  # the rows that each step learned from
    oversampled: bool = False

    def __add__(self, other: object) -> Tag:
        if not isinstance(other, Tag):
            return self
        columns, steps = self.columns | other.columns, self.steps | other.steps
        return Tag(self.row, columns, steps, self.oversampled)

    __sub__ = __mul__ = __truediv__ = __add__

    # Masks compare `day`, which is the row's number.
    def __lt__(self, day: int) -> bool:
        return self.row.number < day

    def __ge__(self, day: int) -> bool:
        return self.row.number >= day


def statistic(cells: Iterable[Tag]) -> Tag:
    first, *others = cells
    total = sum(others, first)
    return replace(total, steps=total.steps | {frozenset(cell.row for cell in [first, *others])})


@dataclass(frozen=True)
class Features:
    rows: frozenset[Row]
    columns: frozenset[str]
    steps: frozenset[frozenset[Row]]
    oversampled: bool

    @classmethod
    def of(cls, table: pd.DataFrame) -> Self:
        cells = table.to_numpy().ravel()
        total = sum(cells[1:], cells[0])
        oversampled = any(cell.oversampled for cell in cells)
        return cls(frozenset(cell.row for cell in cells), total.columns, total.steps, oversampled)


@dataclass
class Fit:
    place: Place  # of the innermost call in the project
    trained: Features
    scored: list[Features] = field(default_factory=list)


class Scaler:
    def fit(self, table: pd.DataFrame) -> Self:
        self.learned = np.array([statistic(column) for column in table.to_numpy().T])
        return self

    def transform(self, table: pd.DataFrame) -> Any:
        return table.to_numpy() - self.learned

    def fit_transform(self, table: pd.DataFrame) -> Any:
        return self.fit(table).transform(table)


class Oversampler:
    def fit_resample(self, table: pd.DataFrame, label: pd.Series) -> tuple[pd.DataFrame, pd.Series]:
        """Add a copy of every third row."""
        rows = [
            [replace(cell, oversampled=True) for cell in (*row, answer)]
            for row, answer in zip(table.to_numpy(), label, strict=True)
        ]
        for row, copy in zip(rows[::3], COPY_NUMBERS, strict=False):
            rows.append([replace(cell, row=Row(cell.row.number, copy)) for cell in row])
        whole = pd.DataFrame(rows, columns=[*table.columns, label.name])
        return whole.iloc[:, :-1], whole.iloc[:, -1]


class Classifier:
    def __init__(self, program: Program, fits: list[Fit]) -> None:
        self.program, self.fits = program, fits

    def fit(self, table: pd.DataFrame, label: pd.Series) -> Self:
        frame = sys._getframe()
        while frame.f_code.co_filename not in self.program.files:
            frame = frame.f_back
        self.last = Fit((frame.f_code.co_filename, frame.f_lineno), Features.of(table))
        self.fits.append(self.last)
        return self

    def predict(self, table: pd.DataFrame) -> tuple[Fit, Features]:
        return self.last, Features.of(table)

    def score(self, table: pd.DataFrame, label: pd.Series) -> None:
        metric(label, self.predict(table))


def metric(label: pd.Series, predicted: tuple[Fit, Features]) -> None:
    fit, features = predicted
    assert features.rows == {cell.row for cell in label}
    fit.scored.append(features)


def cross_validate(model: Classifier, table: pd.DataFrame, label: pd.Series) -> None:
    for train, test in KFold(2).split(table):
        model.fit(table.iloc[train], label.iloc[train]).score(table.iloc[test], label.iloc[test])


def read(missing: set[str], path: str) -> pd.DataFrame:
    if path in missing:
        raise FileNotFoundError(path)
    cells = [[Tag(Row(number), frozenset([name])) for name in COLUMNS] for number in range(ROWS)]
    return pd.DataFrame(cells, columns=COLUMNS)


@contextmanager
def _module(name: str, **members: object) -> Iterator[ModuleType]:
    earlier = sys.modules.get(name)
    sys.modules[name] = module = ModuleType(name)
    vars(module).update(members)
    try:
        yield module
    finally:
        del sys.modules[name]
        if earlier:
            sys.modules[name] = earlier


def _run(program: Program, code: dict[str, CodeType], choices: dict[str, str]) -> list[Fit]:
    fits: list[Fit] = []
    missing = {name for name in OPTIONAL_FILES if choices.get(name) == "missing"}
    stand_ins = {
        "sklearn.impute.SimpleImputer": Scaler,
        "sklearn.linear_model.LogisticRegression": partial(Classifier, program, fits),
        "sklearn.metrics.f1_score": metric,
        "sklearn.model_selection.cross_val_score": cross_validate,
        "sklearn.preprocessing.MinMaxScaler": Scaler,
        "sklearn.preprocessing.StandardScaler": Scaler,
        "pandas.read_csv": partial(read, missing),
        "pandas.Series.fillna": lambda column, value: column + value,
        "pandas.Series.mean": statistic,
        "pandas.Series.median": statistic,
        "pandas.DataFrame.mean": lambda table: table.apply(statistic),
        "pandas.DataFrame.median": lambda table: table.apply(statistic),
    }
    for name in stand_ins:
        pkgutil.resolve_name(name)  # a library that loaded later would keep a stand-in for good
    with ExitStack() as stack:
        for name, stand_in in stand_ins.items():
            stack.enter_context(mock.patch(name, stand_in))
        stack.enter_context(mock.patch.dict(os.environ, {n: choices.get(n, "") for n in VARIABLES}))
        stack.enter_context(warnings.catch_warnings(action="ignore"))
        stack.enter_context(_module("imblearn"))
        stack.enter_context(_module("imblearn.over_sampling", RandomOverSampler=Oversampler))
        quiet = {"print": lambda *_: None}
        for name in sorted(code.keys() - {"train.py"}):
            exec(code[name], vars(stack.enter_context(_module(name.removesuffix(".py"), **quiet))))
        exec(code["train.py"], {"__name__": "__main__", **quiet})
    return fits


def runs(program: Program) -> list[list[Fit]]:
    """The fits of one run for each combination of the conditions that the program names."""
    sources = program.files | program.outside
    code = {name: compile(source, name, "exec") for name, source in sources.items()}
    options = VARIABLES | dict.fromkeys(OPTIONAL_FILES, ("there", "missing"))
    options = {name: values for name, values in options.items() if name in sources["train.py"]}
    combinations = (dict(zip(options, each, strict=True)) for each in product(*options.values()))
    return [_run(program, code, choices) for choices in combinations]
