"""Files that are named by the rows of a listing or a manifest, and so have those rows."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace

from leakcheck.facts.rows import NO_ROWS, Listed, Part, Rows, Source
from leakcheck.flow.running.run import Site
from leakcheck.flow.state.drafts import Tag
from leakcheck.flow.state.paths import current
from leakcheck.flow.state.strings import HOLE
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Unknown, Value, key_of, text_of, values_in_holes


@dataclass(frozen=True, eq=False)
class Spelling(Tag):
    """What was written around a cell to make a path of it, such as a folder and an ending."""

    parts: tuple[Hashable, ...] = ()


def _is_cell(value: Value) -> bool:
    return type(value) is Table and value.kind == "row" and not value.predictions


def spelt(path: Value, site: Site, *parts: Value) -> Value:
    """A cell that is made of these parts. `train/NAME` and `test/NAME` are different files."""
    around = [part for part in parts if isinstance(part, str | Unknown)]
    is_text = any(isinstance(part, str) or part.maker == "option" for part in around)
    if not is_text or not isinstance(path, Table) or not _is_cell(path):
        return path
    return path.with_steps((Spelling(site.place, parts=tuple(map(key_of, around))),))


def _pieces(path: Value) -> list[Value]:
    if not isinstance(path, str) or HOLE not in path:
        return [path]
    return [*path.split(HOLE)[::2], *map(current, values_in_holes(path))]


def naming_cell(path: Value) -> Table | None:
    """The cell that a path is made of, if its rows are known."""
    cells = (piece for piece in _pieces(path) if isinstance(piece, Table) and _is_cell(piece))
    return next((cell for cell in cells if cell.rows), None)


def spelling_of(path: Value, cell: Table) -> Hashable:
    earlier = (step.parts for step in cell.steps if isinstance(step, Spelling))
    return *earlier, *(key_of(piece) for piece in _pieces(path) if not _is_cell(piece))


def are_listed(rows: Rows) -> bool:
    return bool(rows) and all(isinstance(source.key, Listed) for source in rows.sources)


def rows_named(path: Value, file: Source) -> Rows:
    """The rows of all the files that this path stands for, if a cell names each of them."""
    if not (cell := naming_cell(path)):
        return NO_ROWS
    spelling = spelling_of(path, cell)

    def of(part: Part) -> Part:
        key, opaque = Listed(part.source, spelling), part.source.opaque
        files = replace(file, key=key, opaque=opaque, in_loop=True, inherited=len(part.history))
        return Part(files, part.history)

    return Rows(tuple(map(of, cell.rows.parts)))


def folder_around(path: Value) -> str:
    """The folder in which a cell names a file, or a subfolder. A path with no cell is itself."""
    if isinstance(path, Table):
        spellings = [step for step in path.steps if isinstance(step, Spelling)]
        texts = [p for each in spellings[-1:] for p in each.parts if isinstance(p, str | Unknown)]
        return "/".join(text_of(text).strip("/") for text in texts)
    cell = naming_cell(path)
    return text_of(path).partition(text_of(cell))[0] if cell else text_of(path)
