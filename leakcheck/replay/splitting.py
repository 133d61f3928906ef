"""Deal rows to sides as the code's split does, or as a mended one would."""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.utils import check_random_state

from leakcheck.facts.terms import Call
from leakcheck.replay.concrete_rows import Array
from leakcheck.replay.limits import MAX_FOLDS
from leakcheck.replay.rebuilding import argument

Sides = tuple[Array, Array]  # positions


def seed_of(call: Call) -> int:
    seed = call.kwargs.get("random_state", call.kwargs.get("seed"))
    return seed if isinstance(seed, int) and 0 <= seed < 2**32 else 0


def size_of(call: Call, name: str, share: float) -> float | int | None:
    """A share as it is, or a count scaled to the `share` of the table that is used."""
    size = call.kwargs.get(name)
    if isinstance(size, int):
        return max(1, round(size * share))
    return size if isinstance(size, float) else None


def fold_count(call: Call) -> int:
    count = argument(call, 0, "n_splits", call.kwargs.get("cv"))
    if isinstance(count, int):
        return max(1, count)
    return 10 if call.short_name.startswith("Leave") else 5


def cut(call: Call, labels: Array, groups: Array | None, stratify: bool, share: float) -> Sides:
    """The two sides of a single split, the first as the call returns them."""
    rows, seed = len(labels), seed_of(call)
    if call.short_name == "sample":
        size = size_of(call, "frac", share) or size_of(call, "n", share) or 0.8
        is_share = isinstance(size, float) or "frac" in call.kwargs
        count = min(rows, round(size * rows) if is_share else int(size))
        chosen = check_random_state(seed).choice(rows, count, replace=False)
        return chosen, np.setdiff1d(np.arange(rows), chosen)
    sizes = {name: size_of(call, name, share) for name in ("test_size", "train_size")}
    if not any(sizes.values()) and ("test_size" in call.kwargs or "train" not in call.short_name):
        sizes["test_size"] = size_of(call, "validation_split", share) or 0.2
    if groups is not None:
        dealer = model_selection.GroupShuffleSplit(1, random_state=seed, **sizes)
        first, second = next(dealer.split(labels, groups=groups))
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
    name, count = call.short_name, fold_count(call)
    shuffles = call.kwargs.get("shuffle") is True or name.startswith(("Repeated", "Leave"))
    seeding: dict[str, Any] = {"shuffle": True, "random_state": seed_of(call)} if shuffles else {}
    stratify = stratify and ("Stratified" in name or name == "check_cv")
    if "Shuffle" in name:
        sizes = {key: size_of(call, key, share) for key in ("test_size", "train_size")}
        kind = "Group" if groups is not None else "Stratified" if stratify else ""
        dealer = getattr(model_selection, f"{kind}ShuffleSplit")(
            count, random_state=seed_of(call), **sizes
        )
    elif name == "TimeSeriesSplit":
        dealer = model_selection.TimeSeriesSplit(min(count, MAX_FOLDS))
    elif groups is not None:
        dealer = model_selection.GroupKFold(min(count, len(np.unique(groups))))
    else:
        kind = "Stratified" if stratify else ""
        dealer = getattr(model_selection, f"{kind}KFold")(min(count, len(labels)), **seeding)
    return list(islice(dealer.split(labels, labels, groups), MAX_FOLDS))


def _smallest(labels: Array) -> int:
    return int(np.unique(labels, return_counts=True)[1].min())
