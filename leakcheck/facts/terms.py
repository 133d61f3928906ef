"""Plain descriptions of what the code computes, for rules to read and replay to rebuild."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from leakcheck.facts.recipes import Recipe

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv,
    "//": operator.floordiv, "%": operator.mod, "**": operator.pow, "&": operator.and_,
    "|": operator.or_,
}  # fmt: skip
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge,
}  # fmt: skip


class Opaque:
    """An argument whose value the code does not reveal."""

    def __repr__(self) -> str:
        return "OPAQUE"

    __reduce__ = __repr__  # so that there is only ever one


OPAQUE = Opaque()


class Token(NamedTuple):
    """Stands for something of which only its identity is known."""

    serial: int


class Call(NamedTuple):
    """A library class or function with its arguments.

    `name` is dotted as the code imports it, such as `sklearn.svm.SVC`. An argument is a constant,
    a list, tuple or dict of arguments, another `Call`, a `Reference` or `OPAQUE`.
    """

    name: str
    args: tuple[Any, ...] = ()
    kwargs: Mapping[str, Any] = {}

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


class Reference(NamedTuple):
    """A library function or class that is passed, not called: `chi2` in `SelectKBest(chi2)`."""

    name: str


class Formula(NamedTuple):
    """How a column or a mask comes from the source table's own columns.

    | `op` | `args` |
    |---|---|
    | `column` | its name in the file |
    | `built` | its title in the assembled table, then the `Recipe` that makes it |
    | `constant` | the value |
    | `+ - * / // % ** == != < <= > >= & \\|` | two formulas |
    | `~ neg abs log log1p exp sqrt isna notna` | one formula |
    | `isin`, `map`, `replace` | a formula, then a tuple of values or of (old, new) pairs |
    | `fillna` | two formulas |
    | `where` | three formulas: the condition, then the values for true and false |
    | `shift`, `diff`, `pct_change` | a formula, then the number of periods |
    | `cut` | a formula, then a tuple of edges |
    | `statistic` | a formula, then the statistic's name |
    | `part` | a formula, then a part of a date, such as `hour` |
    | `rolling` | a formula, the window, the statistic's name, and whether it is centred |
    """

    op: str
    args: tuple[Any, ...]

    @property
    def columns(self) -> frozenset[str]:
        if self.op in ("column", "built"):
            return frozenset(self.args[:1])
        parts = (arg.columns for arg in self.args if isinstance(arg, Formula))
        return frozenset().union(*parts)

    @property
    def built(self) -> tuple[Recipe, ...]:
        """The recipes of the columns in it that are no file's."""
        if self.op == "built":
            return self.args[1:]
        return tuple(each for arg in self.args if isinstance(arg, Formula) for each in arg.built)
