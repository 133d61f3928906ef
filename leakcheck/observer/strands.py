"""Follow a model's columns back through the observed steps, to the values that the code gave."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.core import gate
from leakcheck.observer import cell_hashes, step_probes
from leakcheck.observer.ancestry import Ancestry
from leakcheck.observer.cell_hashes import Indices
from leakcheck.observer.happenings import Applying, Fitting, Happening
from leakcheck.observer.sightings import LostValues, Sighting, positions

_CORNER = 40  # rows and columns, which show whether there is a header
_OTHER_COLUMNS = 30  # at each end of a wide frame; keys, times and labels stand there
Cell = tuple[Sighting, int]  # a table and one of its columns


class Strand(NamedTuple):
    """Columns of an earlier table that reach a later one."""

    root: Sighting
    columns: tuple[int, ...]
    rows: Indices  # the root's row for each of the later table's, or -1 for one that was made up
    steps: tuple[Fitting, ...] = ()  # oldest first
    is_sure: bool = True  # false if a step may drop them


class Unwinder:
    def __init__(self, ancestry: Ancestry, happenings: list[Happening]) -> None:
        self._ancestry = ancestry
        self._beside: dict[Sighting, list[Happening]] = {}
        for each in happenings:
            if each.inputs and each.beside:
                self._beside.setdefault(each.inputs, []).append(each)
        self.surroundings = cache(self._surroundings)
        self._names = cache(self._shown_names)
        self._taken = cache(step_probes.used_by_model)
        self._used = cache(self._used_columns)

    def inputs_of(self, model: Fitting, table: Sighting) -> list[Strand]:
        """Those of the table's columns that the model uses."""
        used = self._taken(model)
        if model.inputs and table.width != model.inputs.width:  # a pipeline takes them by name
            names = [model.inputs.names[k] for k in used or ()] if model.inputs.names else []
            return self.strands(table, [k for k, n in enumerate(table.names or ()) if n in names])
        return [
            s._replace(is_sure=s.is_sure and used is not None) for s in self.strands(table, used)
        ]

    def strands(self, table: Sighting, columns: list[int] | None = None) -> list[Strand]:
        chosen = tuple(range(table.width) if columns is None else columns)
        return list(self._strands(Strand(table, chosen, np.arange(len(table)))))

    def _strands(self, strand: Strand) -> Iterator[Strand]:
        table, origin = strand.root, self._ancestry[strand.root]
        maker = origin.maker
        if isinstance(maker, Applying) and maker.inputs:
            steps = (maker.fitting, *strand.steps) if maker.fitting else strand.steps
            used = self._used(maker, None if len(strand.columns) == table.width else strand.columns)
            columns = tuple(range(maker.inputs.width) if used is None else used)
            is_sure = strand.is_sure and used is not None
            yield from self._strands(Strand(maker.inputs, columns, strand.rows, steps, is_sure))
            return
        left = dict.fromkeys(strand.columns)
        for link in origin.links:
            if link.is_partial and not maker:  # stacked tables: their steps, and our own values
                inner = self.strands(link.parent, list(strand.columns))
                steps = tuple(dict.fromkeys(step for each in inner for step in each.steps))
                strand = strand._replace(steps=(*steps, *strand.steps))
                continue
            pairs = {k: k for k in left} if link.columns is None else link.columns
            ours = [column for column in left if column in pairs]
            # Names are worth more than a link to an array that holds the same values.
            if ours and not (table.names and not link.parent.names and self._is_bare(link.parent)):
                left = {column: None for column in left if column not in pairs}
                rows = strand.rows if link.rows is None else np.append(link.rows, -1)[strand.rows]
                theirs = tuple(pairs[column] for column in ours)
                yield from self._strands(
                    strand._replace(root=link.parent, columns=theirs, rows=rows)
                )
        if left:
            yield strand._replace(columns=tuple(left))

    def _is_bare(self, table: Sighting) -> bool:
        origin = self._ancestry[table]
        return not origin.maker and not origin.links

    @staticmethod
    def _used_columns(maker: Applying, outputs: tuple[int, ...] | None) -> list[int] | None:
        if not maker.fitting or not maker.inputs:
            return None
        return step_probes.used_by_step(
            maker.fitting.fitted, maker.inputs, None if outputs is None else list(outputs)
        )

    def _surroundings(self, root: Sighting) -> tuple[pd.DataFrame | None, dict[int, str]]:
        """The widest of the caller's frames with these very rows, and its names for the columns."""
        for frame in (get() for each in self._beside.get(root, ()) for get in each.beside):
            if frame is not None and cell_hashes.names_of(frame):
                found = positions(root.column_hashes, cell_hashes.column_hashes(frame))
                shared = np.flatnonzero((found >= 0) & (root.column_hashes != 0))
                if 2 * len(shared) >= root.width:
                    names = _public_names(frame)
                    return frame, {int(k): names[found[k]] for k in shared if found[k] in names}
        return None, {}

    def name_of(self, root: Sighting, column: int) -> str | None:
        return self._names(root).get(column)

    def _shown_names(self, root: Sighting) -> dict[int, str]:
        with suppress(LostValues):
            return (
                _public_names(cell_hashes.as_frame(root.values()))
                if root.names
                else self.surroundings(root)[1]
            )
        return {}

    def raw_columns(self, strands: list[Strand]) -> dict[str, tuple[Strand, int]]:
        """By name, or else by position. Pictures, windows and sparse counts are left out."""
        cells = {
            (each.root, k): each for each in strands if each.root.is_flat for k in each.columns
        }
        named: dict[str, tuple[Strand, int]] = {}
        for position, ((root, column), strand) in enumerate(cells.items(), 1):
            name = self.name_of(root, column)
            named[name if name and name not in named else unnamed(position)] = strand, column
        return named

    def frame(self, strands: list[Strand]) -> pd.DataFrame:
        """The raw values and the columns around them, by position, without made-up rows."""
        real = np.flatnonzero(np.all([each.rows >= 0 for each in strands], axis=0))
        frames = {each.root: each for each in strands if each.root.is_flat}
        named = self.raw_columns(strands)
        parts = []
        for strand in strands:
            if columns := {name: k for name, (each, k) in named.items() if each is strand}:
                values = cell_hashes.as_frame(strand.root.values())
                parts.append(_cut(values, strand.rows, real, columns))
        if not parts:
            raise LostValues
        taken = set(named)
        for root, strand in frames.items():
            around = self.surroundings(root)[0]
            own = [(cell_hashes.as_frame(root.values()), self._names(root))] if root.names else []
            for frame, names in (
                *own,
                *([] if around is None else [(around, _public_names(around))]),
            ):
                others = [(name, k) for k, name in names.items() if name not in taken]
                del others[_OTHER_COLUMNS:-_OTHER_COLUMNS]
                parts.append(_cut(frame, strand.rows, real, dict(others)))
                taken.update(dict(others))
        return pd.concat(parts, axis=1)


def _cut(
    frame: pd.DataFrame, rows: Indices, real: Indices, columns: dict[str, int]
) -> pd.DataFrame:
    part = frame.iloc[:, list(columns.values())].iloc[rows[real]]
    return part.set_axis(list(columns), axis=1).set_axis(real)


def _public_names(frame: pd.DataFrame) -> dict[int, str]:
    """A name may be a row that was taken for a header, or the rare value that a column marks."""
    names = list(map(str, frame.columns))
    corner = frame.iloc[:_CORNER, :_CORNER].to_numpy(object).astype(str).tolist()
    if gate.column_names(names[:_CORNER], corner) != names[:_CORNER]:
        return {}
    numeric = np.flatnonzero(cell_hashes.are_numeric(frame))
    marks, others = ((frame.iloc[:, numeric] == value).sum().to_numpy() for value in (1, 0))
    rare = set(numeric[(marks + others == len(frame)) & (marks < gate.FEWEST_ROWS_NAMED)])
    return {position: name for position, name in enumerate(names) if position not in rare}


def unnamed(position: int) -> str:
    return f"feature {position}"
