"""The steps that corrections add to a recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

BLANK = "blank"
VARYING = "varying"
POOL = "pool"
OF_TRAINING_GROUPS = "of training groups"
IN_TRAINING_BINS = "in training bins"


def _blanked(frame: pd.DataFrame, names: Sequence[Any]) -> pd.DataFrame:
    """Its shape stays, since later steps may name or count its columns."""
    frame = frame.copy(deep=False)
    for name in frame.columns.intersection(names):
        kind = frame[name].dtype.kind
        frame[name] = 0 if kind in "biuf" else pd.Timestamp(0) if kind == "M" else "none"
    return frame


def _varying(inputs: Any, training: Any, names: Sequence[Any]) -> Any:
    """The inputs without what has become of the blanked columns."""
    if sparse.issparse(inputs) or np.ndim(inputs) != 2:
        return inputs
    table = pd.DataFrame(training)
    kept = table.nunique(dropna=False).to_numpy() > 1
    if table.columns.isin(names).sum() == len(names):
        kept = ~table.columns.isin(names)
    if not kept.any():
        return inputs
    return inputs.loc[:, kept] if isinstance(inputs, pd.DataFrame) else np.asarray(inputs)[:, kept]


def _pooled(*tables: Any) -> Any:
    if sparse.issparse(tables[0]):
        return sparse.vstack(tables, "csr")
    if not hasattr(tables[0], "iloc"):
        return np.concatenate(tables)
    pool = pd.concat(tables)
    return pool if pool.index.is_unique else pool.reset_index(drop=True)


def _of_training_groups(groups: Any, training: Any, statistic: str, for_each_row: bool) -> Any:
    """A group that training lacks gets the statistic of all the training rows."""
    overall = 0 if statistic in ("count", "size", "sum") else training.obj.agg(statistic)
    learned = training.agg(statistic).reindex(groups.size().index).fillna(overall)
    if not for_each_row:
        return learned
    return learned.reset_index(drop=True).reindex(groups.ngroup()).set_axis(groups.obj.index)


def _in_training_bins(values: Any, training: Any, name: str, *args: Any, **options: Any) -> Any:
    edges = getattr(pd, name)(training, *args, **options, retbins=True)[1]
    return pd.cut(values, [-np.inf, *edges[1:-1], np.inf], labels=options.get("labels"))


OPERATIONS: dict[str, Callable[..., Any]] = {
    BLANK: _blanked,
    VARYING: _varying,
    POOL: _pooled,
    OF_TRAINING_GROUPS: _of_training_groups,
    IN_TRAINING_BINS: _in_training_bins,
}
