"""Checking one declaration, as TOML gives it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from leakcheck.core.errors import InputError, unknown_name
from leakcheck.facts.records import Effect, StepKind
from leakcheck.facts.scales import ScaleChange
from leakcheck.flow.state.declarations import UNDECLARED, Declaration
from leakcheck.libraries.roles.catalogue import Role

_COMMON = ("role", "like", "parameters", "only-for", "removed")
_OF_HANDLERS = ("base", "task", "family")
_CHOICES = {
    "task": ("classification", "regression"),
    "family": ("tree", "linear", "distance", "network", "bayes", "recommender"),
    "step": tuple(StepKind),
    "truth": ("first", "second"),
    "rescales": tuple(ScaleChange),
    "varies": tuple(Effect),
    "order": ("by-table", "by-side"),
    "metric": (
        *("accuracy", "balanced_accuracy", "precision", "recall", "f1", "mcc", "roc_auc"),
        *("average_precision", "log_loss", "brier", "mae", "mse", "rmse", "mape", "r2"),
        *("confusion_matrix", "classification_report", "curve", "loss", "other"),
    ),
}


def parsed(entry: Mapping[str, object], where: str, roles: Mapping[str, Role]) -> Declaration:
    name = entry.get("role")
    if name is not None and (not isinstance(name, str) or name not in roles):
        problem = unknown_name("role", str(name), roles)
        listed = "" if problem.endswith("?") else f"; the roles are {', '.join(sorted(roles))}"
        raise InputError(f"{where}: {problem}{listed}")
    if name and "like" in entry:
        raise InputError(f"{where} has both `role` and `like`; keep one")
    role = roles.get(name or "")
    known = (*_COMMON, *(role.traits if role else () if "like" in entry else _OF_HANDLERS))
    choices = {**_CHOICES, "returns": role.returns if role else ()}
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        if key not in known:
            raise InputError(f"{where}: {unknown_name('key', key, known)}")
        try:
            fields[key.replace("-", "_")] = _checked(key, value, choices.get(key, ()))
        except ValueError as wanted:
            raise InputError(f"{where}: `{key}` must be {wanted}") from None
    declaration = Declaration(**fields)
    if declaration.learns_from and declaration.position(declaration.learns_from) is None:
        raise InputError(f"{where}: `learns-from` must be one of its `parameters`")
    return declaration


def _checked(key: str, value: object, choices: tuple[str, ...]) -> object:
    if key == "parameters":
        names = [n if isinstance(n, list) else [n] for n in value] if type(value) is list else [[]]
        if not all(each and all(isinstance(name, str) for name in each) for each in names):
            raise ValueError("a list of names")
        return tuple(map(tuple, names))
    if key in ("only-for", "stateless-if", "varies-if", "fixed-if"):
        if not isinstance(value, dict) or not all(type(each) is list for each in value.values()):
            raise ValueError("a table of lists, such as { axis = [0] }")
        return {name: tuple(covered) for name, covered in value.items()}
    if isinstance(getattr(UNDECLARED, key.replace("-", "_")), bool):
        if not isinstance(value, bool):
            raise ValueError("true or false")
        return value
    if not isinstance(value, str) or (choices and value not in choices):
        raise ValueError(f"one of {', '.join(choices)}" if choices else "a string")
    return StepKind(value) if key == "step" else Effect(value) if key == "varies" else value
