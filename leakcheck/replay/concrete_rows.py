"""Concrete rows, of which some may be copies or blends of others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class ConcreteRows:
    """Row `i` lies `blend[i]` of the way from the table's row `ids[i]` to its row `mates[i]`."""

    ids: Array
    mates: Array
    blend: Array

    @staticmethod
    def of(ids: Array) -> ConcreteRows:
        return ConcreteRows(ids, ids, np.zeros(len(ids)))

    @staticmethod
    def joined(parts: Sequence[ConcreteRows]) -> ConcreteRows:
        arrays = zip(*((part.ids, part.mates, part.blend) for part in parts), strict=True)
        return ConcreteRows(*map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, chosen: Array | slice) -> ConcreteRows:
        return ConcreteRows(self.ids[chosen], self.mates[chosen], self.blend[chosen])


def scatter(ids: Array) -> Array:
    """A fixed number from 0 to 1 for each row, so that its copies are kept or left together."""
    mixed = (ids.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
    shares: Array = (mixed >> np.uint64(11)) / 2.0**53
    return shares
