"""One check of a folder's open files, and where its places are in the editor."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from leakcheck.core.edits import Fix
from leakcheck.core.errors import InputError, describe
from leakcheck.core.places import Place, Skipped
from leakcheck.engine import commands
from leakcheck.engine.fixing import Fixer
from leakcheck.engine.intake import Intake, read_data
from leakcheck.engine.job import Job, Traces
from leakcheck.engine.result import Result
from leakcheck.facts.findings import Finding
from leakcheck.output.locations import characters
from leakcheck.project.overlay import Overlay
from leakcheck.server.background_reads import ReadMemory
from leakcheck.server.buffers import Buffer


class FolderCheck:
    """As the pre-commit hook does, it reports what the files cause anywhere in the project."""

    def __init__(
        self,
        folder: Path,
        buffers: Sequence[Buffer],
        memory: ReadMemory,
        traces: Traces,
        codec: PositionCodec,
    ) -> None:
        self._memory, self._traces, self._codec = memory, traces, codec
        self._started = time.time()
        self.texts = {(b.path, cell): text for b in buffers for cell, text in b.by_cell()}
        self._open = {buffer.path for buffer in buffers}
        self._read: list[tuple[Job, Intake]] = []
        with memory.postponing() as self.postponed:
            try:
                self.result = self._checked(folder, buffers)
            except Exception as error:
                is_input = isinstance(error, InputError | OSError)
                cause = str(error) if is_input else f"internal error: {describe(error)}"
                self.result = self._refusal(folder, cause)

    def _checked(self, folder: Path, buffers: Sequence[Buffer]) -> Result:
        if not buffers:
            return Result("check", folder, folder)
        overlay = Overlay({buffer.path: buffer.contents() for buffer in buffers})
        options = commands.Options(hook=True, overlay=overlay, cwd=folder, traces=self._traces)
        self._read = commands.read_projects("check", sorted(self._open), options)
        return commands.finish(self._read, options)

    def _refusal(self, folder: Path, cause: str) -> Result:
        skipped = [Skipped("code", Place(path), cause, unreadable=True) for path in self._open]
        return Result("check", folder, folder, skipped=skipped, failures=skipped)

    def read_tables(self) -> None:
        """Make the reads that were put off, and those that their answers lead to."""
        headers = [read for read in self.postponed if read.is_header]
        for job, intake in () if headers else self._read:
            again = Job("check", job.settings, job.scope.anew(job.settings), job.cwd)
            with self._memory.reading(), suppress(InputError):  # the next check reports it
                read_data(again, intake.project.facts)
        self._memory.catch_up(headers or self.postponed)

    def fix(self, finding: Finding) -> Fix | None:
        """None while tables are being read, since a fix is checked against them."""
        if self.postponed:
            return None
        for job, fixer in self._fixers:
            if not job.scope.holds(finding):
                continue
            with self._memory.reading():
                if fix := fixer.fix(finding):
                    return fix
        return None

    @cached_property
    def _fixers(self) -> list[tuple[Job, Fixer]]:
        def fixer(job: Job) -> Fixer:
            return Fixer(job, lambda path: self._can_edit(path) and not job.scope.is_excluded(path))

        return [(job, fixer(job)) for job, _ in self._read]

    def _can_edit(self, path: Path) -> bool:
        """A closed notebook has no cells to address, and a closed script may have changed since."""
        if path in self._open:
            return True
        return path.suffix == ".py" and path.is_file() and path.stat().st_mtime <= self._started

    def location(self, place: Place) -> types.Location:
        """A place with no span takes its line, and one with no line the start of its file."""
        text = self.texts.get((place.path, place.cell))
        if not text and place.cell is None:
            cells = (each for (path, _), each in self.texts.items() if path == place.path)
            text = next(cells, None)
        uri = text.uri if text else place.path.as_uri()
        if place.line is None or (place.cell and not text):
            line = None if text else self.result.sources.file_line(place)
            start = types.Position((line or 1) - 1, 0)
            return types.Location(uri, types.Range(start, start))
        start = self._position(place, place.line, place.column or 0)
        end = self._position(place, place.end_line or place.line, place.end_column)
        return types.Location(uri, types.Range(start, end))

    def _position(self, place: Place, line: int, column: int | None) -> types.Position:
        source = self.result.sources.source_line(place._replace(line=line)) or ""
        before = source if column is None else source[: characters(source, column)]
        return types.Position(line - 1, self._codec.client_num_units(before))

    def meets(self, place: Place, uri: str, chosen: types.Range) -> bool:
        """Whether the place shares a line with what the user chose."""
        at = self.location(place)
        first, last = at.range.start.line, at.range.end.line
        return at.uri == uri and first <= chosen.end.line and chosen.start.line <= last
