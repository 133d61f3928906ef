"""Everything that a rule may look at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from leakcheck.data.dataset import Dataset
    from leakcheck.engine.suppression import Suppression
    from leakcheck.facts.records import Facts, Model
    from leakcheck.metrics.evaluation import Evaluation
    from leakcheck.replay.measuring import ModelScores


@dataclass(frozen=True)
class Project:
    facts: Facts
    datasets: list[Dataset]
    evaluations: list[Evaluation]
    replayed: Sequence[ModelScores] = ()  # in an audit, for the notes
    idle_suppressions: Sequence[Suppression] = ()  # known once the other rules have run

    @property
    def models(self) -> list[Model]:
        """The models whose training rows could be followed."""
        return [model for model in self.facts.models if model.rows]
