"""Build the code's estimators with the arguments that it gives them, within the allow-list."""

from __future__ import annotations

import importlib
import inspect
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from leakcheck.data.assembly.pandas_calls import Refused
from leakcheck.facts.terms import OPAQUE
from leakcheck.replay import allowed, boosted_trees, resampling

_GRIDS = ("param_grid", "param_distributions")


def build(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """`name` is dotted. The arguments may hold estimators that were built here."""
    package, short_name = name.partition(".")[0], name.rpartition(".")[2]
    if package in boosted_trees.LIBRARIES:
        return boosted_trees.stand_in_for(package, short_name, args, kwargs)
    if name.startswith("imblearn.pipeline."):
        return resampling.SamplingPipeline(build(f"sklearn.{short_name}", args, kwargs).steps)
    if package == "imblearn":
        return resampling.sampler(short_name, args, kwargs)
    maker = _imported(name)
    given = inspect.signature(maker).bind_partial(*args).arguments | dict(kwargs)
    members = given.pop(next(iter(given))) if args and short_name.startswith("make_") else ()
    settings = {key: value for key, value in given.items() if key not in allowed.HARMLESS}
    for key, value in settings.items():
        _check(short_name, key, value)
    made = maker(*members, **settings)
    own = made.get_params(deep=False) if hasattr(made, "get_params") else vars(made)
    if own.get("random_state", 0) is None and (hasattr(made, "fit") or own.get("shuffle", True)):
        made.random_state = 0
    return made


def score_function(name: str) -> Any:
    """Such as `chi2`, for a selector."""
    function = _imported(name)
    if function.__module__.split(".")[1] != "feature_selection" or inspect.isclass(function):
        raise Refused(f"`{function.__name__}` is not carried out")
    is_random = "random_state" in inspect.signature(function).parameters
    return partial(function, random_state=0) if is_random else function


def _imported(name: str) -> Any:
    short_name = name.rpartition(".")[2]
    if not name.startswith("sklearn.") or short_name not in allowed.MODULES:
        raise Refused(f"`{short_name}` is not carried out")
    return getattr(importlib.import_module(allowed.MODULES[short_name]), short_name)


def _check(owner: str, key: str, value: Any) -> None:
    if value is OPAQUE:
        raise Refused(f"`{key}` of `{owner}` is not known")
    if key in _GRIDS:
        for path, option in _options(value):
            if (own := path.rpartition("__")[2]) in allowed.HARMLESS:
                raise Refused(f"the search over `{own}` is not carried out")
            if own in allowed.CAPS or not _may_take(own, option):
                _check(owner, own, option)
    elif key in allowed.CAPS:
        sizes = [size for size in np.ravel(value) if isinstance(size, int | float | np.number)]
        if max(sizes, default=0) > allowed.CAPS[key] or len(sizes) > 8:
            raise Refused(f"`{key}` of `{owner}` is too large to replay")
    elif key not in allowed.PARAMETERS:
        raise Refused(f"`{key}` of `{owner}` is not carried out")


def _may_take(name: str, option: Any) -> bool:
    """A search may also try other members in a pipeline, and a booster's own parameters."""
    is_member = hasattr(option, "fit") or (isinstance(option, str) and option == "passthrough")
    return is_member or name in boosted_trees.PARAMETERS or name in resampling.PARAMETERS


def _options(grids: Any) -> Iterator[tuple[str, Any]]:
    for grid in grids if isinstance(grids, list) else [grids]:
        yield from ((path, option) for path, options in grid.items() for option in options)
