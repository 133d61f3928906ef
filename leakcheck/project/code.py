"""A script or a notebook, parsed."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from leakcheck.core.places import Skipped


@dataclass
class Cell:
    """A notebook's code cell, or a whole script. Line numbers in `tree` match `source`."""

    number: int | None  # counts all of a notebook's cells from 1; None for a script
    source: str  # as the user wrote it
    tree: ast.Module | None  # None if it is broken
    output: str = ""  # stored output, as plain text
    html: str = ""  # stored HTML tables
    execution_count: int | None = None

    @cached_property
    def lines(self) -> list[str]:
        return self.source.split("\n")


@dataclass
class CodeFile:
    path: Path
    cells: list[Cell]
    is_notebook: bool = False
    skipped: list[Skipped] = field(default_factory=list)
