"""Places as the outputs show them."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leakcheck.core import gate
from leakcheck.core.places import Place
from leakcheck.core.store_paths import relative_name

if TYPE_CHECKING:
    from leakcheck.engine.result import Result
    from leakcheck.facts.rows import Source

LONGEST_LINE = 200  # a longer one is cut down to the part around its span


class Presenter:
    def __init__(self, result: Result) -> None:
        self._sources = result.sources
        self._cwd = result.cwd
        self._worked_out = _worked_out_paths(result)
        self.path = cache(self._relative)

    def _relative(self, path: Path) -> str:
        if source := self._worked_out.get(path):
            return self._relative(source.shown_path) if source.shown_path else source.name
        return relative_name(path, self._cwd).as_posix()

    def place(self, place: Place) -> dict[str, Any]:
        return {"path": self.path(place.path), "cell": place.cell, "line": place.line}

    def step(self, place: Place, note: str) -> dict[str, Any]:
        return {**self.place(place), "note": note, **self.excerpt(place)}

    def excerpt(self, place: Place, *, quote: bool = True) -> dict[str, Any]:
        """The masked source line, the span within it in characters, and its line on disk."""
        file_line = self._sources.file_line(place)
        line = self._sources.source_line(place) if quote else None
        if line is None:
            return {"file_line": file_line, "source": None, "start": None, "end": None}
        line = line.rstrip()
        start, end = len(line) - len(line.lstrip()), len(line)
        if place.column is not None:
            start = characters(line, place.column)
            if place.end_column is not None and place.end_line in (None, place.line):
                end = characters(line, place.end_column)
        source: str = gate.masked(line)
        start, end = gate.masked_offset(line, start), gate.masked_offset(line, end)
        if len(source) > LONGEST_LINE:
            first = max(0, start - LONGEST_LINE // 4)
            before = "…" if first else ""
            after = "…" if first + LONGEST_LINE < len(source) else ""
            source = before + source[first : first + LONGEST_LINE] + after
            start, end = start - first + len(before), end - first + len(before)
        end = min(end, len(source))
        return {"file_line": file_line, "source": source, "start": min(start, end), "end": end}


def _worked_out_paths(result: Result) -> dict[Path, Source]:
    """Where the code looks for absent tables, at paths that only the interpreter spells out."""
    models = (model for dataset in result.tables for model in dataset.models)
    every = (rows for m in models for rows in (m.rows, *(score.rows for score in m.scores)))
    sources = [source for rows in every for source in rows.sources]
    shown = {source.shown_path for source in sources}
    return {source.path: source for source in sources if source.path and source.path not in shown}


def characters(line: str, offset: int) -> int:
    """How many lie before a UTF-8 offset."""
    return len(line.encode("utf-8", "replace")[:offset].decode("utf-8", "ignore"))


def location(place: dict[str, Any]) -> str:
    """Such as `train.py:14` or `model.ipynb:cell 3:2`."""
    cell = place.get("cell") and f"cell {place['cell']}"
    return ":".join(str(part) for part in (place["path"], cell, place.get("line")) if part)
