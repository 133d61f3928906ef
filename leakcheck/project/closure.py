"""Walk a graph."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Set
from typing import TypeVar

T = TypeVar("T", bound=Hashable)


def closure(
    start: Iterable[T], neighbours: Callable[[T], Iterable[T]], known: Set[T] = frozenset()
) -> set[T]:
    """All that can be reached from `start` without passing through `known`."""
    reached = {node for node in start if node not in known}
    pending = list(reached)
    while pending:
        for node in neighbours(pending.pop()):
            if node not in reached and node not in known:
                reached.add(node)
                pending.append(node)
    return reached
