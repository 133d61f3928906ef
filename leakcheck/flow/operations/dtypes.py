"""Tests of a column's type, as code writes them."""

from __future__ import annotations

from leakcheck.flow.state.values import Library, Value, items_of

_NUMBERS = ("int", "float")
_MEANINGS: dict[str, tuple[str, ...]] = {
    "number": _NUMBERS,
    "numeric": _NUMBERS,
    "int": ("int",),
    "uint": ("int",),
    "integer": ("int",),
    "float": ("float",),
    "floating": ("float",),
    "o": ("text",),
    "object": ("text",),
    "str": ("text",),
    "string": ("text",),
    "bool": ("bool",),
    "boolean": ("bool",),
    "category": ("category",),
    "categorical": ("category",),
    "datetime": ("date",),
}
KIND_CODES = {"int": "i", "float": "f", "bool": "b", "text": "O", "category": "O", "date": "M"}


def meaning(written: Value) -> tuple[str, ...] | None:
    """The column types that `"float64"`, `np.number` or `object` stands for."""
    text = written.name.rpartition(".")[2] if isinstance(written, Library) else written
    if not isinstance(text, str):
        return None
    return _MEANINGS.get(text.partition("[")[0].rstrip("0123456789_").lower())


def matches(dtype: str | None, wanted: Value) -> bool | None:
    meanings = [meaning(item) for item in items_of(wanted)]
    if dtype is None:
        return None
    if any(dtype in found for found in meanings if found):
        return True
    # Dates are text until the code parses them.
    return None if None in meanings or dtype == "date" else False
