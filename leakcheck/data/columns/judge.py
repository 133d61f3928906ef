"""From a sample of a table to the verdicts on its columns."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from leakcheck.data.columns import quality, twins
from leakcheck.data.columns.column_verdicts import Kind, Verdicts
from leakcheck.data.columns.cuts import MOST_CLASSES
from leakcheck.data.columns.entities import EntitySearch
from leakcheck.data.columns.identifiers import identifier, why_identifier
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.label_arithmetic import ROWS_SEARCHED
from leakcheck.data.columns.leaks import find_leaks
from leakcheck.data.columns.levels import Array, Values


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

    Its index holds the rows' numbers as users are shown them, and its column names are unique
    strings. Numbers, booleans and dates have such dtypes, and missing values are null. `label`,
    `group` and `time` name its columns. `task` is what the code says, if anything. `table_rows`
    is the whole table's length.
    """
    # Degenerate columns give NaN, which passes no test.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        every = {str(name): Values.of(str(name), column) for name, column in sample.items()}
        features = [every[name] for name in sorted(every) if name != label]
        table_rows = max(table_rows or 0, len(sample))
        keys = {c: why for c in features if (why := why_identifier(c, table_rows))}
        table = _Sample(features, keys, sample.index.to_numpy(), table_rows)
        verdicts = Verdicts(
            label,
            None,
            len(sample),
            columns=tuple(map(quality.summarise, every.values())),
            identifiers=tuple(identifier(column, why, None) for column, why in keys.items()),
            late_dates=tuple(quality.late_dates(features, time, table.row_numbers)),
            broken_dates=tuple(quality.broken_dates(features, table.row_numbers)),
        )
        target = every.get(label) if label is not None else None
        if target is None or target.kind in (Kind.CONSTANT, Kind.TEXT):
            return verdicts
        return _against_label(verdicts, table, target, task, group)


class _Sample(NamedTuple):
    features: list[Values]
    identifiers: dict[Values, str]  # with the evidence
    row_numbers: Array
    table_rows: int


def _against_label(
    verdicts: Verdicts, table: _Sample, target: Values, task: str | None, group: str | None
) -> Verdicts:
    rows, known = verdicts.rows, target.present
    has_classes = _has_classes(target, task)
    plain = [column for column in table.features if column not in table.identifiers]
    groups = twins.twin_groups(plain, rows)
    independence = 1.0 if groups is None else len(np.unique(groups[known])) / target.filled

    every = [*table.features, target]
    labelled = {column: column if known.all() else column.take(known) for column in every}
    label = Label(labelled[target], has_classes, max(len(table.features), 1), independence)
    features = [labelled[column] for column in table.features]
    entities = EntitySearch(features, label, rows / table.table_rows, group).run()
    keys = {entity.column for entity in entities}
    label.cluster = max((1 + (label.rows / e.count - 1) * e.share for e in entities), default=1)
    # Rows are chosen and ordered by their content, so that shuffling changes nothing.
    searched = np.argsort(twins.row_hashes(every, rows)[known])[:ROWS_SEARCHED]
    leaks = find_leaks([labelled[c] for c in plain if c.name not in keys], label, searched)
    identifiers = (identifier(labelled[c], why, label) for c, why in table.identifiers.items())
    problems = twins.label_problems(target, groups if has_classes else None, table.row_numbers)
    return replace(
        verdicts,
        task=task or ("classification" if has_classes else "regression"),
        leaks=tuple(leaks),
        identifiers=tuple(identifiers),
        entities=tuple(entities),
        label_problems=problems,
    )


def _has_classes(label: Values, task: str | None) -> bool:
    if not label.ordered or label.distinct <= 2:
        return True
    few = label.distinct <= min(MOST_CLASSES, label.filled / 3)
    return few or (task == "classification" and label.distinct <= label.filled / 3)
