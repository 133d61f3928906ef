"""Read a recipe's files: whole, or else the rows of the same few keys from each."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from leakcheck.data.assembly.pandas_calls import ALONG_ROWS, REDUCTIONS, Refused
from leakcheck.data.copies.fingerprints import Hashes, key_hashes, mixed
from leakcheck.data.read.fragments import Reader, joined, plain
from leakcheck.data.read.read_options import visible_columns
from leakcheck.data.read.table_files import data_files
from leakcheck.data.scan.sampling import to_frame
from leakcheck.data.views import TableRef
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe

MAX_ROWS = 500_000  # of one file
MAX_FILE_CELLS = 10_000_000


class KeySample:
    """`share` of the values of `key` are kept, so that their joins and groups are whole."""

    def __init__(self, steps: Sequence[Recipe], reader: Callable[[TableRef], Reader]) -> None:
        self._steps = steps
        self._halvings = 0
        self.key: frozenset[str] = frozenset()  # its names, on either side of a join
        self.numbers: dict[Recipe, Any] = {}  # of each read's rows in its file, from 1
        self._frames: dict[Recipe, pd.DataFrame] = {}
        reads = sorted((step for step in steps if step.op == recipes.READ), key=_size, reverse=True)
        readers = {read: reader(TableRef(read.args[0], read.kwargs)) for read in reads}
        drawn = {read: readers[read].scan(self._draw) for read in reads}
        for read, whole in drawn.items():  # a later file may have lowered the share
            rows, self.numbers[read], _ = self._thinned(*whole)
            self._frames[read] = _as_pandas_reads(to_frame(rows), readers[read], read.kwargs)

    @property
    def share(self) -> float:
        return 0.5**self._halvings

    @property
    def is_exact(self) -> bool:
        """Whether its rows have the values that they have in the whole table."""
        return self.share == 1 or not any(mixes_keys(step, self.key) for step in self._steps)

    def frame(self, read: Recipe) -> pd.DataFrame:
        return self._frames[read]

    def _draw(self, fragments: Iterator[pa.Table]) -> tuple[pa.Table, Any, Hashes]:
        held: list[tuple[pa.Table, Any, Hashes]] = []
        read = 0
        for fragment in fragments:
            numbers = np.arange(read + 1, read + len(fragment) + 1)
            read += len(fragment)
            held.append(self._thinned(fragment, numbers, self._lots(fragment)))
            limit = min(MAX_ROWS, MAX_FILE_CELLS // fragment.num_columns)
            while sum(len(rows) for rows, _, _ in held) > limit:
                if not self.key:
                    self.key = self._best_key(fragment)
                    held = [(rows, numbers, self._lots(rows)) for rows, numbers, _ in held]
                if self.key.isdisjoint(fragment.column_names) or self._halvings > 20:
                    raise Refused("its tables are too large, and share no key to sample them by")
                self._halvings += 1
                held = [self._thinned(*part) for part in held]
        rows, numbers, lots = zip(*held, strict=True)
        return joined([plain(part) for part in rows]), np.concatenate(numbers), np.concatenate(lots)

    def _thinned(self, rows: pa.Table, numbers: Any, lots: Hashes) -> tuple[pa.Table, Any, Hashes]:
        at = np.flatnonzero(lots <= np.uint64((2**64 - 1) >> self._halvings))
        return (
            (rows, numbers, lots)
            if len(at) == len(lots)
            else (rows.take(at), numbers[at], lots[at])
        )

    def _lots(self, fragment: pa.Table) -> Hashes:
        """A table that lacks the key is kept whole."""
        name = min(self.key.intersection(fragment.column_names), default=None)
        if name is None or not len(fragment):
            return np.zeros(len(fragment), np.uint64)
        return mixed(key_hashes(fragment[name], "key"), "lots")

    def _best_key(self, fragment: pa.Table) -> frozenset[str]:
        """Of those that join or group its rows, the one with the most values. A time is last."""

        def merit(key: frozenset[str]) -> tuple[bool, int]:
            column = fragment[min(key.intersection(fragment.column_names))]
            return not pa.types.is_temporal(column.type), len(column.unique())

        keys = [key for key in join_keys(self._steps) if not key.isdisjoint(fragment.column_names)]
        best = max(keys, key=merit, default=frozenset())
        return best.union(*(key for key in keys if key & best))


def mixes_keys(step: Recipe, key: frozenset[str]) -> bool:
    """Whether a row's result depends on rows with other values of the key."""
    if step.op == "groupby()":
        return key.isdisjoint(_names(step.kwargs.get("by", step.args[1:])))
    if step.op.removesuffix("()") not in ALONG_ROWS | REDUCTIONS:
        return False
    owner = step.args[0]
    while owner.op in (recipes.GET, "rolling()", "expanding()", "ewm()"):
        owner = owner.args[0]
    return owner.op not in ("groupby()", recipes.PARAMETER)


def _size(read: Recipe) -> int:
    return sum(file.stat().st_size for file in data_files(read.args[0]))


def _names(given: Any) -> list[str]:
    if isinstance(given, list | tuple):
        return [name for item in given for name in _names(item)]
    return [given] if isinstance(given, str) else []


def join_keys(steps: Sequence[Recipe]) -> Iterator[frozenset[str]]:
    for step in steps:
        options = step.kwargs
        if step.op in recipes.JOINS or step.op == "groupby()":
            given = [options.get("on"), options.get("by"), step.args[1:2]]
            yield from (frozenset((name,)) for name in _names(given))
            sides = _names(options.get("left_on")), _names(options.get("right_on"))
            yield from map(frozenset, zip(*sides, strict=False))
        if step.op in recipes.JOINS and not options.keys() & {"on", "left_on", "left_index"}:
            shared = frozenset.intersection(*(each.titles for each in step.inputs[:2]))
            yield from (frozenset((name,)) for name in sorted(shared))


def _as_pandas_reads(frame: pd.DataFrame, reader: Reader, options: Any) -> pd.DataFrame:
    schema = reader.schema
    asked = visible_columns(schema._replace(index_columns=()), {**options, "index_col": None})
    visible = visible_columns(schema, options)
    frame = frame[[name for name in asked if name in frame]]
    if index := [name for name in frame.columns if name not in visible]:
        frame = frame.set_index(index)
    if options.get("header", 0) is None and not options.get("names"):
        frame = frame.rename(columns=lambda name: int(name) if name.isdecimal() else name)
    return frame
