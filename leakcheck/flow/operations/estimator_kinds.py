"""What an estimator's class says about its task and about how it treats its inputs."""

from __future__ import annotations

from leakcheck.flow.running.handlers import declaration_of
from leakcheck.flow.state.declarations import UNDECLARED, Declaration
from leakcheck.flow.state.values import LibraryObject

_SUFFIXES = {"Classifier": "classification", "Regressor": "regression"}


def traits_of(learner: LibraryObject) -> Declaration:
    """A class that nothing declares is taken to be named as scikit-learn would name it."""
    if learner.declaration is not UNDECLARED:
        return learner.declaration
    name = learner.short_name
    task = next((task for suffix, task in _SUFFIXES.items() if name.endswith(suffix)), None)
    namesake = declaration_of(f"sklearn.{name}")
    return namesake if namesake.task else Declaration(task=task)
