"""Read the scores that a JSON, YAML or CSV file of metrics claims."""

from __future__ import annotations

import csv
import json
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from leakcheck.core import gate
from leakcheck.core.errors import InputError
from leakcheck.core.places import Place
from leakcheck.data.read.streams import encoding_of, open_text
from leakcheck.metrics.claim_names import metrics_in, words_of
from leakcheck.metrics.claims import SEVERAL, is_value, read_claim
from leakcheck.metrics.evaluation import Claim

MAX_BYTES = 5_000_000
MAX_VALUES = 200_000
MAX_NAME = 300
MAX_KEYS = 10
# In a record, the values of these keys say what its numbers are.
_NAMING_KEYS = frozenset(
    {"metric", "metric name", "name", "key", "split", "set", "subset", "phase"}
)

Keys = tuple[str, ...]
Named = tuple[Keys, str, int | None]  # a value's keys, the value as written, and its line if known


def read_claims(path: Path) -> list[Claim]:
    """Numbers are kept as written, since their digits say how far they were rounded."""
    is_table = path.suffix.lower() in (".csv", ".tsv")
    try:
        text = _text(path)
        named = list(islice(_cells(text) if is_table else _leaves(_parse(path, text)), MAX_VALUES))
    except (ValueError, csv.Error, RecursionError) as error:
        cause = gate.cause_of(error)
        raise InputError(f"{path.name}: cannot be read as a file of metrics: {cause}") from error
    claims: list[Claim] = []
    for keys, written, line in named:
        short = [key[-MAX_NAME:] for key in keys[-MAX_KEYS:] if key]
        if claim := read_claim(short, written[:MAX_NAME], Place(path)):
            line = line or (_line_of(keys, written, text) if len(claims) < 100 else None)
            claims.append(claim._replace(place=Place(path, line)))
    if not claims:
        raise InputError(f"{path.name}: it names no known metric with a score, such as `accuracy`")
    return claims


def _text(path: Path) -> str:
    try:
        if not path.is_file():
            raise InputError(f"{path.name}: there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path.name}: at over {MAX_BYTES:,} bytes it is no file of metrics")
        with open_text(path, encoding_of(path)) as stream:
            text = stream.read(MAX_BYTES)
    except OSError as error:
        raise InputError(f"{path.name}: {error.strerror}") from error
    return unicodedata.normalize("NFKC", text.removeprefix("\ufeff"))


def _parse(path: Path, text: str) -> Any:
    if not text.strip():
        raise ValueError("it is empty")
    if path.suffix.lower() == ".json":
        return json.loads(text, parse_float=str, parse_int=str)
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        lines = filter(str.strip, text.splitlines())
        return [json.loads(line, parse_float=str, parse_int=str) for line in lines]
    import yaml

    try:
        return list(yaml.load_all(text, yaml.BaseLoader))  # it builds only text, lists and dicts
    except yaml.YAMLError as error:
        raise ValueError(error) from error


def _leaves(document: Any) -> Iterator[Named]:
    pending: list[tuple[Keys, Any]] = [((), document)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        keys, value = pending.pop()
        if isinstance(value, dict) and value:
            said = {
                key: item
                for key, item in value.items()
                if isinstance(item, str) and words_of(key) in _NAMING_KEYS
            }
            keys = (*keys, *said.values())[-MAX_KEYS:]
            pending += [((*keys, k), item) for k, item in reversed(value.items()) if k not in said]
        elif isinstance(value, list) and value:
            nested = [item for item in value if len(value) == 1 or isinstance(item, dict | list)]
            if len(value) == 2 and not nested and metrics_in(str(value[0])):
                pending.append(((*keys, value[0]), value[1]))  # a name and its score
            elif len(nested) < len(value):
                yield keys, SEVERAL, None
            pending += [(keys, item) for item in reversed(nested)]
        else:
            yield keys, value if isinstance(value, str) else json.dumps(value), None
        if len(pending) > MAX_VALUES:
            break
    raise ValueError(f"it holds over {MAX_VALUES:,} values")


def _cells(text: str) -> Iterator[Named]:
    """A value is named by its column's heading and by the words in its row."""
    lines = text.splitlines()
    delimiter = max(";\t|,", key=lambda mark: sum(mark in line for line in lines))
    heading: list[str] = []
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        cells = [re.sub(r"(?<=\d),(?=\d)", ".", cell.strip()) for cell in row]
        if not any(cells):
            continue
        if _is_heading(cells, heading):
            heading = cells if sum(map(bool, cells)) >= sum(map(bool, heading)) else heading
            continue
        heading = heading or [""] * len(cells)
        cells += [""] * (len(heading) - len(cells))
        above = [*heading, *[""] * (len(cells) - len(heading))]
        values = [i for i, cell in enumerate(cells) if is_value(cell) or metrics_in(above[i])]
        if not any(cells[index] for index in values) and not any(map(metrics_in, heading)):
            values = list(range(1, len(cells)))
        taken = set(values)
        words = [cell for index, cell in enumerate(cells) if index not in taken][-MAX_KEYS:]
        for index in values:
            if cells[index] or above[index] or len(cells) == 2:
                yield (*words, above[index]), cells[index], rows.line_num


def _is_heading(cells: list[str], heading: list[str]) -> bool:
    """A row with no number is a heading, unless it has the shape of a row of scores."""
    if any(cell and is_value(cell) for cell in cells):
        # Classes or folds may head the columns.
        is_numbered = all(cell.isdigit() or not is_value(cell) for cell in cells[1:])
        return not heading and not cells[0] and is_numbered
    naming = [index for index, cell in enumerate(cells) if metrics_in(cell)]
    if naming == [0] and len(cells) > 1:
        return len(heading) < 2 and cells[1][:1].isalpha()
    return bool(naming) or len(cells) != len(heading) or not any(map(metrics_in, heading))


def _line_of(keys: Keys, written: str, text: str) -> int:
    offset = 0
    for part in (*keys, written):
        offset = max(offset, text.find(part, offset))
    return text.count("\n", 0, offset) + 1
