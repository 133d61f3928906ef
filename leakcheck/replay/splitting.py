"""The split that corrected code would make. It keeps the size, folds and seed of the code's own."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection

from leakcheck.data.assembly.execution import Positions
from leakcheck.facts.rows import Split
from leakcheck.facts.split_sizes import fold_count

FOLDS = 5


class NewSplit(NamedTuple):
    test_size: float
    folds: int = 0  # none for a single split
    seed: int = 0
    in_order: bool = False

    @staticmethod
    def like(split: Split | None, test_share: float, in_order: bool) -> NewSplit:
        options = split.call.kwargs if split else {}
        size, seed = options.get("test_size"), options.get("random_state")
        return NewSplit(
            size if isinstance(size, float) else test_share,
            max(2, fold_count(split.call) or FOLDS) if split and split.folds else 0,
            seed if isinstance(seed, int) and 0 <= seed < 2**32 else 0,
            in_order,
        )

    def sides(self, labels: Any, groups: Any, stratify: bool) -> list[tuple[Positions, Positions]]:
        """For each fold, the positions of its training rows and of its held-out ones."""
        if groups is not None and self.folds:
            splitter = model_selection.GroupKFold(min(self.folds, len(np.unique(groups))))
        elif groups is not None:
            splitter = model_selection.GroupShuffleSplit(
                1, test_size=self.test_size, random_state=self.seed
            )
        elif not self.folds:
            first, second = model_selection.train_test_split(
                np.arange(len(labels)),
                test_size=self.test_size,
                random_state=self.seed,
                shuffle=not self.in_order,
            )
            return [(first, second)]
        elif self.in_order:
            splitter = model_selection.TimeSeriesSplit(self.folds)
        else:
            kind = model_selection.StratifiedKFold if stratify else model_selection.KFold
            splitter = kind(self.folds, shuffle=True, random_state=self.seed)
        return list(splitter.split(labels, labels, groups))
