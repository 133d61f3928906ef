"""What is compared and what is found: counts and places, never a text or a picture."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from leakcheck.core.errors import InputError
from leakcheck.data.views import View

Medium = Literal["text", "image", "file", "row"]
ONLY_LABELS = "of its files were taken for labels or captions, and not compared"
PARAPHRASED = "paraphrased"  # the one kind that is likely, and not proved


class Corpus(NamedTuple):
    """The files and folders that make up one side."""

    paths: tuple[Path, ...]
    columns: tuple[str, ...] = ()  # those of them that its tables have are compared
    options: Mapping[str, object] = {}  # for reading its tables, by pandas' names
    view: View | None = None  # the one table that `paths` are, and the rows that the code keeps
    unique_by: tuple[str, ...] = ()  # rows that repeat another in these columns are dropped
    inputs: tuple[str, ...] = ()  # the columns that a model gets, among which to choose
    media: tuple[Medium, ...] = ()  # a side that holds none of these is not compared
    needs_answers: bool = False  # nor is one whose records have no label or answer


class AbsentItems(InputError):
    """The checkout lacks a side's files."""


class ItemPlace(NamedTuple):
    path: str
    row: int | None = None  # from 1; None for a whole file

    def __str__(self) -> str:
        return self.path if self.row is None else f"{self.path}:{self.row}"


class CopyPair(NamedTuple):
    held_out: ItemPlace
    training: ItemPlace
    kind: str
    similarity: float


class Uncompared(NamedTuple):
    place: ItemPlace
    reason: str
    is_failure: bool = True  # else a limit was reached


class Extent(NamedTuple):
    """What was read of one side."""

    items: dict[str, int]  # by medium
    columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class Overlap:
    held_out: Extent
    training: Extent
    pairs: tuple[CopyPair, ...] = ()  # in held-out order, and each item's closest first
    skipped: tuple[Uncompared, ...] = ()
    equal_by_chance: int = 0  # held-out texts with a twin, but too ordinary to call copies
    stock_phrases: int = 0  # those of them that are very short, or very frequent

    @property
    def copied(self) -> dict[str, int]:
        """How many held-out items have a copy, by the kind of their closest one."""
        kinds = {pair.held_out: pair.kind for pair in reversed(self.pairs)}
        return dict(Counter(kinds.values()).most_common())

    @property
    def exit_status(self) -> int:
        return 1 if self.pairs else 2 * any(each.is_failure for each in self.skipped)

    def to_json(self) -> dict[str, Any]:
        return {
            "pairs": [
                pair._asdict()
                | {"held_out": pair.held_out._asdict(), "training": pair.training._asdict()}
                for pair in self.pairs
            ],
            "copied": self.copied,
            "equal_by_chance": self.equal_by_chance,
            "stock_phrases": self.stock_phrases,
            "compared": {
                name: {"items": side.items, "columns": list(side.columns)}
                for name, side in (("held_out", self.held_out), ("training", self.training))
            },
            "skipped": [
                {**place._asdict(), "reason": reason, "failure": is_failure}
                for place, reason, is_failure in self.skipped
            ],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Overlap:
        held_out, training = (
            Extent(side["items"], tuple(side["columns"])) for side in data["compared"].values()
        )
        pairs = (
            CopyPair(
                ItemPlace(**p["held_out"]), ItemPlace(**p["training"]), p["kind"], p["similarity"]
            )
            for p in data["pairs"]
        )
        skipped = (
            Uncompared(ItemPlace(each["path"], each["row"]), each["reason"], each["failure"])
            for each in data["skipped"]
        )
        by_chance = data["equal_by_chance"], data["stock_phrases"]
        return cls(held_out, training, tuple(pairs), tuple(skipped), *by_chance)
