"""Compute a column or a mask that the code derives, from its formula."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from leakcheck.facts.terms import COMPARISONS, OPERATORS, Formula

_STATISTICS = frozenset({"mean", "sum", "min", "max", "std", "var", "median", "count"})
_ALONG_ROWS = frozenset({"shift", "diff", "pct_change", "rolling", "statistic"})
_DATE_PARTS = frozenset({"year", "quarter", "month", "day", "dayofweek", "weekday", "hour"})


class Underivable(Exception):
    """The formula cannot be computed on this table. The message says why."""


def derive(formula: Formula, table: pd.DataFrame) -> pd.Series:
    """The formula's value for each row. Shifts and windows follow the table's row order."""
    try:
        with np.errstate(all="ignore"):
            return _series(formula, table)
    except (TypeError, ValueError, ArithmeticError, NotImplementedError, RecursionError) as error:
        raise Underivable(f"its values do not fit the operation `{formula.op}`") from error


def needs_other_rows(formula: Formula) -> bool:
    inner = (arg for arg in formula.args if isinstance(arg, Formula))
    return formula.op in _ALONG_ROWS or any(map(needs_other_rows, inner))


def _series(formula: Formula, table: pd.DataFrame) -> pd.Series:
    value = _value(formula, table)
    return value if isinstance(value, pd.Series) else pd.Series(value, index=table.index)


def _value(formula: Formula, table: pd.DataFrame) -> Any:
    op, args = formula
    if op == "constant":
        return _trimmed(args[0])
    if op in ("column", "built"):
        if args[0] not in table.columns:
            raise Underivable(f"the table has no column `{args[0]}`")
        column = table[args[0]]
        is_coded = isinstance(column.dtype, pd.CategoricalDtype)
        return column.astype(object) if is_coded else column
    first = _series(args[0], table)
    if op in COMPARISONS:
        return _compare(op, first, _value(args[1], table))
    if op in OPERATORS:
        return _calculate(op, first, _series(args[1], table))
    if op in _UNARY:
        return _UNARY[op](first)
    if op in _WITH_CONSTANTS:
        return _WITH_CONSTANTS[op](first, *_trimmed(args[1:]))
    if op == "fillna":
        return _choose(first.notna(), first, _series(args[1], table))
    if op == "where":
        return _choose(_truth(first), _series(args[1], table), _series(args[2], table))
    raise Underivable(f"the operation `{op}` is not supported")


def _trimmed(constant: Any) -> Any:
    """Tables are read with their text trimmed, so the code's `" >50K"` must be too."""
    if isinstance(constant, tuple):
        return tuple(map(_trimmed, constant))
    return constant.strip() if isinstance(constant, str) else constant


def _compare(op: str, left: pd.Series, right: Any) -> pd.Series:
    if isinstance(right, str) and pd.api.types.infer_dtype(left) == "date":
        left = pd.to_datetime(left)
    return COMPARISONS[op](left, right).fillna(op == "!=").astype(bool)


def _calculate(op: str, left: pd.Series, right: pd.Series) -> pd.Series:
    if op in "&|":
        return OPERATORS[op](_truth(left), _truth(right))
    if op not in "+-":
        # Floats keep `text * 10**9` and `9 ** 9 ** 9` from taking all memory and time.
        left, right = left.astype(float), right.astype(float)
    return OPERATORS[op](_counted(left), _counted(right))


def _counted(values: pd.Series) -> pd.Series:
    return values.astype(float) if pd.api.types.is_bool_dtype(values) else values


def _truth(values: pd.Series) -> pd.Series:
    if values.dtype == bool:
        return values
    return values.astype(object).where(values.notna(), False).astype(bool)


def _choose(condition: pd.Series, chosen: pd.Series, other: pd.Series) -> pd.Series:
    if chosen.dtype.kind not in "iufb" or other.dtype.kind not in "iufb":
        chosen, other = chosen.astype(object), other.astype(object)
    return pd.Series(np.where(condition, chosen, other), index=condition.index).infer_objects()


def _replace(values: pd.Series, pairs: tuple[tuple[Any, Any], ...]) -> pd.Series:
    changes = dict(pairs)
    return _choose(values.isin(list(changes)), values.map(changes), values)


def _rolling(values: pd.Series, window: int, statistic: str, centred: bool) -> pd.Series:
    if statistic not in _STATISTICS:
        raise Underivable(f"the window statistic `{statistic}` is not supported")
    return getattr(values.astype(float).rolling(window, center=centred), statistic)()


def _statistic(values: pd.Series, name: str | float) -> pd.Series:
    """A summary of all the rows, or a quantile, repeated for each row."""
    if isinstance(name, str) and name not in _STATISTICS:
        raise Underivable(f"the statistic `{name}` is not supported")
    numbers = values.astype(float)
    summary = numbers.agg(name) if isinstance(name, str) else numbers.quantile(name)
    return pd.Series(summary, index=values.index)


def _date_part(values: pd.Series, name: str) -> pd.Series:
    if name not in _DATE_PARTS:
        raise Underivable(f"`{name}` of a date is not supported")
    return getattr(pd.to_datetime(values).dt, name)


def _numeric(function: Callable[[Any], Any]) -> Callable[[pd.Series], pd.Series]:
    return lambda values: function(values.astype(float))


_UNARY: dict[str, Callable[[pd.Series], pd.Series]] = {
    "~": lambda values: ~_truth(values),
    "neg": _numeric(np.negative),
    "abs": _numeric(np.abs),
    "log": _numeric(np.log),
    "log1p": _numeric(np.log1p),
    "exp": _numeric(np.exp),
    "sqrt": _numeric(np.sqrt),
    "isna": pd.isna,
    "notna": pd.notna,
}
_WITH_CONSTANTS: dict[str, Callable[..., pd.Series]] = {
    "isin": lambda values, wanted: values.isin(list(wanted)),
    "map": lambda values, pairs: values.map(dict(pairs)),
    "replace": _replace,
    "shift": lambda values, periods: values.shift(periods),
    "diff": lambda values, periods: _counted(values).diff(periods),
    "pct_change": lambda values, periods: values / values.shift(periods) - 1,
    "rolling": _rolling,
    "statistic": _statistic,
    "cut": lambda values, edges: pd.cut(values, list(edges), labels=False),
    "part": _date_part,
}
