"""A few numbers for each row, from which copies are found without keeping the rows.

A row's hash is the sum of its cells' hashes, each salted by the column's name. It is the same in
any process, in any format and for any order of the columns.
"""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from leakcheck.data.columns.column_names import says_key
from leakcheck.data.read.cells import DATE, TEXT

Hashes = NDArray[np.uint64]
_PLANNING_ROWS = 5_000
_MOST_MEASURES = 16
_LARGEST_COUNT = 1_000  # a tiny jitter leaves a smaller whole number where it was, once rounded
_LOWER_CASE = bytes(range(256)).lower()
_MISSING = np.array([np.nan]).view(np.uint64)[0]


class Plan(NamedTuple):
    """The part that each column plays. It is made from the training table, and used for both."""

    identities: tuple[str, ...] = ()  # a copy may get new values in these: keys and timestamps
    measures: tuple[str, ...] = ()  # a near copy differs a little in these; the most varied first
    discrete: tuple[str, ...] = ()
    varied: bool = False  # hardly any two rows are equal
    owners: tuple[str, ...] = ()  # discrete keys that repeat, which a near copy may get anew

    @property
    def content(self) -> tuple[str, ...]:
        return self.measures + self.discrete

    @property
    def has_near_copies(self) -> bool:
        """Closeness in a single measure is no evidence."""
        return len(self.measures) > 1


class Prints(NamedTuple):
    """What near copies are found from."""

    content: Hashes  # leaves out identities, letter case and spacing
    discrete: Hashes  # leaves out the measures and the owners too
    measures: NDArray[np.float32]  # one row for each measure


def make_plan(fragment: pa.Table, columns: Sequence[str], label: str | None) -> Plan:
    head = fragment.slice(0, _PLANNING_ROWS)
    cells = {name: _cell_hashes(head[name].chunk(0), name, False)[0] for name in sorted(columns)}
    distinct = {name: len(pd.unique(hashes)) for name, hashes in cells.items()}
    unique = [name for name in cells if name != label and distinct[name] >= 0.9 * len(head)]
    identities = _keys(head, unique)
    shared = [name for name in cells if name not in (label, *identities) and distinct[name] >= 20]
    dates = [name for name in shared if _is_moment(head[name])]
    if dates and _are_told_apart(cells, [*identities, *dates]):
        identities += dates
    owners = [name for name in shared if says_key(name) and name not in identities]
    if owners and not _are_told_apart(cells, [*identities, *owners]):
        owners = []
    content = [name for name in cells if name not in identities]
    measures = {name for name in content if name not in owners and _is_measure(head[name])}
    repeats = pd.Series(np.sum(list(cells.values()), axis=0) if cells else []).value_counts()
    return Plan(
        tuple(identities),
        tuple(sorted(measures, key=lambda name: (-distinct[name], name))),
        tuple(name for name in content if name not in measures),
        bool(cells) and repeats.max() <= 3,
        tuple(owners),
    )


def _are_told_apart(cells: dict[str, Hashes], ignored: list[str]) -> bool:
    """In a panel, the entity and the date are all that tell rows apart."""
    rest = [hashes for name, hashes in cells.items() if name not in ignored]
    return bool(rest) and len(pd.unique(np.sum(rest, axis=0))) >= 0.8 * len(rest[0])


def _keys(head: pa.Table, unique: list[str]) -> list[str]:
    """Among columns of distinct values, those that name a row rather than describe it."""
    keys: list[str] = []
    numbers: list[str] = []
    for name in unique:
        column = head[name].combine_chunks()
        is_code = column.type == TEXT and _are_codes(column)
        if is_code or _is_moment(head[name]) or says_key(name):
            keys.append(name)
        elif column.type != TEXT and _are_whole(values := as_floats(column)):
            (keys if np.all(np.diff(values) > 0) else numbers).append(name)
    keyless = all(_is_moment(head[name]) for name in keys)
    return keys + numbers if len(numbers) <= (1 if keys else 2) and keyless else keys


def _is_moment(column: pa.ChunkedArray) -> bool:
    """A date, or a count of seconds or milliseconds since 1970 that falls between 1995 and 2039."""
    if column.type not in (pa.int64(), pa.float64()):
        return bool(column.type == DATE)
    low, high = (end.as_py() or 0 for end in pc.min_max(column).values())
    return any(8e8 * unit < low <= high < 2.2e9 * unit for unit in (1, 1000))


def _are_codes(column: pa.DictionaryArray) -> bool:
    return bool(pc.match_substring_regex(column.dictionary[:200], r"^\S{1,64}$").false_count == 0)


def _are_whole(values: NDArray[np.float64]) -> bool:
    return bool(np.all((values == np.rint(values)) | np.isnan(values)))


