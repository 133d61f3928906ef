"""Copy, blend or thin rows, as the code's resampling does."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.utils import check_random_state

from leakcheck.facts.split_sizes import size_of
from leakcheck.facts.terms import Call
from leakcheck.replay.concrete_rows import Array, ConcreteRows
from leakcheck.replay.splitting import seed_of

NEIGHBOURS = 5
MAX_ROWS = 200_000
_STACKING = ("concat", "concatenate", "vstack", "append")


def blends(call: Call) -> bool:
    return "SMOTE" in call.short_name or call.short_name == "ADASYN"


def resample(
    call: Call,
    adds: bool,
    rows: ConcreteRows,
    among: ConcreteRows,
    labels: Array,
    share: float,
    positions: Callable[[], Array],
) -> ConcreteRows:
    """`rows` are those given to the call, and `among` those that they were chosen from.

    `labels` and `positions` cover the whole table. Counts in the code are scaled by `share`.
    """
    if not len(rows):
        return rows
    if call.short_name in _STACKING:
        return rows  # they are copies because they are stacked on themselves
    random = check_random_state(seed_of(call))
    size = size_of(call, "n_samples", share) or size_of(call, "n", share)
    if isinstance(frac := call.kwargs.get("frac"), int | float):
        size = round(min(frac * len(rows), MAX_ROWS))
    ours = labels[rows.ids]
    classes, counts = np.unique(ours, return_counts=True)
    if adds and len(classes) > 1 and size and "n" in call.kwargs and size < len(rows):
        # Fewer rows than there are can only add some if they are drawn from each class.
        draws = [rows[ours == label] for label in classes]
        return ConcreteRows.joined(
            [part[random.randint(0, len(part), int(size))] for part in draws]
        )
    is_sampler = call.name.startswith("imblearn")
    if not is_sampler and (size or len(classes) == 1):
        sizes = np.unique(labels[among.ids], return_counts=True)[1]
        size = min(int(size or (sizes.max() if adds else sizes.min())), MAX_ROWS)
        if adds:
            return rows[random.randint(0, len(rows), size)]
        return rows[random.permutation(len(rows))[:size]]

    ratio = call.kwargs.get("sampling_strategy")
    ratio = ratio if isinstance(ratio, float) and 0 < ratio <= 1 else 1.0
    members = [rows[ours == label] for label in classes]
    if not adds:
        wanted = int(counts.min() / ratio)
        return ConcreteRows.joined(
            [part[random.permutation(len(part))[:wanted]] for part in members]
        )
    wanted = min(int(counts.max() * ratio), MAX_ROWS // len(classes))
    added = [
        _grown(part, wanted - len(part), random, positions if blends(call) else None)
        for part in members
        if len(part) < wanted
    ]
    return ConcreteRows.joined([rows, *added])


def _grown(
    rows: ConcreteRows,
    count: int,
    random: np.random.RandomState,
    positions: Callable[[], Array] | None,
) -> ConcreteRows:
    """New rows of one class: copies, or with `positions`, blends of near neighbours (SMOTE)."""
    if positions is None or len(rows) < 2:
        return rows[random.choice(len(rows), count)]
    from sklearn.neighbors import NearestNeighbors

    reach = min(NEIGHBOURS, len(rows) - 1)
    points = positions()[rows.ids]
    near = NearestNeighbors(n_neighbors=reach).fit(points).kneighbors(return_distance=False)
    base, neighbour = np.divmod(random.randint(0, near.size, count), reach)
    return ConcreteRows(rows.ids[base], rows.ids[near[base, neighbour]], random.uniform(size=count))
