"""The sample on which a model is replayed if its tables are long, and what it may stand for."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.data.assembly.key_samples import join_keys, mixes_keys
from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.data.columns.column_verdicts import Kind
from leakcheck.data.copies.fingerprints import mixed
from leakcheck.data.dataset import Dataset
from leakcheck.facts import recipes
from leakcheck.facts.recipes import Recipe
from leakcheck.facts.records import Model, Score
from leakcheck.replay import limits
from leakcheck.replay.corrections import Change, Plan, subjects

_MANY_VALUES = 0.1  # of the rows; a key with fewer would be drawn in a few large lumps
_LARGE_COUNT = 1000  # a literal from here on counts rows, and means something else in a sample
_COUNTING = (recipes.SLICE, recipes.SPLIT, recipes.RESAMPLE, recipes.NEW, "sample()")
_COUNTS = ("n", "n_samples", "test_size", "train_size", "max_train_size", "gap")
_STEADY = frozenset(f"{name}()" for name in "mean median std var quantile min max skew".split())
_NEED_ALL_ROWS = frozenset(
    "head() tail() nlargest() nsmallest() value_counts() resample() asfreq() pivot() pivot_table() "
    "pandas.pivot_table pandas.crosstab pandas.merge_asof".split()
)


class RowSample(NamedTuple):
    """Of these `reads`, `share` of the values of `key`, or with no key, of the rows."""

    share: float
    key: tuple[str, ...]
    reads: frozenset[Recipe]
    stride: int = 1  # the model learns from one in so many of its training rows

    @property
    def note(self) -> str:
        by = f", drawn by `{self.key[0]}`," if len(self.key) == 1 else ""
        return f"a seeded sample of {self.share:.1%} of the rows{by} is used"

    def of(self, part: pd.DataFrame, first_row: int) -> pd.DataFrame:
        """The rows of part of a table that are in the sample."""
        if self.key:
            keys = part.reset_index(drop=not any(part.index.names)).filter(self.key)
            if keys.shape[1] < len(self.key):
                raise Refused("its tables are too long, and share no key to sample them by")
            # A column of whole numbers is read as floats wherever one is missing.
            keys = keys.astype(dict.fromkeys(keys.select_dtypes("number"), float))
            lots = pd.util.hash_pandas_object(keys, index=False).to_numpy(copy=True)
        else:
            lots = np.arange(first_row, first_row + len(part), dtype=np.uint64)
        return part[mixed(lots, "lots") < np.uint64(self.share * 2**64)]

    def keeps(self, plan: Plan) -> bool:
        """Whether the rows that make the fault stay together in it."""
        if subjects(plan, Change.BY_TIME) or subjects(plan, Change.EITHER_WAY):
            return False
        ignored = subjects(plan, Change.DISTINCT)
        has_copies = all(self.key and set(self.key).isdisjoint(names) for names in ignored)
        return has_copies and all(self.key == (name,) for name in subjects(plan, Change.BY_GROUP))


def row_count(model: Model, dataset: Dataset | None) -> int:
    """Of the model's table. The checks of a join may have seen only some of its keys."""
    joins = dataset.joins.get(model) if dataset else None
    return round((dataset.rows or 0) / (joins.share if joins else 1)) if dataset else 0


def sample_for(
    model: Model, score: Score | None, plan: Plan, dataset: Dataset | None
) -> RowSample | None:
    """None if the table is short, or if a step would give a sample's rows other values."""
    rows = row_count(model, dataset)
    if not (dataset and model.recipe and rows > limits.REPLAYED_ROWS):
        return None
    ends = [model.recipe, *([score.recipe] if score and score.recipe else [])]
    steps = recipes.in_order(ends)
    key = _key(steps, plan, dataset)
    own = set(_own_reads(ends))
    if not {read.args[0] for read in own} <= _paths(model, score):
        return None
    joined = (step.inputs[1] for step in steps if _is_join_on(key, step))
    reads = own | {read for read in _own_reads(joined) if read.titles.issuperset(key)}
    thinned = set(reads)
    for step in steps:
        if not thinned.isdisjoint(step.inputs):
            if _needs_all_rows(step, key, thinned):
                return None
            thinned.add(step)
        elif step.op in (recipes.SLICE, recipes.NEW) and _counts_rows(step):
            return None
    return RowSample(limits.REPLAYED_ROWS / rows, key, frozenset(reads))


def _paths(model: Model, score: Score | None) -> set[object]:
    every = (model.rows, *([score.rows] if score else []))
    roots = ([*rows.base.recipe.line][-1] for rows in every if rows.base)
    paths = {source.path for rows in every for source in rows.sources}
    return {*paths, *(path for root in roots for path in root.files)}


def _key(steps: Sequence[Recipe], plan: Plan, dataset: Dataset) -> tuple[str, ...]:
    """What groups the rows; or else columns in which only copies agree, if there are copies."""
    verdicts, ignored = dataset.verdicts, set[str]().union(*subjects(plan, Change.DISTINCT))
    values = {each.name: each.distinct for each in verdicts.columns if each.kind is not Kind.DATE}
    groups = (
        *subjects(plan, Change.BY_GROUP),
        *(entity.column for entity in verdicts.entities if not entity.embedded),
        *(name for key in join_keys(steps) for name in key if len(key) == 1),
    )
    for name in groups:
        if values.get(name, 0) >= _MANY_VALUES * verdicts.rows:
            return (name,)
    if subjects(plan, Change.DISTINCT) or any(step.op == "drop_duplicates()" for step in steps):
        varied = sorted(values.keys() - ignored, key=lambda name: (-values[name], name))[:3]
        if math.prod(values[name] for name in varied) > verdicts.rows:
            return tuple(varied)
    return ()


def _own_reads(ends: Iterable[Recipe]) -> Iterator[Recipe]:
    """All but those that are only looked up by a key."""
    pending, seen = list(ends), set()
    while pending:
        if (step := pending.pop()) not in seen:
            seen.add(step)
            pending += step.inputs[:1] if _is_keyed_join(step) else step.inputs
            yield from [step] if step.op == recipes.READ else []


def _is_keyed_join(step: Recipe) -> bool:
    return step.op in recipes.JOINS and any(join_keys([step]))


def _is_join_on(key: tuple[str, ...], step: Recipe) -> bool:
    return step.op in recipes.JOINS and frozenset(key) in join_keys([step])


def _needs_all_rows(step: Recipe, key: tuple[str, ...], thinned: set[Recipe]) -> bool:
    if step.op in _NEED_ALL_ROWS or (step.op in _COUNTING and _counts_rows(step)):
        return True
    if _is_keyed_join(step):  # a table that is looked up whole must add no rows of its own
        adds_rows = step.kwargs.get("how") in ("right", "outer")
        if thinned.issuperset(step.inputs[:2]):
            return not _is_join_on(key, step)
        return adds_rows or step.inputs[0] not in thinned
    if step.op in ("drop_duplicates()", "duplicated()"):
        subset = step.kwargs.get("subset", step.args[1] if step.args[1:] else key)
        return not key or not set(key) <= set(np.atleast_1d(subset))
    if step.op in _STEADY or step.kwargs.get("axis") in (1, "columns"):
        return False
    return mixes_keys(step, frozenset(key if len(key) == 1 else ()))


def _counts_rows(step: Recipe) -> bool:
    given = [step.kwargs.get(name) for name in _COUNTS]
    given += step.args if step.op in (recipes.SLICE, "sample()") else ()
    return any(type(each) is int and abs(each) >= _LARGE_COUNT for each in given)
