"""Record the calls of scikit-learn's protocol, which Keras and the boosters follow too."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier, is_regressor

from leakcheck.observer import call_sites, cell_hashes
from leakcheck.observer.happenings import (
    Applying,
    Dealing,
    Fitting,
    Folding,
    Measuring,
    Resampling,
    Validating,
)
from leakcheck.observer.sightings import SMALL_BYTES, Sighting

if TYPE_CHECKING:
    from leakcheck.observer.call_sites import CallSite
    from leakcheck.observer.interception import Finish, Foreign, Invocation
    from leakcheck.observer.recorder import Recorder

FOLDS_KEPT = 30
_FRAMES_BESIDE = 3
_LABEL_NAMES = ("y", "Y", "label", "labels", "target")
_WATCHED_SETS = ("eval_set", "validation_data")


def dotted(thing: Foreign) -> str:
    """The name of a function, or of an object's class."""
    named = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}.{named.__name__}"


def blank_of(estimator: Foreign) -> Foreign:
    try:
        return clone(estimator)
    except Exception:  # it does not keep scikit-learn's conventions, so it is not refitted
        return None


def parts_of(recorder: Recorder, call: Invocation) -> tuple[Foreign, Foreign, dict[str, Foreign]]:
    """The inputs, the labels and the other arguments of a method."""
    options = dict(islice(call.arguments().items(), 1, None))
    first = next(iter(options), None)
    inputs = call.args[1] if call.args[1:] else options.get(first or "")
    options.pop(first or "", None)
    second = next(iter(options)) if call.args[2:] and options else None
    name = next((name for name in _LABEL_NAMES if name in options), second)
    labels = options.pop(name or "", call.args[2] if call.args[2:] else None)
    if packed := recorder.packed.get(inputs):
        return packed["data"], packed.get("label"), options
    if call.args[0].__class__.__module__.startswith("keras") and isinstance(inputs, list | dict):
        inputs = next(iter(inputs.values() if isinstance(inputs, dict) else inputs))
    return inputs, labels, options


def frames_beside(inputs: Sighting | None) -> list[Callable[[], Foreign]]:
    """A table that the inputs were cut from has their names, and the groups and times."""
    if inputs is None or not inputs.is_flat:
        return []
    own = (frame for frame in call_sites.stack() if not call_sites.is_library(frame))
    found = {
        id(value): value
        for frame in islice(own, 3)
        for value in list(frame.f_locals.values())
        if type(value) is pd.DataFrame and len(value) == len(inputs)
        if value.shape[1] > inputs.width or not inputs.names
    }
    widest = sorted(found.values(), key=lambda frame: -frame.shape[1])[:_FRAMES_BESIDE]
    return [
        weakref.ref(frame) if cell_hashes.size_of(frame) > SMALL_BYTES else frame.copy(False).copy
        for frame in widest
    ]


