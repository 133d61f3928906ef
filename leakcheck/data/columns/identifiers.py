"""Columns that name rows. Being unique is not enough: measurements are unique too."""

from __future__ import annotations

import re

import numpy as np

from leakcheck.data.columns import column_names
from leakcheck.data.columns.column_verdicts import Identifier
from leakcheck.data.columns.label import Label
from leakcheck.data.columns.levels import Values

FEWEST_ROWS = 10
REPEATS_EXPECTED = 14  # among measurements as crowded as this, none at all is no accident
MOST_WORDS = 5.5  # longer text is prose
PREDICTS = 0.1
_MEASUREMENT = re.compile(
    r"""[\s$€£(\[<>~+-]*\d+[.,]\d[\d.,\s;eE+-]*[)\]]?\s*[^\d\s]{0,6}  # 1,234.5 kg, or a point
    | [$€£]\s*\d+ | \d+\s+[^\d\s]{1,6} | \d+[%KMB] | [1-9]\d{0,6}
    | .*\d:\d\d.* | \d{1,4}[-/.]\w{1,3}[-/.]\d{2,4} | \d{4}[-/ ]?([QMW]\d\d?|[-/]\d\d?)
    | (\d\d?[- ])?(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*[-\d,. ]+
    | [\[{].*""",
    re.VERBOSE,
)


def why_identifier(column: Values, table_rows: int) -> str | None:
    rows, distinct = column.filled, column.distinct
    if rows < max(FEWEST_ROWS, len(column.codes) / 2) or distinct <= rows / 2 or column.is_date:
        return None
    if column.ordered and not column.whole:
        return None
    count = f"{distinct:,} distinct values in {rows:,} rows"
    if column_names.is_saved_index(column.name):
        return f"it is a saved row index, with {count}"
    keyed_actor = column_names.says_actor(column.name) and column_names.says_numbering(column.name)
    if (
        column_names.says_id(column.name)
        or column_names.says_row_number(column.name)
        or keyed_actor
    ):
        return f"it is named as an identifier and has {count}"
    if distinct < 0.9 * rows or column.is_calendar or column_names.says_rank(column.name):
        return None
    numbered = column_names.says_numbering(column.name) and not column_names.says_category(
        column.name
    )
    if numbered and (distinct >= 0.98 * rows or column_names.words(column.name)[-1] != "num"):
        return f"it is named as an identifier and has {count}"
    if column.ordered:
        counter = not column_names.says_time(column.name) and _is_counter(column, table_rows)
        return f"it is a counter, with {count}" if counter else None
    return f"it is unique text, with {count}" if _is_name(column) else None


def _is_counter(column: Values, table_rows: int) -> bool:
    """Whole numbers that would often repeat if they were measured, and do not."""
    levels, rows = column.levels.astype(float), column.filled
    repeats = rows - column.distinct
    if not repeats and levels[0] in (0, 1) and levels[-1] - levels[0] == table_rows - 1:
        return True
    gaps = np.diff(levels)
    step = int(np.gcd.reduce(gaps.astype(np.int64))) if rows >= 100 and gaps.max() < 2**53 else 1
    if step % 60 == 0:  # a clock
        return False
    # Random values lie a median of ln 2 mean gaps apart, which errs towards more room here.
    room = max(np.median(gaps) / step, np.quantile(gaps, 0.75) / step / 1.4)
    expected = rows / (2 * room * (1.45 if room > 1 else 1))
    return bool(expected >= REPEATS_EXPECTED and repeats <= 0.05 * expected)


def _is_name(column: Values) -> bool:
    texts = column.texts
    if column.filled < 20 or np.mean([len(text.split()) for text in texts]) > MOST_WORDS:
        return False
    measured = sum(bool(_MEASUREMENT.fullmatch(text.strip()[:80])) for text in texts)
    return measured < len(texts) / 2 and not column_names.says_time(column.name)


def identifier(column: Values, evidence: str, label: Label | None) -> Identifier:
    """`column` holds the rows of `label`."""
    if label is None:
        return Identifier(column.name, evidence)
    bins = int(np.clip(label.rows // 10, 2, max(20, 2 * len(label.sizes) * label.has_classes)))
    share, sigmas = label.strength(column.binned(bins))
    predicts = None
    if share >= PREDICTS and sigmas >= 8:
        predicts = f"its order alone explains {share:.0%} of the variation in `{label.name}`"
    return Identifier(column.name, evidence, label.chart_by_rank(column), predicts)
