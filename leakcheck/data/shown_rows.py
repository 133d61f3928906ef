"""What the few rows that a notebook displays can prove about a table that is absent."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, pairwise

from leakcheck.data.columns import column_names

FEWEST_SHOWN = 4
_DECIMAL = re.compile(r"-?\d*\.\d*[1-9]\d*")
_NO_KEY = re.compile(f"{_DECIMAL.pattern}|NaN|None|")

Shown = Mapping[str, Sequence[str]]


def why_identifier(name: str, values: Sequence[str]) -> str | None:
    counts_up = all(value.isdecimal() and len(value) < 20 for value in values) and all(
        int(after) - int(before) == 1 for before, after in pairwise(values[:5])
    )
    if column_names.is_saved_index(name) and all(value.isdecimal() for value in values):
        return "it is a row index that was saved with the table"
    if len(set(values)) < max(FEWEST_SHOWN, len(values)) or any(map(_NO_KEY.fullmatch, values)):
        return None
    numbered = column_names.says_numbering(name) or column_names.says_row_number(name)
    if column_names.says_category(name) or not (
        column_names.says_id(name) or (numbered and counts_up)
    ):
        return None
    is_long = min(map(len, values)) >= 6
    if column_names.says_thing(name) or column_names.says_actor(name) or counts_up or is_long:
        return f"it is named as an identifier, and the {len(values)} values shown all differ"
    return None


def entities(shown: Shown, label: str | None) -> Iterator[tuple[str, bool, str]]:
    """Keys that repeat in a run, with one label each: the column, if embedded, and the evidence."""
    labels = shown.get(label or "", ())
    for name, values in shown.items():
        if name == label or len(values) < FEWEST_SHOWN or len(values) != len(labels):
            continue
        is_key = column_names.says_actor(name) or column_names.says_bare_id(name)
        embedded = len(set(values)) == len(values)
        keys = [column_names.key_prefix(value) for value in values] if embedded else values
        if not all(keys) or not (embedded or (is_key and all(map(_is_numbered, values)))):
            continue
        runs = [len(list(run)) for _, run in groupby(keys)]
        one_label_each = len(set(zip(keys, labels, strict=True))) == len(runs)
        if one_label_each and len(runs) == len(set(keys)) <= len(keys) / 2:
            what = "prefix" if embedded else "value"
            evidence = (
                f"{max(runs)} of the {len(keys)} rows shown share one {what} and one `{label}`"
            )
            yield name, embedded, evidence


def copies(shown: Shown, label: str | None) -> Iterator[tuple[str, str]]:
    """Columns that show the label's own varied values on every row, with the evidence."""
    labels = shown.get(label or "", ())
    varied = {value for value in labels if _DECIMAL.fullmatch(value)}
    if len(labels) >= 5 and len(varied) >= 3:
        for name, values in shown.items():
            if name != label and values == labels:
                yield name, f"it equals `{label}` in all {len(labels)} rows shown"


def _is_numbered(value: str) -> bool:
    return any(map(str.isdigit, value)) and not _NO_KEY.fullmatch(value)
