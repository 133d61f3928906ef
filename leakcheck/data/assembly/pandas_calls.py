"""The calls that a recipe may make. None of them reads, writes, or runs the project's text."""

from __future__ import annotations

import datetime
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from leakcheck.core.regexes import is_quick
from leakcheck.facts import recipes
from leakcheck.facts.terms import COMPARISONS, OPERATORS, Call, Reference

MAX_CELLS = 50_000_000
REDUCTIONS = frozenset(
    "mean median std var sem min max sum prod count size nunique first last quantile skew any all "
    "idxmin idxmax".split()
)
ALONG_ROWS = frozenset(
    "shift diff pct_change ffill bfill interpolate cumsum cumprod cummax cummin cumcount rank "
    "rolling expanding ewm".split()
)
CHOOSES_ROWS = frozenset(
    "sort_values sort_index dropna drop_duplicates head tail sample nlargest nsmallest".split()
)
KEEPS_POSITIONS = frozenset(
    "reset_index set_index set_axis rename rename_axis to_frame to_numpy values droplevel".split()
)
_TAKES_FUNCTIONS = frozenset("agg aggregate transform apply pivot_table crosstab".split())
_TAKES_PATTERN = frozenset("contains startswith endswith split replace filter".split())
_METHODS = (
    REDUCTIONS | ALONG_ROWS | CHOOSES_ROWS | KEEPS_POSITIONS | _TAKES_FUNCTIONS | _TAKES_PATTERN
) | frozenset(
    "copy drop astype fillna map where mask clip round abs isin between isna notna isnull "
    "notnull duplicated combine_first merge join groupby resample ngroup value_counts unstack "
    "pivot melt reindex asfreq add_prefix add_suffix select_dtypes unique tolist to_dict mode "
    "add sub mul div truediv floordiv mod eq ne lt le gt ge lower upper strip len get slice "
    "total_seconds normalize floor ceil to_period to_timestamp isocalendar day_name date "
    "tz_localize tz_convert corr corrwith difference intersection union to_list reshape ravel "
    "flatten squeeze toarray argmax argmin argsort title capitalize lstrip rstrip isdigit "
    "extract month_name weekday keys pow infer_objects align tocsr factorize".split()
)
_OF_PLAIN_VALUES = frozenset(
    "lower upper strip lstrip rstrip title capitalize isdigit split startswith endswith replace "
    "count get keys copy join".split()
)
_ATTRIBUTES = frozenset(
    "loc iloc index values str dt cat codes days seconds date year quarter month week day "
    "dayofweek day_of_week weekday dayofyear day_of_year hour minute is_month_end "
    "is_month_start columns shape dtype dtypes T size".split()
)
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module, names in {
        pd: "merge merge_asof concat to_datetime to_numeric to_timedelta cut qcut get_dummies isna "
        "notna isnull notnull crosstab pivot_table DataFrame Series Timestamp Timedelta DateOffset "
        "Grouper NamedAgg Categorical factorize",
        np: "log log1p log2 log10 exp expm1 sqrt abs sign sin cos floor ceil round clip where "
        "select minimum maximum isnan timedelta64 array asarray ravel reshape hstack vstack "
        "column_stack concatenate mean median std var min max sum nanmean nanmedian nanstd "
        "percentile quantile argmax argsort square power tanh cbrt radians nan_to_num isinf "
        "isfinite arange linspace logspace unique split array_split",
        datetime: "timedelta",
        re: "sub findall",
    }.items()
    for name in names.split()
} | {f"builtins.{each.__name__}": each for each in (len, abs, round, int, float, list, sorted)}
_FUNCTIONS |= {f"builtins.{each.__name__}": each for each in (str, bool, min, max, isinstance)}
_FUNCTIONS |= {
    f"pandas.api.types.{name}": getattr(pd.api.types, name)
    for name in ("is_numeric_dtype", "is_object_dtype", "is_string_dtype", "is_float_dtype")
}
_TYPES = {f"builtins.{kind.__name__}": kind for kind in (int, float, bool, str, object)} | {
    f"numpy.{name}": getattr(np, name)
    for name in "int8 int16 int32 int64 uint8 float32 float64 number nan inf pi".split()
}
_DURATIONS = (datetime.timedelta, np.timedelta64, pd.DateOffset)


class Refused(Exception):
    """A step cannot be carried out exactly. The message says why, and holds no data."""


class Unlisted(Refused):
    """A pass of a loop is for a column that is not in the loop's list."""


def constant(value: Reference | Call) -> Any:
    """A type, a function or an object that the code passes."""
    if isinstance(value, Call):
        return call(value.name, value.args, value.kwargs)
    package, _, name = value.name.rpartition(".")
    if package in ("numpy", "builtins", "pandas.Series") and name in REDUCTIONS - {"std", "var"}:
        return name
    if value.name in _TYPES or value.name in _FUNCTIONS:
        return _TYPES.get(value.name) or _FUNCTIONS[value.name]
    raise Refused(f"`{name}` is not carried out")


