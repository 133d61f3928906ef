"""Columns as sorted levels: the one form that every test of a column works on."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.core import gate
from leakcheck.data.columns import column_names
from leakcheck.data.columns.column_verdicts import Kind

Array = NDArray[Any]
BINS = 32
TEXTS_READ = 200


@dataclass(eq=False)
class Values:
    """`codes` index the sorted distinct `levels`. A missing value has the code `len(levels)`."""

    name: str
    codes: Array
    levels: Array
    is_date: bool = False

    @classmethod
    def of(cls, name: str, column: pd.Series) -> Values:
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return cls.of(name, pd.Series(np.asarray(column)).infer_objects())
        if dtype.kind == "M":
            moments = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None)
            seconds = (moments.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
            return cls.of_numbers(name, seconds, is_date=True)
        if dtype.kind == "m":
            return cls.of(name, column.dt.total_seconds())
        if isinstance(dtype, np.dtype) and dtype.kind in "iufb":
            return cls.of_numbers(name, column.to_numpy())
        if dtype.kind in "iufb":
            return cls.of_numbers(name, column.to_numpy(float, na_value=np.nan))
        texts = column if isinstance(dtype, pd.StringDtype) else column.astype("string")
        codes, levels = pd.factorize(texts, sort=True)
        return cls(name, np.where(codes < 0, len(levels), codes), np.asarray(levels, dtype=object))

    @classmethod
    def of_numbers(cls, name: str, numbers: Array, is_date: bool = False) -> Values:
        levels, codes = np.unique(numbers, return_inverse=True)
        if len(levels) and levels[-1] != levels[-1]:  # NaN sorts last
            levels = levels[:-1]
        return cls(name, codes, levels, is_date)

    def take(self, rows: Array) -> Values:
        kept, codes = np.unique(self.codes[rows], return_inverse=True)
        return Values(self.name, codes, self.levels[kept[kept < self.distinct]], self.is_date)

    def only(self, rows: Array) -> Values:
        """The same rows, with the others' values missing."""
        return replace(self, codes=np.where(rows, self.codes, self.distinct))

    @property
    def distinct(self) -> int:
        return len(self.levels)

    @property
    def ordered(self) -> bool:
        return self.levels.dtype.kind != "O"

    @property
    def numeric(self) -> bool:
        return self.ordered and not self.is_date

    @cached_property
    def counts(self) -> Array:
        """Rows per level, then the missing rows."""
        return np.bincount(self.codes, minlength=self.distinct + 1)

    @property
    def filled(self) -> int:
        return len(self.codes) - int(self.counts[-1])

    @property
    def present(self) -> Array:
        return self.codes < self.distinct

    @cached_property
    def numbers(self) -> Array:
        """Each row's value, with NaN for one that is missing or too large to compute with."""
        levels = np.append(self.levels.astype(float), np.nan)
        return np.asarray(np.where(np.abs(levels) < 1e100, levels, np.nan)[self.codes])

    @cached_property
    def whole(self) -> bool:
        if self.levels.dtype.kind != "f" or self.is_date:
            return self.levels.dtype.kind in "iu"
        return bool((self.levels % 1 == 0).all())

    @cached_property
    def level_ranks(self) -> Array:
        """Each level's middle rank, between 0 and 1."""
        counts = self.counts[:-1]
        return np.asarray((counts.cumsum() - counts / 2) / max(self.filled, 1))

    @cached_property
    def ranks(self) -> Array:
        return np.asarray(np.append(self.level_ranks, np.nan)[self.codes])

    def binned(self, bins: int = BINS) -> Array:
        """Each row's quantile bin. Ties share one, and missing values get the last."""
        if self.distinct <= bins:
            return self.codes
        return np.asarray(np.append((self.level_ranks * bins).astype(int), bins)[self.codes])

    @cached_property
    def kind(self) -> Kind:
        if self.distinct <= 1:
            return Kind.CONSTANT
        if self.is_date:
            return Kind.DATE
        if self.distinct == 2:
            return Kind.FLAG
        if self.ordered:
            return Kind.NUMBER
        return Kind.TEXT if self.distinct > max(self.filled / 2, 10) else Kind.CATEGORY

    @cached_property
    def texts(self) -> list[str]:
        """Some of a text column's values, from all over its range."""
        return [] if self.ordered else list(self.levels[:: self.distinct // TEXTS_READ + 1])

    @property
    def is_calendar(self) -> bool:
        if self.is_date or not self.numeric or self.distinct < 3 or column_names.says_id(self.name):
            return self.is_date
        return bool(self.levels[0] >= 1600 and self.levels[-1] <= 2100)

    def shown(self, level: int, otherwise: str = "a rare value") -> str:
        """A level for a message, unless so few rows hold it that it could identify them."""
        if level == self.distinct:
            return "missing"
        value = self.levels[level]
        if self.is_date or not gate.may_show(str(value), self.counts[level]):
            return otherwise
        if self.levels.dtype.kind in "iuf":
            return f"{value:.10g}"
        text = " ".join(str(value).split())
        return f'"{text[:40]}…"' if len(text) > 40 else f'"{text}"' if not self.ordered else text

    def between(self, first: int, last: int) -> str:
        bounds = [f"above {self.cut_above(first - 1)}"] if first else []
        if last < self.distinct - 1:
            bounds.append(f"at most {self.cut_above(last)}")
        return " and ".join(bounds)

    def cut_above(self, level: int) -> str:
        """A round number between this level and the next, and so no row's own value."""
        low, high = float(self.levels[level]), float(self.levels[level + 1])
        if self.is_date:
            return "one date"
        if self.counts[level] >= gate.FEWEST_ROWS_NAMED:
            return self.shown(level)
        if not math.isfinite(high - low):
            return "one value"
        rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 17))
        return next((f"{cut:.16g}" for cut in rounded if low < cut < high), "one value")
