"""How many equal rows a table would have if nobody had copied any.

Rows that are equal by chance lie in crowded places, among rows that differ from them in one column
only. A copy lies alone. So each row's chance of a twin is the larger of two estimates: one from
those neighbours, and one that takes the columns as independent.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leakcheck.data.copies.fingerprints import Hashes, mixed

_DEPENDENCE = 3  # related columns agree more often than independent ones would
_COLUMNS_PROBED = 40


def chance_share(sample: pd.DataFrame, table_rows: int) -> float:
    """The share of rows like the uniform `sample`'s that equal one of `table_rows` by chance."""
    rows = len(sample)
    if not rows or not sample.shape[1]:
        return 1.0
    codes = {
        name: pd.factorize(column, use_na_sentinel=False)[0] for name, column in sample.items()
    }
    cells = {name: mixed(values.astype(np.uint64), name) for name, values in codes.items()}
    whole = np.sum(list(cells.values()), axis=0)
    equal = _group_sizes(whole)
    shares = {name: _shares(sample[name], values, equal) for name, values in codes.items()}

    independent = np.ones(rows)
    unusual = np.zeros(rows)
    for name, share in shares.items():
        independent *= share
        unusual += codes[name] != np.bincount(codes[name]).argmax()
    expected = _DEPENDENCE * table_rows * independent
    # A row of blanks and defaults is no record, however many columns it has.
    expected[(unusual <= 1) & (equal > 1) & (independent > 0)] = np.inf
    for name in sorted(shares, key=lambda name: (shares[name].mean(), name))[:_COLUMNS_PROBED]:
        neighbours = (_group_sizes(whole - cells[name]) - equal) * table_rows / rows
        odds = shares[name] / np.maximum(1 - shares[name], 1 / rows)
        expected = np.maximum(expected, neighbours * odds)
    return float(np.mean(1 - np.exp(-expected)))


def _shares(
    column: pd.Series, codes: NDArray[np.intp], equal: NDArray[np.intp]
) -> NDArray[np.float64]:
    """For each row, the chance that another holds its value."""
    counts = np.bincount(codes)
    holders = counts[codes]
    is_free_text = column.dtype.kind not in "iufbM" and len(counts) >= max(30, 0.3 * len(codes))
    if is_free_text:  # it could be anything, so a row's own twins say nothing of its likelihood
        holders = np.where(column.isna(), holders, holders - equal)
    return holders / len(codes)


def _group_sizes(hashes: Hashes) -> NDArray[np.intp]:
    groups = pd.factorize(hashes)[0]
    sizes: NDArray[np.intp] = np.bincount(groups)[groups]
    return sizes
