"""Carry out recipes with pandas, and keep where each row came from."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.data.assembly import pandas_calls
from leakcheck.data.assembly.pandas_calls import CHOOSES_ROWS, MAX_CELLS, Refused, Unlisted
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.terms import Call, Reference

Positions = NDArray[np.intp]  # for each row, one of another table's, or -1
_TRACERS = ("\0left", "\0right")  # columns of row numbers that go through one call
_NEEDS_ALL_COLUMNS = frozenset(
    "iloc values columns shape to_numpy() set_axis() select_dtypes() filter() pandas.get_dummies "
    "numpy.array numpy.asarray each".split()
)
_KEYS = frozenset({"on", "left_on", "left_index", "subset"})


class StepResult(NamedTuple):
    """A recipe's result."""

    value: Any
    lost: Mapping[str, str] = {}  # columns that it should have, with why it lacks them
    traced: Mapping[int, Positions] = {}  # by the input's number, where an index cannot tell


class LostColumn(Refused):
    """A column is needed that an earlier step did not give."""


class Executor:
    def __init__(self, read: Callable[[Recipe], pd.DataFrame]) -> None:
        self._read = read
        self._results: dict[Recipe, StepResult | Refused] = {}
        self._open: set[Recipe] = set()  # parts of a lambda's body

    def result(self, recipe: Recipe) -> StepResult:
        """Raises `Refused`."""
        if recipe not in self._results:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                self._run(each for each in recipes.in_order([recipe]) if each not in self._results)
        if isinstance(found := self._results[recipe], Refused):
            raise found
        return found

    def call(self, op: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        return pandas_calls.call(op, pandas_calls.trimmed(op, args), kwargs)

    def constant(self, given: Reference | Call) -> Any:
        return pandas_calls.constant(given)

    def _run(self, pending: Iterable[Recipe]) -> None:
        for recipe in pending:
            free = recipe.op != recipes.LAMBDA and not self._open.isdisjoint(recipe.inputs)
            if recipe.op == recipes.PARAMETER or free:
                self._open.add(recipe)
            elif recipe.op == recipes.READ:
                self._results[recipe] = StepResult(self._read(recipe))
            else:
                self._results[recipe] = self._attempt(recipe)

    def _attempt(self, recipe: Recipe) -> StepResult | Refused:
        closed = (self._results[each] for each in recipe.inputs if each not in self._open)
        refusal = next((each for each in closed if isinstance(each, Refused)), None)
        try:
            if refusal is None:
                return self._carry_out(recipe)
        except Refused as error:
            refusal = (
                error
                if isinstance(error, LostColumn | Unlisted)
                else Refused(f"{error} ({where(recipe)})")
            )
        except Exception:  # pandas raises all kinds, and quotes the data
            refusal = Refused(f"the step at {where(recipe)} fails on the tables as they are read")
        if recipe.op == recipes.SET:  # the table's other columns still stand
            return self._without_result(recipe, refusal)
        return refusal

    def _without_result(self, recipe: Recipe, refusal: Refused) -> StepResult | Refused:
        view, key = recipe.args[:2]
        if view.op == "loc":
            view, key = view.args[0], key[-1] if isinstance(key, tuple) else None
        names = key if isinstance(key, list) else [key]
        table = self._results[view]
        if isinstance(table, Refused) or not isinstance(table.value, pd.DataFrame):
            return refusal
        if isinstance(refusal, Unlisted):
            return table
        is_named = all(isinstance(name, str) for name in names)
        return _lose(table, names, str(refusal)) if is_named else refusal

    def _carry_out(self, recipe: Recipe) -> StepResult:
        op = recipe.op
        if op == recipes.LAMBDA:
            parameter, body = recipe.args
            return StepResult(lambda given: self._value(body, {parameter: given}))
        args, kwargs = self._value(list(recipe.args), {}), self._value(dict(recipe.kwargs), {})
        if op == recipes.LOSE:
            why = f"what is stored at {where(recipe)} is not known"
            return _lose(self.result(recipe.args[0]), args[1:], why)
        lost = {name: why for each in recipe.inputs for name, why in self.result(each).lost.items()}
        if lost:
            lost = _despite(lost, op, args, kwargs)
        view = recipe.args[0] if op in (recipes.GET, recipes.SET) else None
        indexer = view.op if isinstance(view, Recipe) and view.op in ("loc", "iloc") else ""
        if op == recipes.SET:
            return StepResult(_store(indexer, *args), lost)
        if op in recipes.JOINS:
            return _join(op, args, kwargs)._replace(lost=lost)
        if (chosen := _choose_rows(op, indexer, args, kwargs)) is not None:
            return chosen._replace(lost=lost)
        value = self.call(op, args, kwargs)
        return StepResult(value, {} if isinstance(value, pd.Series) else lost)

    def _value(self, given: Any, bound: dict[Recipe, Any]) -> Any:
        if isinstance(given, Recipe):
            if given not in self._open:
                return self.result(given).value
            if given.op == recipes.IF:  # the other outcome may fail on this value
                test, yes, no = given.args
                return self._value(yes if self._value(test, bound) else no, bound)
            if given not in bound:
                args, kwargs = (self._value(v, bound) for v in (list(given.args), given.kwargs))
                bound[given] = self.call(given.op, args, kwargs)
            return bound[given]
        if isinstance(given, Reference | Call):
            return self.constant(given)
        if isinstance(given, dict):
            return {key: self._value(item, bound) for key, item in given.items()}
        if isinstance(given, list | tuple):
            return type(given)(self._value(item, bound) for item in given)
        return given


def where(recipe: Recipe) -> str:
    place = recipe.place
    cell = f"cell {place.cell}, " if place.cell is not None else ""
    return f"{place.path.name}, {cell}line {place.line}"


def _lose(table: StepResult, names: Iterable[str], why: str) -> StepResult:
    lost = dict.fromkeys(names, why)
    return StepResult(table.value.drop(columns=list(lost), errors="ignore"), {**table.lost, **lost})


def _despite(
    lost: dict[str, str], op: str, args: list[Any], kwargs: dict[str, Any]
) -> dict[str, str]:
    """The columns that are still lost after a step. Its arguments are changed to do without."""
    why = next(iter(lost.values()))
    by_all = op in ("dropna()", "drop_duplicates()", "duplicated()")
    by_all |= op in recipes.JOINS and any(name in table for table in args[:2] for name in lost)
    is_across = kwargs.get("axis") in (1, "columns") and op not in ("drop()", "pandas.concat")
    if op in _NEEDS_ALL_COLUMNS or is_across or (by_all and _KEYS.isdisjoint(kwargs)):
        raise LostColumn(why)
    if op == "drop()":
        kwargs["errors"] = "ignore"
        names = kwargs.get("columns", args[1] if args[1:] else [])
        return {n: w for n, w in lost.items() if n not in np.atleast_1d(names)}
    if op == recipes.GET and isinstance(args[1], str) and args[1] in lost:
        raise LostColumn(lost[args[1]])
    if op == recipes.GET and isinstance(args[0], pd.DataFrame) and isinstance(args[1], list):
        lacking = {name: lost.get(name, why) for name in args[1] if name not in args[0]}
        args[1] = [name for name in args[1] if name not in lacking]
        return lacking
    if op == recipes.SET and isinstance(args[0], pd.DataFrame) and isinstance(args[1], str):
        return {name: why for name, why in lost.items() if name != args[1]}
    if (
        op == recipes.SET
        and isinstance(args[1], tuple)
        and not lost.keys().isdisjoint(np.atleast_1d(args[1][-1]))
    ):
        raise LostColumn(why)
    return lost


def _store(indexer: str, target: Any, key: Any, value: Any) -> Any:
    if not indexer:
        table = target.copy(deep=not isinstance(key, str))
        table[key] = value
    else:
        table = target.obj.copy()
        getattr(table, indexer)[key] = value
    return table


def _numbered(table: Any, tracer: str) -> pd.DataFrame:
    frame = table.to_frame() if isinstance(table, pd.Series) else table.copy(deep=False)
    frame[tracer] = np.arange(len(frame))
    return frame


def _numbers(frame: pd.DataFrame, tracer: str) -> Positions:
    return np.asarray(frame.pop(tracer).fillna(-1), np.intp)


def _choose_rows(
    op: str, indexer: str, args: list[Any], kwargs: dict[str, Any]
) -> StepResult | None:
    """A filter or a sort of a frame, whose index may repeat, or be thrown away."""
    table = args[0].obj if indexer else args[0] if args else None
    if not isinstance(table, pd.DataFrame):
        return None
    if op == recipes.GET:
        rows, *columns = args[1] if indexer and isinstance(args[1], tuple) else [args[1]]
        if not isinstance(rows, slice | pd.Series | np.ndarray | pd.Index):
            return None
        if not indexer and not isinstance(rows, slice) and rows.dtype != bool:
            return None  # they are names
        frame = _numbered(table, _TRACERS[0])
        frame = (getattr(frame, indexer) if indexer else frame)[rows].copy(deep=False)
        traced = {0: _numbers(frame, _TRACERS[0])}
        if isinstance(rows, pd.Series) and rows.dtype.kind != "b" and len(rows) == len(frame):
            traced[1] = np.arange(len(rows))  # each key has looked one row up
        return StepResult(getattr(frame, indexer)[:, columns[0]] if columns else frame, {}, traced)
    if op.removesuffix("()") not in CHOOSES_ROWS or kwargs.get("axis") in (1, "columns"):
        return None
    if op in ("dropna()", "drop_duplicates()") and not args[1:] and kwargs.get("subset") is None:
        kwargs["subset"] = list(table.columns)
    if op == "sample()":
        kwargs.setdefault("random_state", 0)
    frame = pandas_calls.call(op, [_numbered(table, _TRACERS[0]), *args[1:]], kwargs)
    frame = frame.copy(deep=False)
    return StepResult(frame, traced={0: _numbers(frame, _TRACERS[0])})


def _join(op: str, args: list[Any], kwargs: dict[str, Any]) -> StepResult:
    named = [kwargs.pop(name) for name in ("left", "right", "other") if name in kwargs]
    left, right, *others = [*args[:2], *named, *args[2:]]
    if op != "pandas.merge_asof":
        _check_size(left, right, kwargs)
    sides = [_numbered(side, tracer) for side, tracer in zip((left, right), _TRACERS, strict=True)]
    frame = pandas_calls.call(op, [*sides, *others], kwargs)
    return StepResult(frame, traced={at: _numbers(frame, name) for at, name in enumerate(_TRACERS)})


def _check_size(left: Any, right: Any, options: Mapping[str, Any]) -> None:
    """A key that repeats on both sides multiplies the rows."""
    frames = pd.DataFrame(left), pd.DataFrame(right)
    most = MAX_CELLS / sum(frame.shape[1] for frame in frames)
    if len(left) * len(right) <= most:
        return
    shared = [name for name in frames[0].columns if name in frames[1].columns]
    counts = []
    for frame, side in zip(frames, ("left_on", "right_on"), strict=True):
        keys = options.get(side) or options.get("on") or shared
        known = {*frame.columns, *frame.index.names}.issuperset(np.atleast_1d(keys)) and keys
        counts.append(frame.groupby(keys if known else frame.index, dropna=False).size())
    rows = len(left) * len(right)
    if options.get("how") != "cross":
        rows = counts[0].to_numpy() @ counts[1].reindex(counts[0].index, fill_value=0).to_numpy()
    if rows > most:
        raise Refused(f"the join makes {rows:,} rows, which are too many")
