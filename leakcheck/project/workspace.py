"""The project on disk: its files, its bounds, and its source text."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cache, cached_property
from hashlib import blake2b
from itertools import chain, takewhile
from pathlib import Path
from typing import Any

from leakcheck.core.errors import InputError
from leakcheck.core.places import Located, Place, Skipped
from leakcheck.project import discovery, ignoring
from leakcheck.project.bounds import Bounds, resolved
from leakcheck.project.code import Cell, CodeFile
from leakcheck.project.code_reading import code_bytes, is_query, read_code
from leakcheck.project.documents import DOCUMENT_ENDINGS, document_bytes, parse_document
from leakcheck.project.entries import Entries
from leakcheck.project.imports import Modules
from leakcheck.project.kept_sketches import KeptSketches
from leakcheck.project.launch_files import LaunchFiles
from leakcheck.project.locator import Locator
from leakcheck.project.named_stores import NamedStores
from leakcheck.project.overlay import DISK, Overlay
from leakcheck.project.ploomber_tasks import PloomberTask
from leakcheck.project.relevance import Relevance
from leakcheck.project.scripts import script_text
from leakcheck.project.survey import Survey


class Workspace:
    """Implements `flow.inputs.Files`. Every path that it gives is absolute, with links resolved.

    `paths` are those named on the command line; none means the whole root.
    `declared` are the dotted names of the calls that the settings declare.
    """

    def __init__(
        self,
        root: Path,
        paths: Sequence[Path] = (),
        *,
        data_dir: Path | None = None,
        exclude: Sequence[str] = (),
        also_exclude: Sequence[str] = (),
        working_dir: Path | None = None,
        overlay: Overlay = DISK,
        declared: Collection[str] = (),
    ) -> None:
        self.overlay = overlay
        self.root = resolved(root)
        working_dir = resolved(working_dir or Path.cwd())
        self._exclude = (
            *ignoring.exclusions(self.root, exclude),
            *ignoring.typed_exclusions(self.root, working_dir, also_exclude),
        )
        named = [resolved(path) for path in paths] or [self.root]
        self.paths = [path for path in dict.fromkeys(named) if not self.is_excluded(path)]
        self._named_prefixes = tuple(os.path.join(path, "") for path in self.paths)
        data_dir = data_dir and resolved(data_dir)
        self._bounds = Bounds(self.root, [*named, *([data_dir] if data_dir else [])])
        self._stores = NamedStores(self.paths, data_dir)
        self._survey = Survey(lambda: self._listing, overlay)
        self._locator = Locator(self._bounds, self._survey, self._stores, data_dir, working_dir)
        self._modules = Modules(self._bounds, lambda: self.code_files, overlay)
        self.sketches = KeptSketches(self._survey, declared)
        self._relevance = Relevance(self._survey, self._modules, self._bounds, self.sketches)
        self._examples: dict[Path, list[tuple[str, ...]]] = {}
        self._launch_files = LaunchFiles(
            lambda: self._listing.others, lambda: self.code_files, self.document
        )
        self._code: dict[Path, CodeFile | None] = {}
        self._damage: dict[Path, list[Skipped]] = {}
        self._unparsed = cache(self._read_unparsed)
        self._versions: dict[Path, bytes | None] = {}
        self._located: dict[tuple[str, Path, bool], Located | None] = {}
        self._documents: dict[Path, Any] = {}
        self._file_lines: dict[Path, dict[int | None, list[int]]] = {}

    @cached_property
    def _listing(self) -> discovery.Listing:
        return discovery.discover([self.root, *self.paths], self._exclude, self.overlay)

    @property
    def code_files(self) -> list[Path]:
        """The scripts and notebooks under the root and the named paths."""
        return self._listing.code

    @cached_property
    def tables(self) -> list[Path]:
        """Likewise the tables. A partitioned Parquet folder is one. Git-ignored ones are not."""
        return [*self._listing.tables, *self._stores.tables]

    @cached_property
    def other_files(self) -> list[Path]:
        """Likewise everything else, such as a README or a JSON file of scores."""
        return [Path(path) for path in self._listing.others]

    @cached_property
    def entries(self) -> list[Path]:
        """The code files that are worth interpreting, given the named paths."""
        if any(map(self.root.is_relative_to, self.paths)):
            chosen = self._entries.among(self.code_files)
        else:
            settings = (path for path in self._listing.others if path.endswith(DOCUMENT_ENDINGS))
            files = [*self.code_files, *self.tables, *map(Path, settings)]
            named = [*filter(self._is_under_named, files), *filter(os.path.isfile, self.paths)]
            above = {folder for path in self.paths for folder in path.parents}
            partitioned = [table for table in self.tables if table in above]
            chosen = self._entries.around([*named, *partitioned])
        # A named file is always read, so that damage to it is reported.
        chosen.update(self.paths)
        return [path for path in self.code_files if path in chosen]

    def entries_around(self, files: Collection[Path]) -> list[Path]:
        """Those that a change to these files can affect, and those that feed them."""
        chosen = self._entries.around(list(files)).union(files)
        return [path for path in self.code_files if path in chosen]

    @cached_property
    def _entries(self) -> Entries:
        return Entries(
            self._survey, self._modules, self._bounds, self._launch_files, self._relevance
        )

    @property
    def skipped(self) -> list[Skipped]:
        """The folders, files and cells that were needed so far and could not be read."""
        return [*self._listing.skipped, *chain(*self._damage.values())]

    def start_from(self, other: Workspace) -> None:
        """Of the same files, at the same moment."""
        self._survey.start_from(other._survey)

    def forget_uses(self) -> None:
        """As if no file had been needed yet."""
        for path in self._damage:
            del self._code[path]
        self._damage.clear()

    def may_read(self, path: Path) -> bool:
        """Whether it lies under the root, a named path or the data folder, links resolved."""
        return self._bounds.may_read(path)

    def confirm_stores(self) -> None:
        """Raise `StoreError` if a store has failed, even for a step that carried on without it."""
        for top in self._stores.tops:
            top.exists()

    def is_named(self, path: Path) -> bool:
        """Whether it is a named path or lies under one, and is not excluded."""
        return self._is_under_named(path) and not self.is_excluded(path)

    def _is_under_named(self, path: Path) -> bool:
        return os.path.join(path, "").startswith(self._named_prefixes)

    def is_excluded(self, path: Path) -> bool:
        """Whether `exclude` or `--exclude` covers it."""
        return ignoring.covers(self._exclude, path)

    def project_of(self, path: Path) -> Path:
        """The folder of the project that a file belongs to: one root can hold several."""
        return self._bounds.project_of(path)

    def code_bytes(self, path: Path) -> bytes:
        """A script or a notebook as it is stored. Raises `InputError` if it cannot be had."""
        return code_bytes(path, self.overlay)

    def code_size(self, path: Path) -> int:
        """Without a notebook's outputs."""
        return len(self._survey.texts.get(path) or b"")

    def imports(self, path: Path) -> set[Path]:
        """The project's files that it seems to import, by a search of its text."""
        return self._entries.imports(path)

    def code(self, path: Path) -> CodeFile | None:
        if path not in self._code:
            self._code[path] = code = None
            try:
                if (data := self._contents(path)) is not None:
                    self._code[path] = code = read_code(path, data)
            except InputError as error:
                self._damage[path] = [Skipped("code", Place(path), str(error), unreadable=True)]
            if code and code.skipped:
                self._damage[path] = code.skipped
        return self._code[path]

    def damage(self, path: Path) -> list[Skipped]:
        self.code(path)
        return self._damage.get(path, [])

    def version(self, path: Path) -> bytes | None:
        if path not in self._versions and self.overlay.is_file(path):
            with suppress(InputError):
                self._contents(path)
        return self._versions.get(path)

    def _contents(self, path: Path) -> bytes | None:
        """Its version is that of these very bytes, even if the file is being edited."""
        self._versions[path] = None
        if not self.may_read(path) or os.path.isdir(path):
            return None
        data = self.code_bytes(path)
        self._versions[path] = blake2b(data, digest_size=16).digest()
        return data

    def is_sifted(self, entry: Path) -> bool:
        return self._relevance.is_sifted(entry)

    def idle(self, entry: Path) -> frozenset[str]:
        return self._relevance.idle(entry)

    def may_use_ml_library(self, entry: Path) -> bool:
        return self._relevance.may_use_ml_library(entry)

    def module(self, dotted: str, importer: Path, level: int = 0) -> Path | None:
        return self._modules.find(dotted, importer, level)

    def locate(self, written: str, near: Path, *, writing: bool = False) -> Located | None:
        """A file that the code is `writing` is never guessed from its base name."""
        key = written, near.parent, writing
        if key not in self._located:
            self._located[key] = self._locator.locate(written, near, writing)
        return self._located[key]

    def matching(self, pattern: str, near: Path) -> list[str]:
        return self._locator.matching(pattern, near)

    def command_lines(self, script: Path) -> list[tuple[str, ...]]:
        lines = self._launch_files.command_lines(script)
        return [words for origin, words in lines if self.locate(str(origin), script)]

    def examples(self, script: Path) -> list[tuple[str, ...]]:
        if script not in self._examples:
            found = (self.locate(str(up / "README.md"), script) for up in script.parents[:3])
            readmes = (each.path for each in found if each and each.exists and not each.guessed)
            shown = (self._launch_files.examples(script, readme) for readme in readmes)
            self._examples[script] = next(filter(None, shown), [])
        return self._examples[script]

    def tasks(self, script: Path) -> list[PloomberTask]:
        tasks = self._launch_files.tasks(script)
        return [task for task in tasks if self.locate(str(task.origin), script)]

    def leading_comments(self, path: Path) -> str:
        text = (document_bytes(path, self.overlay) or b"").decode("utf-8-sig", "replace")
        return "\n".join(takewhile(lambda line: line.strip()[:1] in "#", text.splitlines()))

    def mentioning(self, pattern: str, near: Path) -> list[Path]:
        project, sought = self.project_of(near), re.compile(pattern.encode()).search
        paths = (path for path, text in self._survey.texts.items() if text and sought(text))
        return [path for path in paths if path.suffix == ".py" and self.project_of(path) == project]

    def are_copies(self, first: Path, second: Path) -> bool:
        try:
            return filecmp.cmp(first, second, shallow=False)
        except OSError:
            return False

    def document(self, path: Path) -> Any:
        if path not in self._documents:
            self._documents[path] = None
            with suppress(InputError):
                if self.overlay.is_file(path) and (data := self._contents(path)) is not None:
                    self._documents[path] = parse_document(path, data)
        return self._documents[path]

    def cell(self, place: Place) -> Cell | None:
        """The cell, or the whole script, that holds a place. None for a table."""
        is_code = place.path.name.lower().endswith(discovery.CODE_ENDINGS) or is_query(place.path)
        code = self.code(place.path) if is_code else None
        cells = code.cells if code else []
        return next((cell for cell in cells if cell.number == place.cell), None)

    def source_line(self, place: Place) -> str | None:
        """The line as the user wrote it, without its line break. Secrets are not masked."""
        is_script = place.path.name.lower().endswith(".py") and place.path not in self._code
        cell = self._unparsed(place.path) if is_script else self.cell(place)
        if cell is None or place.line is None or not 0 < place.line <= len(cell.lines):
            return None
        return cell.lines[place.line - 1]

    def _read_unparsed(self, script: Path) -> Cell | None:
        with suppress(InputError):
            if (data := self._contents(script)) is not None:
                return Cell(None, script_text(data), None)
        return None

    def file_line(self, place: Place) -> int | None:
        """The line in the file on disk: in a notebook, that of the JSON which holds the code."""
        code = self.code(place.path) if place.cell else None
        if code is None:
            return place.line
        if place.path not in self._file_lines:
            from leakcheck.project.notebooks import lines_in_file

            self._file_lines[place.path] = lines_in_file(self.code_bytes(place.path), code.cells)
        lines = self._file_lines[place.path].get(place.cell)
        return lines[min(place.line or 1, len(lines)) - 1] if lines else None
