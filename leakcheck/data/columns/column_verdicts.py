"""What a table's columns are, and which of them give the label away.

These records are cached and committed in profiles. They cover every column, whichever the code
uses, and hold no data rows, no identifier's values and no feature value of under 10 rows.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from leakcheck.facts.findings import Bar, Chart


class Kind(StrEnum):
    CONSTANT = "constant"  # or empty
    FLAG = "flag"  # two values
    NUMBER = "number"
    CATEGORY = "category"
    TEXT = "text"  # mostly distinct strings
    DATE = "date"


class Mechanism(StrEnum):
    COPY = "copy"
    RECODING = "recoding"
    THRESHOLD = "threshold"
    MONOTONE = "monotone"
    MISSINGNESS = "missingness"
    ZERO = "zero"
    AMOUNT = "amount"  # one class alone has any, without exception
    FLAGS = "flags"
    PARTS = "parts"
    ARITHMETIC = "arithmetic"
    STANDOUT = "standout"
    SLICE = "slice"
    COMPARISON = "comparison"
    DETOUR = "detour"  # they give another leaky column


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    kind: Kind
    distinct: int  # in the sample
    spread: float | None = None  # a numeric column's standard deviation, to two digits
    codes: bool = False  # its values are a short run of whole numbers, such as 1, 2, 3
    personal: str | None = None  # what its values look like, such as `email addresses`
    repeats: bool = False  # some value is in several rows


@dataclass(frozen=True)
class Leak:
    """`columns` give the label away. `evidence` states how, with counts."""

    columns: tuple[str, ...]
    mechanism: Mechanism
    evidence: str
    chart: Chart | None
    certain: bool = True  # else it deserves a warning
    # Empty when each column leaks by itself. Otherwise the leak needs all of these.
    needed: tuple[str, ...] = ()
    total: bool = False  # the columns are the parts of a plain sum or mean


@dataclass(frozen=True)
class Identifier:
    """A column that names rows."""

    column: str
    evidence: str
    chart: Chart | None = None
    predicts: str | None = None  # how it predicts the label, if it does


@dataclass(frozen=True)
class Entity:
    """A patient, user or device with several rows, and the label goes with it."""

    column: str
    count: int  # of entities in the sample
    share: float  # of the label's variation that they explain
    evidence: str
    chart: Chart
    embedded: bool = False  # the key is only the start of the column's text
    declared: bool = False
    over_time: bool = False  # the entities are followed side by side over the same dates
    scattered: bool = False  # an entity's rows lie far apart in the file


@dataclass(frozen=True)
class DateOrder:
    """Of the `compared` rows that hold both dates, `count` have `later` after `earlier`."""

    earlier: str
    later: str
    compared: int
    count: int
    rows: tuple[int, ...] = ()  # the first few of them


@dataclass(frozen=True)
class LabelProblems:
    missing: int = 0
    missing_rows: tuple[int, ...] = ()  # the first few
    conflicting: int = 0  # rows that equal another in all but the label
    conflicting_rows: tuple[int, ...] = ()  # the first few


@dataclass(frozen=True)
class Verdicts:
    label: str | None
    task: str | None  # `classification` or `regression`; None without a usable label
    rows: int  # in the sample, which every count here refers to
    columns: tuple[ColumnSummary, ...] = ()  # the label's too
    leaks: tuple[Leak, ...] = ()
    identifiers: tuple[Identifier, ...] = ()
    entities: tuple[Entity, ...] = ()  # the likeliest first
    late_dates: tuple[DateOrder, ...] = ()  # columns with times after the declared `time`
    broken_dates: tuple[DateOrder, ...] = ()  # the few rows that break an order the others keep
    label_problems: LabelProblems = LabelProblems()

    def to_json(self) -> dict[str, Any]:
        """Data that `json.dumps` accepts."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Verdicts:
        """Raises KeyError, TypeError or ValueError for data of another shape."""
        return cls(
            label=data["label"],
            task=data["task"],
            rows=data["rows"],
            columns=tuple(ColumnSummary(**_fields(item)) for item in data["columns"]),
            leaks=tuple(Leak(**_fields(item)) for item in data["leaks"]),
            identifiers=tuple(Identifier(**_fields(item)) for item in data["identifiers"]),
            entities=tuple(Entity(**_fields(item)) for item in data["entities"]),
            late_dates=tuple(DateOrder(**_fields(item)) for item in data["late_dates"]),
            broken_dates=tuple(DateOrder(**_fields(item)) for item in data["broken_dates"]),
            label_problems=LabelProblems(**_fields(data["label_problems"])),
        )


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    return {name: _field(name, value) for name, value in dict(record).items()}


def _field(name: str, value: Any) -> Any:
    if name == "kind":
        return Kind(value)
    if name == "mechanism":
        return Mechanism(value)
    if name == "chart" and value is not None:
        title, bars, shares = value
        return Chart(title, tuple(Bar(*bar) for bar in bars), shares)
    return tuple(value) if isinstance(value, list) else value
