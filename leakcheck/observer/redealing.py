"""Deal the observed rows to new sides, as a correction asks."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import model_selection

from leakcheck.observer.cell_hashes import Indices, Matrix
from leakcheck.observer.happenings import Dealing, Folding, Happening, Validating
from leakcheck.observer.trainings import splitter_of
from leakcheck.replay.corrections import Change, Plan
from leakcheck.replay.limits import Unmeasurable

Sides = list[tuple[Indices, Indices]]
_FOLDS = 5


class RowPool(NamedTuple):
    """The rows of both sides, each once, in the order in which the run first had them."""

    raw: Callable[[], pd.DataFrame]
    labels: Matrix
    is_trained: NDArray[np.bool_]
    is_held: NDArray[np.bool_]
    classifies: bool
    folds: int
    dealer: Happening | None  # what split them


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
    every, labels = np.arange(len(rows)), np.asarray(pool.labels)[rows]
    held, share, dealer = pool.is_held[rows], float(pool.is_held.mean()), pool.dealer
    options = dict(dealer.call.kwargs) if isinstance(dealer, Dealing) and dealer.call else {}
    seed = options.get("random_state") if isinstance(options.get("random_state"), int) else 0
    if Change.BY_TIME in subjects:
        order = np.argsort(_times(pool.raw(), subjects[Change.BY_TIME])[rows], kind="stable")
        if pool.folds > 1:
            splitter = model_selection.TimeSeriesSplit(pool.folds)
            return [(order[train], order[test]) for train, test in splitter.split(order)]
        return [(order[: -int(held.sum())], order[-int(held.sum()) :])]
    if Change.BY_GROUP in subjects:
        groups = pool.raw().get(subjects[Change.BY_GROUP])
        if groups is None or groups.nunique() > 0.9 * len(groups):
            raise Unmeasurable("the rows' groups were not among what was observed")
        splitter = (
            model_selection.GroupKFold(pool.folds)
            if pool.folds > 1
            else model_selection.GroupShuffleSplit(1, test_size=share, random_state=seed)
        )
        return list(splitter.split(every, labels, groups.factorize(sort=True)[0][rows]))
    unseen = np.flatnonzero(pool.is_trained[rows] & ~held)
    if Change.CROSS_VALIDATE in subjects or (Change.UNSEEN in subjects and not len(unseen)):
        shuffled = model_selection.KFold(_FOLDS, shuffle=True, random_state=0)
        splitter = model_selection.StratifiedKFold(_FOLDS) if pool.classifies else shuffled
        return list(splitter.split(every, labels))
    if Change.AT_RANDOM in subjects:
        if pool.folds > 1:
            return list(
                model_selection.KFold(pool.folds, shuffle=True, random_state=0).split(every)
            )
        options, dealer = {"stratify": pool.classifies, "random_state": seed}, None
    elif dealer is None or (Change.UNSEEN in subjects and not isinstance(dealer, Dealing)):
        return [(unseen, np.flatnonzero(held))]
    elif isinstance(dealer, Folding | Validating):
        splitter = dealer.splitter if isinstance(dealer, Folding) else splitter_of(dealer)
        return list(splitter.split(every, labels))
    options["stratify"] = labels if options.get("stratify") and pool.classifies else None
    if not dealer or isinstance(options.get("test_size") or options.get("train_size"), int):
        options |= {"test_size": share, "train_size": None}
    train, test = model_selection.train_test_split(every, **options)
    if Change.UNSEEN in subjects and not (held[test].all() and len(train) == len(unseen)):
        return [(unseen, np.flatnonzero(held))]
    return [(train, test)]  # in the order in which the user's own split gives them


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
