"""From a sample of a table to the verdicts on its columns."""

from __future__ import annotations

import pandas as pd

from leakcheck.tables.verdicts import Verdicts


def sample_rows(width: int) -> int:
    """How many rows of a table with `width` columns are enough to judge it."""
    return max(1_000, min(20_000, 3_000_000 // max(width, 1)))


def judge(
    sample: pd.DataFrame,
    label: str | None,
    *,
    task: str | None = None,
    group: str | None = None,
    time: str | None = None,
    table_rows: int | None = None,
) -> Verdicts:
    """Judge every column of `sample`: rows from the whole table, with rare classes kept.

    Its index holds the rows' numbers as users are shown them, rising by one a row of the table,
    and its column names are unique strings. Numbers, booleans and dates have such dtypes, and
    missing values are null. `label`, `group` and `time` name its columns. `task` is what the
    code says, if anything. `table_rows` is the whole table's length.
    """
    return Verdicts(label, task, len(sample))
