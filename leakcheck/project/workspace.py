"""The project on disk: its files, its bounds, and its source text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from leakcheck.flow.inputs import Located
from leakcheck.places import InputError, Place, Skipped
from leakcheck.project import discovery
from leakcheck.project.code import Cell, CodeFile
from leakcheck.project.documents import read_document
from leakcheck.project.locator import Locator, resolved
from leakcheck.project.modules import Modules
from leakcheck.project.reading import read_code


class Workspace:
    """Implements `flow.inputs.Files`. Every path that it gives is absolute, with links resolved.

    `paths` are those named on the command line; none means the whole root.
    """

    def __init__(
        self,
        root: Path,
        paths: Sequence[Path] = (),
        *,
        data_dir: Path | None = None,
        exclude: Sequence[str] = (),
        working_dir: Path | None = None,
    ) -> None:
        self.root = resolved(root)
        self._exclude = discovery.exclusions(self.root, exclude)
        named = [resolved(path) for path in paths] or [self.root]
        self.paths = [path for path in dict.fromkeys(named) if not self.is_excluded(path)]
        self._locator = Locator(
            self.root,
            named,
            resolved(data_dir) if data_dir else None,
            resolved(working_dir or Path.cwd()),
        )
        self._modules = Modules(self._locator, lambda: self.code_files)
        self._code: dict[Path, CodeFile | None] = {}
        self._unreadable: list[Skipped] = []
        self._located: dict[tuple[str, Path], Located | None] = {}
        self._documents: dict[Path, Any] = {}

    @cached_property
    def _listing(self) -> discovery.Listing:
        return discovery.discover([self.root, *self.paths], self._exclude)

    @property
    def code_files(self) -> list[Path]:
        """The scripts and notebooks under the root and the named paths."""
        return self._listing.code

    @property
    def tables(self) -> list[Path]:
        """Likewise the tables. A partitioned Parquet folder is one. Git-ignored ones are not."""
        return self._listing.tables

    @cached_property
    def other_files(self) -> list[Path]:
        """Likewise everything else, such as a README or a JSON file of scores."""
        return [Path(path) for path in self._listing.others]

    @cached_property
    def entries(self) -> list[Path]:
        """The code files that are worth interpreting."""
        return self.code_files

    @property
    def skipped(self) -> list[Skipped]:
        """The folders, files and cells that were needed so far and could not be read."""
        cells = [skip for code in self._code.values() if code for skip in code.skipped]
        return [*self._listing.skipped, *self._unreadable, *cells]

    def may_read(self, path: Path) -> bool:
        """Whether it lies under the root, a named path or the data folder, links resolved."""
        return self._locator.may_read(path)

    def is_named(self, path: Path) -> bool:
        """Whether it is a named path or lies under one, and is not excluded."""
        return any(map(path.is_relative_to, self.paths)) and not self.is_excluded(path)

    def is_excluded(self, path: Path) -> bool:
        """Whether the `exclude` setting covers it."""
        return bool(self._exclude) and discovery.leaves_out(
            self._exclude, str(path), os.path.isdir(path)
        )

    def code(self, path: Path) -> CodeFile | None:
        if path not in self._code:
            self._code[path] = None
            if self.may_read(path) and not os.path.isdir(path):
                try:
                    self._code[path] = read_code(path)
                except InputError as error:
                    self._unreadable.append(Skipped(Place(path), str(error), unreadable=True))
        return self._code[path]

    def module(self, dotted: str, importer: Path, level: int = 0) -> Path | None:
        return self._modules.find(dotted, importer, level)

    def locate(self, written: str, near: Path) -> Located | None:
        key = written, near.parent
        if key not in self._located:
            self._located[key] = self._locator.locate(written, near)
        return self._located[key]

    def document(self, path: Path) -> Any:
        if path not in self._documents:
            self._documents[path] = read_document(path) if self.may_read(path) else None
        return self._documents[path]

    def cell(self, place: Place) -> Cell | None:
        """The cell, or the whole script, that holds a place. None for a table."""
        is_code = place.path.name.lower().endswith(discovery.CODE_ENDINGS)
        code = self.code(place.path) if is_code else None
        cells = code.cells if code else []
        return next((cell for cell in cells if cell.number == place.cell), None)

    def source_line(self, place: Place) -> str | None:
        """The line as the user wrote it, without its line break. Secrets are not masked."""
        cell = self.cell(place)
        if cell is None or place.line is None or not 0 < place.line <= len(cell.lines):
            return None
        return cell.lines[place.line - 1]

    def file_line(self, place: Place) -> int | None:
        """The line in the file on disk: in a notebook, that of the JSON which holds the code."""
        return place.line

    def statement_comments(self, place: Place) -> list[str]:
        """The comments on the statement at a place, and on the lines right above it.

        Of a compound statement, only the header counts.
        """
        line = self.source_line(place) or ""
        return [line[line.index("#") :]] if "#" in line else []