def _is_measure(column: pa.ChunkedArray) -> bool:
    if column.type not in (pa.int64(), pa.float64()):
        return False
    values = as_floats(column)
    return not _are_whole(values) or bool(np.any(np.abs(values) > _LARGEST_COUNT))


def fingerprint(fragment: pa.Table, plan: Plan, near: bool) -> tuple[Hashes, Prints]:
    """Each row's hash, and its prints. Of those, only `content` is filled unless `near`."""
    whole, content, discrete = (np.zeros(len(fragment), np.uint64) for _ in range(3))
    kept = min(len(plan.measures), _MOST_MEASURES) if near else 0
    measures = np.full((kept, len(fragment)), np.nan, np.float32)
    columns = dict(zip(fragment.column_names, fragment.columns, strict=True))
    for name in plan.identities:
        whole += _cell_hashes(columns[name].chunk(0), name, loose=False)[0]
    for position, name in enumerate(plan.content):
        column = columns[name].chunk(0)
        exact, loose = _cell_hashes(column, name)
        whole += exact
        content += loose
        if not near or name in plan.owners:
            continue
        if position >= len(plan.measures) or column.type == TEXT:
            fractional = column.type == pa.float64()
            discrete += _number_hashes(np.rint(as_floats(column)), name) if fractional else loose
        elif position < len(measures):
            with np.errstate(over="ignore"):
                measures[position] = as_floats(column)
    return whole, Prints(content, discrete, measures)


def key_hashes(column: pa.ChunkedArray, name: str) -> Hashes:
    """Each cell's hash, or 0 where it is missing."""
    hashes = _cell_hashes(column.chunk(0), name, loose=False)[0]
    hashes[np.asarray(column.is_null(nan_is_null=True))] = 0
    return hashes


def as_floats(column: Any) -> NDArray[np.float64]:
    """Numbers, booleans or dates, with NaN for null."""
    if column.type == DATE:
        column = column.cast(pa.int64())
    elif column.type == pa.bool_():
        column = column.cast(pa.int8())
    return np.asarray(column.to_numpy(zero_copy_only=False), np.float64)


def _cell_hashes(column: pa.Array, name: str, loose: bool = True) -> tuple[Hashes, Hashes]:
    """Each cell's hash as it is, and if `loose`, without regard to letter case and spacing."""
    if column.type != TEXT:
        is_plain = column.type == pa.int64() and not column.null_count
        hashes = _number_hashes(column.to_numpy() if is_plain else as_floats(column), name)
        return hashes, hashes
    words = column.dictionary
    codes = column.indices.fill_null(len(words)).cast(pa.int64()).to_numpy()

    def hashes_of(spellings: NDArray[np.object_]) -> Hashes:
        return _word_hashes(spellings, name).take(codes, out=_pooled(codes.shape), mode="clip")

    encoded = _encoded(words)
    exact = hashes_of(encoded)
    if not loose:
        return exact, exact
    if pc.string_is_ascii(words).false_count:
        encoded = _encoded(pc.utf8_lower(words))
    folded = np.array([word.translate(_LOWER_CASE, b" \t\r\n") for word in encoded], object)
    return exact, hashes_of(folded)


def _encoded(words: pa.Array) -> NDArray[np.object_]:
    return np.asarray(words.cast(pa.binary()).to_numpy(zero_copy_only=False))


def _word_hashes(words: NDArray[np.object_], name: str) -> Hashes:
    """With one more at the end, for a missing value."""
    return mixed(np.append(pd.util.hash_array(words, categorize=False), _MISSING), name)


def _number_hashes(values: NDArray[Any], name: str) -> Hashes:
    bits = _pooled(values.shape)
    np.add(values, 0.0, out=bits.view(np.float64))  # -0.0 becomes 0.0
    np.putmask(bits, np.isnan(values), _MISSING)
    return mixed(bits, name)


def _pooled(shape: tuple[int, ...]) -> Hashes:
    """Unset. Arrow reuses its memory, while Dask has malloc fetch new pages for each array."""
    return np.ndarray(shape, np.uint64, pa.allocate_buffer(8 * math.prod(shape)))


def mixed(bits: Hashes, salt: str) -> Hashes:
    """Scramble in place, as SplitMix64 does."""
    shifted = _pooled(bits.shape)
    bits ^= np.right_shift(bits, np.uint64(32), out=shifted)
    bits += np.uint64(zlib.crc32(salt.encode(errors="replace")) * 0x9E3779B97F4A7C15 % 2**64)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= np.right_shift(bits, np.uint64(29), out=shifted)
    bits *= np.uint64(0x94D049BB133111EB)
    return bits
