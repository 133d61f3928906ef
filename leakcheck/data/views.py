"""Names for a table and for the rows of it that a model uses. Nothing here opens a file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.terms import Formula


class TableError(InputError):
    """A table that cannot be read. `reason` names the cause, without the path."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path.name}: {reason}")
        self.path = path
        self.reason = reason

    def __reduce__(self) -> tuple[type, tuple[Path, str]]:
        return type(self), (self.path, self.reason)


class OutOfReach(TableError):
    """A task cannot open the file that it was sent to read, or finds another in its place."""


class AbsentTable(TableError):
    """The checkout lacks the data: there is no file, or only a pointer to it."""


class UnfitFormula(TableError):
    """The code's label or row filter cannot be computed on the table as it is stored."""


class Unassembled(TableError):
    """A step on the way from the files to the model cannot be carried out."""


class Assembly(NamedTuple):
    """The rows of `base`, with the columns made on the way to it and to each of `later`."""

    base: Recipe
    later: tuple[Recipe, ...] = ()


class TableRef(NamedTuple):
    """A file, or a folder of partitions, with read options by pandas' names."""

    path: Path
    options: Mapping[str, Any] = {}
    members: tuple[Path, ...] = ()  # files that the code stacks; `path` then only names them
    assembly: Assembly | None = None  # the table is this, and `path` is where its rows come from

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.members or (self.path,)

    @property
    def files(self) -> tuple[Path, ...]:
        """All that are read to make it."""
        steps = (self.assembly.base, *self.assembly.later) if self.assembly else ()
        joined = sorted({path for step in steps for path in step.files})
        return tuple(dict.fromkeys((*self.paths, *joined)))


class Schema(NamedTuple):
    """Every column of the file, whatever `usecols` and `index_col` say."""

    dtypes: dict[str, str | None]  # `int`, `float`, `bool`, `text` or `date`; None if nested
    index_columns: tuple[str, ...] = ()  # those that pandas restores as the index
    remarks: Mapping[str, str] = {}  # by column: why it cannot be read, or not without guessing

    def to_json(self) -> dict[str, Any]:
        return {"columns": self.dtypes, "index": self.index_columns, "remarks": self.remarks}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Schema:
        return cls(dict(data["columns"]), tuple(data["index"]), dict(data["remarks"]))


class View(NamedTuple):
    """The rows of a table that pass every condition."""

    table: TableRef
    conditions: tuple[Formula, ...] = ()
    distinct: bool = False  # repeats of a row are dropped


class Subject(NamedTuple):
    """What is to be learned from a view."""

    name: str | None = None  # the label's
    formula: Formula | None = None  # set where the code derives the label
    task: str | None = None
    group: str | None = None
    time: str | None = None


class Stretch(NamedTuple):
    """A view's rows from `start` up to `stop`, counted from 0, or else all the others."""

    start: int = 0
    stop: int | None = None
    inverted: bool = False


class Pairing(NamedTuple):
    """Training rows and held-out rows. Either the views differ, or stretches cut one view."""

    train: View
    test: View
    stretches: tuple[Stretch, Stretch] | None = None

    @property
    def side_columns(self) -> frozenset[str]:
        """The columns that say which side a row is on."""
        ours, theirs = self.train.conditions, self.test.conditions
        differing = (c for c in (*ours, *theirs) if (c in ours) != (c in theirs))
        return frozenset(name for condition in differing for name in condition.columns)


class Sample(NamedTuple):
    frame: Any  # a pandas DataFrame in file order, whose index holds row numbers from 1
    table_rows: int
