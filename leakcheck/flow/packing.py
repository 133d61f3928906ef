"""Facts as bytes, and back. Reading builds plain records alone, so no bytes can run code."""

from __future__ import annotations

import copyreg
import io
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from leakcheck.core import places
from leakcheck.facts import amounts, recipes, records, rows, scales, terms
from leakcheck.flow import traced_groups
from leakcheck.flow.running import addresses, footprints
from leakcheck.project.ploomber_tasks import PloomberTask

RECURSION_LIMIT = 12_000
_MODULES = (places, amounts, recipes, records, rows, scales, terms)
_KINDS: set[type] = {
    kind
    for module in (*_MODULES, addresses, footprints, traced_groups)
    for kind in vars(module).values()
    if isinstance(kind, type) and kind.__module__ == module.__name__
}
_KINDS.update((PloomberTask, type(Path())))
_KNOWN: dict[tuple[str, str], object] = {(kind.__module__, kind.__name__): kind for kind in _KINDS}
_KNOWN[terms.__name__, "OPAQUE"] = terms.OPAQUE
_FIELDS = {kind: [each.name for each in fields(kind)] for kind in _KINDS if is_dataclass(kind)}


class _Packer(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        kind = value if isinstance(value, type) else type(value)
        if kind not in _KINDS:
            raise pickle.PicklingError(f"a {kind.__name__} is no fact")
        if kind is value or kind not in _FIELDS:
            return NotImplemented
        # What a record has memoised, such as its hash, holds in this process only.
        state = {name: getattr(value, name) for name in _FIELDS[kind]}
        return copyreg.__newobj__, (kind,), state  # type: ignore[attr-defined]


class _Unpacker(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        if (module, name) not in _KNOWN:
            raise pickle.UnpicklingError(f"a {name} is no fact")
        return _KNOWN[module, name]


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Syntax trees and lineage can be very deep."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def packed(value: object) -> bytes:
    """Raises `PicklingError` for what is no fact, such as a path that holds credentials."""
    stream = io.BytesIO()
    with deep_recursion():
        _Packer(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def unpacked(data: bytes) -> Any:
    return _Unpacker(io.BytesIO(data)).load()
