"""Names for a table and for the rows of it that a model uses. Nothing here opens a file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from leakcheck.flow.terms import Formula
from leakcheck.places import InputError


class TableError(InputError):
    """A table that cannot be read. `reason` names the cause, without the path."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path.name}: {reason}")
        self.path = path
        self.reason = reason


class AbsentTable(TableError):
    """The checkout lacks the data: there is no file, or only a pointer to it."""


class Table(NamedTuple):
    """A file, or a folder of partitions, with read options by pandas' names."""

    path: Path
    options: Mapping[str, Any] = {}


class Schema(NamedTuple):
    """Every column of the file, whatever `usecols` and `index_col` say."""

    dtypes: dict[str, str | None]  # `int`, `float`, `bool`, `text` or `date`; None if nested
    index: tuple[str, ...] = ()  # those that pandas restores as the index
    remarks: tuple[str, ...] = ()  # what could not be read, or not without guessing


class View(NamedTuple):
    """The rows of a table that pass every condition."""

    table: Table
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
