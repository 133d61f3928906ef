"""What the rows behind a model's joined columns show. These records are cached and profiled."""

from __future__ import annotations

from enum import StrEnum
from typing import Any, NamedTuple

from leakcheck.facts.rows import Feed
from leakcheck.facts.terms import Formula

Feeds = tuple[Feed, ...]


class JoinQuestion(NamedTuple):
    features: tuple[Feeds, ...]  # the joins and aggregates behind each
    label: Feeds
    time: str | None  # the column that is declared as the moment of prediction
    conditions: tuple[Formula, ...]  # the filters since the base


class Dated(StrEnum):
    """What a table's date says of its rows."""

    HAPPENED = "happened"
    WRITTEN = "written"  # a row of events was recorded, or corrected
    UPDATED = "updated"  # the one row of a customer, a product or the like


class Lateness(NamedTuple):
    """In `late` of `rows` rows, these features use rows of `table` that are dated too late."""

    features: tuple[int, ...]  # by their positions in the question
    step: str  # the digest of the aggregate or join that takes those rows in
    table: str
    column: str
    dated: str  # a `Dated`, or empty if `column` holds no dates, or else the moment is not known
    moment: str = ""  # how the code or the settings name that moment
    is_stated: bool = False  # else it is only the time of the model's own rows
    late: int = 0
    rows: int = 0
    most_days: int = 0
    keys: tuple[str, ...] = ()  # those that the rows are grouped by, which hold nothing of them


class Repeats(NamedTuple):
    """A join makes `rows` rows of `labelled` ones."""

    key: str
    rows: int
    labelled: int
    follows_split: bool = False


class JoinVerdicts(NamedTuple):
    lateness: tuple[Lateness, ...] = ()
    repeats: Repeats | None = None
    untraced: tuple[int, ...] = ()  # features whose rows could not be followed to their files
    share: float = 1  # of the keys, whose rows were counted

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> JoinVerdicts:
        lateness = tuple(
            Lateness(tuple(features), *rest)._replace(keys=tuple(keys))
            for features, *rest, keys in data["lateness"]
        )
        repeats = data["repeats"] and Repeats(*data["repeats"])
        return cls(lateness, repeats, tuple(data["untraced"]), float(data["share"]))
