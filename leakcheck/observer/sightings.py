"""Each table that crosses a library's boundary, kept once, within a budget of memory."""

from __future__ import annotations

import weakref
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from leakcheck.observer import cell_hashes
from leakcheck.observer.cell_hashes import Hashes, Indices, Matrix
from leakcheck.observer.interception import Foreign

SMALL_BYTES = 16 << 20  # a table up to this size is copied
COPIED_BYTES = 256 << 20  # in all
_LARGE_TABLES_HELD = 2  # as many times the largest one, for what cannot be made again
_PROBED_ROWS = 64


class LostValues(Exception):
    """A table that was too large to copy has since been changed or freed."""


@dataclass(eq=False, repr=False)
class Sighting:
    hashes: Hashes  # of its rows
    width: int
    names: tuple[str, ...] | None
    read: Callable[[], Matrix | None]
    is_copy: bool = True
    is_flat: bool = True  # its rows are a table's, and no pictures, windows or wide, sparse counts
    part_of: tuple[Sighting, Indices] | None = None

    def __len__(self) -> int:
        return len(self.hashes)

    def __bool__(self) -> bool:
        return True

    @cached_property
    def digest(self) -> tuple[int, ...]:
        """Equal for the same rows in the same order."""
        return len(self), self.width, zlib.crc32(self.hashes.data), int(self.hashes.sum())

    @cached_property
    def column_hashes(self) -> Hashes:
        try:
            return cell_hashes.column_hashes(self.values())
        except LostValues:
            return np.zeros(self.width, np.uint64)

    def values(self) -> Matrix:
        """Not to be changed."""
        matrix = self.read()
        if matrix is None or not (
            self.is_copy or np.array_equal(cell_hashes.row_hashes(matrix), self.hashes)
        ):
            raise LostValues
        return matrix

    def part(self, rows: Indices) -> Sighting:
        def read() -> Matrix:
            return cell_hashes.rows_of(self.values(), rows)

        return replace(
            self, hashes=self.hashes[rows], read=read, is_copy=True, part_of=(self, rows)
        )


def positions(wanted: Hashes, among: Hashes) -> Indices:
    """Where each is first found, or -1."""
    firsts = np.flatnonzero(~pd.Index(among).duplicated())
    found: Indices = pd.Index(among[firsts]).get_indexer(wanted)
    return np.append(firsts, -1)[found]


class Album:
    def __init__(self) -> None:
        self._known: dict[object, Sighting] = {}
        self._large: list[Sighting] = []
        self._copied = self._held = self._largest = 0

    def take(self, value: Foreign, remake: Callable[[], Foreign] | None = None) -> Sighting | None:
        """None if it is no table. `remake` gives the value again, to save keeping a large one."""
        matrix = cell_hashes.as_matrix(value)
        if matrix is None or not matrix.shape[0]:
            return None
        taken = Sighting(
            cell_hashes.row_hashes(matrix),
            cell_hashes.width_of(matrix),
            cell_hashes.names_of(matrix),
            lambda: None,
            is_flat=cell_hashes.is_flat(matrix),
        )
        key = taken.digest, taken.names, matrix.shape
        if key not in self._known:
            self._known[key] = taken
            self._keep(taken, matrix, remake)
        return self._known[key]

    def _keep(self, taken: Sighting, matrix: Matrix, remake: Callable[[], Foreign] | None) -> None:
        size = cell_hashes.size_of(matrix)
        if size <= SMALL_BYTES and self._copied + size <= COPIED_BYTES:
            self._copied += size
            taken.read = partial(_itself, matrix.copy())
            return
        taken.is_copy = False
        self._largest = max(self._largest, size)
        if remake:
            taken.read = lambda: cell_hashes.as_matrix(remake())
        elif whole := next((each for each in self._large if _seems_part(taken, each)), None):
            taken.read = lambda: whole.part(positions(taken.hashes, whole.hashes)).values()
        elif self._held + size <= _LARGE_TABLES_HELD * self._largest:
            self._held += size
            is_frame = isinstance(matrix, pd.DataFrame)  # whose columns may be replaced later
            taken.read = partial(_itself, matrix.copy(deep=False) if is_frame else matrix)
        else:
            taken.read = weakref.ref(matrix)
        self._large.append(taken)


def _itself(matrix: Matrix) -> Matrix:
    return matrix


def _seems_part(part: Sighting, whole: Sighting) -> bool:
    if (part.width, part.names) != (whole.width, whole.names) or len(part) > len(whole):
        return False
    probes = np.unique(part.hashes[:: len(part) // _PROBED_ROWS + 1])
    return len(np.unique(whole.hashes[pd.Index(whole.hashes).isin(probes)])) == len(probes)
