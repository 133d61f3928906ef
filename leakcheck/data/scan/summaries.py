"""What a scan keeps of one fragment. It depends on that fragment alone, wherever it is made."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import Plan, as_floats, fingerprint, key_hashes, mixed
from leakcheck.data.read.cells import TEXT
from leakcheck.data.read.fragments import Fragment
from leakcheck.data.scan.row_passing import Sieve
from leakcheck.data.scan.sampling import Drawn, LotLimits, Quota, Sampler, united

MOST_CLASSES_COUNTED = 2_000
NEAR_ARRAYS = ("discrete", "measures")
Arrays = dict[str, NDArray[Any]]


def key_array(column: str) -> str:
    """The name of the array of a column's entities."""
    return f"key {column}"


class Needs(NamedTuple):
    """What the fragments before leave to be found. Finding more would only waste time."""

    bar: LotLimits
    near_rows: int
    classes: bool


class FragmentSummary(NamedTuple):
    first: int  # the number of the fragment's first row
    rows: int  # that pass
    classes: list[str] | None  # what the codes stand for; None if the label has too many values
    drawn: Drawn | None
    read_as_missing: Counter[str]


class Summariser(NamedTuple):
    sieve: Sieve
    plan: Plan
    keys: Sequence[str]
    quota: Quota

    def summarise(self, task: tuple[Fragment, Needs]) -> tuple[FragmentSummary, Arrays]:
        """The arrays have a value for each row, but `NEAR_ARRAYS` may cover only the first."""
        fragment, needs = task
        sampler = Sampler(self.quota, needs.bar)
        parts: defaultdict[str, list[NDArray[Any]]] = defaultdict(list)
        labels: list[pd.Categorical | None] = []
        read_as_missing: Counter[str] = Counter()
        rows = 0
        for part, numbers, words in self.sieve.passing(fragment):
            arrays = self._arrays(part, numbers, near=rows < needs.near_rows)
            labels.append(_classes(part, self.sieve.subject.name) if needs.classes else None)
            # Lots drawn from the content give the same sample for any order of the rows.
            seeds = arrays["whole"].copy() if self.plan.varied else numbers.astype(np.uint64)
            sampler.add(Drawn(part, mixed(mixed(seeds, "lots"), "again"), numbers, labels[-1]))
            for name, values in arrays.items():
                parts[name].append(values)
            read_as_missing += words
            rows += len(part)
        if not rows:
            return FragmentSummary(fragment.first, 0, [], None, read_as_missing), {}
        arrays = {
            name: np.concatenate(each) if each[1:] else each[0] for name, each in parts.items()
        }
        label, classes = united(labels), None
        if label is not None and len(label.categories) <= MOST_CLASSES_COUNTED:
            arrays["codes"], classes = label.codes, list(label.categories)
        return FragmentSummary(
            fragment.first, rows, classes, sampler.merged(), read_as_missing
        ), arrays

    def _arrays(self, part: pa.Table, numbers: NDArray[np.int64], near: bool) -> Arrays:
        near = near and self.plan.has_near_copies
        whole, (content, discrete, measures) = fingerprint(part, self.plan, near)
        arrays: Arrays = {"whole": whole, "content": content}
        if near:
            arrays |= {"discrete": discrete, "measures": measures.T}
        if self.sieve.conditions:
            arrays["numbers"] = numbers
        time = self.sieve.subject.time
        if time in part.column_names and part[time].type != TEXT:
            arrays["times"] = as_floats(part[time])
        return arrays | {key_array(name): key_hashes(part[name], name) for name in self.keys}


def _classes(part: pa.Table, name: str | None) -> pd.Categorical | None:
    if name not in part.column_names:
        return None
    label = part[name].chunk(0).dictionary_encode()
    positions = label.indices.fill_null(len(label.dictionary)).to_numpy()
    used = np.flatnonzero(np.bincount(positions, minlength=len(label.dictionary) + 1)[:-1])
    if len(used) > MOST_CLASSES_COUNTED + 1:  # one may be NaN
        return None
    known: dict[str, int] = {}
    names = map(_class_name, label.dictionary.take(used).to_pylist())
    codes = np.full(len(label.dictionary) + 1, -1, np.int16)
    codes[used] = [-1 if each is None else known.setdefault(each, len(known)) for each in names]
    return pd.Categorical.from_codes(codes[positions], pd.Index(known, str), validate=False)


def _class_name(value: object) -> str | None:
    if isinstance(value, float):
        return None if np.isnan(value) else str(int(value) if value.is_integer() else value)
    return None if value is None else str(value)
