"""The tags of rows that pass through a transform, or that a dataset yields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from leakcheck.flow.state.drafts import Iteration, Tag
from leakcheck.flow.state.heap import Slots
from leakcheck.flow.state.values import Seq, Value


@dataclass(frozen=True, eq=False, kw_only=True)
class Transformed(Tag):
    transform: Value
    repeats: tuple[Iteration, ...] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Yielded(Tag):
    """A dataset reads its attributes for each item, so a later change reaches all its subsets."""

    attributes: Slots[str, Value]
    first: Mapping[str, object]  # their states when its item was followed

    @property
    def changes(self) -> list[Value]:
        now = states_of(self.attributes)
        return [self.attributes[name] for name in now if now[name] is not self.first.get(name)]


def states_of(attributes: Mapping[str, Value]) -> dict[str, object]:
    """Each is another object once it has been replaced or, if it is a list, changed."""
    return {name: each.items if type(each) is Seq else each for name, each in attributes.items()}
