"""From a sample of a table to the verdicts on its columns."""

from __future__ import annotations

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from leakcheck.tables.judging import quality
from leakcheck.tables.judging.arithmetic import ROWS_SEARCHED
from leakcheck.tables.judging.cuts import MOST_CLASSES
from leakcheck.tables.judging.entities import EntitySearch
from leakcheck.tables.judging.identifiers import identifier, why_identifier
from leakcheck.tables.judging.label import Label
from leakcheck.tables.judging.leaks import find_leaks
from leakcheck.tables.judging.values import Values
from leakcheck.tables.verdicts import Kind, Verdicts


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
    with (
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore", category=RuntimeWarning),
    ):
        every = {str(name): Values.of(str(name), column) for name, column in sample.items()}
        features = [every[name] for name in sorted(every) if name != label]
        row_numbers = sample.index.to_numpy()
        table_rows = max(table_rows or 0, len(sample))
        naming = {c: why for c in features if (why := why_identifier(c, table_rows))}
        verdicts = Verdicts(
            label,
            None,
            len(sample),
            columns=tuple(map(quality.summarise, every.values())),
            identifiers=tuple(identifier(c, why, None) for c, why in naming.items()),
            late_dates=tuple(quality.late_dates(features, time, row_numbers)),
            broken_dates=tuple(quality.broken_dates(features, row_numbers)),
        )
        target = every.get(label) if label is not None else None
        if target is None or target.kind in (Kind.CONSTANT, Kind.TEXT):
            return verdicts

        has_classes = _has_classes(target, task)
        plain = [column for column in features if column not in naming]
        hashes = quality.row_hashes(plain, len(sample))
        chance = quality.chance_of_twin(plain, len(sample))
        problems = quality.label_problems(target, hashes, chance, has_classes, row_numbers)

        known = target.present
        labelled = {c: c if known.all() else c.take(known) for c in (*features, target)}
        distinct = len(np.unique(hashes[known])) / target.filled
        independence = distinct if chance < quality.RARE_TWINS else 1.0
        outcome = Label(labelled[target], has_classes, max(len(features), 1), independence)
        entities = EntitySearch(
            [labelled[column] for column in features], outcome, len(sample) / table_rows, group
        ).run()
        keys = {entity.column for entity in entities}
        # Rows are chosen and ordered by their content, so that shuffling changes nothing.
        content = quality.row_hashes([*features, target], len(sample))[known]
        searched = np.argsort(content)[:ROWS_SEARCHED]
        leaks = find_leaks([labelled[c] for c in plain if c.name not in keys], outcome, searched)
        return replace(
            verdicts,
            task=task or ("classification" if has_classes else "regression"),
            leaks=tuple(leaks),
            identifiers=tuple(identifier(labelled[c], why, outcome) for c, why in naming.items()),
            entities=tuple(entities),
            label_problems=problems,
        )


def _has_classes(label: Values, task: str | None) -> bool:
    if not label.ordered or label.distinct <= 2:
        return True
    few = label.distinct <= min(MOST_CLASSES, label.filled / 3)
    return few or (task == "classification" and label.distinct <= label.filled / 3)
