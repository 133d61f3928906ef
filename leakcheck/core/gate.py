"""The one gate that the user's data and constants pass on their way to any output or stored file.

| What | Passes as | Through |
|---|---|---|
| A table's first row | Column names, or positions if it looks like data | `column_names` |
| A cell's value | Itself, if many rows hold it | `may_show`, `class_names` |
| A string that the interpreter worked out | The code that gives it | `as_code` |
| A constant that a stored file must recognise | A short hash | `sealed` |
| A library's error | Its words, without what it quotes | `cause_of` |
| Source lines, and any finished text | Itself, without passwords and tokens | `masked` |
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NewType

from leakcheck.core.first_row import looks_like_data
from leakcheck.core.secrets import personal_kind, secret_spans

if TYPE_CHECKING:
    import ast
    from pathlib import PurePath

# Text that has passed the gate. Elsewhere, only a literal of leakcheck's own is made one.
Public = NewType("Public", str)

MASK = "***"
FEWEST_ROWS_NAMED = 10
NO_HEADER = (
    "its first row looks like data, so it was left out and the columns go by position; "
    "add a line of names, or read it with `header=None` or `names=`"
)
_POSITION = re.compile(r"\(column \d+\)")
_LONGEST_CODE = 80
_YES_OR_NO = re.compile(r"-?1|0|true|false|yes|no|positive|negative", re.IGNORECASE)
_SEALED = re.compile(r"#[0-9a-f]{8}")
_QUOTING = re.compile(r"""\n|: |\(?(?<!\w)b?['"]""")
_LINE = re.compile(r"\bline (\d{1,9}),? column \d")


def masked(text: str) -> Public:
    for start, end in reversed(secret_spans(text)):
        text = text[:start] + MASK + text[end:]
    return Public(text)


def masked_offset(text: str, offset: int) -> int:
    """Where the character at `offset` stands once `text` is masked."""
    moved = offset
    for start, end in secret_spans(text):
        if start < offset:
            moved += len(MASK) - (min(end, offset) - start)
    return moved


def as_code(node: ast.expr) -> Public:
    import ast

    code = masked(ast.unparse(node))
    return Public(f"{code[:_LONGEST_CODE]}…") if code[_LONGEST_CODE:] else code


def numbered(name: Public, number: int) -> Public:
    return Public(f"{name} {number:d}")


def as_call(function: str) -> Public:
    """What a function gives, with none of its arguments."""
    return Public(f"{function.rpartition('.')[2]}(...)")


def as_file(path: PurePath) -> Public:
    """For a file that the project has."""
    return masked(path.as_posix())


def column_names(first: Sequence[str], rows: Sequence[Sequence[str]] = ()) -> list[str]:
    """`rows` are the next few, if any are known."""
    if looks_like_data(first, rows):
        return [f"(column {position})" for position in range(1, len(first) + 1)]
    return list(first)


def lacks_header(names: Iterable[str]) -> bool:
    """Whether `column_names` withheld them. Then the user is told `NO_HEADER`."""
    return any(map(_POSITION.fullmatch, names))


def may_show(value: str, rows: float) -> bool:
    """A value that few rows hold identifies them. So does an email address, however common."""
    return rows >= FEWEST_ROWS_NAMED and not (personal_kind(value) or secret_spans(value))


def class_names(labels: Sequence[str], rows: Sequence[float]) -> list[str]:
    """A class that may not be shown goes by its position. A code such as 0 or 1 names nobody."""
    codes = set(map(str, range(len(labels) + 1)))
    return [
        label
        if may_show(label, count) or label in codes or _YES_OR_NO.fullmatch(label)
        else f"({'rare' if count < FEWEST_ROWS_NAMED else 'class'} #{position})"
        for position, (label, count) in enumerate(zip(labels, rows, strict=True), 1)
    ]


def sealed(value: object) -> object:
    """Equal for equal JSON values, and too short to hold one. Sealing twice changes nothing."""
    import hashlib

    if not value or (isinstance(value, str) and _SEALED.fullmatch(value)):
        return value
    text = json.dumps(value, sort_keys=True)
    return f"#{hashlib.blake2b(text.encode(), digest_size=4).hexdigest()}"


def cause_of(error: Exception) -> Public:
    """Libraries put the value at fault in quotes, after a colon, or on a later line."""
    words = _QUOTING.split(str(error).strip(), maxsplit=1)[0][:200].strip()
    line = _LINE.search(str(error), len(words))
    return Public(f"{words} at line {line[1]}" if line else words)
