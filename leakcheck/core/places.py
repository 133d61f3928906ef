"""Where something is in a project, and what was passed over there."""

from pathlib import Path
from typing import Literal, NamedTuple


class Place(NamedTuple):
    """A span of a file. In a notebook, `cell` counts from 1 and lines are within the cell.

    `path` is absolute. `line` is None for a whole file. Columns are UTF-8 offsets, as in `ast`.
    """

    path: Path
    line: int | None = None
    cell: int | None = None
    column: int | None = None
    end_line: int | None = None
    end_column: int | None = None

    @property
    def order(self) -> tuple[str, int, int, int]:
        return str(self.path), self.cell or 0, self.line or 0, self.column or 0


class Skipped(NamedTuple):
    """Something that could not be checked. `unreadable` marks a file that gave nothing at all.

    `kind` is `model` (seen, not followed), `code` (a file, cell or entry point), `data` or `claim`.
    """

    kind: Literal["model", "code", "data", "claim"]
    place: Place
    reason: str
    unreadable: bool = False


class Located(NamedTuple):
    """A file that the code names."""

    path: Path  # where the file is, or else where it would be
    exists: bool
    guessed: bool = False  # only its base name matched
