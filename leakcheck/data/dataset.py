"""A table and a label, bound to the models that learn from them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple

from leakcheck.core.places import Place
from leakcheck.data.assembly.join_records import JoinVerdicts
from leakcheck.data.columns.column_verdicts import Verdicts
from leakcheck.data.lookups import is_followed
from leakcheck.data.scan.scan_records import Comparison, Copies, Profile
from leakcheck.data.views import Pairing, Subject, View
from leakcheck.facts.algebra import Division, division
from leakcheck.facts.findings import TraceStep
from leakcheck.facts.records import Model, Score
from leakcheck.facts.rows import Resample, Side
from leakcheck.facts.traces import trace_of

_DIFFERENT = 0.3  # the share of one side that would need another class for the sides to agree
_SIZEABLE = 0.02  # of the rows: a class that both sides should have


class Use(NamedTuple):
    """Source columns that surely reach a model. With no code, `model` is None."""

    place: Place  # where to report: the fit, or else the table
    columns: tuple[str, ...]  # as they are, or cast, filled, scaled or coded
    model: Model | None = None


class Holdout(NamedTuple):
    """Held-out rows that the data can tell from the training rows: no random split of one table."""

    pairing: Pairing
    comparison: Comparison
    place: Place  # the split or the read of the held-out rows; with no code, their table
    scored: tuple[tuple[Model, Score], ...] = ()  # empty with no code

    @property
    def models(self) -> tuple[Model, ...]:
        return tuple(dict.fromkeys(model for model, _ in self.scored))


@dataclass(eq=False, repr=False)
class Dataset:
    """With no models, it stands for a table and a declared target: all else is a feature."""

    view: View
    subject: Subject
    dtypes: dict[str, str | None] = field(default_factory=dict)  # empty if the data is absent
    models: list[Model] = field(default_factory=list)
    unavailable: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    profile: Profile | None = None  # None if there is neither data nor a committed profile
    duplicates: Copies | None = None  # counted where the code splits the table at random
    from_profile_file: bool = False
    partly_judged: set[Model | None] = field(default_factory=set)  # of its uses; each is listed
    holdouts: list[Holdout] = field(default_factory=list)
    joins: dict[Model, JoinVerdicts] = field(default_factory=dict)  # by each one's own features

    @property
    def path(self) -> Path:
        """For a stack of files, a pattern such as `part-*.csv`."""
        return self.view.table.path

    @property
    def target(self) -> str | None:
        return self.subject.name

    @property
    def group(self) -> str | None:
        return self.subject.group

    @property
    def time(self) -> str | None:
        return self.subject.time

    @property
    def rows(self) -> int | None:
        """How many pass the code's filters, before any split."""
        return self.profile.rows if self.profile else None

    @property
    def classes(self) -> dict[str, int]:
        return self.profile.classes if self.profile else {}

    @property
    def verdicts(self) -> Verdicts:
        """On every column of the table, whether or not a model uses it."""
        return self.profile.verdicts if self.profile else Verdicts(self.target, None, 0)

    @property
    def uses(self) -> list[Use]:
        if not self.models:
            sides = {name for holdout in self.holdouts for name in holdout.pairing.side_columns}
            names = dict.fromkeys([*self.dtypes, *(c.name for c in self.verdicts.columns)])
            features = (name for name in names if name != self.target and name not in sides)
            return [Use(Place(self.path), tuple(features))]
        return [Use(model.place, tuple(model.features.origins), model) for model in self.models]

    def random_splits(self) -> Iterator[tuple[Model, Score, Division]]:
        """Where the code deals this table's single rows to training and held-out sides."""
        for model in self.models:
            is_dealt = not self.is_copied_after_split(model)
            if is_dealt and is_followed(model.rows, self.view.table, self.dtypes):
                for score in model.held_out:
                    if (found := division(model.rows, score.rows)) and found.random:
                        yield model, score, found

    def is_copied_after_split(self, model: Model) -> bool:
        """Whether it is one side of a split, whose rows a join or a stack has since repeated."""
        if not (self.view.table.assembly and model.rows.base):
            return False
        histories = (part.history for part in model.rows.base.rows.parts)
        since = (e for past in histories for e in dropwhile(lambda e: type(e) is not Side, past))
        repeats = self.joins[model].repeats if model in self.joins else None
        is_stacked = any(isinstance(event, Resample) and event.adds for event in since)
        return is_stacked or bool(repeats and repeats.follows_split)

    def is_cut_in_label_order(self, holdout: Holdout) -> bool:
        """Whether a cut by position leaves different classes on its sides, and time is not why."""
        sides = holdout.comparison
        columns = (column for model in holdout.models for column in model.features.every)
        in_time = self.time or any(column.past or column.future for column in columns)
        if in_time or not (holdout.pairing.stretches and self.classes and sides.ordered_by_label):
            return False
        one_sided = (
            sum(rows) >= _SIZEABLE * (sides.train_rows + sides.test_rows) and not all(rows)
            for rows in sides.classes.values()
        )
        return sides.class_distance >= _DIFFERENT or any(one_sided)

    def holdout_trace(self, holdout: Holdout, note: str) -> tuple[TraceStep, ...]:
        """The trace of a fault in how the rows were held out."""
        fault = TraceStep(holdout.place, note)
        if holdout.scored:
            model, score = holdout.scored[0]
            return trace_of(model, fault, score=score)
        if holdout.place.path == self.path:
            return (fault,)
        return TraceStep(Place(self.path), "the training rows"), fault
