"""Rows that hold one pair twice: as (a, b) and as (b, a), with the same label."""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.data.scan.scanning import Scan

_FEWEST_MEMBERS = 15
_MOST_COLUMNS = 12
_FEWEST_FOUND = 10
_AGREEMENT = 0.98  # of the labels; a return match or the way back has a result of its own
_LUCK = 1e-6


class Mirrors(NamedTuple):
    columns: tuple[str, str]
    rows: int  # of the scan's: counted in the samples, and scaled up
    pairs: tuple[tuple[int, int], ...]


def mirrored_rows(scan: Scan, other: Scan, label: str | None, shown: int) -> Mirrors | None:
    """Within one table, the second row of each pair counts."""
    ours, theirs = scan.sample[scan.uniform], other.sample[other.uniform]
    if label not in ours or label not in theirs:
        return None
    members = {
        name: pd.Index(column.dropna().unique())
        for name, column in theirs.items()
        if name != label and name in ours and column.dtype.kind in "iuO"
    }
    names = [name for name, values in members.items() if len(values) >= _FEWEST_MEMBERS]
    for a, b in combinations(names[:_MOST_COLUMNS], 2):
        is_alike = ours[a].dtype == theirs[b].dtype
        shared = np.mean(members[b].get_indexer(members[a]) >= 0) if is_alike else 0
        if shared < 0.2 or theirs.duplicated([a, b]).mean() > 0.05:
            continue
        first, second = (
            frame[[*keys, label]].dropna().set_axis(["a", "b", "label"], axis=1).reset_index()
            for frame, keys in ((ours[ours[a] != ours[b]], [a, b]), (theirs, [b, a]))
        )
        both = first.merge(second.drop_duplicates(["a", "b"]), on=["a", "b"])
        both = both[both["index_x"] > both["index_y"]] if scan is other else both
        agree = both[both["label_x"] == both["label_y"]]
        chance = float((first["label"].value_counts(normalize=True) ** 2).sum())
        is_mirrored = len(agree) >= max(_FEWEST_FOUND, _AGREEMENT * len(both))
        if is_mirrored and len(both) - len(agree) < 0.2 * (1 - chance) * len(both):
            if chance ** len(agree) < _LUCK:
                rows = len(agree) * len(scan) / len(ours) * len(other) / len(theirs)
                numbers = np.asarray(agree[["index_x", "index_y"]][:shown]).tolist()
                return Mirrors((a, b), min(round(rows), len(scan)), tuple(map(tuple, numbers)))
    return None
