"""From a part of a table as it is stored to clean cells, the same in every part."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from leakcheck.data.read.cells import TEXT, Cells, CellSpelling, Retyped, infer_cells


class Restart(Exception):
    """The table has columns that its start lacked, or of other types: their new `Cells` by name."""


class Cleaner(NamedTuple):
    spelling: CellSpelling
    options: Mapping[str, Any]
    cells: Mapping[str, Cells] = {}
    columns: Collection[str] = ()  # that are wanted
    kept: Mapping[str, Collection[str]] = {}  # words that are no missing values in these columns

    def spelling_of(self, name: str) -> CellSpelling:
        spelling = self.spelling
        words = self.options.get("na_values", [])
        words = words.get(name, []) if isinstance(words, dict) else words
        words = words if isinstance(words, list) else [words]
        if self.options.get("thousands") == ".":
            spelling = spelling._replace(decimal=",")
        return spelling._replace(missing=(*spelling.missing, *(str(w).strip() for w in words)))

    def new_cells(self, part: pa.Table) -> dict[str, Cells]:
        """Of the columns that are not yet known. JSON leaves out empty keys."""
        names = (name for name in part.column_names if name not in self.cells)
        return {name: infer_cells(_whole(part[name]), self.spelling_of(name)) for name in names}

    def cleaned(self, part: pa.Table) -> pa.Table:
        found = dict(zip(part.column_names, part.columns, strict=True))
        arrays, changes = [], self.new_cells(part)
        for name in self.columns:
            column = _whole(found[name]) if name in found else pa.nulls(len(part))
            cells = self.cells[name]
            if name in self.kept and cells.dtype == "text":
                missing = set(cells.spelling.missing).difference(self.kept[name])
                cells = cells._replace(spelling=cells.spelling._replace(missing=tuple(missing)))
            try:
                arrays.append(cells.convert(column))
            except Retyped:
                changes[name] = _retyped(cells, column)
        if changes:
            raise Restart(changes)
        return pa.table(arrays, names=list(self.columns))


def _retyped(cells: Cells, column: pa.Array) -> Cells:
    """A column that was empty at first gets one new guess. Any other becomes text."""
    if cells.unseen:
        return infer_cells(column, cells.spelling)._replace(unseen=False)
    return Cells("text", cells.spelling)


def _whole(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def without_blank_rows(missing: tuple[str, ...] | None, part: pa.Table) -> pa.Table:
    """`missing` is None where a row of missing values is a row."""
    if missing is None:
        return part
    texts = (pa.string(), TEXT)
    blank = pa.scalar(True)
    for column in sorted(part.columns, key=lambda column: column.type in texts):
        if column.type in texts:
            words = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
            blank = pc.and_(blank, pc.is_in(words, pa.array(missing)))
        else:
            blank = pc.and_(blank, column.is_null())
        if not pc.any(blank).as_py():
            return part
    return part.filter(pc.invert(blank))
