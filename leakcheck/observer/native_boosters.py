"""XGBoost's and LightGBM's `train`, and the containers that the boosters take their rows in."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from leakcheck.observer import cell_hashes
from leakcheck.observer.containment import harmless_options
from leakcheck.observer.estimator_calls import dotted, frames_beside, watched_sets
from leakcheck.observer.happenings import Fitting

if TYPE_CHECKING:
    from leakcheck.observer.call_sites import CallSite
    from leakcheck.observer.interception import Finish, Foreign, Invocation
    from leakcheck.observer.recorder import Recorder

# The parameters of each `train` that take the training rows and the watched rows.
_SETS = {"xgboost": ("dtrain", "evals"), "lightgbm": ("train_set", "valid_sets")}


@dataclass
class NativeBooster:
    """The user's call of `train`, as an estimator that can be fitted again."""

    package: str
    train: Callable[..., Foreign]
    options: Mapping[str, Foreign]
    container: Callable[..., Foreign]
    packing: Mapping[str, Foreign]
    booster: Foreign = None

    def __sklearn_clone__(self) -> NativeBooster:
        return replace(self)

    def fit(self, inputs: Foreign, labels: Foreign, eval_set: Sequence[Foreign] = ()) -> None:
        rows = self.container(inputs, label=labels, **self.packing)
        watched = [self.container(x, label=y, **self.packing) for x, y in eval_set]
        if self.package == "xgboost":
            watched = [(each, f"set{number}") for number, each in enumerate(watched)]
        sets = dict(zip(_SETS[self.package], (rows, watched), strict=True))
        self.booster = self.train(**sets, **self.options)

    def predict(self, inputs: Foreign) -> Foreign:
        is_packed = self.package == "xgboost"
        return self.booster.predict(self.container(inputs, **self.packing) if is_packed else inputs)


def pack(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """The constructor of a `DMatrix`, a `Dataset` or a `Pool`."""
    given = call.arguments()
    container = given.pop("self")
    if cell_hashes.as_matrix(given.get("data")) is None:
        return None

    def finish(result: Foreign) -> Foreign:
        recorder.packed.put(container, given)
        return result

    return finish


def train(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    package = dotted(call.function).partition(".")[0]
    options, take = call.arguments(), recorder.album.take
    rows, watched = (options.pop(name, None) for name in _SETS[package])
    packing = dict(recorder.packed.get(rows) or {})
    made = Fitting(site, f"{package}.train", take(packing.pop("data", None)), is_model=True)
    made.labels, made.beside = take(packing.pop("label", None)), frames_beside(made.inputs)
    watched = watched if isinstance(watched, list | tuple) else [watched] if watched else []
    sets = [each[0] if type(each) is tuple else each for each in watched]
    sets = [each for each in sets if each is not rows]
    made.watched = watched_sets(recorder, {"eval_set": sets or None})
    for name in ("evals_result", "valid_names"):
        options.pop(name, None)
    options = harmless_options(options)
    options["params"] = dict(options["params"])
    made.blank = NativeBooster(package, call.function, options, type(rows), packing)

    def finish(booster: Foreign) -> Foreign:
        best = getattr(booster, "best_iteration", None)
        made.stops_early = best is not None if package == "xgboost" else bool(best)
        recorder.fittings.put(booster, made)
        recorder.add(made)
        return booster

    return finish
