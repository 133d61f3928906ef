"""Deal the observed rows to new sides, as a correction asks."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection

from leakcheck.facts.rows import Split
from leakcheck.observer.cell_hashes import Indices, Matrix
from leakcheck.observer.happenings import Dealing, Folding, Happening, Validating
from leakcheck.observer.trainings import splitter_of
from leakcheck.replay.corrections import Change, Plan
from leakcheck.replay.limits import Unmeasurable
from leakcheck.replay.splitting import FOLDS, NewSplit

Sides = list[tuple[Indices, Indices]]


class RowPool(NamedTuple):
    """The rows of both sides, each once, in the order in which the run first had them."""

    raw: Callable[[], pd.DataFrame]
    labels: Matrix
    is_trained: NDArray[np.bool_]
    is_held: NDArray[np.bool_]
    classifies: bool
    split: Split | None
    dealer: Happening | None  # the call that made the split


def redealt(pool: RowPool, plan: Plan) -> Sides:
    subjects = {correction.change: correction.subject for correction in plan}
    rows = np.arange(len(pool.labels))
    if Change.DISTINCT in subjects:
        ignored = subjects[Change.DISTINCT]
        raw = pool.raw().drop(
            columns=list(ignored if isinstance(ignored, tuple) else ()), errors="ignore"
        )
        rows = np.flatnonzero(~raw.assign(_label=np.asarray(pool.labels)).duplicated())
        if len(rows) == len(raw):
            raise Unmeasurable("the copies differ a little, so they cannot be dropped")
    return [(rows[train], rows[test]) for train, test in _sides(pool, subjects, rows)]


def _sides(pool: RowPool, subjects: dict[Change, object], rows: Indices) -> Sides:
    labels, held = np.asarray(pool.labels)[rows], pool.is_held[rows]
    unseen = np.flatnonzero(pool.is_trained[rows] & ~held)
    has_test = Change.CROSS_VALIDATE not in subjects and len(unseen)
    new = NewSplit.like(pool.split, float(held.mean()), Change.BY_TIME in subjects)
    new = new if has_test else new._replace(folds=FOLDS)
    if Change.BY_TIME in subjects:
        order = np.argsort(_times(pool.raw(), subjects[Change.BY_TIME])[rows], kind="stable")
        return [(order[a], order[b]) for a, b in new.sides(order, None, False)]
    if Change.BY_GROUP in subjects:
        groups = pool.raw().get(subjects[Change.BY_GROUP])
        if groups is None or groups.nunique() > 0.9 * len(groups):
            raise Unmeasurable("the rows' groups were not among what was observed")
        return new.sides(labels, groups.factorize(sort=True)[0][rows], False)
    if not has_test and pool.classifies:  # as `cross_val_score` deals them
        return list(model_selection.StratifiedKFold(FOLDS).split(labels, labels))
    if Change.AT_RANDOM in subjects or not has_test:
        return new.sides(labels, None, pool.classifies)
    own = _own_sides(pool, labels)
    is_apart = Change.UNSEEN not in subjects or (own and set(own[-1][0]) == set(unseen))
    return own if own and is_apart else [(unseen, np.flatnonzero(held))]


def _own_sides(pool: RowPool, labels: Matrix) -> Sides:
    """By the code's own split, if one was seen."""
    dealer = pool.dealer
    if isinstance(dealer, Folding | Validating):
        splitter = dealer.splitter if isinstance(dealer, Folding) else splitter_of(dealer)
        return list(splitter.split(labels, labels))
    if not isinstance(dealer, Dealing) or not dealer.call:
        return []
    options = copy.deepcopy({k: v for k, v in dealer.call.kwargs.items() if k != "stratify"})
    if isinstance(options.get("test_size") or options.get("train_size"), int):
        options |= {"test_size": float(pool.is_held.mean()), "train_size": None}
    strata = labels if dealer.call.kwargs["stratify"] and pool.classifies else None
    return [model_selection.train_test_split(np.arange(len(labels)), stratify=strata, **options)]


def _times(raw: pd.DataFrame, declared: object) -> Indices:
    """Rows are in order of time, unless the table has one column of dates, or one is declared."""
    dates = raw[[declared]] if declared in raw else raw.select_dtypes(["datetime", "datetimetz"])
    if dates.shape[1] == 1:
        column = dates.iloc[:, 0]
        times = column if column.dtype.kind in "iufM" else pd.to_datetime(column)
        return np.asarray(times.factorize(sort=True)[0])
    if declared or not raw.attrs.get("is_in_order"):
        raise Unmeasurable("the rows' order in time was not among what was observed")
    return np.arange(len(raw))
