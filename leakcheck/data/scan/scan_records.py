"""What scans of the tables found. These records are cached and committed in profiles.

They hold aggregates and row numbers only. Row numbers count a file's data rows from 1.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from leakcheck.data.columns.column_verdicts import Verdicts

RARE_CLASSES = "(rare classes)"  # stands for those too small to be named


class Copies(NamedTuple):
    """Of `rows` rows, those that repeat another, beyond what chance explains."""

    rows: int
    identical: int = 0
    relabelled: int = 0  # equal but for the `ignored` columns, letter case or spacing
    near: int = 0  # equal but for rounding or a tiny jitter
    by_chance: int = 0  # how many equal rows the columns' few values would give anyway
    ignored: tuple[str, ...] = ()  # identifiers and timestamps
    pairs: tuple[tuple[int, int], ...] = ()  # the first few: a row, and the row that it repeats
    unchecked: tuple[str, ...] = ()  # the limits that were reached
    mirrored: int = 0  # the same pair and label, with the `swapped` columns the other way round
    swapped: tuple[str, ...] = ()

    @property
    def total(self) -> int:
        return self.identical + self.relabelled + self.near + self.mirrored

    def to_json(self) -> dict[str, Any]:
        return self._asdict()

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Copies:
        pairs = tuple((row, original) for row, original in data["pairs"])
        texts = {name: tuple(data.get(name, ())) for name in ("ignored", "unchecked", "swapped")}
        return cls(**{**data, **texts, "pairs": pairs})


class Profile(NamedTuple):
    """One view of a table, with one label."""

    rows: int
    classes: dict[str, int]  # rows by class, the largest first; empty for a regression
    verdicts: Verdicts
    sides: dict[str, list[str]] = {}  # noqa: RUF012  # columns of words like `train` and `test`
    unchecked: tuple[str, ...] = ()  # the limits that were reached, and doubts about the label

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "verdicts": self.verdicts.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Profile:
        classes = {name: int(rows) for name, rows in dict(data["classes"]).items()}
        verdicts = Verdicts.from_json(data["verdicts"])
        unchecked = tuple(data.get("unchecked", ()))
        return cls(int(data["rows"]), classes, verdicts, dict(data["sides"]), unchecked)


class Shift(NamedTuple):
    """A column whose values differ between the sides, by a `distance` between 0 and 1."""

    column: str
    distance: float


class Periods(NamedTuple):
    """Of `dated` training rows, `late` come after the earliest held-out time."""

    dated: int
    late: int
    first_late: tuple[int, ...] = ()


class Comparison(NamedTuple):
    """Training rows against held-out rows."""

    train_rows: int
    test_rows: int
    classes: dict[str, tuple[int, int]]  # rows by class, in training and held out
    ordered_by_label: bool = False  # the training table is, and no date explains its order
    copies: Copies = Copies(0)
    shifts: tuple[Shift, ...] = ()  # the largest first
    periods: Periods | None = None
    known_entities: dict[str, float] = {}  # noqa: RUF012  # held-out share that training has too
    unseen: int = 0  # held-out rows of a class that training lacks

    @property
    def class_gaps(self) -> dict[str, float]:
        """How far each class's share of one side is from its share of the other."""
        return {
            name: abs(trained / max(self.train_rows, 1) - held / max(self.test_rows, 1))
            for name, (trained, held) in self.classes.items()
        }

    @property
    def class_distance(self) -> float:
        return sum(self.class_gaps.values()) / 2

    def to_json(self) -> dict[str, Any]:
        return {**self._asdict(), "copies": self.copies.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Comparison:
        periods = data["periods"]
        return cls(
            int(data["train_rows"]),
            int(data["test_rows"]),
            {name: (int(train), int(test)) for name, (train, test) in data["classes"].items()},
            bool(data["ordered_by_label"]),
            Copies.from_json(data["copies"]),
            tuple(Shift(*shift) for shift in data["shifts"]),
            periods and Periods(periods[0], periods[1], tuple(periods[2])),
            dict(data["known_entities"]),
            int(data["unseen"]),
        )