def call(op: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    name = op.removesuffix("()").rpartition(".")[2]
    _check(name, args, kwargs)
    if op in _FUNCTIONS:
        return _FUNCTIONS[op](*args, **kwargs)
    if op == f"{name}()" and name in (
        _OF_PLAIN_VALUES if type(args[0]) in (str, dict) else _METHODS
    ):
        return getattr(args[0], name)(*args[1:], **kwargs)
    if op in _ATTRIBUTES:
        return getattr(args[0], op)
    if op.isidentifier() and op not in _SYNTAX and op in getattr(args[0], "keys", tuple)():
        return args[0][op]  # a row's or a frame's column
    if op in COMPARISONS or op in OPERATORS:
        return _operate(op, *args)
    if op in _SYNTAX:
        return _SYNTAX[op](*args, **kwargs)
    raise Refused(f"`{name}` is not carried out")


def _check(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
    if name in _TAKES_FUNCTIONS:  # pandas calls any method that a text names
        given = [kwargs.get("aggfunc"), *args[4:5]]
        if name not in ("pivot_table", "crosstab"):
            named = (v[-1] if isinstance(v, tuple) else v for v in kwargs.values())
            given = [*args[1:2], *(getattr(each, "aggfunc", each) for each in named)]
        if not _are_statistics(given):
            raise Refused(f"the function that `{name}` is given is not carried out")
    texts = [
        each
        for each in (*args[1:], *kwargs.values())
        if not hasattr(each, "index") or isinstance(each, str | list)
    ]
    is_pattern = name in ("contains", "split", "extract", "count") or kwargs.get("regex")
    if starts_with_one := name in ("sub", "findall") and isinstance(args[0], str):
        texts = [args[0]]
    if (is_pattern or starts_with_one) and not all(is_quick(str(text)) for text in texts):
        raise Refused(f"the pattern of `{name}` is not matched")
    if name == "get_dummies" and len(args[0]) * np.sum(_texts(args[0]).nunique()) > MAX_CELLS:
        raise Refused("`get_dummies` makes too large a table")
    if name == "toarray" and np.prod(args[0].shape) > MAX_CELLS:
        raise Refused("`toarray` makes too large a table")
    if name in ("arange", "linspace", "logspace") and _count(name, *args, **kwargs) > MAX_CELLS:
        raise Refused(f"`{name}` makes too many numbers")
    if name in ("mul", "pow") and not all(map(_is_quantity, args)):
        raise Refused("text is not multiplied")


def _count(name: str, start: float, stop: float = 0, third: float = 1, **options: Any) -> float:
    if name == "arange":
        return float(abs((stop - start) / options.get("step", third)))
    return float(options.get("num", third))


def _texts(table: Any) -> Any:
    return table.select_dtypes(exclude=["number", "datetime"]) if table.ndim > 1 else table


def _are_statistics(given: Any) -> bool:
    if isinstance(given, dict | list | tuple):
        return all(map(_are_statistics, given.values() if isinstance(given, dict) else given))
    return not isinstance(given, str) or given in REDUCTIONS | ALONG_ROWS | {"index", "columns"}


def trimmed(op: str, args: Sequence[Any]) -> Sequence[Any]:
    """The checks read tables with their text trimmed, so the code's `" >50K"` must be too."""
    is_matched = op in (
        "map()",
        "replace()",
        "isin()",
        "eq()",
        "ne()",
        "in",
        "not in",
        *COMPARISONS,
    )
    return list(map(_trim, args)) if is_matched else args


def _trim(value: Any) -> Any:
    if isinstance(value, dict):
        return {_trim(key): item for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_trim, value))
    return value.strip() if isinstance(value, str) else value


def _is_quantity(value: Any) -> bool:
    if isinstance(value, pd.DataFrame):
        return all(dtype.kind in "biufm" for dtype in value.dtypes)
    return isinstance(value, (Real, *_DURATIONS)) or np.asarray(value).dtype.kind in "biufm"


def _operate(op: str, left: Any, right: Any) -> Any:
    if _is_time(left) or _is_time(right):  # the interpreter keeps a date as its text
        left, right = (pd.Timestamp(v) if isinstance(v, str) else v for v in (left, right))
    if op in ("*", "**", "%") and not (_is_quantity(left) and _is_quantity(right)):
        raise Refused("text is not multiplied")
    if op == "**" and isinstance(left, int):
        left = float(left)  # or it may take all memory and time
    return (COMPARISONS | OPERATORS)[op](left, right)


def _is_time(value: Any) -> bool:
    kind = getattr(getattr(value, "dtype", None), "kind", "")
    return kind == "M" or isinstance(value, (datetime.date, *_DURATIONS))


def _listed(name: str, names: Any, followed: list[str]) -> str:
    if not set(names) <= set(followed):
        raise Refused("a loop is over more columns than were followed")
    if name not in set(names):
        raise Unlisted(f"`{name}` is not among the columns of a loop")
    return name


def _each(items: Any, make: Callable[[Any], Any], *tests: Callable[[Any], Any]) -> list[Any]:
    return [make(item) for item in items if all(test(item) for test in tests)]


def seeded(options: Mapping[str, Any]) -> dict[str, Any]:
    return {**options, "random_state": options.get("random_state") or 0}


def split_side(table: Any, side: int, **options: Any) -> Any:
    from sklearn.model_selection import train_test_split

    return train_test_split(table, **seeded(options))[side]


_SYNTAX: dict[str, Callable[..., Any]] = {
    recipes.GET: operator.getitem,
    recipes.SLICE: slice,
    "~": operator.invert,
    "not": operator.not_,
    "in": lambda item, items: item in items,
    "not in": lambda item, items: item not in items,
    "is": operator.is_,
    "is not": operator.is_not,
    "append()": lambda items, item: [*items, item],
    "extend()": lambda items, more: [*items, *more],
    "remove()": lambda items, item: [each for each in items if each != item],
    recipes.IF: lambda test, yes, no: yes if test else no,
    recipes.EACH: _each,
    recipes.ITEM: lambda at, op, *args, **kwargs: call(op, args, kwargs)[at],
    recipes.MOVE: lambda table, name, at: table[table.columns.drop(name).insert(at, name)],
    recipes.LISTED: _listed,
    recipes.SPLIT: split_side,
}
