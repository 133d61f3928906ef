"""Whether a table's first row names its columns, or is one more row of data.

Each cell is compared with those below it. It counts for data if it could be one of them, and
against if it could not.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from leakcheck.core.secrets import personal_kind

_BLANK = re.compile(
    r"|[-?.]|#?n/?a|<na>|nan|nat|null|none|unknown|missing|unnamed: \d+", re.IGNORECASE
)
_NUMBER = re.compile(r"[-+(]?[$€£¥₹]?(\d[\d,. ]{0,30}|\.\d{1,30})(e[-+]?\d{1,2})?[%)]?", re.I)
_SHAPES = ((re.compile(r"[^\W\d]+"), "a"), (re.compile(r"\d+"), "9"))
_MOSTLY = 0.8
_SENTENCE = 6  # words
_LONG_RUN = 8  # numbers that do not come sorted by chance
_HINT, _SIGN, _STRONG, _PROOF = 1, 2, 4, 12


def looks_like_data(first: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """`rows` are the next few, if any are known."""
    first, width = [cell.strip() for cell in first], len(first)
    padded = ([*map(str.strip, row), *[""] * (width - len(row))] for row in rows)
    # Files that were joined end to end repeat their header.
    below = [row for row in padded if row != first]
    # Of a longer row, either end may be the part that the first row lacks.
    ends = {tuple(tuple(row[end]) for row in below) for end in (slice(width), slice(-width, None))}
    return any(_weight(first, aligned) > 0 for aligned in ends)


def _weight(first: Sequence[str], below: Sequence[Sequence[str]]) -> int:
    is_numbered = _is_a_scale(first, below)
    weight = 0
    for position, cell in enumerate(first):
        column = [row[position] for row in below if not _BLANK.fullmatch(row[position])]
        if _BLANK.fullmatch(cell):
            weight -= _HINT * (0 < len(column) == len(below))
        elif (number := _number(cell)) is None:
            weight += _weight_of_text(cell, column) if below else _weight_alone(cell)
        elif _is_year(number) and 5 * sum(map(_is_year, map(_number, column))) < len(column):
            weight -= _HINT
        elif not is_numbered:
            weight += _weight_of_number(number, column) if below else _SIGN
    return weight


def _number(cell: str) -> float | None:
    """Near enough to compare: a comma counts as a decimal point."""
    if not (found := _NUMBER.fullmatch(cell)):
        return None
    whole, _, fraction = found[1].replace(" ", "").replace(",", ".").partition(".")
    if "." in fraction and len(fraction.partition(".")[0]) != 3:  # a date, or an IP address
        return None
    return float(f"{'-' * (cell[0] == '-')}0{whole}.{fraction.replace('.', '')}{found[2] or ''}")


def _is_year(number: float | None) -> bool:
    return number is not None and 1900 <= number <= 2100 and number.is_integer()


def _is_a_scale(first: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether its numbers run as positions, years and wavelengths do, and those below do not."""
    places = [at for at, cell in enumerate(first) if _number(cell) is not None]

    def runs(row: Sequence[str]) -> bool:
        numbers = [number for at in places if (number := _number(row[at])) is not None]
        steps = [round(after - before, 6) for before, after in pairwise(numbers)]
        if not steps or not (min(steps) > 0 or max(steps) < 0):
            return False
        if all(map(_is_year, numbers)):
            return True
        is_even = len(set(steps)) == 1 and (len(steps) > 1 or numbers == [0, 1])
        return is_even or len(numbers) >= _LONG_RUN

    is_counted = list(first) == [str(position) for position in range(len(first))]
    return is_counted or (runs(first) and 4 * sum(map(runs, below)) <= len(below))


def _weight_of_number(number: float, column: Sequence[str]) -> int:
    numbers = [found for cell in column if (found := _number(cell)) is not None]
    if not numbers:
        return 0
    low, high = min(numbers), max(numbers)
    reach = max(high - low, 1)
    is_as_fine = number.is_integer() == all(each.is_integer() for each in numbers)
    if number in numbers or (is_as_fine and low - reach <= number <= high + reach):
        return _SIGN
    return _HINT if low - reach <= number <= high + reach or not number.is_integer() else 0


def _weight_of_text(cell: str, column: Sequence[str]) -> int:
    if not column:
        return -_HINT
    if sum(_number(each) is not None for each in column) >= _MOSTLY * len(column):
        return _HINT if cell in column else -_STRONG
    if personal_kind(cell):
        return _PROOF
    if cell in column:
        return _SIGN
    shape, shapes = _shape(cell), Counter(map(_shape, column))
    if shapes[shape] and "9" in shape and shape != "a9":  # a date or a code, and not `x1`
        return _STRONG
    if _is_sentence(cell) and 2 * sum(map(_is_sentence, column)) >= len(column):
        return _SIGN
    if not shapes[shape]:
        is_coded = sum("9" in each for each in shapes.elements()) >= _MOSTLY * len(column)
        return -_STRONG if is_coded and "9" not in shape else -_HINT
    if 3 * len(set(column)) <= len(column):  # it is none of the column's few values
        return -_HINT
    return _HINT if shape != "a" else 0


def _weight_alone(cell: str) -> int:
    if personal_kind(cell):
        return _PROOF
    return -_HINT if "a" in _shape(cell) else _SIGN


def _shape(cell: str) -> str:
    """`a a` for a name, and `9-9-9` for a date."""
    for pattern, sign in _SHAPES:
        cell = pattern.sub(sign, cell[:200])
    return cell


def _is_sentence(cell: str) -> bool:
    return len(cell.split(maxsplit=_SENTENCE)) >= _SENTENCE
