"""Everything that a rule may look at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from leakcheck.core.places import Place
    from leakcheck.data.dataset import Dataset
    from leakcheck.data.item_copies import ItemCopies
    from leakcheck.facts.records import Facts, Model
    from leakcheck.metrics.evaluation import Evaluation
    from leakcheck.replay.model_scores import ModelScores


class Suppression(NamedTuple):
    """One rule, or one column under a rule, in a comment. `rule` is empty if none is named."""

    place: Place
    lines: range  # of the statement that it is on, or right above
    rule: str
    column: str | None = None


@dataclass(frozen=True)
class Project:
    facts: Facts
    datasets: list[Dataset]
    evaluations: list[Evaluation]
    item_copies: Sequence[ItemCopies] = ()  # among texts and pictures
    replayed: Sequence[ModelScores] = ()  # in an audit, for the notes
    idle_suppressions: Sequence[Suppression] = ()  # known once the other rules have run

    @cached_property
    def models(self) -> list[Model]:
        """The models whose training rows could be followed."""
        return [model for model in self.facts.models if model.rows]

    @cached_property
    def by_entry(self) -> dict[Path, list[Model]]:
        """All the models, followed or not."""
        found: dict[Path, list[Model]] = {}
        for model in self.facts.models:
            found.setdefault(model.entry, []).append(model)
        return found

    @cached_property
    def dataset_of(self) -> dict[Model, Dataset]:
        return {model: dataset for dataset in self.datasets for model in dataset.models}

    @cached_property
    def scores_of(self) -> dict[Model, ModelScores]:
        return {scores.model: scores for scores in self.replayed}
