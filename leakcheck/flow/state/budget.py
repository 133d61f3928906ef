"""How large the interpreter's values may grow."""

from operator import is_
from typing import TypeVar

MAX_ITEMS = 10_000  # in a list, a dict or a text that is worked out
MAX_INFLUENCES = 64  # steps, scores or predictions behind one value

T = TypeVar("T")


class OverBudget(Exception):
    """The code needs more work than one entry is allowed."""


def joined(first: tuple[T, ...], second: tuple[T, ...]) -> tuple[T, ...]:
    """Both, each once. Of very many, the earliest and the latest stand for those between."""
    if not second or first is second:
        return first
    if not first:
        return second
    if len(second) <= len(first) and all(map(is_, first, second)):
        return first
    known = set(map(id, first))
    if known.issuperset(map(id, second)):
        return first
    every = first + tuple(item for item in second if id(item) not in known)
    half = MAX_INFLUENCES // 2
    return every if len(every) <= MAX_INFLUENCES else every[:half] + every[-half:]
