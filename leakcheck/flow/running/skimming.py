"""Code that works for long without touching data is skimmed, so that large packages stay quick.

Once an entry has used its allowance, a function is entered only if its own text may handle data.
What one that is passed over returns is marked, and any training behind it is found from there.
"""

from __future__ import annotations

import ast
import re
from functools import lru_cache

from leakcheck.facts.rows import Globbed
from leakcheck.flow.state.conditions import Either, ends
from leakcheck.flow.state.table import Table
from leakcheck.flow.state.values import Bundle, Value

ENTRY_ALLOWANCE = 10_000  # steps
MAX_ALLOWANCE = 100_000  # however many tasks and jobs a framework starts
UNCALLED_ALLOWANCE = 1_000  # for all of a file's functions that nothing calls
UNCALLED_PATIENCE = 20_000  # for those of a sifted file, until they have data and a model
FRUITLESS = f"its uncalled functions take over {UNCALLED_PATIENCE:,} steps and show no model"
PASSED_OVER = "this call was passed over, since so much code runs before any data is seen"

_HANDLES_DATA = re.compile(
    r"(partial_)?fit(_\w+)?|train(_\w+)?|fine_?tune|learn|backward|minimize|predict(_\w+)?"
    r"|cross_val\w+|\w+SearchCV|(read|scan)_(csv|parquet|table|excel|feather|sql\w*)|load_dataset"
    r"|instantiate|train_test_split|DataLoader|LightningCLI|(Training|Processing)Step"
)


@lru_cache(8192)
def may_handle_data(function: ast.AST) -> bool:
    return any(map(_HANDLES_DATA.fullmatch, callees_of(function)))


def descends(function: ast.AST) -> bool:
    """Whether it holds a training loop, which gets its data from the functions that it calls."""
    return "backward" in callees_of(function)


@lru_cache(8192)
def callees_of(function: ast.AST) -> frozenset[str]:
    """The last names of what its text calls."""
    callees = (node.func for node in ast.walk(function) if type(node) is ast.Call)
    return frozenset(getattr(each, "attr", "") or getattr(each, "id", "") for each in callees)


def is_data(value: Value) -> bool:
    """Whether a library has read it. Lines of a file and unknown values may be anything."""
    if type(value) is Either:
        return any(map(is_data, ends(value)))
    if type(value) is not Table:
        return type(value) is Bundle
    readers = (source.reader for source in value.rows.sources if not source.opaque)
    return any("." in reader and not reader.startswith("builtins.") for reader in readers)


def is_listing(value: Value) -> bool:
    """Whether it holds nothing but the names of a folder's files."""
    return all(
        type(end) is not Bundle and (type(end) is not Table or _is_listed(end))
        for end in ends(value)
    )


def _is_listed(table: Table) -> bool:
    return all(isinstance(source.key, Globbed) for source in table.rows.sources)
