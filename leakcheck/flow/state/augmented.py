"""The tags of rows that pass through a transform, or that a dataset yields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from leakcheck.flow.state.drafts import Iteration, Tag
from leakcheck.flow.state.heap import Slots
from leakcheck.flow.state.values import Value


@dataclass(frozen=True, eq=False, kw_only=True)
class Transformed(Tag):
    transform: Value
    repeats: tuple[Iteration, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Yielded(Tag):
    """A dataset reads its attributes for each item, so a later change reaches all its subsets."""

    attributes: Slots[str, Value]
    first: Mapping[str, Value]  # as they were when its item was followed

    @property
    def changes(self) -> list[Value]:
        return [new for name, new in self.attributes.items() if new is not self.first.get(name)]
