"""Whether a `try` block raises what its handler catches, where the state of the program decides.

A cache or a lazy fit is written as a lookup that fails the first time only. Following the handler
every time would fit on whichever rows come next.
"""

from __future__ import annotations

import ast
from collections import Counter

from leakcheck.flow.state.values import LibraryObject, Unknown, Value

LOOKUP, NOT_FITTED = "lookup", "not fitted"
_CAUGHT = {
    **dict.fromkeys(("KeyError", "AttributeError", "LookupError"), LOOKUP),
    "NotFittedError": NOT_FITTED,
}
NEED_A_FIT = frozenset({"transform", "predict", "predict_proba", "check_is_fitted"})

# How often each kind of error was raised for sure (True), or perhaps (None).
Failures = Counter[tuple[str, bool | None]]


def is_unfitted(value: Value) -> bool | None:
    if isinstance(value, LibraryObject) and value.kind in ("transformer", "model"):
        return not (value.step or value.model)
    return None if isinstance(value, LibraryObject | Unknown) else False


def is_reached(handler: ast.ExceptHandler, failures: Failures) -> bool | None:
    """Given the failures within its block. None if that cannot be told."""
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    names = (getattr(each, "attr", None) or getattr(each, "id", "") for each in caught)
    kinds = [_CAUGHT.get(name) for name in names]
    if any(kind and failures[kind, True] for kind in kinds):
        return True
    return None if any(not kind or failures[kind, None] for kind in kinds) else False
