"""Split rows as the code's split does, or as a corrected one would."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.utils import check_random_state

from leakcheck.facts.split_sizes import fold_count, side_sizes, size_of, stated_sizes
from leakcheck.facts.terms import Call
from leakcheck.replay.concrete_rows import Array
from leakcheck.replay.limits import MAX_FOLDS

Sides = tuple[Array, Array]  # positions
ASSUMED_SHARE = 0.2  # is held out where the code does not reveal the size


def seed_of(call: Call) -> int:
    seed = call.kwargs.get("random_state", call.kwargs.get("seed"))
    return seed if isinstance(seed, int) and 0 <= seed < 2**32 else 0


def replayed_folds(call: Call) -> int:
    return fold_count(call) or (MAX_FOLDS if call.short_name.startswith("Leave") else 5)


def cut(call: Call, labels: Array, groups: Array | None, stratify: bool, share: float) -> Sides:
    """The two sides of a single split, the first as the call returns them."""
    rows, seed = len(labels), seed_of(call)
    if call.short_name == "sample":
        sides = side_sizes(call, rows, share)
        count = sides[0] if sides else round((1 - ASSUMED_SHARE) * rows)
        chosen = check_random_state(seed).choice(rows, count, replace=False)
        return chosen, np.setdiff1d(np.arange(rows), chosen)
    train_size, test_size = stated_sizes(call, share) or (None, ASSUMED_SHARE)
    sizes = {"train_size": train_size, "test_size": test_size}
    if groups is not None:
        splitter = model_selection.GroupShuffleSplit(1, random_state=seed, **sizes)
        first, second = next(splitter.split(labels, groups=groups))
        return first, second
    shuffles = call.kwargs.get("shuffle", True) is not False
    is_stratified = stratify and shuffles and bool(call.kwargs.get("stratify"))
    first, second = model_selection.train_test_split(
        np.arange(rows),
        random_state=seed,
        shuffle=shuffles,
        stratify=labels if is_stratified and _smallest(labels) > 1 else None,
        **sizes,
    )
    return first, second


def folds(
    call: Call, labels: Array, groups: Array | None, stratify: bool, share: float
) -> list[Sides]:
    """The first folds of a cross-validator. Those that leave single rows out get ten."""
    name, count = call.short_name, replayed_folds(call)
    shuffles = call.kwargs.get("shuffle") is True or name.startswith(("Repeated", "Leave"))
    seeding: dict[str, Any] = {"shuffle": True, "random_state": seed_of(call)} if shuffles else {}
    stratify = stratify and ("Stratified" in name or name == "check_cv")
    if "Shuffle" in name:
        sizes = {key: size_of(call, key, share) for key in ("test_size", "train_size")}
        kind = "Group" if groups is not None else "Stratified" if stratify else ""
        splitter = getattr(model_selection, f"{kind}ShuffleSplit")(
            count, random_state=seed_of(call), **sizes
        )
    elif name == "TimeSeriesSplit":
        splitter = model_selection.TimeSeriesSplit(min(count, MAX_FOLDS))
    elif groups is not None:
        splitter = model_selection.GroupKFold(min(count, len(np.unique(groups))))
    else:
        kind = "Stratified" if stratify else ""
        splitter = getattr(model_selection, f"{kind}KFold")(min(count, len(labels)), **seeding)
    return list(islice(splitter.split(labels, labels, groups), MAX_FOLDS))


def _smallest(labels: Array) -> int:
    return int(np.unique(labels, return_counts=True)[1].min())
