"""One pass over a view of a table: its fingerprints, classes, times and a sample.

Workers summarise each fragment by itself. The samples merge into one, and the arrays with a value
for each row are laid end to end, where they were made.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from leakcheck.data.copies.equal_hashes import without_repeats
from leakcheck.data.copies.fingerprints import Plan, make_plan
from leakcheck.data.read.fragments import Fragment, Reader
from leakcheck.data.scan.derive import Underivable
from leakcheck.data.scan.held_arrays import Counting, HeldArray, Strip, over_rows
from leakcheck.data.scan.row_passing import Sieve
from leakcheck.data.scan.sampling import LotLimits, Quota, Sampler
from leakcheck.data.scan.summaries import (
    MOST_CLASSES_COUNTED,
    NEAR_ARRAYS,
    FragmentSummary,
    Needs,
    Summariser,
)
from leakcheck.data.views import Stretch, Subject, UnfitFormula, View
from leakcheck.data.workers import THREADS, Held, Workers

NEAR_ROWS = 1_000_000  # near copies are sought among this many rows of a table


@dataclass(frozen=True)
class Scan:
    """Its `arrays` are those of a `Summariser`, and always `numbers`: the rows' in the file."""

    plan: Plan
    arrays: dict[str, HeldArray]
    classes: list[str]  # what the `codes` stand for, and -1 for none; empty if they are too many
    sample: pd.DataFrame
    uniform: NDArray[np.bool_]  # the sample's rows that are not there for a rare class's sake
    read_as_missing: Counter[str]  # rows by the word, such as `NA`, that stands in their label

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def numbers(self) -> HeldArray:
        return self.arrays["numbers"]

    @property
    def near_rows(self) -> int:
        return len(self.arrays.get("discrete", ()))

    def cut(self, stretch: Stretch) -> Scan:
        start, stop, _ = slice(stretch.start, stretch.stop).indices(len(self))

        def part(array: HeldArray) -> HeldArray:
            return (
                array[:start] + array[max(start, stop) :] if stretch.inverted else array[start:stop]
            )

        return self.narrowed({name: part(array) for name, array in self.arrays.items()})

    def narrowed(self, arrays: dict[str, HeldArray]) -> Scan:
        """With the arrays of only some of its rows."""
        if len(arrays["numbers"]) == len(self):
            return self
        kept = np.zeros(len(self.sample), bool)
        for among in over_rows(partial(_among, self.sample.index.to_numpy()), arrays["numbers"]):
            kept |= among
        return replace(self, arrays=arrays, sample=self.sample[kept], uniform=self.uniform[kept])


def _among(sought: NDArray[np.int64], ordered: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.asarray(ordered.take(np.searchsorted(ordered, sought), mode="clip") == sought)


def scan(
    reader: Reader,
    view: View,
    subject: Subject,
    quota: Quota,
    compared: Sequence[str] | Plan = (),
    keys: Sequence[str] = (),
) -> Scan:
    """`compared` names the columns to fingerprint, or is the plan of another table's scan."""
    label = None if subject.formula else subject.name
    sieve = Sieve(view.conditions, subject, reader.assumed_missing(label) if label else ())

    def run(ahead: dict[int, pd.Series], workers: Workers, fragments: Iterator[Fragment]) -> Scan:
        shared = sieve._replace(ahead=workers.share(ahead)) if ahead else sieve
        plan, fragments = _planned(workers, fragments, shared, compared)
        merge = Merge(Summariser(shared, plan, keys, quota))
        tasks = ((fragment, merge.needs(fragment)) for fragment in fragments)
        with closing(workers.hold(merge.summariser.summarise, tasks)) as summaries:
            for summary, arrays in summaries:
                merge.add(summary, arrays)
        _release_memory()
        return merge.finish(workers is THREADS)

    try:
        found = reader.spread(partial(run, sieve.derived_ahead(reader)), sieve.kept)
    except Underivable as error:
        reason = f"the code's label or row filter cannot be computed: {error}"
        raise UnfitFormula(view.table.paths[0], reason) from error
    _release_memory()
    if not view.distinct:
        return found
    return found.narrowed(without_repeats(found.arrays["whole"], found.arrays))


def _release_memory() -> None:
    """Allocators keep what a thread frees for that thread, so the next step would take more."""
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()


def _planned(
    workers: Workers, fragments: Iterator[Fragment], sieve: Sieve, compared: Sequence[str] | Plan
) -> tuple[Plan, Iterator[Fragment]]:
    """The plan from the first rows that pass, and the fragments that may have any."""
    if isinstance(compared, Plan):
        return compared, fragments
    at_once = 1
    while tried := list(islice(fragments, at_once)):
        if plan := next(filter(None, workers.map(partial(_plan, sieve, compared), tried)), None):
            return plan, chain(iter(tried), fragments)
        at_once = workers.count
    return Plan(), fragments


def _plan(sieve: Sieve, columns: Sequence[str], fragment: Fragment) -> Plan | None:
    first = next(sieve.passing(fragment), None)
    return make_plan(first.rows, columns, sieve.subject.name) if first else None


class Merge:
    """Summaries may be added in any order."""

    def __init__(self, summariser: Summariser) -> None:
        self.summariser = summariser
        self._sampler = Sampler(summariser.quota, LotLimits())
        self._strips: defaultdict[str, dict[int, Strip]] = defaultdict(dict)  # by first row
        self._classes: dict[str, int] | None = {}
        self._read_as_missing: Counter[str] = Counter()
        self._rows = 0

    def needs(self, fragment: Fragment) -> Needs:
        """For a fragment that comes after all that were added."""
        before = self._rows if self.summariser.sieve.conditions else fragment.first - 1
        return Needs(self._sampler.bar, NEAR_ROWS - before, self._classes is not None)

    def add(self, summary: FragmentSummary, arrays: dict[str, Held[NDArray[Any]]]) -> None:
        if summary.drawn is None:
            return
        self._sampler.add(summary.drawn)
        self._read_as_missing += summary.read_as_missing
        self._rows += summary.rows
        lookups = {"codes": self._codes(summary.classes)}
        for name, held in {"numbers": Counting(summary.first, summary.rows), **arrays}.items():
            self._strips[name][summary.first] = Strip(held, range(summary.rows), lookups.get(name))

    def _codes(self, names: list[str] | None) -> NDArray[np.int16] | None:
        """The table's code for each of a fragment's, and -1 last."""
        known = self._classes
        if names is None or known is None or len(known.keys() | names) > MOST_CLASSES_COUNTED:
            self._classes = None
            return None
        return np.array([*(known.setdefault(name, len(known)) for name in names), -1], np.int16)

    def finish(self, is_local: bool) -> Scan:
        if not self._rows:
            raise Underivable("no row passes the filter")
        arrays = {
            name: HeldArray((strips[first] for first in sorted(strips)), is_local)
            for name, strips in self._strips.items()
            if name != "codes" or self._classes
        }
        arrays |= {name: arrays[name][:NEAR_ROWS] for name in NEAR_ARRAYS if name in arrays}
        classes, (sample, uniform) = list(self._classes or ()), self._sampler.finish()
        return Scan(self.summariser.plan, arrays, classes, sample, uniform, self._read_as_missing)
