"""The scores that test a model, for the rules about how a score is taken."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from leakcheck.facts.records import Model, Score
from leakcheck.rulebook.context import Project


def testing_scores(project: Project) -> Iterator[tuple[Model, Score]]:
    """Those on held-out rows, and all of a model that is only loaded and scored."""
    for model in project.facts.models:
        scores = model.held_out if model.rows or model.label else model.scores
        yield from ((model, score) for score in scores if not score.trains)


def at_fault_throughout(
    project: Project, is_at_fault: Callable[[Score], object], key: Callable[[Score], Hashable]
) -> Iterator[tuple[Model, Score]]:
    """The faulty scores, unless the same fit has a sound one with the same key.

    The code then offers both ways, or sets them side by side, and knows what it does.
    """
    alike = defaultdict(list)
    for model, score in testing_scores(project):
        alike[model.place, model.via, key(score)].append((model, score))
    for group in alike.values():
        if all(is_at_fault(score) for _, score in group):
            yield from group
