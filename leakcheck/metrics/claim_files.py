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

from leakcheck.core.errors import InputError
from leakcheck.core.places import Place
from leakcheck.metrics.claims import NUMBER, read_claim, words_of
from leakcheck.metrics.evaluation import Claim

MAX_BYTES = 5_000_000
MAX_VALUES = 200_000
MAX_NAME = 300
# In a record, the values of these keys say what its numbers are.
_NAMING_KEYS = frozenset(
    {"metric", "metric name", "name", "key", "split", "set", "subset", "phase"}
)
_CELL_NUMBER = re.compile(rf"{NUMBER}\s*%?")

Named = tuple[str, str, int | None]  # a name, its value as written, and its line if known


def read_claims(path: Path) -> list[Claim]:
    """Numbers are kept as written, since their digits say how far they were rounded."""
    text = _text(path)
    is_table = path.suffix.lower() in (".csv", ".tsv")
    try:
        named = list(islice(_cells(text) if is_table else _leaves(_parse(path, text)), MAX_VALUES))
    except (ValueError, csv.Error, RecursionError) as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{path.name}: cannot be read as a file of metrics: {cause}") from error
    claims: list[Claim] = []
    for name, written, line in named:
        if claim := read_claim(name[-MAX_NAME:], written, Place(path)):
            line = line or (_line_of(name, written, text) if len(claims) < 100 else None)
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
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path.name}: {error.strerror}") from error
    # Metric names and numbers are ASCII, so a wrong guess at other bytes loses nothing.
    return unicodedata.normalize("NFKC", data.decode(json.detect_encoding(data), errors="replace"))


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
    pending: list[tuple[str, Any]] = [("", document)]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        name, value = pending.pop()
        if isinstance(value, str):
            yield name, value, None
        elif isinstance(value, dict):
            said = [v for k, v in value.items() if words_of(str(k)) in _NAMING_KEYS]
            prefix = " ".join([name, *(v for v in said if isinstance(v, str))])[-MAX_NAME:]
            pending += [(f"{prefix} {key}".strip(), item) for key, item in reversed(value.items())]
        elif isinstance(value, list):
            # A list of numbers is a curve or a score for each fold, not a claim.
            items = [item for item in value if len(value) == 1 or not isinstance(item, str)]
            pending += [(name, item) for item in reversed(items)]
        if len(pending) > MAX_VALUES:
            break
    raise ValueError(f"it holds over {MAX_VALUES:,} values")


def _cells(text: str) -> Iterator[Named]:
    """A number is named by its column's heading and by the words in its row."""
    lines = text.splitlines()
    delimiter = max(";\t|,", key=lambda mark: sum(mark in line for line in lines))
    heading: list[str] = []
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for row in rows:
        cells = [re.sub(r"(?<=\d),(?=\d)", ".", cell.strip()) for cell in row]
        numbers = {index for index, cell in enumerate(cells) if _CELL_NUMBER.fullmatch(cell)}
        if not numbers:
            is_heading = sum(map(bool, cells)) >= sum(map(bool, heading))
            heading = cells if is_heading else heading
            continue
        words = " ".join(cell for i, cell in enumerate(cells) if i not in numbers)[-MAX_NAME:]
        for index in sorted(numbers):
            above = heading[index] if index < len(heading) else ""
            yield f"{words} {above}".strip(), cells[index], rows.line_num


def _line_of(name: str, written: str, text: str) -> int | None:
    key = text.find(name.rpartition(" ")[2])
    offset = text.find(written, max(0, key))
    return text.count("\n", 0, offset) + 1 if offset >= 0 else None
