"""What a rule's silence proves, and of what."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from leakcheck.core.places import Place
    from leakcheck.data.dataset import Dataset
    from leakcheck.facts.records import Model
    from leakcheck.metrics.evaluation import Evaluation
    from leakcheck.rulebook.context import Project


class Clean(NamedTuple):
    """`judged` gives the models that the rule could judge, and the places of other such things.

    The statement is made of those for which the rule raised nothing. A model must be followed too.
    """

    statement: str
    judged: Callable[[Project], Iterable[Model | Place]]
    observable: bool = True  # a run's library calls prove it, whatever the code between them does


def clean_models(
    statement: str, condition: Callable[[Model], bool], *, observable: bool = False
) -> Clean:
    return Clean(statement, lambda project: filter(condition, project.models), observable)


def clean_tables(statement: str, condition: Callable[[Dataset], bool]) -> Clean:
    """Of the models that get a table's columns, or with no code, of the table."""

    def judged(project: Project) -> Iterable[Model | Place]:
        return (
            use.model or use.place
            for dataset in filter(condition, project.datasets)
            for use in dataset.uses
            if use.columns and use.model not in dataset.partly_judged
        )

    return Clean(statement, judged)


def clean_evaluations(statement: str, condition: Callable[[Evaluation], bool]) -> Clean:
    return Clean(statement, lambda project: (e.place for e in project.evaluations if condition(e)))


def is_tested(model: Model) -> bool:
    return bool(model.held_out)


def is_labelled(model: Model) -> bool:
    return model.label is not None and not model.may_see_label and bool(model.features.every)