def fit(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """`fit`, `partial_fit` and `fit_transform`."""
    estimator, method = call.args[0], call.function.__name__
    inputs, labels, options = parts_of(recorder, call)
    is_network = hasattr(type(estimator), "evaluate") and hasattr(type(estimator), "compile")
    transforms = method == "fit_transform" or hasattr(estimator, "transform")
    is_model = hasattr(estimator, "predict") and (labels is not None or is_network)
    if not (transforms or is_model):
        # A clustering says nothing. The user's own class may train a model inside.
        return (lambda result: result) if hasattr(estimator, "fit_predict") else None
    take = recorder.album.take
    made = Fitting(site, dotted(estimator), take(inputs), take(labels), is_model=is_model)
    made.blank, made.is_network = None if is_network else blank_of(estimator), is_network
    made.watched = watched_sets(recorder, options)
    made.held_back = 0 if made.watched else options.get("validation_split") or 0
    made.options = options
    if is_model:
        made.task, made.beside = task_of(estimator), frames_beside(made.inputs)
    if is_network or method == "partial_fit":
        made.earlier = recorder.fittings.get(estimator)

    def finish(result: Foreign) -> Foreign:
        made.stops_early = _stops_early(estimator, options)
        made.fitted = copy.copy(estimator) if transforms else None
        recorder.fittings.put(estimator, made)
        if hasattr(estimator, "cv_results_") and hasattr(estimator, "scoring"):
            _searched(recorder, made, estimator)
        recorder.add(made)
        if method == "fit_transform":
            _applied(recorder, site, made, "transform", made.inputs, result)
        elif (
            hasattr(estimator, "get_support")
            and (table := cell_hashes.as_matrix(inputs)) is not None
        ):
            # Code often takes the chosen columns itself.
            output = cell_hashes.columns_of(table, np.flatnonzero(estimator.get_support()))
            _applied(recorder, site, made, "transform", made.inputs, output)
        return result

    return finish


def task_of(estimator: Foreign) -> str | None:
    try:
        if is_classifier(estimator):
            return "classification"
        return "regression" if is_regressor(estimator) else None
    except AttributeError:  # it has no tags
        return None


def watched_sets(
    recorder: Recorder, options: dict[str, Foreign]
) -> list[tuple[Sighting, Sighting]]:
    """They are taken out of the options."""
    sets = [options.pop(name) for name in _WATCHED_SETS if options.get(name) is not None]
    if options.get("eval_X") is not None:
        inputs, labels = options.pop("eval_X"), options.pop("eval_y")
        sets += zip(inputs, labels, strict=True) if type(inputs) is tuple else [(inputs, labels)]
    pairs = []
    for given in sets:
        is_list = type(given) is list and (
            type(given[0]) in (tuple, list) or recorder.packed.get(given[0])
        )
        for each in given if is_list else [given]:
            packed = recorder.packed.get(each)
            pair = (packed["data"], packed.get("label")) if packed else each
            if isinstance(pair, tuple | list):
                inputs, labels = map(recorder.album.take, pair[:2])
                pairs += [(inputs, labels)] if inputs and labels else []
    return pairs


def _stops_early(estimator: Foreign, options: Mapping[str, Foreign]) -> bool:
    """Whether the watched rows decide which iteration is kept."""
    package = dotted(estimator).partition(".")[0]
    if package == "catboost":
        return bool(estimator.get_all_params().get("use_best_model"))
    if package == "lightgbm":
        return bool(estimator.best_iteration_)
    if package == "xgboost":
        return hasattr(estimator, "best_iteration")
    return any(
        getattr(callback, "restore_best_weights", None) is not None
        and str(getattr(callback, "monitor", "")).startswith("val_")
        for callback in options.get("callbacks") or ()
    )


def _searched(recorder: Recorder, final: Fitting, search: Foreign) -> None:
    """The candidates are scored on folds, and the best is then fitted on all of the rows."""
    best = getattr(search, "best_estimator_", search.estimator)
    folds = Validating(final.site, final.name, final.inputs, final.labels, final.beside)
    folds.blank, folds.task, folds.is_model, folds.is_search = (
        blank_of(best),
        final.task,
        True,
        True,
    )
    _describe_folds(recorder, folds, search.cv, final.options.get("groups"), search.scoring)
    if len(folds.scorers) == 1:
        folds.value = getattr(search, "best_score_", None)
    recorder.add(folds)
    recorder.fittings.put(best, final)


def _describe_folds(
    recorder: Recorder, made: Validating, cv: Foreign, groups: Foreign, scoring: Foreign
) -> None:
    made.cv = recorder.foldings.get(cv) or (cv if isinstance(cv, Iterator) else copy.deepcopy(cv))
    made.groups = recorder.album.take(groups)
    several = isinstance(scoring, list | tuple | set | dict)
    scorers = (scoring.values() if isinstance(scoring, dict) else scoring) if several else [scoring]
    made.scorers = list(scorers)


def validate(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """`cross_val_score`, `cross_validate` and `cross_val_predict`."""
    given, take = call.arguments(), recorder.album.take
    estimator = given["estimator"]
    made = Validating(site, dotted(estimator), take(given["X"]), take(given.get("y")))
    made.blank, made.task, made.is_model = blank_of(estimator), task_of(estimator), True
    made.beside, made.options = frames_beside(made.inputs), dict(given.get("params") or {})
    groups = given.get("groups", made.options.pop("groups", None))
    _describe_folds(recorder, made, given.get("cv"), groups, given.get("scoring"))

    def finish(result: Foreign) -> Foreign:
        if made.labels is None:
            return result
        recorder.add(made)
        if call.function.__name__ == "cross_val_predict":
            made.scorers = ()
            _applied(recorder, site, made, given.get("method", "predict"), made.inputs, result)
        elif isinstance(result, dict):
            made.value = next(float(np.mean(result[k])) for k in result if k.startswith("test_"))
        else:
            made.value = float(np.mean(result))
        return result

    return finish


def apply(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """`transform`, `predict` and their like."""
    fitting, method = recorder.fittings.get(call.args[0]), call.function.__name__
    if fitting is None and dotted(call.args[0]).partition(".")[0] not in _LIBRARIES:
        return None  # the user's own class may hold a model whose fit was seen
    inputs = recorder.album.take(parts_of(recorder, call)[0])
    return lambda result: _applied(recorder, site, fitting, method, inputs, result)


_LIBRARIES = ("sklearn", "imblearn", "xgboost", "lightgbm", "catboost", "keras")


def _applied(
    recorder: Recorder,
    site: CallSite,
    fitting: Fitting | None,
    method: str,
    inputs: Sighting | None,
    result: Foreign,
) -> Foreign:
    remake = None
    if fitting and inputs and method == "transform":
        remake = lambda: fitting.fitted.transform(inputs.values().copy())  # noqa: E731
    output = recorder.album.take(result, remake)
    if inputs and output and len(output) != len(inputs):
        output = None
    made = Applying(site, method, inputs, fitting=fitting, method=method, output=output)
    recorder.add(made)
    return result


def score(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """`score` and `evaluate`. The predictions are those that the call makes inside."""
    fitting = recorder.fittings.get(call.args[0])
    if fitting is None and dotted(call.args[0]).partition(".")[0] not in _LIBRARIES:
        return None
    inputs, labels = map(recorder.album.take, parts_of(recorder, call)[:2])
    predictions: list[Foreign] = []
    recorder.thread.listener = predictions.append

    def finish(result: Foreign) -> Foreign:
        if labels or (fitting and fitting.is_network):
            _applied(recorder, site, fitting, "predict", inputs, (predictions or [None])[-1])
            made = recorder.happenings.pop()
            assert isinstance(made, Applying)
            value = float(result) if isinstance(result, Real) else None
            recorder.add(replace(made, labels=labels, is_scored=True, value=value))
        return result

    return finish


def resample(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    sampler, take = call.args[0], recorder.album.take
    inputs, labels = map(take, parts_of(recorder, call)[:2])
    made = Resampling(site, dotted(sampler), inputs, labels, frames_beside(inputs))
    made.blank = blank_of(sampler)

    def finish(result: Foreign) -> Foreign:
        made.output, made.output_labels = map(take, result[:2])
        recorder.add(made)
        return result

    return finish


def deal(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """`train_test_split`."""
    wholes = [recorder.album.take(table) for table in call.args]
    if not wholes or not wholes[0]:
        return None
    options = copy.deepcopy({k: v for k, v in call.kwargs.items() if k != "stratify"})
    options["stratify"] = recorder.album.take(call.kwargs.get("stratify"))
    made = Dealing(site, dotted(call.function), wholes[0], beside=frames_beside(wholes[0]))
    made.call = call._replace(args=(), kwargs=options)

    def finish(result: Foreign) -> Foreign:
        sides = [recorder.album.take(side) for side in result]
        triples = zip(wholes, sides[::2], sides[1::2], strict=True)
        made.tables = [(whole, a, b) for whole, a, b in triples if whole and a and b]
        recorder.add(made)
        return result

    return finish


def fold(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """A cross-validator's `split`."""
    inputs, labels = map(recorder.album.take, parts_of(recorder, call)[:2])
    made = Folding(site, dotted(call.args[0]), inputs, labels, frames_beside(inputs))
    made.groups = recorder.album.take(call.arguments().get("groups"))
    made.splitter = copy.deepcopy(call.args[0])

    def noting(folds: Iterator[Foreign]) -> Iterator[Foreign]:
        for train, test in folds:
            if len(made.folds) < FOLDS_KEPT:
                made.folds.append((np.array(train, np.int32), np.array(test, np.int32)))
            yield train, test

    def finish(result: Foreign) -> Foreign:
        if not isinstance(result, Iterator):
            return result
        folds = noting(result)
        recorder.foldings.put(folds, made)
        recorder.add(made)
        return folds

    return finish


def measure(recorder: Recorder, site: CallSite, call: Invocation) -> Finish | None:
    """A metric function."""
    given = iter(call.arguments().items())
    truth, predicted = (recorder.album.take(value) for _, value in islice(given, 2))
    made = Measuring(site, dotted(call.function), predicted, truth, (), call.function, dict(given))

    def finish(result: Foreign) -> Foreign:
        made.value = float(result) if isinstance(result, Real) else None
        recorder.add(made)
        return result

    return finish
